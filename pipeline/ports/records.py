"""What is remembered of a track's stay, call and voyage."""

import numpy as np

STAY = np.dtype(
    [
        *((name, "i8") for name in ("start", "end", "port", "window")),  # `port` is a gazetteer's key, or 0
        ("nearest_port", "i8"),  # that could take a ship, if no port claims the place
        *((name, "f8") for name in ("lat", "lon", "start_m", "end_m")),  # the last two are of the odometer
        ("shore_m", "f4"),
        ("place", "i1"),  # a `Kind`
        *((name, "?") for name in ("moored", "closed", "cut_short", "began_before")),
        ("is_stop", "?"),  # found by `piers`, and no activity event
        *((name, "?") for name in ("at_pier", "is_across_water", "is_wild")),
    ],
    align=True,
)
# A voyage is the difference of two of these.
MARK = np.dtype([("t", "i8"), ("odometer_m", "f8"), ("silent_ms", "i8")])
SPOT = np.dtype([("port", "i8"), ("lat", "f8"), ("lon", "f8")])
CALL = np.dtype(
    [
        ("arrival", MARK),
        ("departure", MARK),  # from its newest stay
        ("where", SPOT),  # its first berth, or else its newest anchorage that has a port
        ("first", SPOT),
        ("newest", SPOT),
        *((name, "i8") for name in ("berthed", "waited_ms", "anchored_ms", "moored_ms")),
        ("fished_ms", "i8"),  # on the voyage to it
        ("farthest_m", "f8"),  # from the newest stay, since that ended
        ("version", "i4"),  # 0 while it is no more than a wait that a berth may follow
        ("berths", "i4"),
        *((name, "?") for name in ("active", "began_before", "cut_short", "may_sail_on", "voyage_due", "at_berth")),
        ("at_pier", "?"),  # in its newest stay
    ],
    align=True,
)
OPENED, CLOSED, VOYAGE, UNFINISHED_VOYAGE = 1, 2, 3, 4
TRACK = np.dtype(
    [
        *((name, "i8") for name in ("mmsi", "track_start", "ordinal", "name")),
        ("stay", STAY),
        ("call", CALL),
        ("origin", SPOT),  # the last call that closed
        ("left", MARK),  # the start of the voyage; 0 for the start of the track
        ("heard", MARK),  # the newest fix
        *((name, "i8") for name in ("silent_ms", "silence_start", "silence_end")),  # in all, and the newest
        ("fished_ms", "i8"),  # since the newest stay of a call
        ("ship_type", "i2"),
        ("row", "i1"),  # in a copy that is put out: `OPENED`, `CLOSED` or a kind of voyage
        ("is_lost", "?"),  # its voyage ended at sea, and it has not been heard since
        ("left_from_sea", "?"),  # so this voyage did not begin at `origin`
        *((name, "?") for name in ("staying", "in_call", "has_origin", "is_silent", "fishes")),
    ],
    align=True,
)
