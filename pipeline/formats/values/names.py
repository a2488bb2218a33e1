"""Which column holds what. A publisher's layout is a few more names in `NAMES`, and at most a rule in `publishers`."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.errors import UserError
from pipeline.formats.values.publishers import Columns, for_publisher
from pipeline.formats.values.units import KEYS, SIGNED, STANDARD, UNITS, field_of


def _edge(side: str, letter: str) -> str:
    forms = (f"{start}{side}" for start in ("to", "dimensionto", "dimension", "dimto", "dim", "distanceto", ""))
    lettered = (f"{start}{letter}" for start in ("dimension", "dim", "referencepoint", "ref", "size", ""))
    return " ".join([*forms, *lettered])


def _hemisphere(axis: str, letters: str, words: str) -> str:
    ends = ("hemisphere", "hemi", "hem", "direction", "dir", "ref", "indicator", "sign", letters)
    forms = (form for name in (axis, axis[:3]) for end in ends for form in (name + end, end + name))
    return " ".join([letters, words, f"{letters}indicator", f"hemisphere{letters}", *forms])


# A field -> the names it goes by, best first, in lower case and without spaces or punctuation. A name such as
# `reportaname` is a nested key with its parent.
NAMES = {
    "mmsi": "mmsi sourcemmsi userid ssvid mmsinumber mmsinr mmsino shipmmsi vesselmmsi",
    "vessel_id": "渔船id vesselid shipid craftid veref boatid cfr",
    "timestamp": "timestampexternal timeutc basedatetime datetimeutc timestamputc positionupdatetimestamp timestamp "
    "datetime msgtime positiontime positiontimestamp postime reporttime utctime rxtime time rxuxtime toa unixtime "
    "epoch epochtime epochseconds epochms timestampms tstamp receivedat utc ts dt t 时间 lastpositionutc "
    "lastpositionepoch positionupdatedat received sitime",
    "date": "date sidate",
    "lat": "lat latitude positionreportlatitude longrangeaisbroadcastmessagelatitude 纬度 y latituden silati",
    "lon": "lon longitude positionreportlongitude longrangeaisbroadcastmessagelongitude lng long 经度 x longitudee "
    "silong",
    "north_south": _hemisphere("latitude", "ns", "northsouth"),
    "east_west": _hemisphere("longitude", "ew", "eastwest"),
    "geometry": "geometry coordinates geom wkt",
    "sog": "sog speedoverground speed 速度 sisp",
    "cog": "cog courseoverground course 方向 sihe",
    "heading": "heading trueheading hdg",
    "nav_status": "navstatus navigationalstatus navigationstatus navstat status",
    "ship_type": "shiptype vesseltype shipandcargotype typeofshipandcargo shipstaticdatatype "
    "extendedclassbpositionreporttype aisshiptype typeofship",
    "type": "aistype type vtype",
    "name": "shipstaticdataname extendedclassbpositionreportname vesselname shipname name reportaname",
    "imo": "imo imonumber imonr imono imonum",
    "call_sign": "callsign ircs radiocallsign",
    "length": "length loa lengthoverall shiplength vessellength",
    "beam": "beam width breadth shipwidth vesselwidth",
    "to_bow": _edge("bow", "a"),
    "to_stern": _edge("stern", "b"),
    "to_port": _edge("port", "c"),
    "to_starboard": _edge("starboard", "d"),
    "draught": "draught draft maximumstaticdraught maxdraught currentdraught",
    "destination": "destination dest",
    "gear": "declaredgear gear geartype gearcode maingear mainfishinggear fishinggear primarygear gearmaincode legear "
    "gears geartypes fishingmethod fishingmethods faogearcode faogear gearname",
    "message_type": "messageid msgtype messagenr messagetype msgid aismessagetype",
    "station": "typeofmobile mobiletype",
    "coarse": "coarse",
}
EDGES = ("to_bow", "to_stern", "to_port", "to_starboard")
DECLARED = {"name", "ship_type", "imo", "call_sign", "length", "beam", "draught", "destination", "gear", *EDGES}
"""The fields of a static message."""
POSITION = {"lat", "lon", "geometry"}
MEASURES = {*KEYS, *SIGNED, *EDGES, "ais_integers"}
"""The keys whose values are plain numbers."""
# The fields that a nested key outranks a shallower one for: aisstream.io rounds the position in its envelope.
_FROM_THE_MESSAGE = ("positionreport", "longrangeaisbroadcastmessage")
_RANKS = {name: (field, rank) for field, names in NAMES.items() for rank, name in enumerate(names.split())}
_HARMLESS_UNIT = re.compile(r"(degrees|deg|dd|wgs84|knots|kts|kt|kn|utc|gmt)$")
# Objects whose name and position are not the vessel's.
_ELSEWHERE = re.compile(r"destination|^(last|next|current)?port|^eta$|station|receiver|owner|flag|country|voyage")
# MongoDB and Avro write a value's type around it.
_WRAPPERS = re.compile(r"(\.(\$[a-zA-Z]+|double|float|int|long|string|value))+$")
_OF_THE_FIX = ("timestamp", "sog", "cog", "heading", "nav_status")


class UnknownColumnsError(UserError):
    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = missing


class _Candidate(NamedTuple):
    """In the order of preference."""

    rank: int
    has_unit: bool
    depth: int
    place: int
    key: str


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache
def chosen_columns(option: str | None) -> dict[str, str]:
    """`--columns` as key -> column."""
    chosen = {}
    for item in filter(str.strip, (option or "").split(",")):
        given, _, column = map(str.strip, item.partition("="))
        key = given if given in NAMES or given in KEYS else (_key_of(given) or ("", 0))[0]
        if not key or not column:
            units = (f"{field}_{'/'.join(UNITS[field])}" for field in ("sog", "cog", "lat", "draught"))
            raise UserError(
                f"--columns takes FIELD=COLUMN pairs, not {item!r}. The fields are {', '.join(NAMES)}. "
                f"A field may state its unit, as in sog_kmh=speed: {', '.join(units)}."
            )
        chosen[key] = column
    return chosen


def place_of(column: str, names: Sequence[str]) -> int | None:
    """Where the column that a user named is. A nested one may be named by its last parts."""
    ending = f".{column}".casefold()
    for spell in (str.strip, plain, lambda name: column * name.casefold().endswith(ending), _last_part):
        for place, name in enumerate(names):
            if spell(name) and spell(name) in (column, plain(column)):
                return place
    # A record in an envelope's list is read without the path to it.
    return next((place for place, name in enumerate(names) if column.endswith(f".{name}")), None)


def is_elsewhere(key: str) -> bool:
    return bool(_ELSEWHERE.search(plain(key)))


def _last_part(name: str) -> str:
    return plain(name.rpartition(".")[2])


def match(names: Sequence[str], option: str | None = None) -> Columns:
    """Find the fields among a file's column names. Nested names are joined by dots."""
    given = _given(names, option)
    taken = fields_in(given) | ({"lat", "lon"} if "geometry" in given else set())
    if "vessel_id" in chosen_columns(option) and "mmsi" not in given:
        taken.discard("mmsi")
    candidates: dict[str, list[_Candidate]] = {}
    for place, name in enumerate(names):
        found = _key_of(name)
        # A name or an IMO number may serve as the id, and is still what it was.
        is_free = place not in given.values() or (place == given.get("vessel_id") and found and found[0] in DECLARED)
        if found and is_free and field_of(found[0]) not in taken:
            candidate = _Candidate(found[1], found[0] not in NAMES, name.count("."), place, found[0])
            candidates.setdefault(field_of(found[0]), []).append(candidate)
    if not candidates.keys() >= set(EDGES):  # A column called A, or port, is mostly something else.
        candidates = {field: found for field, found in candidates.items() if field not in EDGES}
    best = {field: min(found) for field, found in candidates.items()}
    position = next((place for key, place in given.items() if field_of(key) == "lat"), None)
    if position is None and "lat" in best and best["lat"].rank >= 0:
        position = best["lat"].place
    columns: Columns = {}
    for field in filter(candidates.__contains__, _OF_THE_FIX if position is not None else ()):
        first, *others = sorted(candidates[field], key=lambda c: (_remove(names[c.place], names[position or 0]), c))
        best[field] = first
        elsewhere = [c for c in others if _parent(names[c.place]) != _parent(names[first.place])]
        if field == "timestamp" and elsewhere:  # AIS calls the second of the minute a time stamp too.
            columns["timestamp_else"] = elsewhere[0].place
    columns |= {candidate.key: candidate.place for candidate in best.values()} | given
    return for_publisher(columns, names, [plain(name) for name in names], given)


