"""The stage that fits hauls into their fishing events and writes them, and writes `vessels`, which counts them.

An event that has been written cannot be taken back. So where a haul proves to reach into one, the haul gives way.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from pipeline.activity.roles import FISHING, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.event_time.times import END_T
from pipeline.events.spans import event_ids
from pipeline.fishing.table import HAULS
from pipeline.geo import turn_deg
from pipeline.identity.flags import flags_of
from pipeline.kernels import compiled, part_of_kernel
from pipeline.output.counts import FISHING_MS
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.declared import per_track
from pipeline.tables import Table
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS, MINUTE_MS
from pipeline.vessels.table import VESSELS

_EVENT = np.dtype([("start", "i8"), ("end", "i8"), ("cut_ms", "i8")])
"""A track's newest fishing event, and all the time that has been cut from its hauls."""


class HaulRows(Stage):
    name, needs_windows = "haul_rows", False  # a batch of buoys has no windows left, but has rows of `vessels`
    _events = per_track(_EVENT)

    def __init__(self, setup: Setup) -> None:
        self._has_events = FISHING in roles_of(setup.models.classes, setup.get(EventSettings))

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [HAULS, VESSELS]

    def feed(self, batch: Batch) -> None:
        if not len(batch.tracked.windows):
            return
        hauls, fishing_ms = batch.hauled.closed, batch.hauled.windows["fishing_ms"].copy()
        event_t = np.zeros(len(hauls), np.int64)
        if self._has_events and len(batch.windows):
            self.make_room(batch.slots)
            spans = batch.spans[batch.span_roles == FISHING]
            _fit(batch.windows.headers, hauls, spans, self._events, event_t, fishing_ms)
            hauls, event_t = hauls[event_t > 0], event_t[event_t > 0]
            batch.hauled = replace(batch.hauled, closed=hauls)
        if len(hauls):
            self._write(batch, hauls, event_t)
        if batch.vessels is not None:
            minutes, has_row = np.zeros(len(batch.vessels), np.float32), batch.profiled["has_row"]
            minutes[batch.profiled["row"][has_row]] = fishing_ms[has_row] / MINUTE_MS
            place = batch.vessels.schema.get_field_index("fishing_min")
            batch.vessels = batch.vessels.set_column(place, "fishing_min", pa.array(minutes))
            batch.out.add(VESSELS, batch.vessels)

    def _write(self, batch: Batch, hauls: np.ndarray, event_t: np.ndarray) -> None:
        headers, start, end = batch.windows.headers[hauls["window"]], hauls["start"], hauls["end"]
        tracks = track_ids(headers)
        rows = HAULS.rows(
            mmsi=headers["mmsi"],
            track_id=tracks,
            start=start["t"],
            end=end["t"],
            lat=start["lat"],
            lon=start["lon"],
            end_lat=end["lat"],
            end_lon=end["lon"],
            duration_h=(end["t"] - start["t"]) / HOUR_MS,
            distance_m=end["odometer_m"] - start["odometer_m"],
            gear=batch.gears_of(hauls),
            confidence=hauls["confidence"].astype(np.float32),
            event_id=pa.array(event_ids(tracks, ["activity"] * len(hauls), event_t), pa.string(), mask=event_t == 0),
            flag=flags_of(headers["mmsi"]),
        )
        batch.out.add(HAULS, rows)
        batch.out.counts[FISHING_MS] += int((end["t"] - start["t"]).sum())


@compiled
def _fit(
    headers: np.ndarray,
    hauls: np.ndarray,
    spans: np.ndarray,
    events: np.ndarray,
    event_t: np.ndarray,
    fishing_ms: np.ndarray,
) -> None:
    """Cuts each haul to the first fishing event that overlaps it, and gives that event's start; or 0 if none does."""
    next_span, next_haul = 0, 0
    for window in range(len(headers)):
        event, first = events[headers[window].slot], next_haul
        if headers[window].first:
            event.start = event.end = event.cut_ms = 0
        while next_haul < len(hauls) and hauls[next_haul].window == window:
            event.cut_ms += hauls[next_haul].end.t - hauls[next_haul].start.t
            next_haul += 1
        while True:
            more = next_span < len(spans) and spans[next_span].window == window
            if not more or spans[next_span].start != event.start:
                for index in range(first, next_haul):
                    haul = hauls[index]
                    if event.start < haul.end.t and event.end > haul.start.t and not event_t[index]:
                        _move_to(haul.start, haul.end, max(haul.start.t, event.start))
                        _move_to(haul.end, haul.start, min(haul.end.t, event.end))
                        event_t[index], event.cut_ms = event.start, event.cut_ms - (haul.end.t - haul.start.t)
            if not more:
                break
            span, next_span = spans[next_span], next_span + 1
            event.start, event.end = span.start, span.end if span.closed else END_T
        fishing_ms[window] -= event.cut_ms


@part_of_kernel
def _move_to(own: np.record, other: np.record, t: int) -> None:
    """Moves one end of a haul towards the other, along the straight line between them."""
    share = (t - own.t) / (other.t - own.t)
    if share:
        own.t, own.lat = t, own.lat + share * (other.lat - own.lat)
        own.lon = turn_deg(own.lon + share * turn_deg(other.lon - own.lon))
        own.odometer_m += share * (other.odometer_m - own.odometer_m)
