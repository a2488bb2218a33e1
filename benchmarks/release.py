"""The last release, unpacked beside today's code. The two are run in turn, because a shared machine's speed varies."""

import compileall
import io
import os
import subprocess
import sys
import tarfile
from pathlib import Path

from benchmarks.watching import Watch, run_watched

TODAY = Path(__file__).resolve().parents[1]
OUT = TODAY / "out" / "bench"
KERNELS = OUT / "kernels"
"""What the first run has compiled. Numba keeps the two versions apart there, by the paths of their source."""
READ_RATE = Path(__file__).with_name("read_rate.py").resolve()
VERSIONS = ("release", "today")
_COMMIT = "14dfddd"


def source_of(version: str) -> Path:
    """The release needs nothing that today's environment lacks."""
    if version == "today":
        return TODAY
    if not (folder := OUT / f"release-{_COMMIT}").is_dir():
        packed = subprocess.run(["git", "archive", _COMMIT], cwd=TODAY, capture_output=True, check=True).stdout
        with tarfile.open(fileobj=io.BytesIO(packed)) as files:
            files.extractall(unpacked := OUT / "unpacking", filter="data")
        unpacked.rename(folder)
        compileall.compile_dir(folder, quiet=1)  # as an install does
    return folder


def python(version: str, *arguments: str | Path, **env: str) -> tuple[Watch, str]:
    source = source_of(version)
    return run_watched(sys.executable, *arguments, env=os.environ | {"PYTHONPATH": str(source)} | env, cwd=source)


def wakeline(version: str, *arguments: str | Path, **env: str) -> Watch:
    return python(version, "-m", "jobs.cli", *arguments, **env)[0]
