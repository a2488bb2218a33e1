"""Compiles Java with Janino. Flink brings that compiler for its SQL, so users need no Java development kit.

Janino has no lambdas, and wants casts in place of generics.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyflink

from jobs.java import java_program
from pipeline.cache import cache_folder, preferred_cache
from pipeline.errors import UserError

_FLINK = Path(pyflink.__file__).parent
_JANINO = "org.codehaus.commons.compiler.samples.CompilerDemo"


def pyflink_jar() -> Path:
    return next(_FLINK.glob("opt/flink-python-*.jar"))


def class_path(*first: Path) -> str:
    return os.pathsep.join(map(str, [*first, *_FLINK.glob("lib/*.jar")]))


def compiled_jar(name: str, sources: list[Path], library: Path) -> Path:
    """From the cache, or else compiled against `library` and Flink."""
    version = hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + library.name.encode()).hexdigest()[:16]
    if (jar := preferred_cache() / "jars" / f"{name}-{version}.jar").exists():
        return jar
    if not (jar := cache_folder() / "jars" / jar.name).exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jar.parent) as work:
            classes, libraries = f"{work}/classes", class_path(library)
            command = [java_program(), "-cp", libraries, _JANINO, "-d", classes, "-classpath", libraries]
            done = subprocess.run([*command, *sources], capture_output=True, text=True, check=False)
            if done.returncode:
                raise UserError(f"Flink did not start. It needs Java 17 or 21. {done.stderr.strip()[:500]}")
            Path(shutil.make_archive(classes, "zip", classes)).rename(jar)
    return jar
