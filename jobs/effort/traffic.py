"""The time of all vessels, spread along their compressed tracks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pipeline.compression.table import TRACKS
from pipeline.identity.flags import flags_of
from pipeline.output.folder import Folder
from pipeline.units import DAY_MS, DEGREE_M, HOUR_MS, MINUTE_MS
from pipeline.whereabouts.legs import Legs
from pipeline.whereabouts.selection import Selection, day_of
from pipeline.whereabouts.tables import stored_tables

_PIECES_AT_ONCE, _STEP_M = 2_000, 100


def traffic_of(folder: Folder, selection: Selection) -> Iterator[pd.DataFrame]:
    """`day` (since 1970), `lat`, `lon`, `hours`, `mmsi`, `flag` and `ship_type`. Silences are left out."""
    settings = stored_tables(folder).summary.get("settings", {})
    for name in folder.files(TRACKS.name):
        if selection.needs(TRACKS, day_of(name), settings):
            pieces = TRACKS.conform(folder.read_file(name))
            for first in range(0, len(pieces), _PIECES_AT_ONCE):
                legs = Legs.of(pieces.slice(first, _PIECES_AT_ONCE))
                if len(legs := legs.where(legs.is_heard)):
                    for day in range(legs.first_ms.min() // DAY_MS, legs.last_ms.max() // DAY_MS + 1):
                        yield _steps(legs.cut(day * DAY_MS, (day + 1) * DAY_MS), day)


def _steps(legs: Legs, day: int) -> pd.DataFrame:
    """Most vessels lie still, and one step does for all that time. Under way a step lasts about a minute."""
    (south, west), (north, east) = legs.position(legs.first_ms), legs.position(legs.last_ms)
    lasting_ms, length_m = legs.last_ms - legs.first_ms, np.hypot(north - south, east - west) * DEGREE_M
    counts = np.ceil(np.minimum(length_m / _STEP_M + 1e-9, lasting_ms / MINUTE_MS)).astype(np.int64)
    owner = np.arange(len(legs)).repeat(counts)
    step_ms = lasting_ms[owner] / counts[owner]
    before = np.arange(len(owner)) - (counts.cumsum() - counts)[owner]
    lat, lon = legs.where(owner).position(legs.first_ms[owner] + (before + 0.5) * step_ms)
    mmsi = legs.column("mmsi").to_numpy()
    who = {"mmsi": mmsi, "flag": flags_of(mmsi).to_pandas(), "ship_type": legs.column("ship_type").to_numpy()}
    rows = pd.DataFrame(who).astype({"ship_type": "Int16"}).take(owner).reset_index(drop=True)
    return rows.assign(day=day, lat=lat, lon=lon, hours=step_ms / HOUR_MS)
