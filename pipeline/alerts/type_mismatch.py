"""`type_mismatch`: a vessel's profile contradicts the type that it declares."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Alert, Severity
from pipeline.events.spans import SPAN_FIELDS, with_facts
from pipeline.geo import distance_m
from pipeline.identity.crafts import FISHER, SERVICE, craft_of
from pipeline.kernels import compiled
from pipeline.stage.batch import Batch
from pipeline.state.declared import per_track
from pipeline.tracks.batches import track_ids
from pipeline.vessels.table import FISHES_MIN
from pipeline.vessels.vessel_types import FIRST_CODES, VESSEL_TYPES

_LEFT_M = 2000
"""Until it has been this far from where it was first heard, its movement may be GPS noise at a berth."""
_FEWEST_FIXES = 150
"""With fewer moving fixes than this, most contradictions go away as more come."""
_EVIDENCE = ("track_id", "mismatch", "vessel_type", "moving_fixes", "fishing_min")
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
    meaning = "The way a vessel moves contradicts the type that it declares."
    severities = (
        Severity(INFO, "With more of its track, it no longer contradicts its declared type.", lambda c: c.withdrawn),
        Severity(
            HIGH,
            "It declares itself a {c.craft}, but has been fishing.",
            lambda c: c.behaves_as == FISHER and c.fishes and c.craft not in SERVICE,
        ),
        Severity(LOW, "It declares itself a {c.craft}, but moves like a {c.behaves_as}."),
    )
    _tracks = per_track(_MISMATCH)

    def detect(self, batch: Batch) -> pa.Table | None:
        self.make_room(batch.slots)
        headers, out = batch.windows.headers, np.empty(2 * len(batch.windows), _MISMATCH)
        count = _follow(headers, batch.fixes, batch.bounds, self._verdicts(batch, batch.vessels), self._tracks, out)
        if not count:
            return None
        spans = out[:count]
        return with_facts(
            batch.rows(spans, self.name, gear=batch.gears_of(spans)),
            behaves_as=list(map(craft_of, spans["behaves_as"].tolist())),
            withdrawn=spans["withdrawn"],
            fishes=spans["fishes"],
        )

    def _verdicts(self, batch: Batch, vessels: pa.Table | None) -> np.ndarray:
        """For each window, that of the profile which fell due with it. Those that can change nothing are skipped."""
        headers, verdicts = batch.windows.headers, np.zeros(len(batch.windows), _VERDICT)
        verdicts["behaves_as"] = _NO_VERDICT
        if vessels is None:
            return verdicts
        mmsis, standing = vessels["mmsi"].to_numpy(), self._tracks["behaves_as"][headers["slot"]] != _AGREES
        doubted = {*mmsis[vessels["mismatch"].fill_null(False).to_numpy()], *headers["mmsi"][standing]}
        rows = [row for row, mmsi in enumerate(mmsis.tolist()) if mmsi in doubted]
        if not rows:
            return verdicts
        windows = np.flatnonzero(np.isin(headers["mmsi"], mmsis[rows]))
        times = batch.windows.points["t"][headers["stop"][windows] - 1].tolist()
        window_of = defaultdict(list)
        for window, *key in zip(windows, track_ids(headers[windows]), times, strict=True):
            window_of[tuple(key)].append(window)
        profiles = vessels.select(_EVIDENCE).take(rows).to_pylist()
        for profile, t in zip(profiles, vessels["timestamp"].cast(pa.int64()).to_numpy()[rows], strict=True):
            holds = profile["mismatch"] and profile["moving_fixes"] >= _FEWEST_FIXES
            code = FIRST_CODES[VESSEL_TYPES.index(profile["vessel_type"])] if holds else _AGREES
            verdicts[window_of[profile["track_id"], t]] = code, profile["fishing_min"] >= FISHES_MIN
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
