"""Windows of the user's reports, with their labels. Training and evaluation both start here."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from models.activity import rules
from models.activity.classifier import has_enough
from models.activity.description import MAX_CLASSES, check_classes
from models.activity.measures import Motion
from models.activity.ranges import read_ranges
from pipeline.engine.runner import windows_of
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports, plan
from pipeline.identity.crafts import FISHING_TYPE
from pipeline.reports import REPORTS
from pipeline.settings import Settings, setting
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import UNKNOWN
from pipeline.tracks.settings import TrackSettings

NOT_FISHING = "not_fishing"
"""As a correction, it allows every class but fishing."""
_REPORTS_AT_ONCE = 500_000
_EVIDENCE = ("gear", "fishing")
_NO_AND_YES = ("false", "true", "0", "1", "no", "yes")


@dataclass(frozen=True)
class LabelSettings(Settings):
    labels: str = setting(
        "status",
        "status: what the crews set, unless the speed contradicts it. rules: the shipped model's weak labels, from "
        "status, heading, ship type and speed, and from columns `gear` and `fishing`.",
        choices=("status", "rules"),
    )
    label_column: str | None = setting(None, "Take the labels from this column of the input instead.")
    label_ranges: str | None = setting(None, "Take the labels from this CSV file of mmsi,start,end,label instead.")
    classes: str | None = setting(None, "Use only these labels, separated by commas. The default is all.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.labels != "status") + (self.label_column is not None) + (self.label_ranges is not None) > 1:
            raise UserError("Give only one of --labels, --label-column and --label-ranges.")

    @property
    def origin(self) -> str:
        if self.label_column is not None:
            return f"the column {self.label_column}"
        if self.label_ranges is not None:
            return f"the ranges in {Path(self.label_ranges).name}"
        return {"status": "the crews' status", "rules": "written rules"}[self.labels]


@dataclass(frozen=True)
class Labelled:
    """Whole tracks' windows, without those that have too little data for a label."""

    windows: Windows
    motion: Motion
    facts: pd.DataFrame
    """A row a window: `mmsi`, `source`, `label` (a bit a class; 0 for none), `stated` (the label before any
    contradiction removed it), `fishing_vessel` and `published` (the `fishing` column; NaN without one)."""


def class_name(label: object) -> str:
    """`Search and rescue` becomes `search_and_rescue`, and 3.0 becomes `3`. Empty means no label."""
    if label is None or label != label:
        return ""
    text = str(int(label)) if isinstance(label, float) and label.is_integer() else str(label)
    name = re.sub(r"\W+", "_", text.casefold()).strip("_")
    return "" if name == UNKNOWN else name