def _given(names: Sequence[str], option: str | None) -> Columns:
    """What the user chose. A column's name still gives the unit, and only one that is called an MMSI must hold one."""
    chosen, given = chosen_columns(option), {}
    for key, column in chosen.items():
        if (place := place_of(column, names)) is not None:
            by_name = (_key_of(names[place]) or ("", 0))[0]
            is_other_id = key == "mmsi" != by_name and "vessel_id" not in chosen
            unit = next(_units_ending(key, plain(names[place])), key) if key in UNITS else key
            given["vessel_id" if is_other_id else unit] = place
    return given


def _parent(name: str) -> str:
    return _WRAPPERS.sub("", name).rpartition(".")[0]


def _remove(name: str, position: str) -> int:
    """0 beside the position, 1 in an object around it, 2 in any other, which may be of another message."""
    own, around = _parent(name), _parent(position)
    return 0 if own == around else 1 if not own or around.startswith(f"{own}.") else 2


@lru_cache(maxsize=4096)
def _key_of(name: str) -> tuple[str, int] | None:
    if (bare := _WRAPPERS.sub("", name)) != name and (found := _key_of(bare)) and found[0] != "geometry":
        return found
    *parents, last = map(plain, name.split("."))
    parent = parents[-1] if parents else ""
    is_of_voyage = "voyage" in parent and _RANKS.get(last, ("", 0))[0] in ("draught", "destination")
    if any(map(_ELSEWHERE.search, parents)) and not is_of_voyage:
        return None
    for message in _FROM_THE_MESSAGE:
        if parent.endswith(message) and message + last in _RANKS:
            return _RANKS[message + last][0], -1
    for spelling in (plain(name), parent + last, last, _HARMLESS_UNIT.sub("", last)):
        if spelling in _RANKS:
            return _RANKS[spelling]
    for spelling in (plain(name), last):
        for end in range(len(spelling[:30]) - 1, 1, -1):
            field, rank = _RANKS.get(spelling[:end], ("", 0))
            for unit, about in UNITS.get(field, {}).items():
                if re.fullmatch(f"(in)?({about.header})", spelling[end:]):
                    return field if unit == STANDARD[field] else f"{field}_{unit}", rank
    return None


