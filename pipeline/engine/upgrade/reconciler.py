"""Makes a changed engine's rows follow on from those that are written, so that none is doubled and none stays open.

A changed engine does not repeat the old one: from the same state and journal it opens and closes other events. So it is
asked what it holds open, by ending the input on a copy of it, and the answer is compared with the `Inventory`.

- A written open event goes on as the engine's event that has its id, or that overlaps it and has its type.
- Any other written open event is closed, as cut short.
- A row for a time that its series already covers is left out. An event that lasts beyond that time begins there.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

import orjson
import pyarrow as pa

from pipeline.alerts.catalogue import ALERTS
from pipeline.engine.outputs import result_tables
from pipeline.engine.upgrade.inventory import Inventory, has_versions, spans_of
from pipeline.engine.upgrade.rows import Row, cut_short, opened, put_rows, rows_in, starting_at, take_rows
from pipeline.event_time.times import END_T, NEVER
from pipeline.events.table import OPEN_VERSION
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import Arrays
from pipeline.state.declared import Stateful, number
from pipeline.state.stored import json_array
from pipeline.tables import Table
from pipeline.units import DAY_MS, SECOND_MS

_MEMORY_MS = 2 * DAY_MS
"""No stage holds back a row for this long, apart from the events that it has open."""
FLEET_TYPES = frozenset(alert.name for alert in ALERTS if alert.fleet_stage)


class _Reached(NamedTuple):
    """How far the written rows of a series have got."""

    start: int
    end: int
    was_cut: bool = False
    """Its open event was closed here. That is never forgotten, in case a stage still comes to close it."""


class _Alias(NamedTuple):
    """What one of the engine's open events is in the tables."""

    id: str
    start: int
    version: int


_SUPERSEDED = _Alias("", 0, 0)


