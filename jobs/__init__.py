"""What a user launches: one module a command, and the job graph."""

import sys
from pathlib import Path

# Any Flink's `flink run -pym` is a `python -m`, which would look for every module in the working folder first.
if sys.argv[:1] == ["-m"] and Path.cwd() != Path(__file__).parents[1]:
    sys.path[:] = [entry for entry in sys.path if Path(entry).absolute() != Path.cwd()]

from pipeline.cache import redirect_libraries

redirect_libraries()
