"""Tells ships from the other things that send AIS, by id (ITU-R M.585), name and behaviour together.

Ids are often mistyped or made up, and names are free text. So what either suggests holds only until the station
behaves like a ship, and an id that is merely invalid suggests nothing.
"""

import re
from functools import lru_cache

from pipeline.identity.declarations import KINDS
from pipeline.identity.flags import names_a_country

SHIP, GEAR, AID, BASE_STATION, AIRCRAFT, BEACON = range(len(KINDS))
CREWED, DRIFTED, SAILED, FLEW = 1, 2, 4, 8
"""What has been seen: a ship's type or status; miles from its first position; a ship's speed; an aircraft's."""

# Net buoys end their names with the battery's charge or voltage: NET-01 88%, 12345-07-8V2, BUOY 7.9V.
_BATTERY = re.compile(r"(?<=.)((?<!\d)(100|\d\d?) ?%|(?<!\d)\d\d?[.,]\d\d? ?V|(?<![\dA-Z])\d\d?V\d)$")
_GEAR_WORD = r"(FISH(ING)?[ _-]?)?(NETS?|BUOYS?|BOUYS?|BOYA|BOIA|BOUEE|BOJE|BOYE|GEAR)([ _-]?(MARK(ER)?|BUOY|SONDE))?"
_GEAR = re.compile(rf"(?<![A-Z]){_GEAR_WORD}(?![A-Z])")
_ONLY_GEAR = re.compile(rf"{_GEAR_WORD}[\W_]*\d[\d\W_]*")
_AID = re.compile(r"\b(V?-?ATON|CARDINAL|LIGHT|LIGHTHOUSE|BEACON|RACON|WRECK|ODAS|FAIRWAY|WTG|VIRTUAL)\b")
_AIRCRAFT = re.compile(r"HELI|\b(AIRCRAFT|AIRPLANE|SAR|RESCUE|COAST ?GUARD|HELO)\b")
_BEACON = re.compile(r"\b(SART|EPIRB|MOB|PLB)\b")
_BASE_STATION = re.compile(r"\b(BASE ?STATION|VTS)\b")
_PAST_MMSIS = 2**30


def kind_of(mmsi: int, name: str, seen: int) -> int:
    """An index into `KINDS`."""
    by_id, is_ships_id = _by_id(mmsi)
    name, is_ship_like = name.upper(), bool(seen & (SAILED | FLEW))
    if seen & FLEW and (by_id == AIRCRAFT or _AIRCRAFT.search(name)):
        return AIRCRAFT
    if by_id == GEAR or (_BATTERY.search(name) and not (is_ships_id and is_ship_like)):
        return GEAR  # Buoys go on sending from the deck of the ship that carries them.
    if is_ship_like:
        return SHIP
    if is_ships_id:
        return GEAR if _ONLY_GEAR.fullmatch(name) else SHIP
    if by_id == AID and not seen & (CREWED | DRIFTED):
        return AID  # A channel's buoy is called a buoy too.
    if _GEAR.search(name):
        return GEAR
    if seen & CREWED:
        return SHIP
    if by_id == BEACON or _BEACON.search(name):
        return BEACON
    if seen & DRIFTED:
        return {AID: GEAR, AIRCRAFT: AIRCRAFT}.get(by_id, SHIP)
    if by_id == SHIP and (aid := _AID.search(name) or _BASE_STATION.search(name)):
        return AID if aid.re is _AID else BASE_STATION
    return by_id


@lru_cache(maxsize=4096)
def _by_id(mmsi: int) -> tuple[int, bool]:
    """The kind that the id is for, and whether it is a ship's: a proper MMSI, or a number that is not meant as one."""
    if mmsi // 1_000_000 in (970, 972, 974):
        return BEACON, False
    if mmsi // 1_000_000 == 979:  # autonomous radio devices, nearly all of which mark nets and lines
        return GEAR, False
    for kind, prefix, unit in ((AID, 99, 10_000), (AIRCRAFT, 111, 1_000), (BASE_STATION, 0, 10_000)):
        if mmsi // unit // 1000 == prefix and names_a_country(mmsi // unit % 1000):
            return kind, False
    of_parent_ship = mmsi // 10_000_000 == 98 and names_a_country(mmsi // 10_000 % 1000)
    return SHIP, of_parent_ship or mmsi >= _PAST_MMSIS or names_a_country(mmsi // 1_000_000)
