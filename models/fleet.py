"""The user's reports with one label for each vessel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from models.activity.examples import TEST, part_of
from models.activity.labels import class_name
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports
from pipeline.identity.crafts import FISHING_TYPE
from pipeline.reports import REPORTS
from pipeline.vessels.fishers import FISHING_STATUS
from pipeline.vessels.vessel_types import VESSEL_TYPES, declared_types

MIN_VESSELS = 8
"""Of each class, to train: two in each quarter of the cross-validation."""

# Other names of the shipped gears: the Tianchi contest's and Global Fishing Watch's.
_GEAR_NAMES = {
    "trawl": ("拖网", "trawler", "trawlers"),
    "purse_seine": ("围网", "purse_seiner", "purse_seines"),
    "gillnet": ("刺网", "gill_net", "gillnetter", "set_gillnets"),
    "longline": ("long_line", "longliner", "drifting_longlines", "set_longlines"),
}


@dataclass(frozen=True)
class Fleet:
    """The vessels of one feed. In another feed, the same MMSI may be another vessel."""

    reports: pa.Table
    labels: pd.Series
    """A class name by MMSI."""
    inputs: tuple[str, ...]

    def only(self, mmsis: Sequence[int] | np.ndarray | pd.Index) -> "Fleet":
        chosen = np.asarray(mmsis, np.int64)
        return Fleet(
            self.reports.filter(pc.is_in(self.reports["mmsi"], pa.array(chosen))), self.labels[chosen], self.inputs
        )

    def declaring(self, ship_type: int) -> "Fleet":
        return Fleet(declaring(self.reports, ship_type), self.labels, self.inputs)

    def part(self, test_fold: int, test: bool) -> "Fleet":
        """The test vessels, which are the activity model's too, or all the others."""
        mmsis = self.labels.index.to_numpy()
        return self.only(mmsis[(part_of(mmsis, test_fold) == TEST) == test])


def declaring(reports: pa.Table, ship_type: int) -> pa.Table:
    others = reports.select([name for name in reports.column_names if name != "ship_type"])
    return others.append_column("ship_type", [np.full(len(reports), ship_type, np.int16)])


def with_gears(inputs: list[str], read: ReadSettings, column: str, classes: str | None) -> Fleet:
    return _labelled(inputs, read, column, _gear_name, classes and [_gear_name(name) for name in classes.split(",")])


def with_types(inputs: list[str], read: ReadSettings, column: str, classes: str | None) -> Fleet:
    """`column` holds AIS ship type codes or the types' names."""
    return _labelled(inputs, read, column, _type_name, classes and [class_name(name) for name in classes.split(",")])


def with_trades(inputs: list[str], read: ReadSettings, fishing: str, other: str) -> Fleet:
    """Labels those that declare fishing by type, gear or their usual status, and those that declare another type."""
    reports = load_reports(inputs, read)
    rows = reports.select(["mmsi", "ship_type", "nav_status"]).to_pandas()
    rows = rows.assign(says=rows["nav_status"] == FISHING_STATUS, has_gear=reports["declared_gear"].is_valid())
    vessels = rows.groupby("mmsi").agg({"ship_type": "last", "says": "mean", "has_gear": "any"})
    has_type = vessels["ship_type"] > 0
    fishes = (vessels["ship_type"] == FISHING_TYPE) | vessels["has_gear"] | (~has_type & (vessels["says"] > 0.5))
    if not (fishes | has_type).any():
        raise UserError(f"No vessel in {', '.join(inputs)} declares a type or a gear. See --fishing and --not-fishing.")
    return _fleet(reports, fishes.map({True: fishing, False: other})[fishes | has_type], inputs)


def all_alike(name: str, read: ReadSettings, *labels: str) -> Fleet:
    """A feed whose vessels all have one label. Several labels that cannot be told apart are dealt out in turn."""
    reports = load_reports([name], read)
    mmsis = np.unique(reports["mmsi"])
    return _fleet(reports, pd.Series(np.resize(labels, len(mmsis)), mmsis), [name])


def _fleet(reports: pa.Table, labels: pd.Series, inputs: list[str]) -> Fleet:
    """A declared gear is dropped, because it would give the answer away."""
    plain = reports.select([name for name in REPORTS.schema.names if name not in ("name", "declared_gear")])
    return Fleet(plain, labels, tuple(Path(name).name for name in inputs)).only(labels.index)


def _gear_name(label: object) -> str:
    name = class_name(label)
    return next((gear for gear, others in _GEAR_NAMES.items() if name in others), name)


def _type_name(label: object) -> str:
    name = class_name(label).removesuffix("_0")
    if name.isdecimal() and len(name) < 3:
        return (*VESSEL_TYPES, "")[declared_types(int(name))]
    return {"sailing": "pleasure", "pleasure_craft": "pleasure", "towing": "tug"}.get(
        name, name if name in VESSEL_TYPES else ""
    )


def _labelled(
    inputs: list[str],
    read: ReadSettings,
    column: str,
    name_of: Callable[[object], str],
    classes: list[str] | str | None,
) -> Fleet:
    """A vessel's label is the one that most of its reports give."""
    reports = load_reports(inputs, read, keep=[column])
    tally = pa.table({"mmsi": reports["mmsi"], "value": reports[column]}).group_by(["mmsi", "value"])
    counts = tally.aggregate([([], "count_all")]).to_pandas()
    counts["name"] = [name_of(value) for value in counts["value"].tolist()]
    ranked = counts[counts["name"] != ""].groupby(["mmsi", "name"])["count_all"].sum().sort_values(kind="stable")
    labels = ranked.reset_index().groupby("mmsi")["name"].last()
    if labels.empty:
        raise UserError(f"No vessel in {', '.join(inputs)} has a usable label in the column {column!r}.")
    if classes:
        if missing := set(classes) - set(labels):
            raise UserError(
                f"--classes names {', '.join(map(repr, sorted(missing)))}, which the column {column!r} never gives."
            )
        labels = labels[labels.isin(list(classes))]
    return _fleet(reports, labels, inputs)
