"""The `port_calls` and `voyages` tables."""

import pyarrow as pa

from pipeline.reports import MMSI
from pipeline.tables import TIME, Column, Table
from pipeline.tracks.labels import TRACK_ID

_VESSEL = (
    MMSI,
    TRACK_ID,
    Column("name", pa.string(), "The vessel's name as declared."),
    Column("flag", pa.string(), "The flag state that the MMSI implies, as ISO 3166 alpha-3."),
    Column("ship_type", pa.int16(), "The AIS ship type code as declared."),
)

PORT_CALLS = Table(
    "port_calls",
    "a version of a visit to a port, from first anchoring or arrival to departure",
    (
        Column("call_id", pa.string(), "The same for all versions, and in every run over the same reports."),
        Column("version", pa.int32(), "1 when the call opens. One more if a berth ends a wait, and when it closes."),
        Column("is_closed", pa.bool_(), "True in the last version."),
        *_VESSEL,
        Column("port_id", pa.string(), "Stable, also for a harbour that has no name. Group by this."),
        Column("port", pa.string(), "Its name, its town's, or a description. While the ship waits, the likely port."),
        Column("country", pa.string(), "The port's country, as ISO 3166 alpha-3."),
        Column("unlocode", pa.string(), "The port's UN/LOCODE, such as `USHOU`."),
        Column("start", TIME, "When the first stay began, at anchor or at a berth."),
        Column("berthed", TIME, "When the first stay at a berth began. Null if there was none."),
        Column("end", TIME, "When the last stay ended. Null while the call is open."),
        Column("lat", pa.float64(), "Latitude of the first berth, or else of the anchorage."),
        Column("lon", pa.float64(), "Its longitude."),
        Column("duration_h", pa.float64(), "Hours from start to end, shifts included. Null while it is open."),
        Column("waited_h", pa.float64(), "Hours at anchor before the first berth. Null if there was no berth."),
        Column("anchored_h", pa.float64(), "All hours at anchor. In an open version, so far."),
        Column("moored_h", pa.float64(), "All hours at berths. In an open version, so far."),
        Column("berths", pa.int32(), "Berths taken: 1, and 1 more for each shift. 0 if it only lay at anchor."),
        Column("previous_port_id", pa.string(), "The port of the track's last call. Null for its first."),
        Column("previous_port", pa.string(), "That port's name or description."),
        Column("began_before", pa.bool_(), "True if the vessel was there when first heard: it came earlier."),
        Column("cut_short", pa.bool_(), "True if it was not heard to leave: it may have stayed longer."),
    ),
    key=("call_id", "version"),
    dated_by="start",
)

VOYAGES = Table(
    "voyages",
    "a passage between two calls, or a fishing trip, which may begin or end at sea; written once, after its end",
    (
        Column("voyage_id", pa.string(), "The same in every run over the same reports."),
        *_VESSEL,
        Column("from_port_id", pa.string(), "As `port_id` in `port_calls`. Null if the trip was first heard at sea."),
        Column("from_port", pa.string(), "That port's name or description."),
        Column("to_port_id", pa.string(), "As `port_id` in `port_calls`. Null if the trip was last heard at sea."),
        Column("to_port", pa.string(), "That port's name or description."),
        Column("start", TIME, "The `end` of the call that it left, or else when it was first heard."),
        Column("end", TIME, "The `start` of the next call, wait included, or else when it was last heard."),
        Column("duration_h", pa.float64(), "Hours from start to end."),
        Column("distance_m", pa.float64(), "Distance sailed, with the great circle across each silence."),
        Column("fishing_h", pa.float64(), "Hours of its `hauls`."),
        Column("silent_h", pa.float64(), "Hours in silences longer than `--silence-h`."),
    ),
    key=("voyage_id",),
    dated_by="start",
)
