"""The last release, unpacked beside today's code. The two are run in turn, because a shared machine's speed varies."""

import io
import os
import subprocess
import sys
import tarfile
from functools import cache
from pathlib import Path

from benchmarks.watching import Watch, run_watched

TODAY = Path(__file__).resolve().parents[1]
_COMMIT = "3ddd40c"


@cache
def release() -> Path:
    """It needs nothing that today's environment lacks. Its compiled kernels stay with it."""
    if not (folder := TODAY / "out" / "bench" / f"release-{_COMMIT}").is_dir():
        packed = subprocess.run(["git", "archive", _COMMIT], cwd=TODAY, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(packed)) as files:
            files.extractall(folder, filter="data")
    return folder


def run_in(code: Path, module: str, *arguments: str | Path, **env: str) -> tuple[Watch, str]:
    command = sys.executable, "-m", module, *arguments
    return run_watched(*command, env=os.environ | {"PYTHONPATH": str(code)} | env, cwd=code)
