"""`shared_mmsi`: two tracks under one MMSI report in turn. The younger of the two raises it, so it is raised once."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, Severity
from pipeline.alerts.episodes import ALL_AT_ONCE, EpisodeLimits
from pipeline.alerts.reports import Reports
from pipeline.alerts.rules import Rule, RuleAlert
from pipeline.events.spans import with_facts
from pipeline.geo import distance_m
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.state.declared import per_track
from pipeline.tracks.batches import track_ids
from pipeline.units import HOUR_MS, MINUTE_MS

_RIVAL = np.dtype([("mmsi", "i8"), ("track_start", "i8"), ("ordinal", "i8"), ("lat", "f8"), ("lon", "f8")])
_RIVAL_IN_HEADER = ["mmsi", "rival_start", "rival_ordinal", "rival_lat", "rival_lon"]
_FACTORY_MMSIS = frozenset((1193046, 123456789, 987654321, *(digit * 111111111 for digit in range(10))))
_FAR_APART_KM = 50


@dataclass(frozen=True)
class SharedMmsiSettings(Settings):
    shared_mmsi_min: float = setting(
        30.0, "Two tracks that report in turn for this long are a `shared_mmsi`. GPS faults pass.", low=1, high=1440
    )


class SharedMmsi(RuleAlert):
    name, title = "shared_mmsi", "Shared MMSI"
    meaning = "Two vessels report in turn under one MMSI."
    settings_type = SharedMmsiSettings
    severities = (
        Severity(
            INFO, "The MMSI is a factory setting, which many transponders keep.", lambda c: c.mmsi in _FACTORY_MMSIS
        ),
        Severity(
            HIGH, "Two vessels {c.apart_km:,.0f} km apart report under one MMSI.", lambda c: c.apart_km >= _FAR_APART_KM
        ),
        Severity(LOW, "One MMSI reports in turn from positions {c.apart_km:,.0f} km apart."),
    )
    _rivals = per_track(_RIVAL)

    def rules(self) -> dict[str, Rule]:
        limits = EpisodeLimits(self.settings.shared_mmsi_min * MINUTE_MS, 3 * HOUR_MS, ALL_AT_ONCE)
        return {"in_turn": Rule(_in_turn, limits)}

    def rows(self, batch: Batch, episodes: np.ndarray) -> pa.Table:
        self.make_room(batch.slots)
        # By its close the track that reported last may be a third one, so the one that opened it is kept.
        rivals = np.zeros(len(episodes), _RIVAL)
        for row, header in enumerate(batch.windows.headers[episodes["window"]]):
            if not episodes["closed"][row]:
                self._rivals[header["slot"]] = header[_RIVAL_IN_HEADER].item()
            rivals[row] = self._rivals[header["slot"]]
        rows = batch.rows(
            episodes,
            self.name,
            other_mmsi=rivals["mmsi"],
            other_track_id=track_ids(rivals),
            other_lat=rivals["lat"],
            other_lon=rivals["lon"],
        )
        places = zip(episodes[["lat", "lon"]].tolist(), rivals[["lat", "lon"]].tolist(), strict=True)
        return with_facts(rows, apart_km=[distance_m(*own, *other) / 1000 for own, other in places])


def _in_turn(r: Reports) -> np.ndarray:
    """For each report, whether an older track has reported since the one before it. One that only jumped never has."""
    headers = r.batch.windows.headers
    shared = headers["rival_ordinal"] >= 0
    if not shared.any():
        return np.zeros(len(r), np.bool_)
    start, rival_start = headers["track_start"], headers["rival_start"]
    younger = (rival_start < start) | ((rival_start == start) & (headers["rival_ordinal"] < headers["ordinal"]))
    return r.of_windows(shared & younger) & (r.of_windows(headers["rival_t"]) > r.of_fixes("t") - r.of_fixes("step_ms"))
