"""Where two ships under way came too close, found from their legs.

A leg is a curve that has the reported speed and course at both ends. So the distance between two ships changes
smoothly from leg to leg, each approach belongs to one pair of legs, and legs may be searched in any order.
"""

import math
from collections.abc import Mapping

import numpy as np

from pipeline.events.notices import NO_NOTICES, NOTICE, SAILED, encoded
from pipeline.geo import cos_lat, turn_deg
from pipeline.identity.crafts import is_merchant
from pipeline.kernels import kernel, part_of_kernel
from pipeline.state.arrays import chosen, runs_of, with_room
from pipeline.units import DEGREE_M, EARTH_RADIUS_M, KNOT_M_PER_S, MINUTE_MS, SECOND_MS

LONGEST_LEG_MS = 400 * SECOND_MS
"""Over a longer step, nobody knows where a ship was to within its length."""
TOUCHING = 0.4
"""At this `closeness` the hulls may meet."""
APPROACH = np.dtype(
    [
        *((name, "i8") for name in ("one", "other", "t")),  # indices of the legs; `one` has the lower MMSI
        *((name, "f8") for name in ("lat", "lon", "other_lat", "other_lon")),
        *((name, "f4") for name in ("separation_m", "kn", "other_kn", "closing_kn")),
        ("closeness", "f4"),  # 1 at the edge of the larger ship's domain, and 0 at its middle
        ("crossing_deg", "f4"),  # between their courses: 0 for overtaking, 180 for head on
    ],
    align=True,
)
_SLOWEST_KN, _BEAMS_A_LENGTH = 2.0, 6.5
_MERCHANT_M, _OTHER_M, _UNTYPED_M = 180.0, 60.0, 100.0
_CELL_M, _SAMPLE_MS, _BEND_M = 1600.0, 2 * SECOND_MS, 200.0
"""Two ships that come close within a minute are no more than a cell apart in the middle of it."""
_MOST_NEIGHBOURS = 150
"""More legs than this side by side are a regatta or spoofed positions. They are not compared, which bounds the cost."""
_EDGE_LON = math.radians(-25)
"""Cells are widest at this longitude and opposite it, where there is only ocean."""
_ROW = 1 << 14
AROUND = (np.arange(-2, 3)[:, None] * _ROW + np.arange(-2, 3)).ravel()
"""Added to a cell, the cells that decide what is found in it: its neighbours, and theirs, which may hold a crowd."""


