"""`sudden_stop`: a ship loses its speed faster than its engine could take it off, and stays where it stopped.

Between two reports, the speeds and the distance show how hard it must at least have braked. So sparse reports can
hide a sudden stop, but they do not make one up.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.alerts.alert import HIGH, INFO, LOW, USUAL, Severity
from pipeline.alerts.context import AlertContext
from pipeline.alerts.incidents import (
    AGROUND,
    FISHING,
    INCIDENT_FIELDS,
    NOT_UNDER_COMMAND,
    UNDEFINED,
    IncidentAlert,
    announce,
    begin,
    extend,
    finish,
)
from pipeline.identity.crafts import FISHER, MERCHANT, SERVICE, is_merchant
from pipeline.kernels import kernel, part_of_kernel
from pipeline.places.ports import ASHORE_M
from pipeline.settings import Settings, setting
from pipeline.state.declared import per_track
from pipeline.tracks.legs import MARK, between_deg, between_m, seconds_between, set_mark
from pipeline.tracks.steps import ZERO
from pipeline.tracks.stopped import LONG_STEP_MS, SAILING_KN
from pipeline.units import KNOT_M_PER_S, MINUTE_MS, SECOND_MS
from pipeline.usual.habit import Habit

_STOP = np.dtype(
    [
        *INCIDENT_FIELDS,
        ("fast", MARK),  # its last report at speed
        ("run_s", "f4"),  # time at speed since it last lay still
        ("run_kn", "f4"),  # and the highest that it kept up
        ("fast_s", "f4"),  # the length of the leg that ended at `fast`
        ("fast_kn", "f4"),  # and the higher of its two speeds
        ("braking_s", "f4"),  # the most time that it can have spent on slowing down since
        ("since_m", "f4"),  # and how far it has come
        ("from_kn", "f4"),
        ("braking", "f4"),  # m/s², at least
        ("agility", "f4"),  # the braking that its earlier starts, turns and stops show it to be capable of
        ("latest_agility", "f4"),  # counts once it has sailed on, because a sheer can be part of the accident
        ("sailing_status", "i1"),
        ("still_legs", "i1"),
        ("has_heading", "?"),
        ("has_speed", "?"),
        ("cruised", "?"),  # at a ship's speed, and not at a yacht's or a speedboat's
    ],
    align=True,
)
_CRASH_STOP_M2_S2 = 3.5
"""Going full astern, a ship of length L brakes at about this over L: from 15 knots, it stops in 8 or 9 lengths."""
_MERCHANT_M, _OTHER_M, _UNKNOWN_M = 180.0, 50.0, 350.0
"""Lengths for those that declare none. One that declares no type either is a large ship until it shows its agility."""
_HARDER, _TURNING_LENGTHS, _YAW_DEG = 2.0, 2.0, 10.0
"""A ship can brake twice as hard as it usually starts and stops, and its tightest turn has a radius of two lengths."""
_MOST_AGILE, _AGILITY_FADES_S = 0.5, 24 * 3600.0
_RUN_S, _UNKNOWN_RUN_S = 180.0, 600.0
"""It must have kept up its speed for so long, and over two legs at least."""
_HELD_S, _STATUS_WAIT_S = 120.0, 3600.0
_STEADY, _SLEWING_KN, _OFF_M = 0.75, 1.5, 300.0
_CRUISING_KN, _BOATS_GO_M = (8.0, 22.0), 20_000
_BOAT_KN, _BOAT_MEAN_KN = 11.0, 9.5
"""Fishing boats and yachts stop hard every day, but from less speed than this: as reported, or as a leg's mean."""
_STAMP_ERROR_S, _ROUNDED_S, _FIX_ERROR_M = 5.0, 30.0, 10.0
"""The second is for times that are whole minutes."""


@dataclass(frozen=True)
class SuddenStopSettings(Settings):
    sudden_stop_kn: float = setting(6.0, "A `sudden_stop` is from at least this speed.", low=2, high=40)


def _is_boat(c: AlertContext) -> bool:
    """Ships send a heading. But if a vessel has no type either, that may only be a feed with few columns."""
    has_status = c.nav_status not in (None, UNDEFINED)
    sends_as_boats_do = c.has_speed and not has_status and ASHORE_M < c.shore_m < _BOATS_GO_M
    lacks_compass = not c.has_heading and (c.ship_type or sends_as_boats_do)
    is_slow = not has_status and c.from_kn < (_BOAT_KN if c.has_speed else _BOAT_MEAN_KN)
    return not c.length_m and c.craft not in MERCHANT and (lacks_compass or is_slow or not c.cruised)


