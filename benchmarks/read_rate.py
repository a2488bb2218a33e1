"""Prints the lines a second at which the code on the path reads each file. It uses only what the release has too."""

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
    print([Path(path).read_bytes().count(b"\n") / min(_seconds(path) for _ in range(3)) for path in sys.argv[1:]])
