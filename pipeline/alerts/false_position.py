"""`false_position`: a run of reports that the tracker has shown to be false, and has refused."""

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import INFO, LOW, Alert, Severity
from pipeline.events.spans import SPAN, span_rows, with_facts
from pipeline.geo import distance_m
from pipeline.identity.declarations import Texts, are_ships, names_of
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.tracks.quarantine import BACK_MS
from pipeline.tracks.settings import TrackSettings
from pipeline.tracks.steps import ASHORE, FROZEN, LEAP, RING, SCATTER
from pipeline.units import HOUR_MS
from pipeline.usual.habit import Habit

_FALSITIES = {FROZEN: "frozen", LEAP: "leap", RING: "ring", SCATTER: "scatter", ASHORE: "ashore"}
_TRACK = np.dtype([(name, "i8") for name in ("mmsi", "track_start", "ordinal", "ship_type")])
_GLITCH_H = 0.5


class FalsePosition(Alert):
    name, title = "false_position", "False position"
    meaning = "A run of a vessel's positions cannot be true, as under jamming or spoofing."
    needs_windows = False
    habit = Habit(
        "false_position", did="had false positions", within_m=1_000, least_vessels=1, cell_deg=0.005, at="other_"
    )
    severities = (
        Severity(
            LOW,
            "Its position leapt {c.apart_km:,.0f} km to a point that others' leap to as well, as under spoofing.",
            lambda c: c.falsity in ("leap", "ashore") and c.is_usual,
        ),
        Severity(
            LOW,
            "Its position leapt {c.apart_km:,.0f} km onto land, faster than it could sail.",
            lambda c: c.falsity == "ashore",
        ),
        Severity(
            INFO,
            "Its position strayed {c.apart_km:,.0f} km and came back {c.where}, as with a receiver under a roof.",
            lambda c: c.is_inshore and (c.falsity == "scatter" or (c.falsity == "leap" and c.lasted_h < _GLITCH_H)),
        ),
        Severity(
            INFO,
            "Its position froze for some minutes and then leapt on, as when a receiver loses its fix.",
            lambda c: c.falsity == "frozen" and c.lasted_h < _GLITCH_H,
        ),
        Severity(
            LOW,
            "Its position froze for {c.lasted_h:.1f} hours under way, and then leapt to where it had got to.",
            lambda c: c.falsity == "frozen",
        ),
        Severity(LOW, "Its position ran round a ring, lap after lap, as no ship sails.", lambda c: c.falsity == "ring"),
        Severity(LOW, "Its position leapt {c.apart_km:,.0f} km away, faster than it could sail, and came back."),
    )

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._known_after_ms = int(setup.get(TrackSettings).silence_h * HOUR_MS) + BACK_MS  # at the latest

    def detect(self, batch: Batch) -> pa.Table | None:
        steps = batch.tracked.steps
        return _rows(steps, batch.names, self._known_after_ms) if steps["falsity"].any() else None


def _rows(steps: np.ndarray, names: Texts, known_after_ms: int) -> pa.Table | None:
    """Both versions at once, since only its end shows that a run was false. Where the ship was by then is not known."""
    (closing,) = steps["falsity"].nonzero()
    steps = steps[closing[are_ships(steps["row"]["name"][closing])].repeat(2)]
    if not len(steps):
        return None
    last, true, false = steps["row"], steps["rival"], steps["false_from"]
    spans, tracks = np.zeros(len(steps), SPAN), np.zeros(len(steps), _TRACK)
    spans["start"], spans["end"], spans["lat"], spans["lon"] = false["t"], last["t"], true["lat"], true["lon"]
    spans["end_lat"] = spans["end_lon"] = spans["end_m"] = spans["confidence"] = np.nan
    spans["closed"][1::2] = True
    tracks["mmsi"], tracks["ship_type"] = last["mmsi"], last["ship_type"]
    tracks["track_start"], tracks["ordinal"] = steps["track_start"], steps["ordinal"]
    ships = names_of(last["name"], names)
    return with_facts(
        span_rows(spans, tracks, ships, "false_position", other_lat=false["lat"], other_lon=false["lon"]),
        falsity=[_FALSITIES[falsity] for falsity in steps["falsity"].tolist()],
        apart_km=np.array(list(map(distance_m, true["lat"], true["lon"], false["lat"], false["lon"]))) / 1000,
        known_t=last["t"] + known_after_ms,
        lasted_h=(last["t"] - false["t"]) / HOUR_MS,
    )
