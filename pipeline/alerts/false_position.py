"""`false_position`: a run of reports that the tracker has shown to be false, and has refused."""

import numpy as np
import pyarrow as pa

from pipeline.events.spans import SPAN, span_rows, with_facts
from pipeline.geo import distance_m
from pipeline.identity.declarations import Texts, are_ships, names_of
from pipeline.tracks.steps import FROZEN, LEAP, RING, SCATTER
from pipeline.units import HOUR_MS

_FALSITIES = {FROZEN: "frozen", LEAP: "leap", RING: "ring", SCATTER: "scatter"}
_TRACK = np.dtype([(name, "i8") for name in ("mmsi", "track_start", "ordinal", "ship_type")])


def false_positions(steps: np.ndarray, names: Texts) -> pa.Table | None:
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
        apart_m=list(map(distance_m, true["lat"], true["lon"], false["lat"], false["lon"])),
        lasted_h=(last["t"] - false["t"]) / HOUR_MS,
    )
