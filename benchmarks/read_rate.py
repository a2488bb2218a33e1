"""Prints the lines a second at which the code on the path reads a file. It uses only what the release has too."""

import sys
import time
from pathlib import Path

from pipeline.formats import ReadSettings, plan, read


def _seconds(path: str) -> float:
    start_s = time.process_time()
    if not sum(len(batch.reports) for split in plan([path], ReadSettings()) for batch in read(split)):
        sys.exit(f"{path} gave no report.")
    return time.process_time() - start_s


if __name__ == "__main__":
    print(Path(sys.argv[1]).read_bytes().count(b"\n") / min(_seconds(sys.argv[1]) for _ in range(3)))
