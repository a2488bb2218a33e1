"""Runs the pytest-benchmark files, each on one core."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any


def measure(scratch: Path) -> list[dict[str, Any]]:
    files, results = sorted(Path(__file__).parent.glob("bench_*.py")), scratch / "kernels.json"
    one_thread = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "TF_NUM_INTRAOP_THREADS"), "1")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--benchmark-quiet",
        "--benchmark-max-time=0.5",
        f"--benchmark-json={results}",
        *map(str, files),
    ]
    subprocess.run(command, check=True, env=os.environ | one_thread)
    return [{"name": each["name"], **each["extra_info"]} for each in json.loads(results.read_text())["benchmarks"]]
