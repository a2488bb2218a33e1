"""Legs: a ship's run from one report to another, about half a minute later or more.

The alerts for ships in trouble work from legs, because a window may be half an hour in coming. A leg is made as soon
as its last report is heard, and late reports are left out.
"""

from typing import Any

import numpy as np

from pipeline.geo import distance_m
from pipeline.identity.crafts import FISHER, SERVICE, YACHT, craft_of
from pipeline.identity.declarations import COLUMNS, Texts, are_ships, fields_of
from pipeline.kernels import kernel, part_of_kernel
from pipeline.rows import COARSE
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.batches import SOG_DERIVED
from pipeline.tracks.steps import APPEND, END
from pipeline.units import KNOT_M_PER_S, SECOND_MS

MARK = np.dtype([("t", "i8"), ("lat", "f4"), ("lon", "f4"), ("odometer_m", "f4"), ("kn", "f4")])
LEG = np.dtype(
    [
        ("start", MARK),  # the same as `end` on the first leg after a long silence
        ("end", MARK),
        ("moved_m", "f4"),
        ("start_cog", "f4"),
        ("cog", "f4"),  # this and the rest are as at the end
        ("heading", "f4"),
        ("length_m", "f4"),  # 0 if it is not declared
        ("beam_m", "f4"),
        ("step", "i4"),  # index into the tracker's steps, which say whose it is
        ("slot", "i4"),
        ("ship_type", "i2"),
        ("nav_status", "i1"),
        ("is_derived", "?"),  # neither end has a reported speed, so each `kn` is the mean of the leg before it
        ("first", "?"),  # of its track: whatever is held for this slot is another track's
        ("ends", "?"),  # it is no leg, but the news that none follows: close what is open
    ],
    align=True,
)
NO_LEGS = np.zeros(0, LEG)
_SHIP = np.dtype(
    [
        ("last", MARK),
        ("name", "i8"),  # the key that the size was read from
        *((name, "f4") for name in ("cog", "length_m", "beam_m")),
        *((name, "?") for name in ("is_no_vessel", "is_followed", "has_begun", "was_derived")),
    ],
    align=True,
)
_SHORTEST_MS = 25 * SECOND_MS
_SMALLEST_M = 45.0
"""A shorter vessel stops, turns and moves sideways as it likes."""
_LARGEST_M = 500.0
_ARE_SMALL = np.array([craft_of(code) in {FISHER, YACHT, *SERVICE} for code in range(256)])
"""By ship type, for vessels that declare no length."""
_SIZES = [place for place, column in enumerate(COLUMNS) if column.name in ("length_m", "beam_m")]


class Legs(Stateful):
    _ships = per_track(_SHIP)

    def follow(self, steps: np.ndarray, slots: int, names: Texts) -> np.ndarray:
        self.make_room(slots)
        legs, done, count = np.empty(len(steps), LEG), 0, 0
        while True:
            done, count = _follow(steps, done, self._ships, _ARE_SMALL, legs, count)
            if done == len(steps):
                return legs[:count]
            ship, key = self._ships[steps["slot"][done]], steps["row"]["name"][done]
            fields = fields_of(names.get(int(key), ""))
            sizes = [float(fields[place] or 0) for place in _SIZES]
            ship["length_m"], ship["beam_m"] = sizes if 0 < sizes[0] <= _LARGEST_M else (0, 0)
            ship["name"], ship["is_no_vessel"] = key, not are_ships(key)


@part_of_kernel
def set_mark(mark: np.void, to: np.void) -> None:
    mark["t"], mark["lat"], mark["lon"] = to["t"], to["lat"], to["lon"]
    mark["odometer_m"], mark["kn"] = to["odometer_m"], to["kn"]


@part_of_kernel
def position(mark: np.void) -> tuple[Any, Any]:
    """In double precision, which distances need."""
    return np.float64(mark["lat"]), np.float64(mark["lon"])


@part_of_kernel
def between_m(one: np.void, other: np.void) -> float:
    (lat, lon), (other_lat, other_lon) = position(one), position(other)
    return distance_m(lat, lon, other_lat, other_lon)


@part_of_kernel
def between_deg(one_deg: float, other_deg: float) -> float:
    """From 0 to 180, or NaN if either is missing."""
    return abs((one_deg - other_deg + 180) % 360 - 180)


@part_of_kernel
def seconds_between(earlier: np.void, later: np.void) -> float:
    return (later["t"] - earlier["t"]) / SECOND_MS


@kernel
def _follow(
    steps: np.ndarray, done: int, ships: np.ndarray, are_small: np.ndarray, legs: np.ndarray, count: int
) -> tuple[int, int]:
    """Takes the steps from `done` on, until a vessel has declared something new. Gives the next, and the legs made."""
    for index in range(done, len(steps)):
        step = steps[index]
        if step["action"] != APPEND and step["action"] != END:
            continue
        row, ship, leg = step["row"], ships[step["slot"]], legs[count]
        if row["name"] != ship["name"]:
            return index, count
        if step["action"] == APPEND and step["first"]:
            ship["has_begun"] = False
        is_small = ship["length_m"] < _SMALLEST_M if ship["length_m"] else are_small[row["ship_type"] & 255]
        ends, last = step["action"] == END or is_small or ship["is_no_vessel"], ship["last"]
        if ends and not ship["is_followed"]:
            continue
        if not ends and (row["flags"] & COARSE or (ship["is_followed"] and row["t"] - last["t"] < _SHORTEST_MS)):
            continue
        set_mark(leg["start"], last)
        if not ends:
            last["t"], last["lat"], last["lon"] = row["t"], row["lat"], row["lon"]
            last["odometer_m"], last["kn"] = step["odometer_m"], row["sog"]
        if not ship["is_followed"]:
            set_mark(leg["start"], last)
        leg["moved_m"], is_derived = between_m(leg["start"], last), row["flags"] & SOG_DERIVED > 0
        leg["is_derived"], ship["was_derived"] = is_derived and ship["was_derived"], is_derived
        if is_derived and not ends and ship["is_followed"]:
            last["kn"] = leg["moved_m"] / seconds_between(leg["start"], last) / KNOT_M_PER_S
        set_mark(leg["end"], last)
        leg["start_cog"], leg["cog"], leg["heading"], ship["cog"] = ship["cog"], row["cog"], row["heading"], row["cog"]
        leg["length_m"], leg["beam_m"], leg["ship_type"] = ship["length_m"], ship["beam_m"], row["ship_type"]
        leg["step"], leg["slot"], leg["nav_status"] = index, step["slot"], row["nav_status"]
        leg["first"], leg["ends"] = not ship["has_begun"], ends
        ship["has_begun"], ship["is_followed"] = True, not ends
        count += 1
    return len(steps), count
