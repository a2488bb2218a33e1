"""Turns a vessel-day into an itinerary for the simulator: on the water, and at a speed that fits type and distance."""

from random import Random
from typing import Any, NamedTuple

from pipeline.traffic.simulator.itinerary import HOUR_S, Itinerary, Place, course_and_distance, length_m
from pipeline.traffic.synth.days import STILL_KN
from pipeline.traffic.synth.waters import OFFSHORE_M, Reach, Waters
from pipeline.units import KNOT_M_PER_S

DAY_S = 24 * HOUR_S
LEAST_HEARD_S = 900.0
STILL_M = 1000.0
"""A still day that ends nearer than this is spent at one place."""
ROOM_TO_SWING_M, ROOM_TO_FISH_M, FISHING_KN = 700.0, 8000.0, 3.0


class Habits(NamedTuple):
    ship_type: int
    outing_m: float
    """How far out it goes when it has more miles to sail than lie between its start and its end."""
    swing_m: tuple[float, float]
    class_b: bool = False


HABITS = {
    "cargo": Habits(70, 0, (130, 260)),
    "tanker": Habits(80, 0, (130, 260)),
    "passenger": Habits(60, 20_000, (60, 200)),
    "tug": Habits(52, 15_000, (50, 120)),
    "fishing": Habits(30, 50_000, (40, 90)),
    "pleasure": Habits(37, 40_000, (35, 70), class_b=True),
}


def voyage(day: Any, mmsi: int, waters: Waters, random: Random) -> Itinerary | None:
    """`day` is a row of `SynthModel.sample`. None if there is no usable water near its start."""
    habits, start, end = HABITS[day.vessel_type], (day.start_lat, day.start_lon), (day.end_lat, day.end_lon)
    heard_s = max(day.hours * HOUR_S, LEAST_HEARD_S)
    opens_s = random.uniform(0, DAY_S - heard_s)
    name = f"SIM {day.vessel_type.upper()} {mmsi % 10**6}"
    vessel = Itinerary(mmsi, name, habits.ship_type, start, opens_s, habits.class_b)
    if day.vessel_type == "fishing":
        vessel.gear = random.choices(("trawl", "longline"), (7, 3))[0]

    if day.avg_sog < STILL_KN and course_and_distance(start, end)[1] < STILL_M:
        if (berth := waters.berth_near(start, random)) is None:
            return None
        vessel.place = berth
        _stay(vessel, heard_s, habits, waters, random)
    elif (node := waters.node_near(start)) is None:
        # Far from the lanes, it can still pass through on the open sea.
        if not waters.is_open(start, OFFSHORE_M) or not (
            route := waters.onward(start, *course_and_distance(start, end))
        ):
            return None
        for place in route:
            vessel.go(place, max(day.avg_sog, 0.6 * day.cruise_kn))
    else:
        vessel.place = waters.somewhere_in(node, random)
        sailed_m = day.avg_sog * KNOT_M_PER_S * heard_s
        # Ways through cells are up to a tenth longer than the routes that are straightened from them.
        needed_m = max(2 * course_and_distance(vessel.place, end)[1], habits.outing_m)
        reach = waters.reach(node, min(1.15 * sailed_m, needed_m) + 1000)
        _sail(vessel, day, heard_s, reach, waters, random)
    return vessel


def _sail(vessel: Itinerary, day: Any, heard_s: float, reach: Reach, waters: Waters, random: Random) -> None:
    """Round trips or fishing for the miles to spare, then the passage. The time left over is spent at rest."""
    habits, home, closes_s = HABITS[day.vessel_type], vessel.place, vessel.clock_s + heard_s
    speed_kn, sailed_m = max(day.cruise_kn, day.avg_sog), day.avg_sog * KNOT_M_PER_S * heard_s
    end = (day.end_lat, day.end_lon)
    passage = waters.straightened(home, reach.towards(end)[1:], random)
    last = passage[-1] if passage else home
    course_deg, short_m = course_and_distance(last, end)
    passage += waters.onward(last, course_deg, min(short_m, sailed_m - length_m([home, *passage])))
    passage_m = length_m([home, *passage])
    spare_m = sailed_m - passage_m

    trips, out, fishing_s = 0, [], 0.0
    if habits.outing_m and spare_m > max(1500, 0.25 * sailed_m):
        if vessel.gear and (to_ground := _to_ground(home, spare_m, reach, waters, random)) is not None:
            trips, out = 1, to_ground
            fishing_s = (spare_m - 2 * length_m([home, *out])) / (FISHING_KN * KNOT_M_PER_S)
        else:
            way = reach.outing(spare_m / 2 / -(-spare_m // (2 * habits.outing_m)), random)
            out = waters.straightened(home, way[1:], random)
            trips = min(12, round(spare_m / (2 * length_m([home, *out])))) if out else 0
    under_way_s = (passage_m + 2 * trips * length_m([home, *out])) / (speed_kn * KNOT_M_PER_S)
    fishing_s = min(fishing_s, heard_s - under_way_s)

    if not trips and day.avg_sog > 0.6 * speed_kn and under_way_s > LEAST_HEARD_S / 2:
        # It is passing through, and is heard only while it does.
        for place in passage:
            vessel.go(place, day.avg_sog)
        return
    shares = [random.expovariate(1) for _ in range(2 * trips + 2)]
    rests_s = [max(0.0, heard_s - under_way_s - fishing_s) * share / sum(shares) for share in shares]
    for _ in range(trips):
        _stay(vessel, rests_s.pop(), habits, waters, random)
        vessel.passage(out, speed_kn)
        if fishing_s > 0:
            _fish(vessel, fishing_s, speed_kn, random)
        else:
            _stay(vessel, rests_s.pop(), habits, waters, random)
        vessel.passage([*out[-2::-1], home] if out else [], speed_kn)
    _stay(vessel, rests_s.pop(), habits, waters, random)
    vessel.passage(passage, speed_kn)
    _stay(vessel, closes_s - vessel.clock_s, habits, waters, random)


def _to_ground(home: Place, spare_m: float, reach: Reach, waters: Waters, random: Random) -> list[Place] | None:
    """The route to open water, if there is any near enough to leave miles for fishing."""
    if spare_m < 15_000:
        return None
    if waters.is_open(home, ROOM_TO_FISH_M):
        return []
    for _ in range(6):
        route = waters.straightened(home, reach.outing(spare_m * random.uniform(0.15, 0.35), random)[1:], random)
        if route and waters.is_open(route[-1], ROOM_TO_FISH_M):
            return route
    return None


def _fish(vessel: Itinerary, duration_s: float, speed_kn: float, random: Random) -> None:
    ground, axis_deg, until_s = vessel.place, random.uniform(0, 180), vessel.clock_s + duration_s
    while True:
        (vessel.trawl if vessel.gear == "trawl" else vessel.longline)(ground, axis_deg, random)
        # A haul takes two or three hours, so the last one ends about on time.
        if vessel.clock_s > until_s - 1.5 * HOUR_S:
            break
    vessel.go(ground, speed_kn)


def _stay(vessel: Itinerary, duration_s: float, habits: Habits, waters: Waters, random: Random) -> None:
    """At a berth by the shore, and otherwise at anchor."""
    if waters.is_open(vessel.place, ROOM_TO_SWING_M):
        vessel.anchor(duration_s, random.uniform(*habits.swing_m))
    else:
        vessel.moor(duration_s)
