"""More of the demo's stories: ships in trouble, one over a cable, and one on a watch list."""

from itertools import count

import pyarrow as pa

from pipeline.traffic.simulator.demo import HOURS, SEED
from pipeline.traffic.simulator.itinerary import ADRIFT, DRAGGING, FIRST_MMSI, HOUR_S, Itinerary, Place, moved
from pipeline.traffic.simulator.traffic import START_MS
from pipeline.traffic.simulator.transponder import transmit

_LISTED_MMSI, _BEACON_MMSI, _ACTIVE = FIRST_MMSI + 100, 972_000_001, 14
CABLE = {
    "type": "Feature",
    "properties": {"name": "Simulated cable", "kind": "cable"},
    "geometry": {"type": "LineString", "coordinates": [[-124.75, 47.65], [-125.9, 47.65]]},
}
WATCH_LIST = f"name,mmsi\nSIM LISTED,{_LISTED_MMSI}\n"
"""As a CSV file that `--list` takes."""


def incident_fleet() -> pa.Table:
    """For the same hours and waters as `demo_fleet`."""
    mmsis, cast = count(_LISTED_MMSI), []

    def enter(name: str, ship_type: int, place: Place) -> Itinerary:
        cast.append(Itinerary(next(mmsis), f"SIM {name}", ship_type, place))
        return cast[-1]

    enter("LISTED", 80, (48.75, -126.9)).steer(170, 9, HOURS * HOUR_S)

    drifter = enter("DRIFTER", 70, (48.50, -126.30))
    drifter.steer(75, 11, 3 * HOUR_S)
    drifter.steer(75, 5, 900)
    drifter.steer(25, 1.4, 3 * HOUR_S, ADRIFT)
    drifter.steer(260, 9, 6 * HOUR_S)

    over_cable = enter("STOPS ON CABLE", 70, (47.15, -125.55))
    over_cable.go((47.63, -125.55), 10)
    over_cable.go((47.67, -125.55), 2)
    over_cable.steer(310, 10, 8 * HOUR_S)

    dragger = enter("DRAGS ANCHOR", 80, (48.135, -123.33))
    dragger.anchor(6 * HOUR_S, 150)
    dragger.steer(100, 0.8, 1.2 * HOUR_S, DRAGGING)
    dragger.anchor(5 * HOUR_S, 150)

    grounds = enter("RUNS AGROUND", 70, (47.50, -125.00))
    grounds.go((47.85, -124.64), 12)
    grounds.steer(35, 12, 30)
    grounds.status = 6
    grounds.moor(HOURS * HOUR_S)

    for name, course_deg, misses_m in (("NEAR MISS A", 20, 0), ("NEAR MISS B", 290, 180)):
        start = moved(moved((47.75, -126.55), 20, misses_m), course_deg + 180, 12 * 1852)
        enter(name, 70, start).steer(course_deg, 6, HOURS * HOUR_S)

    cast.append(Itinerary(_BEACON_MMSI, "", None, (48.20, -125.30), 8 * HOUR_S, status=_ACTIVE))
    cast[-1].steer(120, 0.6, HOUR_S, ADRIFT)
    return transmit(cast, HOURS * HOUR_S, SEED, START_MS)
