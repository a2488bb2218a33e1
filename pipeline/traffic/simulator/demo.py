"""The demo's fleet: ordinary traffic, and staged stories that raise alerts. `incidents` has more of them."""

from itertools import count
from random import Random
from typing import Any

import pyarrow as pa

from pipeline.traffic.simulator.itinerary import DRIFTING, FIRST_MMSI, HOUR_S, Itinerary, Place, moved
from pipeline.traffic.simulator.traffic import START_MS, itineraries
from pipeline.traffic.simulator.transponder import transmit

HOURS, ORDINARY_VESSELS, SEED = 12, 50, 0
CLOSED_GROUND: Place = (48.00, -124.98)
# Name, properties, then west, south, east and north. They are invented, and follow no real regulation.
ZONES: tuple[tuple[str, dict[str, Any], tuple[float, float, float, float]], ...] = (
    ("Simulated trawl closure", {"closed": True, "closed_gears": ["trawl"]}, (-125.08, 47.93, -124.88, 48.07)),
    ("Royal Roads anchorage", {}, (-123.475, 48.378, -123.425, 48.412)),
    ("Port Angeles harbour", {}, (-123.46, 48.122, -123.405, 48.138)),
)


def demo_fleet() -> pa.Table:
    """About 60 vessels for 12 hours. The names of the staged vessels say what they are up to."""
    return transmit([*itineraries(ORDINARY_VESSELS, HOURS, SEED), *_stories()], HOURS * HOUR_S, SEED, START_MS)


def demo_zones() -> dict[str, Any]:
    """A GeoJSON feature collection, as `--zones` takes it."""
    features = [
        {
            "type": "Feature",
            "properties": {"name": name, **properties},
            "geometry": {"type": "Polygon", "coordinates": [[[w, s], [e, s], [e, n], [w, n], [w, s]]]},
        }
        for name, properties, (w, s, e, n) in ZONES
    ]
    return {"type": "FeatureCollection", "features": features}


def _stories() -> list[Itinerary]:
    random, mmsis, cast = Random(SEED), count(FIRST_MMSI + ORDINARY_VESSELS), []

    def enter(name: str, ship_type: int, place: Place, mmsi: int | None = None, **declared: Any) -> Itinerary:
        cast.append(Itinerary(mmsi or next(mmsis), f"SIM {name}", ship_type, place, **declared))
        return cast[-1]

    dark = enter("GOES DARK", 30, (48.45, -125.05), gear="trawl")
    dark.steer(245, 9, 2 * HOUR_S)
    dark.silent = True
    dark.steer(285, 3, 7 * HOUR_S)
    dark.silent = False
    dark.steer(95, 9, 3 * HOUR_S)

    meeting = (47.95, -126.10)
    for name, ship_type, course_deg, speed_kn, abeam_m in (("REEFER", 70, 100, 11, 0), ("CATCHER", 30, 215, 8, 40)):
        alongside = moved(meeting, 60, abeam_m)
        vessel = enter(f"MEETING {name}", ship_type, moved(alongside, course_deg + 180, speed_kn * 1852 * 3))
        vessel.go(alongside, speed_kn)
        vessel.steer(150, 1.0, 4.5 * HOUR_S, DRIFTING)
        vessel.steer(course_deg + 150, speed_kn, 5 * HOUR_S)

    loiterer = enter("LOITERER", 80, (47.55, -126.30))
    loiterer.steer(65, 11, 2.5 * HOUR_S)
    for course_deg in (130, 145, 165):
        loiterer.steer(course_deg, 1.1, 2 * HOUR_S, DRIFTING)
    loiterer.steer(10, 11, 4 * HOUR_S)

    forgetful = enter("SAYS MOORED", 70, (48.24, -123.30), status=5)
    for place in ((48.225, -123.55), (48.28, -124.0), (48.51, -124.75), (48.42, -125.4), (48.40, -127.1)):
        forgetful.go(place, 12)

    twin = enter("TWIN", 70, (47.30, -125.20))
    twin.steer(325, 10, HOURS * HOUR_S)
    enter("TWIN", 70, (48.165, -123.27), twin.mmsi, clock_s=-HOUR_S).anchor((HOURS + 2) * HOUR_S, 200)

    poacher = enter("POACHER", 30, (48.30, -124.95), gear="trawl")
    poacher.go(CLOSED_GROUND, 9)
    while poacher.clock_s < 8 * HOUR_S:
        poacher.trawl(CLOSED_GROUND, 160, random)
    poacher.steer(350, 9, 4 * HOUR_S)

    ground = (48.33, -125.62)
    yacht = enter("TRAWLING YACHT", 37, ground, class_b=True, gear="trawl")
    while yacht.clock_s < HOURS * HOUR_S:
        yacht.trawl(ground, 120, random)
    return cast
