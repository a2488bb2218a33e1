"""The Java files here as a jar. It takes effect wherever it comes before PyFlink's jar."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pyflink

from jobs.java import cache_folder, java_program
from pipeline.errors import UserError

_SOURCES = sorted(Path(__file__).parent.glob("*.java"))
_FLINK = Path(pyflink.__file__).parent
# Flink brings this compiler for its SQL, so users need no Java development kit.
_JANINO = "org.codehaus.commons.compiler.samples.CompilerDemo"


def pyflink_jar() -> Path:
    return next(_FLINK.glob("opt/flink-python-*.jar"))


def channels_jar() -> Path:
    version = hashlib.sha256(b"".join(map(Path.read_bytes, _SOURCES)) + pyflink_jar().name.encode()).hexdigest()[:16]
    jar = cache_folder() / "jars" / f"channels-{version}.jar"
    if not jar.exists():
        jar.parent.mkdir(parents=True, exist_ok=True)
        classes = os.pathsep.join(map(str, [pyflink_jar(), *_FLINK.glob("lib/*.jar")]))
        with tempfile.TemporaryDirectory(dir=jar.parent) as work:
            command = [java_program(), "-cp", classes, _JANINO, "-d", work, "-classpath", classes]
            done = subprocess.run([*command, *_SOURCES], capture_output=True, text=True, check=False)
            if done.returncode:
                raise UserError(f"Flink did not start. It needs Java 17 or 21. {done.stderr.strip()[:500]}")
            Path(shutil.make_archive(f"{work}/classes", "zip", work, "org")).rename(jar)
    return jar
