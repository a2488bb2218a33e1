"""The stages that need vessels of different shards, in their order.

Shards send notices to the `Region` of their map cell, which finds close pairs and counts the vessels that are heard.
Each region sends its findings to the one `Fleet`, since vessels pass from cell to cell. Every driver calls both in
the same way: `add` with what was sent, and `advance` with a time before which nothing more is expected.

Live, that time trails the feed by `settling_ms`. So the stages also look ahead, over what has come since, and open
events from that. They close events only from what is settled, so closed rows are those of a backfill.

A shard's alerts that are judged by what is usual come this way too, as parcels, and so do the legs among
which a region finds close passes. Live, these wait for no watermark: whenever `add` leaves a stage `in_a_hurry`, the
driver soon calls `hurry`.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.alerts.catalogue import ALERTS
from pipeline.alerts.close_pass import Passes
from pipeline.alerts.event_rows import HABITS, EventRows
from pipeline.engine.config import PipelineConfig
from pipeline.event_time.gathering import Delivery, Gathering
from pipeline.event_time.times import END_T, NEVER
from pipeline.event_time.watermarks import settling_ms
from pipeline.events.notices import HEARD, MARKED, NO_NOTICES, NOTICE, PARCEL, SAILED, SIGHTED, SIGHTING
from pipeline.events.parcels import Record, records_of, tables_of, unpacked
from pipeline.events.table import EVENTS
from pipeline.proximity.proximity import PAIR, close_pairs, route
from pipeline.reception.reception import counted
from pipeline.stage.fleet import FleetBatch
from pipeline.stage.outputs import Outputs
from pipeline.state.arrays import chosen, concatenated, conformed
from pipeline.state.declared import Stateful, array
from pipeline.units import MINUTE_MS
from pipeline.usual.habit import added_up
from pipeline.usual.passages import PASSAGES
from pipeline.usual.questions import Questions
from pipeline.usual.table import USUAL_COUNTS, usual_rows

_MOST_REGIONS = 8
_LEGS_WAIT_MS = 30 * MINUTE_MS
"""Live, a leg waits at least this long for those of other ships, and not for late reports."""
_WHOLE_NOTICE = f"V{NOTICE.itemsize}"
_FINDING = np.dtype(
    [
        ("t", "i8"),
        ("one", NOTICE),  # if it is no sighting, the finding is this notice alone
        ("other", SIGHTING),
        ("separation_m", "f8"),
        ("foreseen", "?"),  # a pair that is not settled. The region's next findings replace it
        ("region", "i1"),
    ],
    align=True,
)


def region_count(shards: int) -> int:
    return min(_MOST_REGIONS, shards)


def by_region(notices: list[np.ndarray], regions: int) -> Iterator[tuple[int, np.ndarray]]:
    """Every region with its notices, which may be none."""
    routed = dict(route(concatenated([conformed(part, NOTICE) for part in notices]), regions)) if notices else {}
    for region in range(regions):
        yield region, routed.get(region, NO_NOTICES)


class Across(Stateful):
    _parcels = array(NOTICE)

    def __init__(self, dtype: np.dtype, senders: int) -> None:
        self.gathering = Gathering(dtype, senders)

    def parts(self) -> dict[str, Stateful]:
        return {"gathering": self.gathering}

    @property
    def in_a_hurry(self) -> bool:
        return len(self._parcels) > 0

    def _gather(self, delivery: Delivery, notices: np.ndarray) -> None:
        """`notices` has one for each row of the delivery."""
        if (is_parcel := notices["news"] == PARCEL).any():
            self._parcels = concatenated([self._parcels, chosen(notices, is_parcel)])
            delivery = delivery._replace(rows=chosen(delivery.rows, ~is_parcel))
        self.gathering.add(delivery)

    def _take_parcels(self, before_t: int = END_T) -> np.ndarray:
        is_due = self._parcels["t"] < before_t
        due, self._parcels = chosen(self._parcels, is_due), chosen(self._parcels, ~is_due)
        return due


class Region(Across):
    def __init__(self, config: PipelineConfig, shards: int, live: bool = False) -> None:
        super().__init__(NOTICE, shards)
        self._settings, self._ahead_ms = config.alerts, settling_ms(config.track.lateness) if live else 0
        # No state, only work that was done: the pairs ahead, and how many sightings each of their times had.
        self._pairs, self._searched = np.zeros(0, PAIR), set[tuple[int, int]]()
        self._passes = Passes(self._settings)

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {"passes": self._passes}

    @property
    def in_a_hurry(self) -> bool:
        return super().in_a_hurry or self._passes.has_new

    def add(self, delivery: Delivery) -> None:
        notices = conformed(delivery.rows, NOTICE)
        if (is_leg := notices["news"] == SAILED).any():
            self._passes.add(chosen(notices, is_leg))
            self.gathering.new_rows += int(is_leg.sum())
            notices = chosen(notices, ~is_leg)
        self._gather(delivery._replace(rows=notices), notices)

    def hurry(self) -> np.ndarray:
        """Findings that need no watermark. They are delivered with `NEVER` for one."""
        return _passed_on(concatenated([self._take_parcels(), self._passes.search()]))

    def advance(self, until_t: int) -> np.ndarray:
        """Findings for the fleet."""
        notices = self.gathering.pull(lambda rows: rows["news"] != SIGHTED)
        is_heard, is_mark = notices["news"] == HEARD, notices["news"] == MARKED
        counts = counted(chosen(notices, is_heard)), added_up(chosen(notices, is_mark))
        passed = _passed_on(concatenated([*counts, chosen(notices, ~is_heard & ~is_mark), self._take_parcels()]))
        sightings = concatenated([self.gathering.release(until_t), self.gathering.before(until_t + self._ahead_ms)])
        pairs = conformed(self._pairs_among(sightings, until_t), _FINDING)
        pairs["foreseen"] = pairs["t"] >= until_t
        passes = self._passes.search(until_t + max(self._ahead_ms - _LEGS_WAIT_MS, 0))
        return concatenated([passed, _passed_on(passes), pairs])

    def _pairs_among(self, sightings: np.ndarray, until_t: int) -> np.ndarray:
        """A grid time is searched again only if more sightings of it have come."""
        counts = set(zip(*(each.tolist() for each in np.unique(sightings["t"], return_counts=True)), strict=True))
        changed = [t for t, _ in counts - self._searched]
        limits = self._settings.encounter_m, self._settings.crowd_vessels, self._settings.crowd_m
        found = close_pairs(conformed(chosen(sightings, np.isin(sightings["t"], changed)), SIGHTING), *limits)
        pairs = concatenated([chosen(self._pairs, ~np.isin(self._pairs["t"], changed)), found])
        self._pairs, self._searched = (
            chosen(pairs, pairs["t"] >= until_t),
            {each for each in counts if each[0] >= until_t},
        )
        return pairs


class Fleet(Across):
    _foreseen = array(_FINDING)

    def __init__(self, config: PipelineConfig, shards: int, live: bool = False) -> None:
        super().__init__(_FINDING, region_count(shards))
        setup, self._live = config.setup(), live
        self._stages = {alert.name: alert.fleet_stage(setup) for alert in ALERTS if alert.fleet_stage}
        self._questions, self._event_rows = Questions(HABITS), EventRows(setup)

    def parts(self) -> dict[str, Stateful]:
        own: list[Any] = [*self._stages.values(), self._questions, self._event_rows]
        return super().parts() | {part.name: part for part in own}

    def add(self, delivery: Delivery) -> None:
        rows = conformed(delivery.rows, _FINDING)
        if self._live and delivery.until_t != NEVER:
            foreseen, rows = chosen(rows, rows["foreseen"]), chosen(rows, ~rows["foreseen"])
            foreseen["region"] = delivery.sender
            self._foreseen = concatenated([self._foreseen[self._foreseen["region"] != delivery.sender], foreseen])
        self._gather(delivery._replace(rows=rows), rows["one"])

    def hurry(self) -> Outputs:
        self._questions.ask(records := unpacked(self._take_parcels()))
        return self._written(records, [])

    def advance(self, until_t: int) -> Outputs:
        notices = self.gathering.pull(lambda rows: rows["one"]["news"] != SIGHTED)["one"]
        pairs = conformed(self.gathering.release(until_t), PAIR)
        ahead = concatenated([self.gathering.before(END_T), self._foreseen]) if self._live else self._foreseen
        is_mark = notices["news"] == MARKED
        marks, notices = chosen(notices, is_mark), chosen(notices, ~is_mark)
        batch = FleetBatch(notices, pairs, conformed(ahead, PAIR), until_t, until_t == END_T, self._live, [marks])
        found = [(name, rows) for name, stage in self._stages.items() for rows in stage.feed(batch) if rows is not None]
        # Flink sorts an archive's records by their first time, so an event's closed version may come before its open.
        records = unpacked(self._take_parcels(END_T if self._live else until_t))
        records += [record for name, rows in found if name in HABITS for record in records_of(name, rows)]
        self._questions.counts.add(concatenated(batch.marks))
        self._questions.ask(records)
        ended = self._questions.end_days(until_t)
        out = self._written(records, [(name, rows) for name, rows in found if name not in HABITS])
        for habit in (PASSAGES, *HABITS.values()) if len(ended) else ():
            out.add(USUAL_COUNTS, usual_rows(ended, habit))
        return out

    def _written(self, asking: list[Record], others: list[tuple[str, pa.Table]]) -> Outputs:
        out = Outputs()
        out.add(EVENTS, self._event_rows.completed(tables_of(self._questions.answered(asking)) + others))
        return out


def _passed_on(notices: np.ndarray) -> np.ndarray:
    findings = np.zeros(len(notices), _FINDING)
    findings["t"], findings["one"].view(_WHOLE_NOTICE)[:] = notices["t"], notices.view(_WHOLE_NOTICE)
    return findings
