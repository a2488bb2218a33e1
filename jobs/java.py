"""The Java runtime, and jars fetched with Maven on first use."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from pipeline.cache import cache_folder, has_writable_home, preferred_cache
from pipeline.errors import UserError

_POM = """<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>wakeline</groupId><artifactId>jars</artifactId><version>0</version>
  <dependencies>{}</dependencies>
</project>"""
_DEPENDENCY = "<dependency><groupId>{}</groupId><artifactId>{}</artifactId><version>{}</version></dependency>"


def _install(debian: str, homebrew: str) -> str:
    return f"brew install {homebrew}" if sys.platform == "darwin" else f"sudo apt-get install -y {debian}"


def java_program(name: str = "java") -> str:
    home = os.environ.get("JAVA_HOME")
    found = shutil.which(name, path=f"{home}/bin" if home else None)
    if found is None and home:
        raise UserError(f"JAVA_HOME is {home}, which has no bin/{name}. Correct it or unset it.")
    if found is None:
        raise UserError(f"Java 17 or later is needed. Install it: {_install('default-jre-headless', 'openjdk@17')}")
    return found


def jars(*coordinates: str, with_dependencies: bool = False) -> list[Path]:
    """The jars of `group:artifact:version` coordinates, from the cache or else through the user's Maven settings."""
    name = Path("jars", "-".join(coordinates[0].split(":")[1:]))
    folder = (preferred_cache() if os.access(preferred_cache() / name, os.R_OK) else cache_folder()) / name
    if not folder.is_dir():
        if shutil.which("mvn") is None:
            raise UserError(f"Maven is needed once, to fetch {coordinates[0]}: {_install('maven', 'maven')}")
        print(f"Fetching {coordinates[0]} with Maven, once.", file=sys.stderr)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / ".lock").open("w") as lock, tempfile.TemporaryDirectory(dir=folder.parent) as work:
            fcntl.flock(lock, fcntl.LOCK_EX)  # two Mavens at once can spoil each other's downloads
            if not folder.is_dir():
                _fetch(coordinates, with_dependencies, Path(work))
                Path(work, "jars").rename(folder)
    return sorted(folder.glob("*.jar"))


def _fetch(coordinates: tuple[str, ...], with_dependencies: bool, work: Path) -> None:
    (work / "pom.xml").write_text(_POM.format("".join(_DEPENDENCY.format(*each.split(":")) for each in coordinates)))
    goals = (
        [["dependency:copy-dependencies", "-DincludeScope=runtime"]]
        if with_dependencies
        else [["dependency:copy", f"-Dartifact={each}"] for each in coordinates]
    )
    downloads = [] if has_writable_home() else [f"-Dmaven.repo.local={cache_folder().absolute() / 'maven'}"]
    for goal in goals:
        command = ["mvn", "--batch-mode", "--quiet", *downloads, *goal, "-DoutputDirectory=jars"]
        done = subprocess.run(command, cwd=work, capture_output=True, text=True, check=False)
        if done.returncode:
            errors = [line for line in done.stdout.splitlines() if "ERROR" in line] or [done.stderr.strip()]
            raise UserError(f"Maven could not fetch {coordinates[0]}: {errors[0]}")
