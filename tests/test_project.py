"""The project as a whole: its generated docs, its packaging and its containers."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from typer.testing import CliRunner

from jobs.cli import COMMANDS, build
from jobs.reference import PAGES
from tests.events.test_stage import random_voyage

ROOT = Path(__file__).parents[1]
PAGES_WITH_COMMANDS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_help_imports_nothing_heavy():
    script = "import sys; from jobs.cli import build; build(['--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pyarrow", "pyflink", "tensorflow"} & set(loaded)


def help_of(phrase):
    result = CliRunner().invoke(
        build(phrase.split()), [*phrase.split(), "--help"], env={"COLUMNS": "300", "NO_COLOR": "1"}
    )
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("phrase", COMMANDS)
def test_documented_options_exist(phrase):
    text = "\n".join(page.read_text() for page in PAGES_WITH_COMMANDS).replace("\\\n", " ")
    examples = re.findall(rf"wakeline {phrase}\b([^`\n|#]*)", text)
    assert examples
    assert set(re.findall(r"--[a-z-]+", " ".join(examples))) <= set(re.findall(r"--[a-z-]+", help_of(phrase)))


@pytest.mark.parametrize("name", PAGES)
def test_generated_pages_are_current(name):
    assert (ROOT / "docs" / name).read_text() == PAGES[name](), "run `make docs`"


def test_links_in_the_docs_lead_somewhere():
    for page in PAGES_WITH_COMMANDS:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_compose_publishes_on_loopback_and_runs_real_commands():
    services = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]
    assert set(services) == {"kafka", "jobmanager", "taskmanager", "job"}
    assert all(port.startswith("127.0.0.1:") for service in services.values() for port in service.get("ports", []))
    assert all(word in help_of("stream") for word in services["job"]["command"] if word.startswith("--"))


def test_the_demo_runs_from_a_wheel_of_the_files_that_the_image_is_built_from(tmp_path):
    """Out of the checkout's sight. Its cache of kernels is empty, so they are compiled with bounds checks here."""
    source, site = tmp_path / "source", tmp_path / "site"
    for line in (ROOT / "docker" / "Dockerfile.dockerignore").read_text().splitlines():
        if line.startswith("!") and (ROOT / line[1:]).is_dir():
            shutil.copytree(ROOT / line[1:], source / line[1:], ignore=shutil.ignore_patterns("__pycache__"))
        elif line.startswith("!"):
            (source / line[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / line[1:], source / line[1:])
    building = f"from setuptools.build_meta import build_wheel; build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", building], cwd=source, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    packaged = (
        path for layer in ("pipeline", "models", "udfs", "jobs", "wakeline") for path in (source / layer).rglob("*.*")
    )
    assert [path for path in packaged if path.suffix != ".md" and not (site / path.relative_to(source)).exists()] == []

    env = {name: value for name, value in os.environ.items() if name not in ("WAKELINE_CACHE", "NUMBA_CACHE_DIR")}
    env, demo = env | {"PYTHONPATH": str(site), "NUMBA_BOUNDSCHECK": "1"}, [sys.executable, "-m", "jobs.cli", "demo"]
    done = subprocess.run(demo, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out" / "demo" / "report.html").exists()
    assert list(site.rglob("*.nbi")), "the workers did not run the wheel's code"

    script = "import wakeline; print(wakeline.__file__, len(wakeline.analyse('out/demo/tracks').events))"
    env |= {"JAVA_HOME": str(tmp_path), "PATH": ""}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith(str(site)) and int(done.stdout.split()[-1]) > 50

    random = np.random.default_rng(0)
    voyages = [random_voyage(random, 227000000 + number % 40, lat=45 + number / 100) for number in range(60)]
    pd.concat(voyages).drop(columns="label").to_parquet(tmp_path / "random.parquet")
    script = "import wakeline; print(len(wakeline.analyse('random.parquet', stop_min=1, hold_min=0, step=500).events))"
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and int(done.stdout) > 200, done.stderr
