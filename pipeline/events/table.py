"""The `events` table."""

import pyarrow as pa

from pipeline.reports import MMSI
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.labels import TRACK_ID

OPEN_VERSION, CLOSED_VERSION = 1, 2

EVENTS = Table(
    "events",
    "a version of an event",
    (
        Column("event_id", pa.string(), "The same for both versions, and in every run over the same reports."),
        Column("version", pa.int32(), "1 when the event opens, 2 when it closes."),
        Column("is_closed", pa.bool_(), "True in the last version."),
        MMSI,
        TRACK_ID,
        Column("name", pa.string(), "The vessel's name as declared."),
        Column("type", pa.string(), "An activity or an alert. Closing may correct `anchored` to `moored`, or back."),
        Column("start", TIME, "When it began, which is earlier than when it was recognised."),
        Column("end", TIME, "When it ended. Null while it is open, like all that is measured up to the end."),
        Column("lat", pa.float64(), "Latitude at the start."),
        Column("lon", pa.float64(), "Longitude at the start."),
        Column("end_lat", pa.float64(), "Latitude at the end. Null for a `gap` from which the vessel did not return."),
        Column("end_lon", pa.float64(), "Longitude at the end."),
        Column("confidence", pa.float32(), "Mean probability of the labels behind it. Null if it rests on none."),
        Column("duration_h", pa.float64(), "Hours from start to end."),
        Column("distance_m", pa.float64(), "Distance sailed. For a `gap`, the great circle between its ends."),
        Column("mean_speed_kn", pa.float32(), "Distance over duration. For a `gap`, the implied speed."),
        Column("max_speed_kn", pa.float32(), "The highest speed reported. Null if it rests on no run of reports."),
        Column("cut_short", pa.bool_(), "True if a silence or the end of the input closed it: it may have gone on."),
        Column("gear", pa.string(), "For fishing and `zone_fishing`: the vessel's gear as known by then."),
        Column("zone", pa.string(), "The zone that an alert is about, or that a ship adrift will reach."),
        Column("previous_activity", pa.string(), "For a `gap`: what the vessel was doing when it fell silent."),
        Column("nav_status", pa.int8(), "For an alert that depends on it: the status that the crew had set."),
        Column("other_mmsi", pa.int64(), "For `encounter`, `close_pass` and `shared_mmsi`: the other vessel."),
        Column("other_track_id", pa.string(), "Its track."),
        Column("other_name", pa.string(), "For `encounter` and `close_pass`: its name."),
        Column("other_lat", pa.float64(), "Its latitude at the start, or when sharing was recognised."),
        Column("other_lon", pa.float64(), "Its longitude then."),
        Column("separation_m", pa.float32(), "The mean distance in an `encounter`, and the least in a `close_pass`."),
        Column("flag", pa.string(), "The flag state that the MMSI implies, as ISO 3166 alpha-3."),
        Column("shore_m", pa.float32(), "Distance from the shore at the start."),
        Column("place", pa.string(), "Where it began, in words: `Port Everglades`, `31 km SE of Galveston`."),
        Column("began_before", pa.bool_(), "True if it was going on when the vessel was first heard."),
        Column("severity", pa.string(), "For an alert: `high`, `low`, or `info` if it has an innocent explanation."),
        Column("reason", pa.string(), "For an alert: why it has that severity, and what is usual at its place."),
        Column("ship_type", pa.int16(), "The AIS ship type code as declared."),
        Column("other_ship_type", pa.int16(), "For `encounter` and `close_pass`: that of the other vessel."),
        Column(
            "case_id", pa.string(), "For an alert: joins a vessel's repeats of it. It is the `event_id` of the first."
        ),
        Column("repeats", pa.int32(), "For an alert: how many events of its case came before it."),
        Column(
            "is_raised", pa.bool_(), "True if an alert is above `info` and outranks its case so far: tell a person."
        ),
    ),
    key=("event_id", "version"),
    dated_by="start",
)
