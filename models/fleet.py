"""The user's reports with one label for each vessel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from models import degraded
from models.activity.examples import TEST, part_of
from models.activity.labels import class_name
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports
from pipeline.reports import REPORTS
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
    reports: pa.Table
    labels: pd.Series
    """A class name by MMSI."""
    inputs: tuple[str, ...]

    def only(self, mmsis: Sequence[int] | np.ndarray | pd.Index) -> "Fleet":
        chosen = np.asarray(mmsis, np.int64)
        return Fleet(
            self.reports.filter(pc.is_in(self.reports["mmsi"], pa.array(chosen))), self.labels[chosen], self.inputs
        )

    def part(self, test_fold: int, test: bool) -> "Fleet":
        """The test vessels, which are the activity model's too, or all the others."""
        mmsis = self.labels.index.to_numpy()
        return self.only(mmsis[(part_of(mmsis, test_fold) == TEST) == test])

    def counted(self, usable: Sequence[np.ndarray], classes: tuple[str, ...], needs: str) -> dict[str, int]:
        """How many vessels of each class are among the `usable` MMSIs. Refuses too few to train on."""
        names = self.labels[self.labels.index.isin(np.concatenate([np.zeros(0, np.int64), *usable]))]
        counts = {name: int((names == name).sum()) for name in classes}
        if few := [f"{name} has {count}" for name, count in counts.items() if count < MIN_VESSELS]:
            raise UserError(
                f"In {', '.join(self.inputs)}, each class needs {MIN_VESSELS} vessels with {needs}, outside the fifth "
                f"that is kept for testing: {', '.join(few)}. Add vessels, or choose other classes with --classes."
            )
        return counts


def with_gears(inputs: list[str], read: ReadSettings, column: str, classes: str | None) -> Fleet:
    return _labelled(inputs, read, column, _gear_name, classes and [_gear_name(name) for name in classes.split(",")])


def with_types(inputs: list[str], read: ReadSettings, column: str, classes: str | None) -> Fleet:
    """`column` holds AIS ship type codes or the types' names."""
    return _labelled(inputs, read, column, _type_name, classes and [class_name(name) for name in classes.split(",")])


def with_fishing(fleet: Fleet, inputs: list[str], read: ReadSettings, seed: int) -> Fleet:
    """Adds vessels that are all known to fish: from each input, at most a twentieth as many as `fleet` has.

    Their tracks are cut to the length of the fleet's, or a model would take any long track for a fishing vessel's.
    """
    random, length_ms = np.random.default_rng(seed), degraded.span_ms(fleet.reports)
    most = max(len(fleet.labels) // 20, 4 * MIN_VESSELS)
    for name in inputs:
        reports = load_reports([name], read)
        new = random.permutation(np.setdiff1d(reports["mmsi"].unique().to_numpy(), fleet.labels.index))[:most]
        if not len(new):
            raise UserError(f"--fishing {name} holds no vessel that the other inputs do not.")
        added = Fleet(reports, pd.Series("fishing", new), ()).only(new)
        reports = pa.concat_tables(
            [fleet.reports, degraded.excerpt(added.reports, length_ms, random).select(fleet.reports.column_names)]
        )
        fleet = Fleet(reports, pd.concat([fleet.labels, added.labels]), (*fleet.inputs, Path(name).name))
    return fleet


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
    plain = reports.select([name for name in REPORTS.schema.names if name != "name"])
    return Fleet(plain, labels, tuple(Path(name).name for name in inputs)).only(labels.index)
