"""The tables of a run, in a folder or in memory, cut to a selection. Only the latest version of each row is given."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.compression.table import TRACKS
from pipeline.engine.outputs import result_tables
from pipeline.errors import UserError
from pipeline.output.folder import SUMMARY, Folder
from pipeline.tables import Table
from pipeline.whereabouts.areas import Area
from pipeline.whereabouts.legs import LINGER_MS
from pipeline.whereabouts.positions import candidates, described, positions
from pipeline.whereabouts.selection import EVERYTHING, Selection, day_of
from pipeline.whereabouts.tails import read_tails, with_tails

Keep = Callable[[pa.Table], pa.Table]
Source = Folder | Callable[[str], pa.Table | None]
"""A folder, or what gives a table by its name."""


class ResultTables:
    def __init__(self, summary: Mapping[str, Any], source: Source, selection: Selection = EVERYTHING) -> None:
        self.summary, self._source, self.selection = summary, source, selection
        self.declared = {table.name: table for table in result_tables(tuple(summary.get("classes", ())))}

    def rows(self, name: str, only: list[str] | None = None) -> pa.Table:
        """In the order of the table's key. `only` names the columns to read, besides those that identify a row."""
        table, selection = self.declared[name], self.selection
        if name == "vessels":  # a profile may be written long after the vessel was there
            rows = _latest(self._read(table, Selection(mmsis=selection.mmsis), only), table)
            if not selection.has_period:
                return rows
            return rows.filter(pc.is_in(rows["track_id"], self.pieces()["track_id"].unique()))
        if "version" in table.key:  # an earlier version has no end, and so would seem to reach into any period
            return selection.in_period(_latest(self._read(table, selection, only), table))
        return _sorted(self._read(table, selection, only, selection.in_period), table)

    def pieces(self, keep: Keep = lambda pieces: pieces) -> pa.Table:
        """Those of `tracks`, and of a live job's present."""

        def wanted(pieces: pa.Table) -> pa.Table:
            return keep(self.selection.in_period(pieces))

        tails = read_tails(self._source) if isinstance(self._source, Folder) else TRACKS.schema.empty_table()
        return with_tails(self._read(TRACKS, self.selection, None, wanted), wanted(self.selection.of_vessels(tails)))

    def positions(self, first_ms: int, last_ms: int, area: Area | None = None) -> pa.Table:
        period = replace(self.selection, since_ms=first_ms - LINGER_MS, until_ms=last_ms + 1)
        then = ResultTables(self.summary, self._source, period)
        rows = positions(
            then.pieces(lambda pieces: candidates(pieces, first_ms, last_ms, area)), first_ms, last_ms, area
        )
        found = tuple(rows["mmsi"].to_pylist()) or (-1,)
        then.selection = replace(period, mmsis=found)
        events = then.rows("events", ["track_id", "type", "severity"])
        classes = pa.array(self.summary.get("classes", ()), pa.string())
        activities = events.filter(pc.field("severity").is_null() & pc.field("type").isin(classes))
        then.selection = Selection(mmsis=found)
        return described(rows, then.rows("vessels", ["name"]), activities)

    def _read(
        self, table: Table, selection: Selection, only: list[str] | None, keep: Keep = lambda rows: rows
    ) -> pa.Table:
        needed = {*(only or table.schema.names), *table.key, table.dated_by, "mmsi", "other_mmsi", "end"}
        columns = [name for name in table.schema.names if name in needed]

        def kept(stored: pa.Table | None) -> pa.Table:
            rows = table.schema.empty_table() if stored is None else table.conform(stored)
            return keep(selection.of_vessels(rows.select(columns)))

        if not isinstance(folder := self._source, Folder):
            return kept(folder(table.name))
        settings = self.summary.get("settings", {})
        while True:
            files = [name for name in folder.files(table.name) if selection.needs(table, day_of(name), settings)]
            try:
                with ThreadPoolExecutor(4) as pool:
                    return pa.concat_tables(
                        [kept(None), *pool.map(lambda name: kept(folder.read_file(name, columns)), files)]
                    )
            except FileNotFoundError:  # merged or redone since it was listed
                continue


def stored_tables(folder: Folder, selection: Selection = EVERYTHING) -> ResultTables:
    folder.refuse_if_file()
    if (summary := folder.summary()) is None:
        raise UserError(f"{folder.location} is not a result folder: it has no {SUMMARY}.")
    return ResultTables(summary, folder, selection)


def _sorted(rows: pa.Table, table: Table) -> pa.Table:
    return rows.sort_by([(column, "ascending") for column in table.key])


def _latest(rows: pa.Table, table: Table) -> pa.Table:
    """The key's first column names the thing, and its second the version."""
    rows = _sorted(rows, table)
    return rows.filter(~rows[table.key[0]].to_pandas().duplicated(keep="last").to_numpy())
