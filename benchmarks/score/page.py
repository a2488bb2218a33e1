"""Measured figures as a table, beside the recorded ones of release 0.2 and of models that never saw the feed."""

import json
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import pandas as pd

from benchmarks.score.runs import RATES_MIN

RELEASE, LEFT_OUT = "release", "left-out"
_ROW = ["family", "name", "feed", "shown"]
_HEADINGS = ["Figure", "Feed", "Shown", "Vessels", "As reported", "1 min", "10 min", "60 min", "Baseline"]
_HEADINGS += ["Release 0.2", "Feed left out"]
_INTRODUCTION = """\
# Scores

`make score` writes this page. It runs the default settings on the [public data](data.md), and scores only the test
vessels, which no model was trained on. `make score SCORE="--feeds noaa,voyages --families gear"` prints a part of it.

| Column | Meaning |
|---|---|
| Shown | `motion` gives Wakeline only times, positions, speeds, courses and headings. `declared` adds the type, size, name and status where the feed has them. In a feed of fishing vessels, each then declares type 30. |
| As reported | The figure on the feed as it is. The next three columns keep one report in 1, 10 and 60 minutes. A percentage in brackets compares it with release 0.2 at the same rate. |
| Baseline | A simple method, which each section names, on the feed as it is. |
| Release 0.2 | That release on the same vessels, on the feed as it is. |
| Feed left out | The models behind the figure were trained again without this whole feed, by `make score-left-out`. To save time, up to five feeds are left out together. The activity network was not trained again. |

A feed marked "all" has too few test vessels to rely on, so all of its vessels are scored with the feed left out.

The fisher and type models were revised after these scores had been seen, and the rules for hauls were written
while looking at all of `observed_fishing` and `longliners`. Expect somewhat less on other vessels.
"""  # noqa: E501


def _path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.json")


def key(row: Mapping[str, Any]) -> str:
    return " | ".join(str(row[name]) for name in (*_ROW, "minutes"))


def recorded(name: str) -> dict[str, float]:
    return json.loads(_path(name).read_text()) if _path(name).exists() else {}


def record(name: str, measured: pd.DataFrame) -> None:
    """Keeps the recorded figures that were not measured this time."""
    values = {key(row): round(row["value"], 4) for row in measured.dropna(subset="value").to_dict("records")}
    _path(name).write_text(json.dumps(recorded(name) | values, indent=0, sort_keys=True) + "\n")


def table(measured: pd.DataFrame) -> pd.DataFrame:
    """A row of text for each figure, feed and what was shown, indexed by family."""
    release, left_out, lines = recorded(RELEASE), recorded(LEFT_OUT), []

    def cell(row: Mapping[str, Any], value: float | None, compare: bool = True) -> str:
        if value is None or pd.isna(value):
            return ""
        before = release.get(key(row)) if compare and row["against_release"] else None
        return format(value, row["style"]) + (f" ({value / before:.0%})" if before else "")

    for (family, *names), rows in measured.groupby(_ROW, sort=False):
        by_rate = {row["minutes"]: row for row in rows.to_dict("records")}
        first = by_rate[min(by_rate)]
        rates = [cell(by_rate[rate], by_rate[rate]["value"]) if rate in by_rate else "" for rate in RATES_MIN]
        beside = cell(first, first["baseline"], False), cell(first, release.get(key(first)), False)
        lines.append([family, *names, f"{first['vessels']:,}", *rates, *beside, cell(first, left_out.get(key(first)))])
    text = pd.DataFrame(lines, columns=["family", *_HEADINGS])
    order = text.groupby(["family", "Figure"], sort=False).ngroup()
    return text.iloc[order.argsort(kind="stable")].set_index("family")


def page(text: pd.DataFrame, families: Mapping[str, ModuleType]) -> str:
    """Each family's docstring is its section's title and method."""
    sections = [_INTRODUCTION]
    for name, family in families.items():
        title, _, method = (family.__doc__ or "").partition(".\n\n")
        rows = [_HEADINGS, ["---"] * len(_HEADINGS), *text[text.index == name].to_numpy().tolist()]
        sections.append(f"## {title}\n\n{method}\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows))
    return "\n".join(sections)
