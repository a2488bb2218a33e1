"""`make score-left-out`: trains the models again without some feeds, and records their figures on those feeds."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import typer

from benchmarks import recipes
from benchmarks.score import page
from benchmarks.score.__main__ import measure
from benchmarks.score.runs import FEEDS

TRIALS = (
    (("voyages", "world_fishing", "british_columbia"), ("fisher", "vessel_type", "gear")),
    (("wind_installers", "danish_fishing", "santa_barbara", "longliners", "observed_fishing"), ("fisher", "gear")),
    (("noaa",), ("fisher", "vessel_type")),
)
"""Feeds that are left out together, to save time, and the models that are trained without them."""


def trial(feeds: tuple[str, ...], kinds: tuple[str, ...], data: Path, folder: Path) -> None:
    for kind in kinds:
        recipes.train(kind, data, folder / kind, without=feeds)
    families = ["fishing_hours", "hauls", "gear", *(["vessel_type"] if "vessel_type" in kinds else [])]
    settings = {f"{kind}_model": folder / kind for kind in kinds}
    rows = [row for feed in FEEDS if feed.file in feeds for row in measure(feed, data, families, (0,), settings)]
    page.record(page.LEFT_OUT, pd.DataFrame(rows))


def main(data: Path = recipes.DATA) -> None:
    for feeds, kinds in TRIALS:
        with TemporaryDirectory() as scratch:
            trial(feeds, kinds, data, Path(scratch))


if __name__ == "__main__":
    typer.run(main)