class SuddenStop(IncidentAlert):
    name, title = "sudden_stop", "Sudden stop"
    meaning = "A ship stops from speed faster than its engine could stop it, as in a grounding or a collision."
    settings_type = SuddenStopSettings
    habit = Habit("sudden_stop", did="stopped as hard", within_m=500, cell_deg=0.005)
    severities = (
        Severity(
            HIGH,
            "It stopped from {c.from_kn:.0f} knots {c.where}, and reports that it is aground.",
            lambda c: c.new_status == AGROUND,
        ),
        Severity(
            HIGH,
            "It stopped from {c.from_kn:.0f} knots {c.where}, and reports that it is not under command.",
            lambda c: c.new_status == NOT_UNDER_COMMAND,
        ),
        Severity(
            INFO,
            "It is a {c.craft} at work, which may stop hard.",
            lambda c: c.craft in {FISHER, *SERVICE} or c.nav_status == FISHING,
        ),
        Severity(INFO, "It declares no length, and is probably a boat, which can stop hard.", _is_boat),
        USUAL,
        Severity(
            HIGH,
            "It stopped from {c.from_kn:.0f} knots at the shore, as in a grounding.",
            lambda c: c.shore_m < ASHORE_M,
        ),
        Severity(
            HIGH,
            "It stopped from {c.from_kn:.0f} knots {c.where}, faster than a ship of {c.length_m:.0f} m can by itself.",
            lambda c: c.length_m,
        ),
        Severity(LOW, "A {c.craft} of unknown size stopped hard from {c.from_kn:.0f} knots, {c.where}."),
    )
    _stops = per_track(_STOP)

    def follow(self, legs: np.ndarray) -> np.ndarray:
        out = np.empty(len(legs), _STOP)
        return out[: _follow(legs, self._stops, float(self.settings.sudden_stop_kn), out)]

    def facts(self, incidents: np.ndarray) -> dict[str, Any]:
        return {
            "new_status": np.where(incidents["nav_status"] == incidents["sailing_status"], -1, incidents["nav_status"]),
            **{name: incidents[name] for name in ("from_kn", "has_heading", "has_speed", "cruised")},
        }


@part_of_kernel
def _braking_s(leg: np.void, is_still: bool) -> float:
    """It slowed quickly if it got nearly as far as its first speed would take it, or no further than its last."""
    taken_s, was, now = seconds_between(leg["start"], leg["end"]), leg["start"]["kn"], leg["end"]["kn"]
    if not was - now > SAILING_KN or taken_s * SECOND_MS > LONG_STEP_MS:
        return taken_s
    was, now = was * KNOT_M_PER_S, now * KNOT_M_PER_S
    off_m = abs(was * taken_s - leg["moved_m"])
    if is_still:  # on other legs a turn would pass for it
        off_m = min(off_m, abs(leg["moved_m"] - now * taken_s))
    return min(taken_s, 2 * (off_m + was * _STAMP_ERROR_S + _FIX_ERROR_M) / (was - now))


@part_of_kernel
def _braking_by_positions(stop: np.void, still: np.void) -> float:
    """The gentlest steady braking that fits the last fast leg's mean speed, and the way made up to this `still` leg."""
    fast, last_m = stop["fast"], still["moved_m"]
    error_s = _ROUNDED_S if fast["t"] % MINUTE_MS == 0 == still["end"]["t"] % MINUTE_MS else 0.0
    half_m, half_s = fast["kn"] * KNOT_M_PER_S * stop["fast_s"] / 2, (stop["fast_s"] + error_s) / 2
    all_m = stop["since_m"] + last_m
    from_speed = (half_m + all_m - math.sqrt((half_m + all_m) ** 2 - half_m**2)) / half_s**2
    since_s = max(seconds_between(fast, still["start"]) + error_s, 1.0)
    return max(from_speed, 2 * ((math.sqrt(all_m) - math.sqrt(last_m)) / since_s) ** 2)


@part_of_kernel
def _agility(leg: np.void, fast_kn: float) -> float:
    """The braking that this leg's gain in speed, or its turn, shows the ship to be capable of."""
    was_kn, kn, taken_s = leg["start"]["kn"], leg["end"]["kn"], seconds_between(leg["start"], leg["end"])
    if not (taken_s > 0 and _makes_way(leg, SAILING_KN)):
        return 0.0
    # A derived speed is as rough as the time stamps, which may be whole minutes.
    gained_kn = kn - was_kn - (kn * min(0.5, 60 / taken_s) if leg["is_derived"] else SAILING_KN)
    if not leg["is_derived"] and _makes_way(leg, kn - gained_kn / 10):  # so its earlier speed was false
        gained_kn = 0.0
    agility = _HARDER * gained_kn * KNOT_M_PER_S / taken_s
    turned = between_deg(leg["cog"], leg["start_cog"])
    if min(was_kn, kn) >= fast_kn and turned > _YAW_DEG:
        agility = max(agility, _CRASH_STOP_M2_S2 * _TURNING_LENGTHS * math.radians(turned) / leg["moved_m"])
    return agility if agility > 0 else 0.0


