"""How the shipped fisher, vessel type and gear models are trained: `make models`."""

import shutil
import subprocess
import sys
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"
RECIPES = {
    "fisher": (
        {
            "--feed": "noaa santa_barbara british_columbia brest",
            "--fishing": "world_fishing danish_fishing tianchi longliners observed_fishing",
            "--not-fishing": "wind_installers",
            "--merchant": "voyages",
        },
        "--copies 60",
    ),
    "vessel_type": (
        {
            "--feed": "noaa santa_barbara british_columbia",
            "--fishing": "world_fishing danish_fishing longliners observed_fishing",
            "--merchant": "voyages",
        },
        "--copies 8 --repeats 1",
    ),
    "gear": ({"--feed": "world_fishing tianchi longliners"}, "--copies 30"),
}
"""For each model, its feeds by the option that takes them, and its other options. The first feed is the main input."""


def train(kind: str, data: Path, out: Path, without: Collection[str] = ()) -> None:
    feeds, others = RECIPES[kind]
    pairs = [(option, name) for option, names in feeds.items() for name in names.split() if name not in without]
    inputs = [word for option, name in pairs for word in (option, str(data / f"{name}.parquet"))][1:]
    words = ["train", kind.replace("_", "-"), *inputs, *others.split(), "--out", str(out)]
    print("wakeline", *words, flush=True)
    subprocess.run([sys.executable, "-m", "jobs.cli", *words], check=True)


def main(data: Path = DATA) -> None:
    for kind in RECIPES:
        with TemporaryDirectory() as scratch:
            train(kind, data, Path(scratch, kind))
            shutil.copytree(Path(scratch, kind), ROOT / "models" / kind / "shipped", dirs_exist_ok=True)


if __name__ == "__main__":
    typer.run(main)
