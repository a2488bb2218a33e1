"""`type_mismatch`: a vessel's profile contradicts its registered or declared type."""

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Alert, Severity
from pipeline.events.spans import SPAN_FIELDS, with_facts
from pipeline.geo import distance_m
from pipeline.identity.crafts import FISHER, MERCHANT, SERVICE, craft_of
from pipeline.kernels import compiled
from pipeline.stage.batch import Batch
from pipeline.state.declared import per_track

_LEFT_M = 2000
"""Until it has been this far from where it was first heard, its movement may be GPS noise at a berth."""
_FEWEST_FIXES = 150
"""With fewer moving fixes than this, most contradictions go away as more come."""
_FISHES_MIN = 120
_EVIDENCE = ("moving_fixes", "fishing_min")
_NO_VERDICT, _AGREES = -1, 0
_VERDICT = np.dtype([("behaves_as", "i2"), ("fishes", "?")])
"""`behaves_as` is a ship type code."""
_MISMATCH = np.dtype(
    [
        *SPAN_FIELDS,  # from the start of the track piece to its newest fix
        *_VERDICT.descr,  # the one that stands. It outlasts a silence: one verdict is one alert, not one each trip
        ("withdrawn", "?"),
        ("has_left", "?"),
        ("active", "?"),  # the span has a start
    ],
    align=True,
)


class TypeMismatch(Alert):
    name, title = "type_mismatch", "Type mismatch"
    meaning = "The way a vessel moves contradicts its registered or declared type."
    severities = (
        Severity(INFO, "With more of its track, it no longer contradicts its declared type.", lambda c: c.withdrawn),
        Severity(
            HIGH,
            "It {c.known_as} a {c.craft}, but has been fishing.",
            lambda c: c.behaves_as == FISHER and c.fishes and c.craft not in SERVICE,
        ),
        Severity(
            INFO,
            "A {c.craft} on a long passage moves like a {c.behaves_as}.",
            lambda c: c.craft in (FISHER, "tug") and c.behaves_as in MERCHANT | {"tug"},
        ),
        Severity(LOW, "It {c.known_as} a {c.craft}, but moves like a {c.behaves_as}."),
    )
    _tracks = per_track(_MISMATCH)

    def detect(self, batch: Batch) -> pa.Table | None:
        self.make_room(batch.slots)
        headers, out = batch.windows.headers, np.empty(2 * len(batch.windows), _MISMATCH)
        count = _follow(headers, batch.fixes, batch.bounds, _verdicts(batch), self._tracks, out)
        if not count:
            return None
        spans = out[:count]
        return with_facts(
            batch.rows(spans, self.name, gear=batch.gears_of(spans)),
            behaves_as=list(map(craft_of, spans["behaves_as"].tolist())),
            withdrawn=spans["withdrawn"],
            fishes=spans["fishes"],
            known_as=np.where(batch.profiled["is_registered"][spans["window"]], "is registered as", "declares itself"),
        )


def _verdicts(batch: Batch) -> np.ndarray:
    """For each window, that of the profile which fell due with it."""
    profiled, verdicts = batch.profiled, np.zeros(len(batch.windows), _VERDICT)
    verdicts["behaves_as"] = _NO_VERDICT
    if batch.vessels is not None:
        rows = profiled[has_row := profiled["has_row"]]
        moving_fixes, fishing_min = (batch.vessels[name].to_numpy()[rows["row"]] for name in _EVIDENCE)
        holds = rows["seems_fisher"] | (moving_fixes >= _FEWEST_FIXES)
        verdicts["behaves_as"][has_row] = np.where(holds, rows["behaves_as"], _AGREES)
        # A vessel that is registered as another type has no hauls to show.
        verdicts["fishes"][has_row] = (fishing_min >= _FISHES_MIN) | (rows["seems_fisher"] & rows["is_registered"])
    return verdicts


@compiled
def _follow(
    headers: np.ndarray,
    fixes: np.ndarray,
    bounds: np.ndarray,
    verdicts: np.ndarray,
    tracks: np.ndarray,
    out: np.ndarray,
) -> int:
    count = 0
    for window in range(len(headers)):
        header, verdict, fix = headers[window], verdicts[window], fixes[bounds[window + 1] - 1]
        track = tracks[header.slot]
        if header.first:
            track.behaves_as, track.has_left, track.active, track.announced = _AGREES, False, False, False
        if not track.active:
            first = fixes[min(bounds[window] + 1, bounds[window + 1] - 1)]
            track.start, track.lat, track.lon, track.start_m = first.t, first.lat, first.lon, first.odometer_m
            track.active, track.began_before, track.confidence = True, header.first, np.nan
        track.end, track.end_lat, track.end_lon, track.end_m = fix.t, fix.lat, fix.lon, fix.odometer_m
        track.window, track.withdrawn = window, verdict.behaves_as == _AGREES
        track.has_left |= distance_m(track.lat, track.lon, fix.lat, fix.lon) >= _LEFT_M
        if verdict.behaves_as > _AGREES and track.has_left:
            is_new, track.behaves_as, track.fishes = track.behaves_as == _AGREES, verdict.behaves_as, verdict.fishes
            if is_new:
                track.announced = True
                out[count] = track
                count += 1
        if track.announced and (track.withdrawn or header.ends):
            out[count] = track
            out[count].closed, out[count].cut_short = True, not track.withdrawn
            track.announced = track.active = False
            count += 1
        if track.withdrawn:
            track.behaves_as = _AGREES
        if header.ends:
            track.active = False
    return count
