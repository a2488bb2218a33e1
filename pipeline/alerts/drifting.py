"""`drifting`: a ship is carried sideways by wind and current.

With no heading, it is a ship that keeps to a speed at which it could hardly steer, for much longer.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.alerts.alert import HIGH, INFO, LOW, USUAL, Severity
from pipeline.alerts.context import AlertContext
from pipeline.alerts.incidents import (
    AT_ANCHOR,
    FISHING,
    INCIDENT_FIELDS,
    MOORED,
    NOT_UNDER_COMMAND,
    UNDEFINED,
    IncidentAlert,
    announce,
    begin,
    extend,
    finish,
    is_at_work,
)
from pipeline.alerts.leeward import WAY_FIELDS, Leeward, note_way
from pipeline.identity.crafts import is_merchant
from pipeline.kernels import kernel, part_of_kernel
from pipeline.settings import Settings, setting
from pipeline.stage.stage import Setup
from pipeline.state.declared import per_track
from pipeline.tracks.legs import MARK, between_m, seconds_between, set_mark
from pipeline.tracks.stopped import STOPPED_KN
from pipeline.units import DAY_MS, HOUR_MS, KNOT_M_PER_S
from pipeline.usual.habit import Habit

_DRIFT = np.dtype(
    [
        *INCIDENT_FIELDS,
        *WAY_FIELDS,
        ("reviewed", MARK),  # when its path was last looked along
        ("drifted_t", "i8"),  # the end of its last drift
        ("sailed_t", "i8"),  # when it was last on passage
        ("askew_s", "f4"),  # for which it has been too fast to drift, with a heading far from its course
        ("is_fresh", "?"),  # it was on passage shortly before, and had not drifted for a day
        ("is_sideways", "?"),  # its heading showed it
        ("threatens", "?"),  # something lay in its way when it opened
    ],
    align=True,
)
_FASTEST_KN, _TOWED_KN, _STEERAGE_KN = 5.0, 3.0, 2.0
_SIDEWAYS, _STILL_SIDEWAYS = math.sin(math.radians(45)), math.sin(math.radians(30))
_LEAST_M, _BLIND_TIMES = 500.0, 4
_PASSAGE_KN, _RUNS_DOWN_MS = 7.5, 2 * HOUR_MS
_SEA_ROOM_M = 100_000
"""It takes a day or two to drift so far."""
_WRONG_HEADING_S, _APPROACHES_M = 600.0, 75_000
_BREAK_S, _OVER_S, _REVIEW_S, _LONGEST_STEP_S = 120.0, 3600.0, 1800.0, 1800.0


@dataclass(frozen=True)
class DriftingSettings(Settings):
    drifting_kn: float = setting(1.0, "A `drifting` ship is carried at least this fast.", low=0.5, high=3)
    drifting_min: float = setting(10.0, "It lasts at least this long.", low=1, high=1440)


def _may_be_ferry_in_danger(c: AlertContext) -> bool:
    return c.craft == "passenger ship" and c.is_fresh and c.is_sideways and c.reaches


class Drifting(IncidentAlert):
    name, title = "drifting", "Drifting"
    meaning = "A ship moves sideways, carried by wind and current."
    settings_type = DriftingSettings
    habit = Habit("drifting", did="drifted", within_m=15_000)
    severities = (
        Severity(
            INFO,
            "It is a {c.craft}, which moves sideways at its work.",
            lambda c: is_at_work(c) and c.nav_status != NOT_UNDER_COMMAND and not _may_be_ferry_in_danger(c),
        ),
        Severity(
            INFO,
            "It declares no type, size or status, and is probably a boat that lies with its engine off.",
            lambda c: c.nav_status == UNDEFINED and not (c.ship_type or c.length_m),
        ),
        Severity(
            INFO,
            "It moved slowly {c.where}, as ships do with tugs, a tow or a current.",
            lambda c: (c.is_in_port or (c.is_sheltered and not c.is_sideways)) and c.nav_status != NOT_UNDER_COMMAND,
        ),
        Severity(
            HIGH,
            "It is drifting at {c.drift_kn:.1f} knots, and at that rate reaches {c.reaches} in {c.reach_h:.1f} hours.",
            lambda c: c.reaches,
        ),
        USUAL,
        Severity(INFO, "It has sea room and was not just on passage, as when a ship waits.", lambda c: not c.is_fresh),
        Severity(INFO, "It is slow and has sea room, and no heading shows how it lies.", lambda c: not c.is_sideways),
        Severity(
            LOW,
            "It is drifting at {c.drift_kn:.1f} knots, {c.where}, and reports that it is not under command.",
            lambda c: c.nav_status == NOT_UNDER_COMMAND,
        ),
        Severity(
            INFO,
            "It drifts off a port, with sea room, as ships do while they wait for a berth.",
            lambda c: c.port_m < _APPROACHES_M,
        ),
        Severity(
            INFO,
            "It drifts {c.offshore} and reports no trouble, as ships do for repairs or to await orders.",
            lambda c: c.shore_m > _SEA_ROOM_M,
        ),
        Severity(LOW, "It broke off its passage, and is drifting at {c.drift_kn:.1f} knots, {c.where}."),
    )
    _drifts = per_track(_DRIFT)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._leeward = Leeward(setup)

    def follow(self, legs: np.ndarray) -> np.ndarray:
        out, done, count = np.empty(2 * len(legs), _DRIFT), 0, 0
        limits = float(self.settings.drifting_kn), self.settings.drifting_min * 60.0
        while True:
            done, count = _follow(legs, done, self._drifts, *limits, out, count)
            if done == len(legs):
                return out[:count]
            done, count = done + 1, self._review(self._drifts[legs["slot"][done]], legs[done], out, count)

    def facts(self, incidents: np.ndarray) -> dict[str, Any]:
        return self._leeward.facts(incidents) | {name: incidents[name] for name in ("is_sideways", "is_fresh")}

    def _review(self, drift: np.void, leg: np.void, out: np.ndarray, count: int) -> int:
        """An event has one severity while it is open, so a new one begins when something comes to lie in its way."""
        ahead = drift.copy()
        note_way(ahead, drift["reviewed"])
        set_mark(drift["reviewed"], leg["end"])
        threatens = bool(self._leeward.first_reached(ahead)[0])
        if drift["announced"]:
            if not threatens:
                return count
            count = finish(drift, leg, out, count)
            begin(drift, leg["end"])
        for name, _ in WAY_FIELDS:
            drift[name] = ahead[name]
        start_t = drift["start"]["t"]
        drift["is_fresh"] = start_t - drift["sailed_t"] < _RUNS_DOWN_MS and start_t - drift["drifted_t"] > DAY_MS
        drift["threatens"] = threatens
        return announce(drift, leg, out, count)


@part_of_kernel
def _has_heading(drift: np.void, leg: np.void) -> bool:
    """One that can be believed."""
    return not math.isnan(leg["heading"]) and drift["askew_s"] < _WRONG_HEADING_S


@part_of_kernel
def _is_adrift(drift: np.void, leg: np.void, least_kn: float) -> bool:
    """Less shows that a drift goes on than that one begins."""
    kn, across = leg["end"]["kn"], abs(math.sin(math.radians(leg["cog"] - leg["heading"])))
    if kn > _FASTEST_KN and not math.isnan(across):
        drift["askew_s"] = drift["askew_s"] + seconds_between(leg["start"], leg["end"]) if across > _SIDEWAYS else 0.0
    if not (STOPPED_KN if drift["announced"] else least_kn) <= kn <= _FASTEST_KN:
        return False
    if leg["nav_status"] in (AT_ANCHOR, MOORED, FISHING) or seconds_between(leg["start"], leg["end"]) > _LONGEST_STEP_S:
        return False
    if not _has_heading(drift, leg):
        is_ship = leg["length_m"] > 0 or is_merchant(leg["ship_type"])
        return kn < _TOWED_KN if leg["nav_status"] == NOT_UNDER_COMMAND else is_ship and kn < _STEERAGE_KN
    return across > (_STILL_SIDEWAYS if drift["announced"] else _SIDEWAYS)


@kernel
def _follow(
    legs: np.ndarray, done: int, drifts: np.ndarray, least_kn: float, shortest_s: float, out: np.ndarray, count: int
) -> tuple[int, int]:
    """Takes the legs from `done` on, and stops at one after which a path must be looked along."""
    for index in range(done, len(legs)):
        leg = legs[index]
        drift, now = drifts[leg["slot"]], leg["end"]
        if leg["first"]:
            drift["askew_s"], drift["drifted_t"], drift["sailed_t"] = 0.0, 0, 0
        if now["kn"] > _PASSAGE_KN:
            drift["sailed_t"] = now["t"]
        if leg["ends"] or not _is_adrift(drift, leg, least_kn):
            broken_s = seconds_between(drift["end"], now)
            may_go_on = drift["announced"] and now["kn"] <= _FASTEST_KN
            if drift["active"] and (leg["ends"] or broken_s > (_OVER_S if may_go_on else _BREAK_S)):
                if drift["announced"]:
                    drift["drifted_t"] = drift["end"]["t"]
                count = finish(drift, leg, out, count)
            continue
        if not drift["active"]:
            begin(drift, now)
            set_mark(drift["reviewed"], now)
        extend(drift, now)
        lasted_s, moved_m = seconds_between(drift["reviewed"], now), between_m(drift["reviewed"], now)
        if drift["announced"]:
            if lasted_s >= _REVIEW_S and not drift["threatens"]:
                return index, count
            continue
        drift["is_sideways"] = _has_heading(drift, leg)
        times = 1 if drift["is_sideways"] or leg["nav_status"] == NOT_UNDER_COMMAND else _BLIND_TIMES
        if lasted_s >= times * shortest_s and moved_m >= max(
            times * _LEAST_M, 0.9 * least_kn * KNOT_M_PER_S * lasted_s
        ):
            return index, count
    return len(legs), count