class LabelledReports:
    """Reads all inputs. Each is a source, which has its own share in training and its own scores."""

    HINT = "Labels can come from --labels, --label-column or --label-ranges; a window needs 10 minutes of reports."

    def __init__(self, inputs: list[str], read: ReadSettings, settings: LabelSettings) -> None:
        self.settings, self.sources = settings, list(dict.fromkeys(inputs))
        self._ranges = read_ranges(Path(settings.label_ranges), read.date_order) if settings.label_ranges else None
        plan(self.sources, read)
        parts = [self._load(index, read) for index in range(len(self.sources))]
        self.reports = pa.concat_tables(parts, promote_options="default").combine_chunks()
        del parts
        pa.default_memory_pool().release_unused()
        self._wanted = [class_name(name) for name in settings.classes.split(",")] if settings.classes else None
        self.classes: tuple[str, ...] = rules.CLASSES
        if self._ranges is not None:
            self._ranges["bit"] = self._bits(pa.chunked_array([self._ranges["label"]], pa.string()))
        elif settings.label_column is not None:
            bits = pa.array(self._bits(self.reports["label"]))
            self.reports = self.reports.drop_columns("label").append_column("label", bits)
        if missing := set(self._wanted or ()) - set(self.classes):
            raise UserError(f"--classes names {', '.join(sorted(missing))}, which {settings.origin} never gives.")

    def _load(self, source: int, read: ReadSettings) -> pa.Table:
        name, column = self.sources[source], self.settings.label_column
        headers = [getattr(piece.layout, "names", ()) for piece in plan([name], read)]
        evidence = [extra for extra in _EVIDENCE if all(extra in header for header in headers)]
        table = load_reports([name], read, keep=list(dict.fromkeys([*evidence, *([column] if column else [])])))
        marks = {"source": pa.array(np.full(len(table), source, np.int32))}
        fishes = pc.or_kleene(
            pc.equal(table["ship_type"], FISHING_TYPE), pc.equal(table["nav_status"], rules.FISHING_STATUS)
        )
        marks["fishes"] = fishes
        if "gear" in evidence:
            marks["fishes"] = pc.or_kleene(fishes, pc.not_equal(table["gear"].cast(pa.string()), ""))
        if "fishing" in evidence:
            answers = pc.index_in(pc.utf8_lower(table["fishing"].cast(pa.string())), pa.array(_NO_AND_YES))
            marks["published"] = pc.bit_wise_and(answers, 1).cast(pa.bool_())
        if column:
            marks["label"] = table[column].cast(pa.string())
        return pa.table({**{key: table[key] for key in REPORTS.schema.names if key != "name"}, **marks})

    def _bits(self, labels: pa.ChunkedArray) -> np.ndarray:
        """Each label as its class's bit. This also settles the classes."""
        spellings = labels.unique()
        names = [class_name(spelling) for spelling in spellings.to_pylist()]
        found = sorted({name for name in names if name and (not self._wanted or name in self._wanted)})
        try:
            check_classes(tuple(found), least=1)
        except UserError as error:
            hint = " Choose some with --classes." if len(found) > MAX_CLASSES else ""
            raise UserError(f"In {self.settings.origin}: {error}{hint}") from error
        self.classes = tuple(found)
        bits = np.array([1 << found.index(name) if name in found else 0 for name in names], np.int64)
        return bits[pc.index_in(labels, spellings).to_numpy()]

    def vessels(self) -> np.ndarray:
        return self.reports["mmsi"].unique().to_numpy()

    def labelled_vessels(self) -> np.ndarray:
        """Those that may have a label."""
        if self._ranges is not None:
            return np.intersect1d(self._ranges["mmsi"], self.vessels())
        if self.settings.label_column is None:
            return self.vessels()
        return np.unique(self.reports["mmsi"].to_numpy()[self.reports["label"].to_numpy() > 0])

    def of_vessels(self, vessels: np.ndarray) -> pa.Table:
        return self.reports.filter(np.isin(self.reports["mmsi"].to_numpy(), vessels))

    def batches(
        self, track: TrackSettings, vessels: np.ndarray | None = None, on_vessels: Callable[[int], None] | None = None
    ) -> Iterator[Labelled]:
        marks = [name for name in ("source", "fishes", "published", "label") if name in self.reports.column_names]
        for reports in self._groups(self.vessels() if vessels is None else vessels):
            mmsis = reports["mmsi"].to_numpy()
            for windows in windows_of(reports, track):
                if on_vessels:
                    on_vessels(len(np.unique(windows.headers["mmsi"])))
                windows = windows.select(has_enough(windows))
                if len(windows):
                    first, last = windows.headers["mmsi"][[0, -1]]
                    own = reports[mmsis.searchsorted(first) : mmsis.searchsorted(last, "right")]
                    yield self._labelled(windows, own.select(["mmsi", "timestamp", *marks]))

    def _groups(self, vessels: np.ndarray) -> Iterator[pa.Table]:
        """A few whole vessels at a time, in order of MMSI, so that the reports are never all copied."""
        mmsis = self.reports["mmsi"].to_numpy()
        rows = np.flatnonzero(pd.Series(mmsis).isin(vessels))
        rows = rows[np.argsort(mmsis[rows], kind="stable")]
        mmsis = mmsis[rows]
        for start, stop in pairwise(np.unique([*mmsis.searchsorted(mmsis[::_REPORTS_AT_ONCE]), len(rows)])):
            yield self.reports.take(rows[start:stop])

    def _labelled(self, windows: Windows, marked: pa.Table) -> Labelled:
        ends = pd.DataFrame({"mmsi": windows.headers["mmsi"], "t": windows.last_points["t"]})
        marks = marked.drop_columns("timestamp").to_pandas().assign(t=marked["timestamp"].cast(pa.int64()).to_numpy())
        facts = _latest(ends, marks, "t")
        facts["published"] = facts["published"].astype(float) if "published" in facts else np.nan
        facts["fishing_vessel"] = facts["mmsi"].isin(marks["mmsi"][marks["fishes"].eq(True)])
        motion = Motion(windows)
        if self._ranges is not None:
            found = _latest(ends, self._ranges[["mmsi", "start", "end", "bit"]], "start")
            label = stated = np.where(found["t"] <= found["end"], found["bit"], 0).astype(np.int64)
        elif self.settings.label_column is not None:
            label = stated = facts["label"].to_numpy(np.int64)
        elif self.settings.labels == "rules":
            evidence = facts["fishing_vessel"].to_numpy(), facts["published"].to_numpy()
            label = stated = rules.rule_labels(windows, motion, *evidence)
        else:
            stated = rules.status_labels(windows)
            label = np.where(rules.agrees(stated, motion), stated, 0)
        unwanted = sum(1 << bit for bit, name in enumerate(self.classes) if self._wanted and name not in self._wanted)
        facts["label"], facts["stated"] = (np.where(bits & unwanted, 0, bits) for bits in (label, stated))
        kept = ["mmsi", "source", "label", "stated", "fishing_vessel", "published"]
        return Labelled(windows, motion, facts[kept])


def _latest(ends: pd.DataFrame, rows: pd.DataFrame, time: str) -> pd.DataFrame:
    """For each window's end, in order, its vessel's last row at or before it."""
    ends = ends.sort_values("t", kind="stable")
    found = pd.merge_asof(ends, rows.sort_values(time, kind="stable"), left_on="t", right_on=time, by="mmsi")
    return found.set_axis(ends.index).sort_index()
