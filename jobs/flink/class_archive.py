"""Class data sharing: the first job's JVM saves its parsed classes as it ends, and later ones map that file."""

import hashlib
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from py4j.protocol import Py4JError
from pyflink.java_gateway import get_gateway

from pipeline.cache import cache_folder

_KEPT = 4
_PATIENCE_S = 10
_LEAST_BYTES = 40 << 20
"""A job's classes take over twice this. A JVM that ran no job records a sixth of them, so its archive is replaced."""


class ClassArchive:
    def __init__(self, java: str, class_path: list[str], scratch: Path) -> None:
        """An archive fits one build of Java and one list of jars, by their sizes and times. A JVM ignores any other."""
        files = [Path(shutil.which(java) or java).resolve(), *map(Path, class_path)]
        marks = [(file, file.stat().st_size, file.stat().st_mtime) for file in files if file.is_file()]
        self._java, self._new = java, scratch / "classes.jsa"
        self._saved = cache_folder() / "classes" / f"{hashlib.sha256(repr(marks).encode()).hexdigest()[:16]}.jsa"
        self._is_recording = False

    def options(self, may_record: bool) -> list[str]:
        if self._saved.exists() and self._saved.stat().st_size > _LEAST_BYTES:
            return [f"-XX:SharedArchiveFile={self._saved}"]
        recording = [f"-XX:ArchiveClassesAtExit={self._new}"]
        if may_record:  # a Java that lacks the archive of its own classes would refuse to start
            trial = subprocess.run([self._java, "-Xshare:on", "-version"], capture_output=True, check=False)
            self._is_recording = trial.returncode == 0
        return recording if self._is_recording else []

    def save(self, jvm: subprocess.Popen[bytes]) -> None:
        """Ends the JVM, if it is recording. The job has succeeded, so a failure here is of no concern."""
        if not self._is_recording:
            return
        with suppress(Py4JError):  # it ends without an answer
            get_gateway().jvm.java.lang.System.exit(0)
        with suppress(OSError, subprocess.TimeoutExpired):
            if jvm.wait(_PATIENCE_S) == 0:
                self._saved.parent.mkdir(exist_ok=True)
                Path(shutil.move(self._new, self._saved.with_suffix(f".{jvm.pid}"))).rename(self._saved)
                for old in sorted(self._saved.parent.iterdir(), key=lambda file: file.stat().st_atime)[:-_KEPT]:
                    old.unlink()
