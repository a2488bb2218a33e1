"""An ordinary day's traffic: what each kind of vessel does, and the seeded fleet of them."""

from collections.abc import Callable
from random import Random
from typing import NamedTuple

import pyarrow as pa

from pipeline.traffic.simulator.coast import ANCHORAGES, GROUNDS, OCEAN, PORTS, Coast
from pipeline.traffic.simulator.itinerary import FIRST_MMSI, HOUR_S, Itinerary, length_m
from pipeline.traffic.simulator.transponder import transmit
from pipeline.units import KNOT_M_PER_S

START_MS = 1_717_394_400_000
"""3 June 2024, 06:00 UTC."""
VESSELS_PER_COAST = 250
"""More would crowd the strait beyond anything real, and load tests would measure the crowd."""


class Role(NamedTuple):
    name: str
    ship_type: int
    speed_kn: tuple[float, float]
    calls: tuple[tuple[str, ...], ...]
    """Its round: for each call, the marks that it picks from."""
    stay_h: tuple[float, float]
    starts_under_way: bool = False
    swing_m: tuple[float, float] = (130, 260)
    class_b: bool = False
    gear: str | None = None


BANKS, HOME = tuple(GROUNDS), ("neah bay",)
# Vessels take these in turn, so the first five show all four activities and both gears.
ROLES = (
    Role("CARGO", 70, (11, 17), (OCEAN, ANCHORAGES, PORTS), (5, 14), starts_under_way=True),
    Role("TANKER", 80, (10, 13.5), (ANCHORAGES, PORTS, OCEAN), (8, 20)),
    Role("TRAWLER", 30, (8, 10), (BANKS, HOME), (10, 30), gear="trawl"),
    Role("CARGO", 70, (11, 17), (PORTS, OCEAN, ANCHORAGES), (8, 20)),
    Role("LONGLINER", 30, (7, 9), (BANKS, HOME), (10, 30), gear="longline"),
    Role("YACHT", 37, (5.5, 9), (PORTS, ANCHORAGES), (5, 16), swing_m=(35, 70), class_b=True),
    Role("FERRY", 60, (13, 18), (("port angeles",), ("victoria",)), (1.5, 4), starts_under_way=True),
    Role("CARGO", 70, (11, 14), (ANCHORAGES, OCEAN, PORTS), (8, 20)),
    Role("TUG", 52, (7, 10), (PORTS, PORTS), (5, 12)),
    Role("TRAWLER", 30, (8, 10), (HOME, BANKS), (6, 14), starts_under_way=True, class_b=True, gear="trawl"),
    Role("TANKER", 80, (10, 13.5), (PORTS, OCEAN, ANCHORAGES), (8, 20), starts_under_way=True),
    Role("YACHT", 36, (5, 7), (ANCHORAGES, PORTS), (6, 18), swing_m=(35, 70), class_b=True),
)


def fleet(vessels: int, hours: float, seed: int = 0, start_ms: int = START_MS) -> pa.Table:
    """Reports with true `activity` and `gear`, in time order. The same arguments give the same table."""
    return transmit(itineraries(vessels, hours, seed), hours * HOUR_S, seed, start_ms)


def itineraries(vessels: int, hours: float, seed: int) -> list[Itinerary]:
    random, coast, planned = Random(seed), Coast(), []
    for index in range(vessels):
        if index and index % VESSELS_PER_COAST == 0:
            coast = Coast((-random.uniform(0, 16), -random.uniform(10, 50)))
        planned.append(_plan(index, ROLES[index % len(ROLES)], coast, hours * HOUR_S, random))
    return planned


def _plan(index: int, role: Role, coast: Coast, until_s: float, random: Random) -> Itinerary:
    mark, speed_kn = random.choice(role.calls[0]), random.uniform(*role.speed_kn)
    name, place = f"SIM {role.name} {index + 1}", coast.near(mark, random)
    vessel = Itinerary(FIRST_MMSI + index, name, role.ship_type, place, class_b=role.class_b, gear=role.gear)
    call = 0
    while vessel.clock_s < until_s:
        if call or not role.starts_under_way:
            stay_s = random.uniform(*role.stay_h) * HOUR_S
            if not call:  # The simulation opens in the middle of things.
                vessel.clock_s = -random.uniform(0.1, 0.5) * stay_s
            _stay(vessel, role, mark, stay_s, until_s, random)
            if vessel.clock_s >= until_s:
                break
        call += 1
        start, mark = mark, random.choice([each for each in role.calls[call % len(role.calls)] if each != mark])
        route = coast.route(start, mark, random)
        if call == 1 and role.starts_under_way:
            vessel.clock_s = -random.uniform(0.05, 0.6) * length_m([place, *route]) / (speed_kn * KNOT_M_PER_S)
        vessel.passage(route, speed_kn)
    return vessel


def _stay(vessel: Itinerary, role: Role, mark: str, stay_s: float, until_s: float, random: Random) -> None:
    if mark in GROUNDS:
        fish: Callable[..., None] = vessel.trawl if role.gear == "trawl" else vessel.longline
        ground, leave_s = vessel.place, min(until_s, vessel.clock_s + stay_s)
        while vessel.clock_s < leave_s:
            fish(ground, GROUNDS[mark], random)
    elif mark in ANCHORAGES:
        vessel.anchor(stay_s, random.uniform(*role.swing_m))
    elif mark not in OCEAN:
        vessel.moor(stay_s)
