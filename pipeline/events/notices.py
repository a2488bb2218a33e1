"""What a shard tells the stages that see across shards."""

from collections.abc import Mapping

import numpy as np

from pipeline.identity.declarations import names_of

SIGHTED, HEARD, LOST, OVERDUE, BACK, DECLARED, MARKED, PARCEL, SAILED = range(9)
"""The news of a notice. `OVERDUE` is `LOST` once more, when a live track has been silent for long enough.

`DECLARED` says that a ship has settled on an identity. For `MARKED` see `usual.habit`, and for `PARCEL` see `parcels`.
`SAILED` is a ship's leg, for `proximity.approaches`.
"""
NAME_BYTES = 40

_SIGHTING = [
    ("t", "i8"),
    ("mmsi", "i8"),
    ("track_start", "i8"),
    ("ordinal", "i8"),
    ("lat", "f8"),
    ("lon", "f8"),
    ("odometer_m", "f4"),
    ("imo", "i4"),  # as declared, or 0
    ("ship_type", "i2"),
    ("resting", "?"),
    ("moored", "?"),
    ("copy", "?"),  # sent to this region only because it is near the border of one of the region's cells
    ("name", f"S{NAME_BYTES}"),  # UTF-8
]
SIGHTING = np.dtype(_SIGHTING, align=True)
NOTICE = np.dtype(
    [
        *_SIGHTING,
        ("news", "i1"),
        ("since", "i8"),  # LOST and BACK: when the track was last heard
        ("key", "i8"),  # MARKED: of its count
        ("vessels", "i4"),  # HEARD and MARKED: how many,
        ("spells", "i1"),  # in how many spells from `t` on,
        ("clear", "?"),  # and whether without a break
        # The rest is for LOST.
        ("speed_kn", "f4"),
        ("course_deg", "f4"),
        ("ended", "?"),  # its track piece has ended, so no later notice of this silence knows more
        ("signal", "i1"),  # see `signals`
        ("sparse", "?"),
        ("elsewhere", "?"),  # its MMSI went on in another track
        ("fishes", "?"),  # whatever it declares
        ("activity", f"S{NAME_BYTES}"),
        # The rest is for SAILED, which starts with `speed_kn` and `course_deg`.
        ("to_ms", "i4"),
        *((name, "f4") for name in ("to_lat", "to_lon", "to_kn", "to_deg")),
        ("length_m", "i2"),  # 0 if it is not declared
        ("beam_m", "i2"),
    ],
    align=True,
)
NO_NOTICES = np.zeros(0, NOTICE)


def notices_of(news: int | np.ndarray, rows: np.ndarray) -> np.ndarray:
    """With the values of the fields that `rows` has too, but for `name`: in a shard that is a key."""
    notices = np.zeros(len(rows), NOTICE)
    for field in set(rows.dtype.names or ()).intersection(NOTICE.names or ()) - {"name"}:
        notices[field] = rows[field]
    notices["news"] = news
    return notices


def encoded(keys: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
    keys, key_of = np.unique(keys, return_inverse=True)
    return np.array([(name or "").encode() for name in names_of(keys, names)], NOTICE["name"])[key_of]


def decoded(texts: np.ndarray) -> list[str | None]:
    # A text that was too long for its field may have been cut within a character.
    return [text.decode(errors="ignore") or None for text in texts.tolist()]
