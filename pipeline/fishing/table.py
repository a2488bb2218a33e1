"""The `hauls` table."""

import pyarrow as pa

from pipeline.reports import MMSI
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.labels import TRACK_ID

HAULS = Table(
    "hauls",
    "a period with gear being worked, written once, when it is over",
    (
        MMSI,
        TRACK_ID,
        Column("start", TIME, "When the vessel began to tow or haul. A track's hauls never overlap."),
        Column("end", TIME, "When it stopped."),
        Column("lat", pa.float64(), "Latitude at the start."),
        Column("lon", pa.float64(), "Longitude at the start."),
        Column("end_lat", pa.float64(), "Latitude at the end."),
        Column("end_lon", pa.float64(), "Longitude at the end."),
        Column("duration_h", pa.float64(), "Hours from start to end. Their sum is the fishing hours."),
        Column("distance_m", pa.float64(), "Distance sailed."),
        Column("gear", pa.string(), "The vessel's gear as known by then. `vessels` has the latest word."),
        Column("confidence", pa.float32(), "From 0 to 1, how well its speeds fit the vessel's own for work."),
        Column("event_id", pa.string(), "The `fishing` event that holds it. Null if the model has no such class."),
        Column("flag", pa.string(), "The flag state that the MMSI implies, as ISO 3166 alpha-3."),
    ),
    key=("track_id", "start"),
    dated_by="start",
)