@part_of_kernel
def _makes_way(leg: np.void, kn: float) -> bool:
    """By its positions, whatever speed it reports."""
    return leg["moved_m"] > kn * KNOT_M_PER_S * seconds_between(leg["start"], leg["end"]) + _FIX_ERROR_M


@part_of_kernel
def _is_sudden(stop: np.void, leg: np.void) -> bool:
    # A status that it had under way has been forgotten.
    ship_type, status = leg["ship_type"], leg["nav_status"] if leg["nav_status"] != stop["sailing_status"] else -1
    guess_m = _MERCHANT_M if is_merchant(ship_type) else _OTHER_M if ship_type else _UNKNOWN_M
    least = _CRASH_STOP_M2_S2 / (leg["length_m"] or guess_m)
    if status == AGROUND:
        return stop["braking"] > least / 4
    return stop["braking"] > max(least, stop["agility"]) * (0.6 if status == NOT_UNDER_COMMAND else 1.0)


@kernel
def _follow(legs: np.ndarray, stops: np.ndarray, fast_kn: float, out: np.ndarray) -> int:
    count = ZERO
    for leg in legs:
        stop, start, now = stops[leg["slot"]], leg["start"], leg["end"]
        fast, is_still, taken_s = stop["fast"], now["kn"] < SAILING_KN, seconds_between(start, now)
        if leg["first"]:
            stop["agility"] = 0.0
        if stop["active"]:
            has_left = between_m(stop["start"], now) > _OFF_M
            if not stop["announced"]:
                has_left = _makes_way(leg, _SLEWING_KN) or seconds_between(stop["start"], now) > _STATUS_WAIT_S
            if leg["ends"] or has_left:
                # A ship that stops hard and sails on will do so again.
                if stop["still_legs"] > 1:
                    stop["agility"] = max(stop["agility"], min(_HARDER * stop["braking"], _MOST_AGILE))
                count = finish(stop, leg, out, count)
        if leg["ends"] or not taken_s:
            stop["run_s"] = 0.0
            continue

        least_run_s = _RUN_S if leg["length_m"] or leg["ship_type"] else _UNKNOWN_RUN_S
        if now["kn"] >= fast_kn and _makes_way(leg, fast_kn / 2):
            if start["kn"] < _STEADY * fast_kn:
                stop["run_s"] = 0.0
            stop["run_kn"] = max(stop["run_kn"] if stop["run_s"] else 0.0, min(start["kn"], now["kn"]))
            stop["run_s"] += min(taken_s, least_run_s / 2)
            stop["sailing_status"], stop["fast_kn"] = leg["nav_status"], max(start["kn"], now["kn"])
            stop["agility"] = max(stop["agility"], stop["latest_agility"]) / (1 + taken_s / _AGILITY_FADES_S)
            stop["fast_s"], stop["braking_s"], stop["since_m"], stop["latest_agility"] = taken_s, 0.0, 0.0, 0.0
            set_mark(fast, now)
        elif stop["run_s"]:
            stop["braking_s"] += _braking_s(leg, is_still)
            if is_still and stop["run_s"] >= least_run_s and not stop["active"]:
                if leg["is_derived"]:
                    stop["braking"] = _braking_by_positions(stop, leg)
                else:
                    stop["braking"] = (fast["kn"] - now["kn"]) * KNOT_M_PER_S / stop["braking_s"]
                begin(stop, start if leg["is_derived"] else now)
                stop["from_kn"], stop["has_speed"], stop["max_speed_kn"] = stop["fast_kn"], not leg["is_derived"], 0.0
                stop["has_heading"], stop["still_legs"] = not math.isnan(leg["heading"]), 0
                stop["cruised"] = _CRUISING_KN[0] <= stop["run_kn"] <= _CRUISING_KN[1]
            stop["since_m"] += leg["moved_m"]
            stop["run_s"] *= not is_still
        stop["latest_agility"] = min(max(stop["latest_agility"], _agility(leg, fast_kn)), _MOST_AGILE)
        if stop["active"]:
            if now["kn"] < _SLEWING_KN:
                extend(stop, now)
            # One report that repeats an old position is no stop.
            stop["still_legs"] = min(stop["still_legs"] + 1, 2)
            has_held = stop["still_legs"] == 2 and seconds_between(stop["start"], now) >= _HELD_S
            if has_held and not stop["announced"] and _is_sudden(stop, leg):
                count = announce(stop, leg, out, count)
    return count
