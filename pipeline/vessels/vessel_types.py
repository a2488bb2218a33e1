"""The six vessel types, and the AIS ship type codes that declare each."""

import numpy as np
from numpy.typing import ArrayLike

from pipeline.identity.crafts import FISHING_TYPE

CARGO_TYPE = 70
_CODES = {
    "cargo": range(70, 80),
    "tanker": range(80, 90),
    "passenger": range(60, 70),
    "tug": (31, 32, 52),  # towing, towing a long or wide tow, tug
    "fishing": (FISHING_TYPE,),
    "pleasure": (36, 37),  # sailing, pleasure craft
}
VESSEL_TYPES = tuple(_CODES)
FIRST_CODES = tuple(codes[0] for codes in _CODES.values())

_TYPE_OF_CODE = np.full(101, -1, np.int8)
for _index, _codes in enumerate(_CODES.values()):
    _TYPE_OF_CODE[list(_codes)] = _index


def declared_types(ship_type: ArrayLike) -> np.ndarray:
    """For each AIS ship type code, its index into `VESSEL_TYPES`; -1 for any other code, and for NaN."""
    return _TYPE_OF_CODE[np.clip(np.nan_to_num(np.asarray(ship_type)), 0, 100).astype(np.intp)]