def _units_ending(field: str, spelling: str) -> Iterator[str]:
    """For a name that is not known. Short marks, such as `ms`, end other words too, but positions will tell."""
    others = list(UNITS[field].items())[1:]
    return (f"{field}_{unit}" for unit, about in others if re.search(f"...({about.header})$", spelling))


def fields_in(keys: Collection[str]) -> set[str]:
    """Without their units. Any id serves as an MMSI."""
    return set(map(field_of, keys)) | ({"mmsi"} if "vessel_id" in keys else set())


def missing_from(columns: Columns, spared: Collection[str] = ()) -> list[str]:
    needed = ("mmsi", "timestamp") if "geometry" in columns else ("mmsi", "timestamp", "lat", "lon")
    return [field for field in needed if field not in fields_in(columns) and field not in spared]


def unknown_columns(file: str, names: Sequence[str], missing: Sequence[str]) -> UserError:
    shown = ", ".join(repr(name[-60:]) for name in names[:40]) + (", ..." if len(names) > 40 else "")
    option = ",".join(f"{field}=NAME" for field in missing)
    advice = "Name" if shown.isascii() else "If those names look garbled, save the file as UTF-8. Otherwise name"
    otherwise = " If it is the track of one vessel, give that an id with --one-vessel ID." * ("mmsi" in missing)
    return UnknownColumnsError(
        f"{file}: no column for {', '.join(missing)} among {shown}. {advice} them with --columns {option}.{otherwise}",
        missing,
    )
