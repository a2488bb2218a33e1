"""What every reader produces: reports, static messages and rejects."""

from dataclasses import dataclass

import pyarrow as pa

from pipeline.tables import TIME, Column, Table

MMSI = Column("mmsi", pa.int64(), "The vessel's MMSI, or the number that the source uses in its place.")
NAME = Column("name", pa.string(), "The vessel's name as declared.")
PARTICULARS = (
    Column("imo", pa.int32(), "IMO number as declared."),
    Column("call_sign", pa.string(), "Radio call sign as declared."),
    Column("length_m", pa.float32(), "Length overall as declared."),
    Column("beam_m", pa.float32(), "Beam as declared."),
    Column("draught_m", pa.float32(), "Draught as declared."),
    Column("destination", pa.string(), "Destination as the crew typed it."),
    Column("vessel_id", pa.string(), "The source's own id for the vessel, where that is not the number in `mmsi`."),
    Column("declared_gear", pa.string(), "Fishing gear as the input gives it, in Wakeline's word for it."),
)
"""What a vessel may declare beside its name and type."""

REPORTS = Table(
    "reports",
    "a position report",
    (
        MMSI,
        Column("timestamp", TIME, "Time of the fix."),
        Column("lat", pa.float64(), "Latitude, WGS 84."),
        Column("lon", pa.float64(), "Longitude, WGS 84."),
        Column("sog", pa.float32(), "Speed over ground."),
        Column("cog", pa.float32(), "Course over ground."),
        Column("heading", pa.float32(), "True heading."),
        Column("nav_status", pa.int8(), "AIS navigational status as the crew set it, 0 to 15."),
        Column("ship_type", pa.int16(), "AIS ship type as declared, 1 to 99."),
        NAME,
        Column("coarse", pa.bool_(), "True for a long-range (type 27) position, which is rounded to 185 m."),
        *PARTICULARS,
    ),
)

# Only a distress beacon's has a status: it is heard before it has a fix.
_OF_A_STATIC = ("mmsi", "timestamp", "nav_status", "ship_type")
STATICS = Table(
    "statics",
    "what a vessel declared about itself, with no position",
    (*(column for column in REPORTS.columns if column.name in _OF_A_STATIC), NAME, *PARTICULARS),
)

REJECTS = Table(
    "rejects",
    "an input that was not used (duplicates are only counted)",
    (
        Column("reason", pa.string(), "Why it was not used."),
        Column("source", pa.string(), "Where it stood: file and line or row, or topic, partition and offset."),
        Column("raw", pa.string(), "The input's text, or the report as JSON that Wakeline reads back."),
        MMSI,
        Column("timestamp", TIME, "Its time. Without a usable one, the row is filed under 1970-01-01."),
    ),
    key=("source", "reason", "raw"),
)


@dataclass(frozen=True)
class Decoded:
    """One batch of input. Every record read is a row of exactly one of the three tables."""

    reports: pa.Table
    """Clean `REPORTS` (the first four columns are valid and never null), and `record_number`: line, row or offset."""
    statics: pa.Table
    rejects: pa.Table
    damage: str | None = None
    """Set on the last batch of a file that could not be read to its end: the file's name and the cause."""
