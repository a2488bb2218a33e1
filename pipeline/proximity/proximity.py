"""Which vessels are close to each other, found one map cell at a time.

Cells are cubes in Earth-centred coordinates, so the antimeridian and the poles are like any other place.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from pipeline.events.notices import SAILED, SIGHTED, SIGHTING
from pipeline.geo import directions
from pipeline.state.arrays import chosen
from pipeline.units import EARTH_RADIUS_M

MOST_ENCOUNTER_M, MOST_CROWD_M = 2000, 5000
PAIR = np.dtype([("t", "i8"), ("one", SIGHTING), ("other", SIGHTING), ("separation_m", "f8")])

_CELL_M = 250_000
# A region must see a vessel's partners, and their crowds.
_BORDER = (MOST_ENCOUNTER_M + MOST_CROWD_M + 1) / _CELL_M
_CORNERS = np.array(list(product((-_BORDER, _BORDER), repeat=3)))
_CELL_HASH = np.array([73_856_093.0, 19_349_663.0, 83_492_791.0])
_MOST_PARTNERS = 8
"""A vessel with more slow neighbours than this in encounter range is in a crowd, at anchor or not."""


def route(notices: np.ndarray, regions: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each region's notices: those in its cells, and copies of the sightings and legs just outside."""
    if regions == 1:
        yield 0, notices
        return
    places = _positions_m(notices) / _CELL_M
    home = _regions_of(places, regions)
    is_compared = (notices["news"] == SIGHTED) | (notices["news"] == SAILED)
    border = np.flatnonzero((np.abs(places - np.rint(places)) < _BORDER).any(axis=1) & is_compared)
    beyond = _regions_of(places[border, None] + _CORNERS, regions)
    for region in np.flatnonzero(np.bincount(np.append(home, beyond))).tolist():
        wanted = home == region
        wanted[border] |= (beyond == region).any(axis=1)
        routed = chosen(notices, wanted)
        routed["copy"] = home[wanted] != region
        yield region, routed


def _regions_of(places: np.ndarray, regions: int) -> np.ndarray:
    return (np.floor(places) @ _CELL_HASH).astype(np.int64) % 1_000_003 % regions


def close_pairs(sightings: np.ndarray, within_m: float, crowd_vessels: int, crowd_m: float) -> np.ndarray:
    """The `PAIR`s among all of a region's sightings at some grid times. The region of the lower MMSI gives the pair."""
    from scipy.spatial import KDTree

    free = np.flatnonzero(~sightings["moored"])
    if len(free) < 2:
        return np.zeros(0, PAIR)
    # Time as a fourth axis keeps grid times apart. A millimetre's shift lets the tree split vessels on one spot.
    places = np.column_stack([_positions_m(sightings), (sightings["t"] - sightings["t"][0]).astype(np.float64)])
    places[:, 0] += sightings["mmsi"] % 1_000_003 * 1e-9

    # Every search is for a few nearest neighbours, never for all within a radius: a crowd costs n log n.
    resting = KDTree(places[sightings["resting"]], balanced_tree=False, compact_nodes=False)
    nth_m, _ = resting.query(places[free], [crowd_vessels], distance_upper_bound=crowd_m)
    free = free[np.isinf(nth_m[:, 0])]
    apart_m, nearest = KDTree(places[free], balanced_tree=False).query(
        places[free], _MOST_PARTNERS + 2, distance_upper_bound=within_m
    )
    roomy = np.append(np.isinf(apart_m[:, -1]), False)  # the tree's index for "no neighbour" finds the False
    rows, ranks = np.nonzero(roomy[:-1, None] & roomy[nearest])
    one, other = free[rows], free[nearest[rows, ranks]]
    own = (sightings["mmsi"][one] < sightings["mmsi"][other]) & ~sightings["copy"][one]

    pairs = np.zeros(own.sum(), PAIR)
    pairs["one"], pairs["other"] = sightings[one[own]], sightings[other[own]]
    pairs["t"], pairs["separation_m"] = pairs["one"]["t"], apart_m[rows, ranks][own]
    return pairs


def _positions_m(sightings: np.ndarray) -> np.ndarray:
    return EARTH_RADIUS_M * directions(sightings["lat"], sightings["lon"])