def leg_notices(legs: np.ndarray, steps: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
    """For the legs that are under way, and short enough."""
    taken_ms = legs["end"]["t"] - legs["start"]["t"]
    is_sailing = legs["moved_m"] > _SLOWEST_KN / 4 * KNOT_M_PER_S / SECOND_MS * taken_ms
    is_sailing &= np.maximum(legs["start"]["kn"], legs["end"]["kn"]) >= _SLOWEST_KN
    if not len(legs := chosen(legs, is_sailing & (taken_ms > 0) & (taken_ms <= LONGEST_LEG_MS))):
        return NO_NOTICES
    notices, keys = np.zeros(len(legs), NOTICE), np.empty(len(legs), np.int64)
    _describe(legs, steps, notices, keys)
    is_new, run = runs_of(keys)
    notices["name"] = encoded(keys[is_new], names)[run]
    return notices


@kernel
def _describe(legs: np.ndarray, steps: np.ndarray, notices: np.ndarray, keys: np.ndarray) -> None:
    for index in range(len(legs)):
        leg, notice = legs[index], notices[index]
        step, start, end = steps[leg.step], leg.start, leg.end
        notice.news, notice.mmsi, notice.ship_type, keys[index] = SAILED, step.row.mmsi, leg.ship_type, step.row.name
        notice.track_start, notice.ordinal = step.track_start, step.ordinal
        notice.t, notice.lat, notice.lon = start.t, start.lat, start.lon
        notice.to_ms, notice.to_lat, notice.to_lon = end.t - start.t, end.lat, end.lon
        notice.speed_kn, notice.course_deg, notice.to_kn, notice.to_deg = start.kn, leg.start_cog, end.kn, leg.cog
        notice.length_m, notice.beam_m = leg.length_m, leg.beam_m


def approaches(legs: np.ndarray, first_new: int, lengths: float, beams: float) -> np.ndarray:
    """Among notices of legs, at least one of which is new. `lengths` and `beams` are the reach of a ship's domain."""
    owners, cells = cells_of(legs)
    order, found, done, count = np.argsort(cells), np.empty(0, APPROACH), 0, 0
    owners, cells = owners[order], cells[order]
    while done < len(cells):
        found = with_room(found, 2 * count + 8 * _MOST_NEIGHBOURS)
        done, count = _search(legs, first_new, owners, cells, done, float(lengths), float(beams), found, count)
    return found[:count]


def cells_of(legs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each minute of each leg, the leg's index and its cell."""
    counts = (legs["t"] + legs["to_ms"] - 1) // MINUTE_MS - legs["t"] // MINUTE_MS + 1
    _place(legs, cells := np.empty(counts.sum(), np.int64))
    return np.arange(len(legs)).repeat(counts), cells


@kernel
def _place(legs: np.ndarray, cells: np.ndarray) -> None:
    """Each leg's cell in each minute. The Earth is seen from the side, which keeps neighbours together everywhere."""
    count = 0
    for leg in legs:
        for minute in range(leg.t // MINUTE_MS, (leg.t + leg.to_ms - 1) // MINUTE_MS + 1):
            share = min(max((minute * MINUTE_MS + MINUTE_MS // 2 - leg.t) / leg.to_ms, 0.0), 1.0)
            lat = math.radians(leg.lat + share * (leg.to_lat - leg.lat))
            lon = math.radians(leg.lon + share * turn_deg(leg.to_lon - leg.lon))
            row = int((1 + math.sin(lat)) * EARTH_RADIUS_M / _CELL_M)
            column = int((1 + math.cos(lat) * math.cos(lon - _EDGE_LON)) * EARTH_RADIUS_M / _CELL_M)
            cells[count] = (minute * _ROW + row) * _ROW + column + 1
            count += 1


@kernel
def _search(
    legs: np.ndarray,
    first_new: int,
    owners: np.ndarray,
    cells: np.ndarray,
    done: int,
    lengths: float,
    beams: float,
    found: np.ndarray,
    count: int,
) -> tuple[int, int]:
    """Takes the sorted cells from `done` on while `found` has room. Gives the next, and the rows found."""
    above = done
    for index in range(done, len(cells)):
        if count + 4 * _MOST_NEIGHBOURS > len(found):
            return index, count
        cell = cells[index]
        while above < len(cells) and cells[above] < cell + _ROW - 1:
            above += 1
        for first, last_cell in ((index + 1, cell + 1), (above, cell + _ROW + 1)):
            if first + _MOST_NEIGHBOURS < len(cells) and cells[first + _MOST_NEIGHBOURS] <= last_cell:
                continue
            for near in range(first, min(first + _MOST_NEIGHBOURS, len(cells))):
                if cells[near] > last_cell:
                    break
                one, other = owners[index], owners[near]
                if legs[one].mmsi > legs[other].mmsi:
                    one, other = other, one
                if max(one, other) >= first_new and legs[one].mmsi != legs[other].mmsi and not legs[one].copy:
                    minute_t = cell // _ROW // _ROW * MINUTE_MS
                    count = _compare(legs, one, other, minute_t, lengths, beams, found, count)
    return len(cells), count


@part_of_kernel
def _curve(leg: np.record, origin: np.record) -> tuple[complex, complex, complex, complex]:
    """A cubic in the share of the leg. Positions are metres east of the origin, with north as the imaginary part."""
    east_m = DEGREE_M * cos_lat(origin.lat)
    start = complex(turn_deg(leg.lon - origin.lon) * east_m, (leg.lat - origin.lat) * DEGREE_M)
    chord = complex(turn_deg(leg.to_lon - leg.lon) * east_m, (leg.to_lat - leg.lat) * DEGREE_M)
    leaves, arrives = _way(leg.speed_kn, leg.course_deg, leg, chord), _way(leg.to_kn, leg.to_deg, leg, chord)
    return start, leaves, 3 * chord - 2 * leaves - arrives, leaves + arrives - 2 * chord


@part_of_kernel
def _way(kn: float, course_deg: float, leg: np.record, chord: complex) -> complex:
    way_m, course = kn * KNOT_M_PER_S * leg.to_ms / SECOND_MS, math.radians(course_deg)
    return chord if math.isnan(way_m + course) else way_m * complex(math.sin(course), math.cos(course))


@part_of_kernel
def _at(curve: tuple[complex, complex, complex, complex], leg: np.record, t: int) -> tuple[complex, complex]:
    """The position, and the velocity in knots."""
    a, b, c, d = curve
    share = (t - leg.t) / leg.to_ms
    velocity = (b + share * (2 * c + 3 * d * share)) * (SECOND_MS / KNOT_M_PER_S / leg.to_ms)
    return a + share * (b + share * (c + share * d)), velocity


@part_of_kernel
def _size_m(leg: np.record) -> tuple[float, float]:
    guess_m = _MERCHANT_M if is_merchant(leg.ship_type) else _OTHER_M if leg.ship_type else _UNTYPED_M
    length_m = float(leg.length_m) or guess_m
    return length_m, float(leg.beam_m) or length_m / _BEAMS_A_LENGTH


@part_of_kernel
def _compare(
    legs: np.ndarray, one: int, other: int, minute_t: int, lengths: float, beams: float, found: np.ndarray, count: int
) -> int:
    """An approach is the moment at which the hulls may have met, or else that of the least distance."""
    a, b = legs[one], legs[other]
    from_t, to_t = max(a.t, b.t, minute_t), min(a.t + a.to_ms, b.t + b.to_ms, minute_t + MINUTE_MS)
    if from_t >= to_t or abs(turn_deg(a.lon - b.lon)) + abs(a.lat - b.lat) > 1:
        return count
    curve_a, curve_b, size_a, size_b = _curve(a, a), _curve(b, a), _size_m(a), _size_m(b)
    (length_m, beam_m), (small_m, narrow_m) = (size_a, size_b) if size_a[0] >= size_b[0] else (size_b, size_a)
    samples, first, was_closing, was_clear = -((from_t - to_t) // _SAMPLE_MS), count, False, False
    for sample in range(samples + 1):
        t = from_t + (to_t - from_t) * sample // samples
        (at_a, way_a), (at_b, way_b) = _at(curve_a, a, t), _at(curve_b, b, t)
        apart, closing = at_b - at_a, way_b - way_a
        if abs(apart) > (lengths + 1) * length_m + _BEND_M + abs(closing) * KNOT_M_PER_S * (to_t - t) / SECOND_MS:
            break
        ahead = way_a if size_a[0] >= size_b[0] else way_b
        offset = apart * ahead.conjugate() / max(abs(ahead), 1e-6) if abs(ahead) > 1e-6 else apart
        turn = way_a * way_b.conjugate()
        crossing = abs(math.atan2(turn.imag, turn.real))
        abeam_m = beams * beam_m + max(small_m * math.sin(crossing), narrow_m) / 2
        closeness = math.hypot(offset.real / (lengths * length_m + small_m / 2), offset.imag / abeam_m)
        is_closing, is_clear = (apart * closing.conjugate()).real < 0, closeness >= TOUCHING
        is_nearest = was_closing and not is_closing and is_clear and closeness < 1
        if count == first and (is_nearest or (was_clear and not is_clear)):
            row, east_m = found[count], DEGREE_M * cos_lat(a.lat)
            row.one, row.other, row.t, row.crossing_deg = one, other, t, math.degrees(crossing)
            row.lat, row.lon = a.lat + at_a.imag / DEGREE_M, turn_deg(a.lon + at_a.real / east_m)
            row.other_lat, row.other_lon = a.lat + at_b.imag / DEGREE_M, turn_deg(a.lon + at_b.real / east_m)
            row.kn, row.other_kn, row.closing_kn = abs(way_a), abs(way_b), abs(closing)
            row.separation_m, row.closeness = abs(apart), closeness
            count += 1
        if count > first:
            row = found[first]
            row.separation_m, row.closeness = min(row.separation_m, abs(apart)), min(row.closeness, closeness)
        was_closing, was_clear = is_closing, is_clear
    return count
