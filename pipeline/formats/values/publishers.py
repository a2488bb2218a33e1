"""What a publisher's layout says that its names do not."""

from collections.abc import Sequence

from pipeline.formats.values.units import field_of

Columns = dict[str, int]
"""A key, which is a field and perhaps its unit -> its column's place."""

_MARINETRAFFIC = {"MMSI", "LAT", "LON", "SPEED", "COURSE", "TIMESTAMP"}
_CANBOAT = {"timestamp": "timestamp", "station": "description"}


def for_publisher(columns: Columns, spelled: Sequence[str], names: list[str], given: Columns) -> Columns:
    """`names` are those `spelled`, made plain. The user has chosen the columns that are `given`."""

    def in_units(**units: str) -> Columns:
        return {f"{key}_{units[key]}" if key in units else key: place for key, place in columns.items()}

    last_parts = {name.rpartition(".")[2].casefold() for name in spelled}
    if "basedatetime" in names:  # NOAA
        columns = in_units(sog="signed", cog="signed")
    is_like_marinetraffic = {name.lower() for name in _MARINETRAFFIC}.issubset(names)
    if {*_MARINETRAFFIC, "STATUS"}.issubset(spelled) or (is_like_marinetraffic and {"shipid", "dsrc"} & set(names)):
        columns = in_units(sog="tenths", draught="tenths")
    if last_parts & {"referencepointa", "refa"} and last_parts & {"postype", "shiptype"}:  # Digitraffic
        columns = in_units(draught="tenths")
    if "navstat" in names and ("tstamp" in names or "dest" in names) and "lat" in columns:
        # AISHub has the same names for its two formats: degrees and knots, or the integers of the radio message.
        columns["ais_integers"] = columns["lat"]
    if "pgn" in names:  # canboat, which writes NMEA 2000's own units, and words for the kind of message
        columns = in_units(sog="ms", cog="radians", heading="radians")
        columns = {key: place for key, place in columns.items() if key not in ("message_type", "timestamp_else")}
        columns |= {key: names.index(name) for key, name in _CANBOAT.items() if name in names and key not in given}
    if "class" in names and "type" in names and ("device" in names or "scaled" in names):
        # gpsd and AIS-catcher. Elsewhere, `type` is as often the ship's.
        columns["message_type"] = names.index("type")
        if "scaled" in names:
            columns["scaled"] = names.index("scaled")
        if "rxtime" in names or "rxuxtime" in names:
            columns["timestamp"] = names.index("rxuxtime" if "rxuxtime" in names else "rxtime")
    if "date" in columns and "timestamp" not in columns:
        columns["timestamp"] = columns.pop("date")
    if {"lat", "lon"} <= set(map(field_of, columns)):
        columns.pop("geometry", None)
    if "type" in columns and "type" not in given:
        if "geometry" in columns and "propertiestype" in names:
            columns["type"] = names.index("propertiestype")
        is_geojson = "geometry" in columns and "geometrytype" in names and "propertiestype" not in names
        if "ship_type" in columns or columns["type"] == columns.get("message_type") or is_geojson:
            del columns["type"]
    return columns
