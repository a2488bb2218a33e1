"""Time, CPU and memory of a process and its descendants."""

import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil

WAKELINE = str(Path(sys.executable).with_name("wakeline"))
SHARED = Path(__file__).parents[2] / "shared"
NOAA = SHARED / "data" / "noaa.parquet"


class Watch:
    """Memory is the sum of proportional set sizes, so a page that processes share counts once."""

    def __init__(self, pid: int, every_s: float = 0.5) -> None:
        self._root, self._done, self._every_s = psutil.Process(pid), threading.Event(), every_s
        self._cpu_s: dict[int, float] = {}
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self.peak_gb = 0.0

    def __enter__(self) -> Self:
        self._sample()
        self._cpu_before_s, self._start_s = sum(self._cpu_s.values()), time.monotonic()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.seconds = time.monotonic() - self._start_s
        self._done.set()
        self._thread.join()
        self._sample()
        self.cores = (sum(self._cpu_s.values()) - self._cpu_before_s) / self.seconds

    def _watch(self) -> None:
        while not self._done.wait(self._every_s):
            self._sample()

    def _sample(self) -> None:
        resident = 0
        with suppress(psutil.Error):
            for process in [self._root, *self._root.children(recursive=True)]:
                with suppress(psutil.Error):
                    resident += process.memory_full_info().pss
                    self._cpu_s[process.pid] = sum(process.cpu_times()[:2])
        self.peak_gb = max(self.peak_gb, resident / 1e9)


def run_watched(*command: str | Path, env: dict[str, str] | None = None, cwd: Path | None = None) -> tuple[Watch, str]:
    """Returns what it printed last, too."""
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=env, cwd=cwd)
    with Watch(process.pid, every_s=1) as watch:
        said, complaints = process.communicate()
    if process.returncode:
        raise RuntimeError(f"{command} failed:\n{complaints[-3000:]}")
    return watch, said.strip().rpartition("\n")[2]
