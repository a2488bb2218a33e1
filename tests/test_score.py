"""The scorecard."""

from dataclasses import asdict

import pandas as pd

from benchmarks.score import headlines, page
from benchmarks.score.__main__ import FAMILIES, measure
from benchmarks.score.figure import Figure
from benchmarks.score.runs import Feed

SHARES = {"voyages": 0.25, "wind_installers": 0.5}


def test_the_readme_gets_the_feed_that_is_worst_beside_the_release():
    recorded = page.recorded(page.RELEASE)
    release = {feed: recorded[f"fishing_hours | False hours | {feed} | motion | 0"] for feed in SHARES}
    measured = pd.DataFrame(
        {"family": "fishing_hours", "feed": feed, "shown": "motion", "minutes": 0}
        | asdict(Figure("False hours", share * release[feed], 9, style=".0f", against_release=True))
        for feed, share in SHARES.items()
    )
    readme = headlines.in_readme("a\n<!-- scores -->\nold\n<!-- /scores -->\nb", measured)
    assert "| `wind_installers`, of 2 | 52 | 104 |\n<!-- /scores -->\nb" in readme and "old" not in readme
    assert "| 52 (50%) |" in page.page(page.table(measured), FAMILIES)


def test_only_test_vessels_are_scored(shared):
    rows = measure(Feed("observed_fishing", fishes=True), shared / "data", ["hauls"], (60,), {})
    assert {row["vessels"] for row in rows} == {4} and {row["shown"] for row in rows} == {"motion", "declared"}
