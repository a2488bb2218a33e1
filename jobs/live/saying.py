"""A live job's words to its operator. They go to standard error, at once."""

import sys
import time


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def say_timed(line: str) -> None:
    say(f"{time.strftime('%H:%M:%S')} {line}")
