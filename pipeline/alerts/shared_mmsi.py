"""`shared_mmsi`: two tracks under one MMSI report in turn. The younger of the two raises it, so it is raised once."""

import numpy as np
import pyarrow as pa

from pipeline.activity.observed import Observed
from pipeline.alerts.episodes import ALL_AT_ONCE, Episodes, Rule
from pipeline.alerts.settings import AlertSettings
from pipeline.events.spans import with_facts
from pipeline.geo import distance_m
from pipeline.state.declared import per_track
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS, MINUTE_MS

_RIVAL = np.dtype([("mmsi", "i8"), ("track_start", "i8"), ("ordinal", "i8"), ("lat", "f8"), ("lon", "f8")])


class SharedMmsi(Episodes):
    _rivals = per_track(_RIVAL)

    def __init__(self, settings: AlertSettings) -> None:
        super().__init__(Rule(settings.shared_mmsi_min * MINUTE_MS, 3 * HOUR_MS, ALL_AT_ONCE))

    def feed(self, observed: Observed) -> pa.Table | None:
        spans = self.advance(observed, _in_turn(observed))
        if not len(spans):
            return None
        # By its close the track that reported last may be a third one, so the one that opened it is kept.
        rivals = np.zeros(len(spans), _RIVAL)
        for row, header in enumerate(observed.windows.headers[spans["window"]]):
            if not spans["closed"][row]:
                self._rivals[header["slot"]] = header[
                    ["mmsi", "rival_start", "rival_ordinal", "rival_lat", "rival_lon"]
                ].item()
            rivals[row] = self._rivals[header["slot"]]
        rows = observed.rows(
            spans,
            "shared_mmsi",
            other_mmsi=rivals["mmsi"],
            other_track_id=track_ids(rivals),
            other_lat=rivals["lat"],
            other_lon=rivals["lon"],
        )
        places = zip(spans[["lat", "lon"]].tolist(), rivals[["lat", "lon"]].tolist(), strict=True)
        return with_facts(rows, apart_m=[distance_m(*own, *other) for own, other in places])


def _in_turn(observed: Observed) -> np.ndarray:
    """For each fix, whether an older track has reported since the fix before it. One that only jumped never has."""
    headers, fixes = observed.windows.headers, observed.fixes
    shared = headers["rival_ordinal"] >= 0
    if not shared.any():
        return np.zeros(len(fixes), np.bool_)
    track_start, rival_start = headers["track_start"], headers["rival_start"]
    younger = shared & (
        (rival_start < track_start) | ((rival_start == track_start) & (headers["rival_ordinal"] < headers["ordinal"]))
    )
    since = fixes["t"] - fixes["step_ms"]
    return younger[fixes["window"]] & (headers["rival_t"][fixes["window"]] > since)
