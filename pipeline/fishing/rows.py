"""The stage that writes `hauls`, each with the fishing event that it belongs to."""

import numpy as np
import pyarrow as pa

from pipeline.activity.roles import FISHING
from pipeline.event_time.times import END_T
from pipeline.events.spans import event_ids
from pipeline.fishing.table import HAULS
from pipeline.identity.flags import flags_of
from pipeline.kernels import compiled
from pipeline.output.counts import FISHING_MS
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Stage
from pipeline.state.declared import per_track
from pipeline.tables import Table
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS

_EVENT = np.dtype([("start", "i8"), ("end", "i8")])


class HaulRows(Stage):
    name = "haul_rows"
    _events = per_track(_EVENT)  # the newest fishing event

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [HAULS]

    def feed(self, batch: Batch) -> None:
        hauls, spans = batch.hauled.closed, batch.spans[batch.span_roles == FISHING]
        if not len(hauls) and not len(spans):
            return
        self.make_room(batch.slots)
        event_t = _events_of(batch.windows.headers, hauls, spans, self._events)
        if not len(hauls):
            return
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
        batch.out.counts[FISHING_MS] += batch.hauled.closed_ms


@compiled
def _events_of(headers: np.ndarray, hauls: np.ndarray, spans: np.ndarray, events: np.ndarray) -> np.ndarray:
    """For each haul, the start of the first fishing event that overlaps it, of those known when it closed. Else 0."""
    found, next_span, next_haul = np.zeros(len(hauls), np.int64), 0, 0
    for window in range(len(headers)):
        event, first = events[headers[window].slot], next_haul
        while next_haul < len(hauls) and hauls[next_haul].window == window:
            next_haul += 1
        while True:
            more = next_span < len(spans) and spans[next_span].window == window
            if not more or spans[next_span].start != event.start:
                for haul in range(first, next_haul):
                    overlaps = event.start < hauls[haul].end.t and event.end > hauls[haul].start.t
                    if overlaps and not found[haul] and event.start >= headers[window].track_start:
                        found[haul] = event.start
            if not more:
                break
            span, next_span = spans[next_span], next_span + 1
            event.start, event.end = span.start, span.end if span.closed else END_T
    return found
