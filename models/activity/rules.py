"""Labels from the crews' status, and from written rules. A label is a set of classes, one bit each.

A rule that cannot tell anchored from moored, say, gives both, and training then accepts either.
"""

import numpy as np
import pandas as pd

from models.activity.measures import STILL_KN, Motion
from pipeline.tracks.batches import Windows
from pipeline.units import DEGREE_M, HOUR_MS, MINUTE_MS

CLASSES = ("anchored", "moored", "underway", "fishing")
ANCHORED, MOORED, UNDERWAY, FISHING = (1 << bit for bit in range(len(CLASSES)))
STATUS_LABELS = {0: UNDERWAY, 8: UNDERWAY, 1: ANCHORED, 5: MOORED, 7: FISHING}
FISHING_STATUS = 7
TUG_TYPES = (31, 32, 52)
WORKING_SHIP_TYPES = (*TUG_TYPES, *range(60, 90))
"""Tugs, passenger ships, cargo ships and tankers."""
FISHING_KN = (STILL_KN, 5.5)
TRANSIT_KN = 7.0
HARBOUR_M = 2000.0


def status_labels(windows: Windows) -> np.ndarray:
    status = windows.last_points["nav_status"]
    return np.select([status == code for code in STATUS_LABELS], list(STATUS_LABELS.values()), 0)


def agrees(labels: np.ndarray, motion: Motion) -> np.ndarray:
    """Whether a status fits the speed. It cannot tell anchored from moored, so it makes neither easier."""
    return np.select(
        [labels == UNDERWAY, labels == FISHING], [motion.moving | motion.drifting, motion.moving], motion.still
    )


def rule_labels(windows: Windows, motion: Motion, fishing_vessel: np.ndarray, published: np.ndarray) -> np.ndarray:
    """For whole tracks, since a rule may look ahead. `published` is 1 or 0 where a source says fishing or not."""
    status = status_labels(windows)
    going = (motion.moving | (motion.last_kn >= 2)) & (motion.box_m(motion.now) > 50)
    stopped = ~going & (motion.still | (~motion.slow & (motion.last_kn < 0.3) & (motion.now_kn >= STILL_KN)))
    at_rest = _at_rest(windows, motion, status, stopped)
    declared = windows.headers["ship_type"]
    other_trade = (status == UNDERWAY) | ((declared > 0) & (declared < 90))
    passage = np.where(other_trade | (motion.now_kn > TRANSIT_KN), UNDERWAY, UNDERWAY | FISHING)
    labels = np.select([going, motion.drifting & (status != ANCHORED), stopped], [passage, UNDERWAY, at_rest], 0)
    labels = np.where(fishing_vessel, _of_fishing_vessels(windows, motion, going, labels), labels)
    return np.select([published == 1, (published == 0) & going], [FISHING, UNDERWAY], labels)


def _at_rest(windows: Windows, motion: Motion, status: np.ndarray, stopped: np.ndarray) -> np.ndarray:
    """The heading tells a swing from a berth. What it shows holds for the whole stop."""
    (spread_deg, opposed), box_m, lasted_ms = motion.swing, motion.stop_box_m, motion.age_ms(motion.settled)
    swings = motion.still & (lasted_ms >= HOUR_MS) & (spread_deg >= 3) & (opposed >= 0.5) & (box_m >= 35)
    held = motion.still & (lasted_ms >= HOUR_MS) & (spread_deg <= 1.5) & (opposed < 0.4) & (box_m < 150)
    tight = motion.still & (lasted_ms >= 2 * HOUR_MS) & (box_m < 25) & ~(opposed >= 0.6)

    left = motion.reduced(np.maximum, windows.points["sog"] >= 1.5 * STILL_KN, windows.headers["first_new"])
    track = windows.headers["slot"]
    stop = np.cumsum(left | ~stopped | ~np.roll(stopped, 1) | (track != np.roll(track, 1)))
    ever_swings, mostly_fast = np.bincount(stop, swings) > 0, np.bincount(stop, held | tight) > 0.3 * np.bincount(stop)
    ever_swings, mostly_fast = ever_swings[stop], mostly_fast[stop]
    cases = (
        (swings, ANCHORED),
        (held, MOORED),
        (status == ANCHORED, ANCHORED),
        ((status == MOORED) & (box_m < 100), MOORED),
        (ever_swings & ~mostly_fast, ANCHORED),
        (tight | (mostly_fast & ~ever_swings), MOORED),
        (np.isin(windows.headers["ship_type"], TUG_TYPES) & (opposed < 0.5), MOORED),
    )
    return np.select([case for case, _ in cases], [label for _, label in cases], ANCHORED | MOORED)


def _of_fishing_vessels(windows: Windows, motion: Motion, going: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Weak labels: a fishing vessel that keeps to a working speed away from its berth is taken to be fishing."""
    last, lately_kn = windows.last_points, motion.mean_kn(motion.since(30 * MINUTE_MS))
    places = pd.DataFrame({name: last[name].astype(float) for name in ("t", "lat", "lon")})

    def neighbours(which: np.ndarray) -> list[pd.DataFrame]:
        """From each window to its track's nearest such window, before it and after it."""
        tracks = places.mask(pd.Series(~which), axis=0).groupby(windows.headers["slot"])
        return [(found - places).abs() for found in (tracks.ffill(), tracks.bfill())]

    in_harbour = np.zeros(len(labels), bool)
    for berth in neighbours(labels == MOORED):
        away_m = DEGREE_M * np.hypot(berth["lat"], berth["lon"] * np.cos(np.radians(last["lat"])))
        in_harbour |= ((away_m < HARBOUR_M) & (berth["t"] < 1.5 * HOUR_MS)).to_numpy()
    working = going & ~in_harbour & (motion.now_kn <= FISHING_KN[1]) & (lately_kn <= FISHING_KN[1])
    transit = going & (in_harbour | ((motion.now_kn > TRANSIT_KN) & (lately_kn > TRANSIT_KN)))
    before, after = neighbours(working)
    turn_or_haul = ~transit & ~in_harbour & (before["t"] + after["t"] <= 1.5 * HOUR_MS).to_numpy()
    return np.select(
        [turn_or_haul, transit, going | motion.drifting, labels == ANCHORED | MOORED],
        [FISHING, UNDERWAY, UNDERWAY | FISHING, labels | FISHING],
        labels,
    )
