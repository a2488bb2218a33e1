"""Which column holds what. A publisher's layout is a few more names in `NAMES`."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from pipeline.errors import UserError

# A field -> the names it goes by, best first, in lower case and without spaces or punctuation. A name such as
# `reportaname` is a nested key with its parent.
NAMES = {
    "mmsi": "mmsi sourcemmsi userid ssvid mmsinumber mmsinr mmsino shipmmsi vesselmmsi 渔船id vesselid shipid",
    "timestamp": "timestampexternal timeutc basedatetime datetimeutc timestamputc positionupdatetimestamp timestamp "
    "datetime msgtime positiontime positiontimestamp postime reporttime utctime rxtime time rxuxtime toa unixtime "
    "epoch epochtime epochseconds epochms timestampms tstamp receivedat utc ts dt t 时间",
    "date": "date",
    "lat": "lat latitude positionreportlatitude longrangeaisbroadcastmessagelatitude 纬度 y",
    "lon": "lon longitude positionreportlongitude longrangeaisbroadcastmessagelongitude lng long 经度 x",
    "geometry": "geometry coordinates geom wkt",
    "sog": "sog speedoverground speed 速度",
    "sog_tenths": "speedknotsx10 speedx10 sogx10",
    "cog": "cog courseoverground course 方向",
    "heading": "heading trueheading hdg",
    "nav_status": "navstatus navigationalstatus navigationstatus navstat status",
    "ship_type": "shiptype vesseltype shipandcargotype typeofshipandcargo shipstaticdatatype "
    "extendedclassbpositionreporttype",
    "name": "shipstaticdataname extendedclassbpositionreportname vesselname shipname name reportaname",
    "message_type": "messageid msgtype messagenr messagetype msgid aismessagetype",
    "station": "typeofmobile mobiletype",
    "coarse": "coarse",
}
# The fields that a nested key outranks a shallower one for: aisstream.io rounds the position in its envelope.
_FROM_THE_MESSAGE = ("positionreport", "longrangeaisbroadcastmessage")
_RANKS = {name: (field, rank) for field, names in NAMES.items() for rank, name in enumerate(names.split())}
_HARMLESS_UNIT = re.compile(r"(degrees|deg|dd|wgs84|knots|kts|kt|kn|utc|gmt)$")
# Objects whose name and position are not the vessel's.
_ELSEWHERE = re.compile(r"destination|^(last|next|current)?port|^eta$|station|receiver|owner|flag|country|voyage")
_SPEEDS = ("sog", "sog_tenths")
MEASURES = ("lat", "lon", "sog", "sog_tenths", "sog_signed", "cog", "cog_signed", "heading")

Columns = dict[str, int]
"""A field -> its column's place."""


def plain(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold()


@lru_cache
def chosen_columns(option: str | None) -> dict[str, str]:
    """`--columns` as field -> column."""
    chosen = {}
    for item in filter(str.strip, (option or "").split(",")):
        given, _, column = item.partition("=")
        field = given.strip() if given.strip() in NAMES else _RANKS.get(plain(given), ("", 0))[0]
        if not field or not column.strip():
            raise UserError(f"--columns takes FIELD=COLUMN pairs, not {item!r}. The fields are {', '.join(NAMES)}.")
        chosen[field] = column.strip()
    return chosen


def place_of(column: str, names: Sequence[str]) -> int | None:
    """Where the column that a user named is. A nested one may be named by its last part."""
    for spell in (str.strip, plain, lambda name: plain(name.rpartition(".")[2])):
        for place, name in enumerate(names):
            if spell(name) and spell(name) in (column, plain(column)):
                return place
    return None


def match(names: Sequence[str], option: str | None = None) -> Columns:
    """Find the fields among a file's column names. Nested names are joined by dots."""
    chosen = {field: place_of(column, names) for field, column in chosen_columns(option).items()}
    given = {field: place for field, place in chosen.items() if place is not None}
    ranked = sorted(
        (found[1], name.count("."), place, found[0])
        for place, name in enumerate(names)
        if (found := _field_of(name)) and place not in given.values()
    )
    columns = {field: place for *_, place, field in reversed(ranked)}
    if given.keys() & _SPEEDS:
        columns = {field: place for field, place in columns.items() if field not in _SPEEDS}
    if "geometry" in given:
        columns = {field: place for field, place in columns.items() if field not in ("lat", "lon")}
    return _for_publisher(columns | given, [plain(name) for name in names])


@lru_cache(maxsize=4096)
def _field_of(name: str) -> tuple[str, int] | None:
    *parents, last = map(plain, name.split("."))
    if any(map(_ELSEWHERE.search, parents)):
        return None
    parent = parents[-1] if parents else ""
    for message in _FROM_THE_MESSAGE:
        if parent.endswith(message) and message + last in _RANKS:
            return _RANKS[message + last][0], -1
    spellings = (plain(name), parent + last, last, _HARMLESS_UNIT.sub("", last))
    return next((_RANKS[spelling] for spelling in spellings if spelling in _RANKS), None)


def _for_publisher(columns: Columns, names: list[str]) -> Columns:
    if "basedatetime" in names:
        # NOAA stored speed and course in signed fields, so that large values came out negative.
        columns = {f"{field}_signed" if field in ("sog", "cog") else field: place for field, place in columns.items()}
    if "class" in names and "type" in names and ("device" in names or "scaled" in names):
        # gpsd and AIS-catcher. Elsewhere, `type` is as often the ship's.
        columns["message_type"] = names.index("type")
        if "scaled" in names:
            columns["scaled"] = names.index("scaled")
        if "rxtime" in names or "rxuxtime" in names:
            columns["timestamp"] = names.index("rxuxtime" if "rxuxtime" in names else "rxtime")
    if "date" in columns and "timestamp" not in columns:
        columns["timestamp"] = columns.pop("date")
    if "lat" in columns and "lon" in columns:
        columns.pop("geometry", None)
    return columns


def missing_from(columns: Columns) -> list[str]:
    needed = ("mmsi", "timestamp") if "geometry" in columns else ("mmsi", "timestamp", "lat", "lon")
    return [field for field in needed if field not in columns]


def unknown_columns(file: str, names: Sequence[str], missing: Sequence[str]) -> UserError:
    shown = ", ".join(repr(name[:40]) for name in names[:30]) + (", ..." if len(names) > 30 else "")
    option = ",".join(f"{field}=NAME" for field in missing)
    advice = "Save the file as UTF-8, or name" if "\N{REPLACEMENT CHARACTER}" in shown else "Name"
    return UserError(
        f"{file}: no column for {', '.join(missing)} among {shown}. {advice} them with --columns {option}."
    )
