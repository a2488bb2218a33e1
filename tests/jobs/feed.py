"""The feed that the job tests share: the demo's fleet with its alerts, and some faults."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.reports import REPORTS
from pipeline.traffic.simulator.demo import demo_fleet, demo_zones
from pipeline.units import HOUR_MS

FIRST_PACER = 111_000_000


def fleet_reports():
    """Every third report, in time order, with a jump and a duplicate."""
    reports = demo_fleet().select(REPORTS.schema.names).cast(REPORTS.schema)
    reports = reports.take(np.arange(0, len(reports), 3))
    jump = reports[5000:5001].to_pydict()
    jump["lat"], jump["timestamp"] = (
        [10.0],
        [pc.add(reports["timestamp"][5000], pa.scalar(4000, pa.duration("ms"))).as_py()],
    )
    faulty = pa.concat_tables([reports, REPORTS.rows(**jump), reports[9000:9001]])
    return faulty.sort_by([(name, "ascending") for name in ("timestamp", "lat", "lon")])


def pacers(after):
    """Other vessels, hours later, that move a live job's clock on until it has closed all that came before."""
    index = np.arange(2000)
    return REPORTS.rows(
        mmsi=FIRST_PACER + index,
        timestamp=pc.max(after["timestamp"]).value + 12 * HOUR_MS + index,
        lat=-50 + index / 100,
        lon=np.full(len(index), 10.0),
        coarse=np.zeros(len(index), bool),
    )


def write_zones(path):
    """The demo's, and a gate across the strait."""
    zones, gate = demo_zones(), {"type": "LineString", "coordinates": [[-124.0, 48.1], [-124.0, 48.5]]}
    zones["features"].append({"type": "Feature", "properties": {"name": "Strait"}, "geometry": gate})
    path.write_text(json.dumps(zones))
    return path
