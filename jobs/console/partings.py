"""When the two vessels of an open encounter were last together.

A live job closes an encounter hours after they have parted, because they may meet again, or a late report may come.
Their tracks show it at once.
"""

import numpy as np
import pyarrow as pa

from pipeline.units import DAY_MS, DEGREE_M, MINUTE_MS
from pipeline.whereabouts.legs import Legs

LOOK_BACK_MS = DAY_MS
"""Far longer than a job takes to close an encounter."""
_APART_FOR_MS = 10 * MINUTE_MS
PARTINGS = pa.schema([("event_id", pa.string()), ("together_until", pa.int64()), ("have_parted", pa.bool_())])


def partings(encounters: pa.Table, pieces: pa.Table, close_m: float) -> pa.Table:
    """`encounters` has `event_id`, `track_id`, `other_track_id` and `since`, the time from which to look."""
    legs, found = Legs.of(pieces), []
    track_ids = legs.column("track_id").to_numpy()
    for event_id, one, other, since in zip(*encounters.to_pydict().values(), strict=True):
        paths = [legs.origin[track_ids == track] for track in (one, other)]
        times = [legs.vertices["timestamps"][path] for path in paths]
        if all(map(len, times)) and (known_until := min(each[-1] for each in times)) >= since:
            minutes = np.arange(known_until, since - 1, -MINUTE_MS)
            (lat, lon), (other_lat, other_lon) = (
                [np.interp(minutes, t, np.unwrap(legs.vertices[axis][path], period=360)) for axis in ("lat", "lon")]
                for t, path in zip(times, paths, strict=True)
            )
            east = ((lon - other_lon + 180) % 360 - 180) * np.cos(np.radians(lat))
            last = int(minutes[np.hypot(lat - other_lat, east) * DEGREE_M <= close_m].max(initial=since))
            found.append((event_id, last, bool(known_until - last > _APART_FOR_MS)))
    return pa.Table.from_pylist([dict(zip(PARTINGS.names, row, strict=True)) for row in found], PARTINGS)