class Reconciler(Stateful):
    """A shard has one, and so has the fleet, for the alerts that it detects itself."""

    _until_t = number(END_T)

    def __init__(self, is_fleet: bool = False) -> None:
        self._is_fleet, self._tables = is_fleet, result_tables(())
        self._reached: dict[str, dict[str, _Reached]] = {}
        self._aliases: dict[str, _Alias] = {}

    def begin(
        self, written: Inventory, replayed: Outputs, ending: Outputs, now_t: int, heard_t: Callable[[int], int]
    ) -> Outputs:
        """The rows to write now. `replayed` is what the journal gave, and `ending` what the end of the input would.

        `heard_t` takes an MMSI, and gives the time at which that vessel's events are cut short.
        """
        out, self._aliases, self._until_t = Outputs(), {}, now_t + _MEMORY_MS
        self._reached = {
            name: {row["series"]: _Reached(row["start"], row["end"]) for row in spans.to_pylist()}
            for name, spans in written.reached.items()
        }
        for table in self._tables:
            from_t = written.known_from_t.get(table.name, NEVER)
            if not has_versions(table):
                for rows in replayed.tables.get(table.name, ()):
                    out.add(
                        table, self._unwritten(table, rows.filter(spans_of(table, rows)["end"].to_numpy() >= from_t))
                    )
                continue
            told, last = take_rows(table, replayed), take_rows(table, ending)
            too_old = {_id(table, row) for row in told if row["is_closed"] and row["end"] < from_t}
            told = [row for row in told if _id(table, row) not in too_old]
            unannounced = {_id(table, row) for row in last if row["version"] == OPEN_VERSION}
            held = [row for row in last if row["is_closed"] and _id(table, row) not in unannounced and self._owns(row)]
            inherited = rows_in([written.open_rows.get(table.name, table.schema.empty_table())])
            rows = list(self._match(table, inherited, [row for row in told if row["is_closed"]] + held, heard_t))
            rows += self._revised(table, told)
            rows += self._revised(table, [opened(row) for row in held if self._is_covered(table, row)])
            put_rows(table, rows, out)
        self._forget(now_t - _MEMORY_MS)
        return out

    def supersede(self, events: list[str]) -> None:
        """After `begin`: leaves out the next closed version of each of these, because a shard gives one."""
        self._aliases |= dict.fromkeys(events, _SUPERSEDED)

    def revise(self, out: Outputs, now_t: int) -> Outputs:
        """Every later output passes through this."""
        if now_t > self._until_t:
            self._forget(END_T)
            self._aliases = {
                own: alias for own, alias in self._aliases.items() if alias.id != own or alias.version != OPEN_VERSION
            }
            self._until_t = END_T
        if self._reached or self._aliases:
            for table in sorted(self._tables, key=has_versions):  # a haul names its event, which may be closing
                if has_versions(table):
                    put_rows(table, list(self._revised(table, take_rows(table, out))), out)
                else:
                    for rows in out.tables.pop(table.name, ()):
                        out.add(table, self._unwritten(table, rows))
        return out

    def state(self) -> Arrays:
        reached = {name: {key: tuple(each) for key, each in series.items()} for name, series in self._reached.items()}
        aliases = {own: tuple(alias) for own, alias in self._aliases.items()}
        return super().state() | {"memory": json_array([reached, aliases])}

    def load(self, state: Arrays) -> None:
        super().load(state)
        reached, aliases = orjson.loads(state["memory"].tobytes()) if "memory" in state else ({}, {})
        self._reached = {name: {key: _Reached(*each) for key, each in own.items()} for name, own in reached.items()}
        self._aliases = {own: _Alias(*alias) for own, alias in aliases.items()}

    def _owns(self, row: Row) -> bool:
        return (row.get("type") in FLEET_TYPES) == self._is_fleet

    def _match(
        self, table: Table, inherited: list[Row], own: list[Row], heard_t: Callable[[int], int]
    ) -> Iterator[Row]:
        """Finds the written open events among the engine's `own`, and gives the closed versions of the others."""
        written = {_id(table, row): row for row in sorted(inherited, key=lambda row: row["version"]) if self._owns(row)}
        series: defaultdict[str, list[Row]] = defaultdict(list)
        for row in sorted(own, key=lambda row: row["start"]):
            if (same := written.pop(_id(table, row), None)) is None:
                series[_series(table, row)].append(row)
            else:
                self._aliases[_id(table, row)] = _Alias(_id(table, row), same["start"], same["version"])
        for name, row in written.items():
            others = (each for each in series[_series(table, row)] if _id(table, each) not in self._aliases)
            other = next((each for each in others if each["end"] > row["start"]), None)
            if other and other.get("type") == row.get("type"):
                self._aliases[_id(table, other)] = _Alias(name, row["start"], row["version"])
                continue
            end_t = other["start"] if other and other["start"] > row["start"] else heard_t(row["mmsi"])
            yield (closed := cut_short(row, end_t))
            self._note(table, closed, was_cut=True)

    def _revised(self, table: Table, rows: list[Row]) -> Iterator[Row]:
        closing = {_id(table, row) for row in rows if row["is_closed"]}
        for row in sorted(rows, key=lambda row: row["version"]):
            if self._is_covered(table, row):
                reached = self._reached[table.name][series := _series(table, row)]
                start_t = max(reached.end, reached.start + SECOND_MS)
                if _id(table, row) in closing and not (row["is_closed"] and row["end"] > start_t):
                    continue
                self._aliases[_id(table, row)] = _Alias(f"{series}-{start_t // SECOND_MS}", start_t, 0)
                if row["is_closed"]:
                    yield from self._renamed(table, opened(row))
            yield from self._renamed(table, row) if _id(table, row) in self._aliases else [row]

    def _renamed(self, table: Table, row: Row) -> Iterator[Row]:
        if (alias := self._aliases.pop(own := _id(table, row))) == _SUPERSEDED:
            return
        if not row["is_closed"]:
            self._aliases[own] = alias._replace(version=max(alias.version, row["version"]))
        if row["is_closed"] or row["version"] > alias.version:
            row = row if row["start"] == alias.start else starting_at(row, alias.start)
            yield (row := row | {table.key[0]: alias.id, "version": max(row["version"], alias.version + 1)})
            if alias.id != own:
                self._note(table, row)

    def _is_covered(self, table: Table, row: Row) -> bool:
        """Whether an event that has no alias begins within the written rows of its series."""
        reached = self._reached.get(table.name, {}).get(_series(table, row))
        if reached is None or _id(table, row) in self._aliases or not self._owns(row):
            return False
        return bool(row["start"] < reached.end or row["start"] // SECOND_MS <= reached.start // SECOND_MS)

    def _note(self, table: Table, row: Row, was_cut: bool = False) -> None:
        reached = self._reached.setdefault(table.name, {})
        start, end, was_cut_before = reached.get(series := _series(table, row), (NEVER, NEVER, False))
        reached[series] = _Reached(
            max(start, row["start"]), max(end, row.get("end") or NEVER), was_cut or was_cut_before
        )

    def _unwritten(self, table: Table, rows: pa.Table) -> pa.Table:
        """Of a table without versions. A row that overlaps the last one stays if most of it is new."""
        if reached := self._reached.get(table.name):
            spans = (spans_of(table, rows)[name].to_pylist() for name in ("series", "start", "end"))
            is_new = [
                (last := reached.get(series)) is None or (start > last.start and start + end >= 2 * last.end)
                for series, start, end in zip(*spans, strict=True)
            ]
            rows = rows.filter(pa.array(is_new, pa.bool_()))
        if self._aliases and (at := rows.schema.get_field_index("event_id")) >= 0:
            ids = [self._aliases[each].id if each in self._aliases else each for each in rows[at].to_pylist()]
            rows = rows.set_column(at, rows.field(at), pa.array(ids, pa.string()))
        return rows

    def _forget(self, before_t: int) -> None:
        kept = {
            name: {series: each for series, each in reached.items() if each.was_cut or each.end >= before_t}
            for name, reached in self._reached.items()
        }
        self._reached = {name: reached for name, reached in kept.items() if reached}


def _id(table: Table, row: Row) -> str:
    return row[table.key[0]]


def _series(table: Table, row: Row) -> str:
    return _id(table, row).rpartition("-")[0]
