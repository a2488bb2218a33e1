"""AIS codes for the statuses, ship types and stations that publishers write as words."""

import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa

from pipeline.formats.values.arrays import is_text
from pipeline.formats.values.names import plain
from pipeline.formats.values.numbers import by_value, each, identifier, numbers

POSITION_MESSAGES = (1, 2, 3, 18, 19, 27)
CLASS_B_MESSAGES = (18, 19)
LONG_RANGE_MESSAGE = 27
STATIC_MESSAGES = (5, 24)
SAFETY_MESSAGE = 14
# The first digits of search-and-rescue transmitters, person-overboard devices and emergency beacons.
BEACONS = (970, 972, 974)
# Base stations, aircraft and aids to navigation.
NON_VESSEL_MESSAGES = (4, 9, 11, 21, 28)
# MarineTraffic marks the same stations with these statuses.
NON_VESSEL_STATUSES = (95, 98)
NOT_A_VESSEL = -1000

# Words, without spaces and in lower case -> code. The first row that matches counts.
_STATUSES = {
    "sailing": 8,
    "underway": 0,
    "anchor": 1,
    "notundercommand": 2,
    "restricted": 3,
    "constrained": 4,
    "moored": 5,
    "aground": 6,
    "fishing": 7,
    "hsc": 9,
    "wig": 10,
    "towingastern": 11,
    "pushing|alongside": 12,
    "sart": 14,
    "undefined|notdefined": 15,
}
_SHIP_TYPES = {
    "basestation|vts$|^light(with|$)|handmark|referencepoint|^aton$|navigationaid|aidto|aircraft$": NOT_A_VESSEL,
    "undefined|unspecified|unknown|notavailable|reserved|spare": np.nan,
    "wingin|^wig": 20,
    "fishing|trawler": 30,
    "towing.*(long|large|wide|200)": 32,
    "towing": 31,
    "dredg": 33,
    "diving|^dive": 34,
    "military": 35,
    "sailing": 36,
    "pleasure|yacht|recreational": 37,
    "highspeed|^hsc": 40,
    "pilot": 50,
    "^sar(vessel)?$|search(and)?rescue|^rescue|lifeboat": 51,
    "tug|pusher": 52,
    "tender": 53,
    "pollution": 54,
    "lawenforce|patrol": 55,
    "localvessel": 56,
    "medical": 58,
    "notpartytoconflict|noncombatant": 59,
    "passenger|ferry|cruise|ropax": 60,
    "tanker|(lng|lpg|gas|co2|ethylene|oil|chemical|products?)carrier|^(lng|lpg)": 80,
    "cargo|carrier|container|reefer|roro|rollon|bulk|livestock": 70,
    "other|support|supply|research|firefighting|hopper|offshore": 90,
}
_STATIONS = {"base|aton|aidto|airborne|aircraft|transponder|overboard|pirb|utcanddate": NOT_A_VESSEL}
# NOAA's own codes from 1001, as the AIS type of the group in which NOAA lists each.
_NOAA_TYPES = np.array([30, 30, 70, 70, *[90] * 7, 60, 60, 60, 60, 70, 80, 90, 37, 90, 35, 90, 31, 80, 31])


def _reader(words: dict[str, float] | dict[str, int]) -> Callable[[pa.Array], np.ndarray]:
    patterns = [(re.compile(pattern), code) for pattern, code in words.items()]

    @lru_cache(maxsize=1024)
    def code_of(text: str) -> float:
        if not np.isnan(code := identifier(text)):
            return code
        spelled = plain(text)
        return next((code for pattern, code in patterns if pattern.search(spelled)), np.nan)

    def read(values: pa.Array) -> np.ndarray:
        if pa.types.is_dictionary(values.type):
            return by_value(values, read)
        return by_value(values.cast(pa.string()), each(code_of)) if is_text(values.type) else numbers(values)

    return read


statuses = _reader(_STATUSES)
stations = _reader(_STATIONS)
flags = _reader({"^(true|t|yes)$": 1, "^(false|f|no)$": 0})
hemispheres = _reader({"^(s|w|south|west)$": -1})
message_types = _reader({})
_declared_types = _reader(_SHIP_TYPES)


def likely_ship_types(values: pa.Array) -> np.ndarray:
    """From a column that is only called `type`. Up to 28 that is as often the message's."""
    codes = _declared_types(values)
    return np.where((codes > 28) | (codes == NOT_A_VESSEL), codes, np.nan)


def ship_types(values: pa.Array) -> np.ndarray:
    codes = _declared_types(values)
    noaa = (codes > 1000) & (codes <= 1000 + len(_NOAA_TYPES))
    if noaa.any():
        codes = codes.copy()
        codes[noaa] = _NOAA_TYPES[np.ceil(codes[noaa]).astype(int) - 1001]
    return codes
