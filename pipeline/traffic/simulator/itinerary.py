"""A vessel's plan, as straight legs and stays, each with the manner in which the vessel moves."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random
from typing import NamedTuple

from pipeline.units import DEGREE_M, KNOT_M_PER_S

HOUR_S = 3600.0
# Ships' numbers start with 2 to 7, and of those that start with 1 only 111 (aircraft) is given out.
FIRST_MMSI = 100_000_001
MOST_VESSELS = 10_000_000

Place = tuple[float, float]
"""Latitude and longitude."""


class Manner(NamedTuple):
    activity: str
    status: int
    """The navigational status that a careful crew sets."""
    surge: float = 0.0
    """How much the speed varies, as a share of it."""
    weave_m: float = 0.0
    """How far the vessel strays to either side of the leg."""
    leeway_deg: float = 0.0
    """How far its course is to starboard of its heading."""


MOORED = Manner("moored", 5)
ANCHORED = Manner("anchored", 1)
STEAMING = Manner("underway", 0, 0.015, 12)
DRIFTING = Manner("underway", 0, 0.05, 20)
ADRIFT = Manner("underway", 2, 0.05, 20, 90)
DRAGGING = Manner("anchored", 1, 0.05, 20, 180)
TOWING = Manner("fishing", 7, 0.06, 45)
SETTING = Manner("fishing", 7, 0.04, 25)
HAULING = Manner("fishing", 7, 0.5, 45)


def moved(place: Place, course_deg: float, distance_m: float) -> Place:
    course, degrees = math.radians(course_deg), distance_m / DEGREE_M
    return place[0] + degrees * math.cos(course), place[1] + degrees * math.sin(course) / math.cos(
        math.radians(place[0])
    )


def course_and_distance(start: Place, end: Place) -> tuple[float, float]:
    """Along the line that is straight in latitude and longitude, which is what a leg follows."""
    north = end[0] - start[0]
    east = ((end[1] - start[1] + 180) % 360 - 180) * math.cos(math.radians((start[0] + end[0]) / 2))
    return math.degrees(math.atan2(east, north)), math.hypot(north, east) * DEGREE_M


def length_m(route: list[Place]) -> float:
    return sum(course_and_distance(*pair)[1] for pair in pairwise(route))


class Leg(NamedTuple):
    start_s: float
    duration_s: float
    lat: float
    lon: float
    north_deg: float
    east_deg: float
    swing_m: float
    surge: float
    weave_m: float
    leeway_deg: float
    activity: int
    status: int
    silent: bool


ACTIVITIES = ("moored", "anchored", "underway", "fishing")


@dataclass
class Itinerary:
    """Each method adds legs, and moves `place` and `clock_s` on. Second 0 is the start of the simulation."""

    mmsi: int
    name: str
    ship_type: int | None
    place: Place
    clock_s: float = 0.0
    class_b: bool = False
    """A small craft's transponder: fewer reports, and neither status nor heading."""
    gear: str | None = None
    status: int | None = None
    """While set, the crew leaves this status on whatever the vessel does."""
    silent: bool = False
    """While set, nothing is sent."""
    legs: list[Leg] = field(default_factory=list)

    def moor(self, duration_s: float) -> None:
        self._add(self.place, duration_s, MOORED)

    def anchor(self, duration_s: float, swing_m: float) -> None:
        self._add(self.place, duration_s, ANCHORED, swing_m)

    def go(self, to: Place, speed_kn: float, manner: Manner = STEAMING) -> None:
        self._add(to, course_and_distance(self.place, to)[1] / (speed_kn * KNOT_M_PER_S), manner)

    def steer(self, course_deg: float, speed_kn: float, duration_s: float, manner: Manner = STEAMING) -> None:
        self._add(moved(self.place, course_deg, speed_kn * KNOT_M_PER_S * duration_s), duration_s, manner)

    def passage(self, route: list[Place], speed_kn: float) -> None:
        """From rest to rest: the first and last few hundred metres are taken slowly."""
        if not route:
            return
        points = [self.place, *route]
        for at in (0, -1):
            near, far = (points[0], points[1]) if at == 0 else (points[-1], points[-2])
            course, distance = course_and_distance(near, far)
            points.insert(1 if at == 0 else -1, moved(near, course, min(500.0, distance / 2)))
        for index, point in enumerate(points[1:], 1):
            self.go(point, min(speed_kn, 4.5) if index in (1, len(points) - 1) else speed_kn)

    def trawl(self, ground: Place, axis_deg: float, random: Random) -> None:
        """One tow, up and down the ground, then the net is hauled and shot again."""
        speed_kn = random.uniform(2.5, 3.7)
        for _ in range(random.randint(2, 3)):
            side_deg = _away_from(self.place, ground, axis_deg)
            end = moved(moved(ground, side_deg, random.uniform(2500, 5000)), side_deg + 90, random.gauss(0, 500))
            course, distance = course_and_distance(self.place, end)
            bend = moved(moved(self.place, course, distance / 2), course + 90, random.gauss(0, distance / 14))
            self.go(bend, speed_kn, TOWING)
            self.go(end, speed_kn * random.uniform(0.92, 1.08), TOWING)
            hand = random.choice((-1, 1))
            for turn_deg in (45, 90, 135):
                self.steer(course + hand * turn_deg, speed_kn * 0.9, 180, TOWING)
        self.steer(course + 180, 1.2, random.uniform(600, 1000), HAULING)
        self.steer(course + 180, 5.5, random.uniform(300, 500), SETTING)

    def longline(self, ground: Place, axis_deg: float, random: Random) -> None:
        """One line: set at speed, left to soak, and hauled slowly from its far end."""
        first, side_deg = self.place, _away_from(self.place, ground, axis_deg)
        last = moved(ground, side_deg + random.gauss(0, 20), random.uniform(4000, 6000))
        self.go(last, random.uniform(5.5, 7), SETTING)
        self.steer(random.uniform(0, 360), 0.8, random.uniform(900, 1800), HAULING)
        course, distance = course_and_distance(last, first)
        for share in (0.2, 0.4, 0.6, 0.8, 1.0):
            buoy = moved(moved(last, course, distance * share), course + 90, random.gauss(0, 200))
            self.go(buoy, random.uniform(1.8, 3.2), HAULING)

    def _add(self, to: Place, duration_s: float, manner: Manner, swing_m: float = 0.0) -> None:
        if duration_s <= 0:
            return
        lat, lon = self.place
        if self.clock_s + duration_s > -HOUR_S:
            status = manner.status if self.status is None else self.status
            line = (lat, lon, to[0] - lat, (to[1] - lon + 180) % 360 - 180)
            labels = (ACTIVITIES.index(manner.activity), status, self.silent)
            motion = (swing_m, manner.surge, manner.weave_m, manner.leeway_deg)
            self.legs.append(Leg(self.clock_s, duration_s, *line, *motion, *labels))
        self.place, self.clock_s = to, self.clock_s + duration_s


def _away_from(place: Place, ground: Place, axis_deg: float) -> float:
    """The direction along the ground's axis that leads to its far end."""
    ahead = math.cos(math.radians(course_and_distance(place, ground)[0] - axis_deg)) >= 0
    return axis_deg if ahead else axis_deg + 180
