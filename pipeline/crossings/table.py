"""The `crossings` table."""

import pyarrow as pa

from pipeline.reports import MMSI
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.labels import TRACK_ID

CROSSINGS = Table(
    "crossings",
    "a crossing of one of the lines in `--zones`",
    (
        MMSI,
        TRACK_ID,
        Column("line", pa.string(), "The line's name."),
        Column("timestamp", TIME, "When it crossed, at a steady speed between the reports before and after."),
        Column("lat", pa.float64(), "Latitude there."),
        Column("lon", pa.float64(), "Longitude there."),
        Column("sog", pa.float32(), "Speed there, between the speeds of the two reports."),
        Column(
            "direction",
            pa.string(),
            "`left_to_right` or `right_to_left`, for someone who looks along the line as it was drawn.",
        ),
        Column("cog", pa.float32(), "The course from the one report to the other."),
        Column("step_min", pa.float32(), "Minutes between the two reports. The more, the less certain the crossing."),
        Column("ship_type", pa.int16(), "The AIS ship type code as declared."),
        Column("flag", pa.string(), "The flag state that the MMSI implies, as ISO 3166 alpha-3."),
    ),
    key=("track_id", "timestamp", "line"),
)
