"""A live job's words to its operator. They go to standard error, at once."""

import sys


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
