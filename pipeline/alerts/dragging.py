"""`dragging`: a ship that has lain at anchor leaves its swinging circle, slowly and not bow first."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pipeline.alerts.alert import HIGH, INFO, LOW, Severity
from pipeline.alerts.incidents import (
    AT_ANCHOR,
    INCIDENT_FIELDS,
    NOT_UNDER_COMMAND,
    IncidentAlert,
    announce,
    begin,
    extend,
    finish,
    is_at_work,
)
from pipeline.alerts.leeward import WAY_FIELDS, Leeward, note_way
from pipeline.identity.crafts import UNKNOWN_CRAFT
from pipeline.kernels import kernel, part_of_kernel
from pipeline.places.ports import ASHORE_M
from pipeline.places.shore import shore_m
from pipeline.settings import Settings, setting
from pipeline.stage.stage import Setup
from pipeline.state.declared import per_track
from pipeline.tracks.legs import MARK, between_deg, between_m, seconds_between, set_mark
from pipeline.tracks.steps import ZERO
from pipeline.units import KNOT_M_PER_S

_DRAG = np.dtype(
    [
        *INCIDENT_FIELDS,  # it is active from when the ship is brought up, and starts when it last lay at rest
        ("spot", MARK),  # it has been near here since then
        ("lat", "f4"),  # where it was brought up
        ("lon", "f4"),
        ("heading", "f4"),  # and how it lay then
        ("ahead_m", "f4"),  # the way that it has made bow first since the start
        *WAY_FIELDS,
        ("is_astern", "?"),  # it went stern first, as a ship does whose cable holds its bow to the wind
        ("said_anchored", "?"),
    ],
    align=True,
)
_SPOT_M, _SETTLED_S, _SETTLED_BY_STATUS_S = 120.0, 3600.0, 1200.0
_CABLE_M, _UNKNOWN_M = 130.0, 250.0
"""The reach of the cable in a moderate wind, and the length of a ship that declares none."""
_AHEAD_DEG, _ASTERN_DEG = 45, 120
_TOO_DEEP_M, _CREEP_M_PER_S = 40_000, 0.08
_SHORTEST_S, _LONGEST_STEP_S = 600.0, 1800.0


@dataclass(frozen=True)
class DraggingSettings(Settings):
    dragging_m: float = setting(
        300.0, "A `dragging` ship is this much further from its place than its swing explains.", low=50, high=5000
    )
    dragging_kn: float = setting(3.0, "A ship that is faster than this has got under way.", low=0.5, high=10)


class Dragging(IncidentAlert):
    name, title = "dragging", "Dragging anchor"
    meaning = "An anchored ship leaves its swinging circle without getting under way."
    settings_type = DraggingSettings
    severities = (
        Severity(
            INFO,
            "It is a {c.craft}, which shifts its position at its work.",
            lambda c: is_at_work(c) and c.nav_status != AT_ANCHOR,
        ),
        Severity(
            INFO,
            "It lay {c.offshore}, and nothing shows that it was at anchor and not adrift.",
            lambda c: c.shore_m > _TOO_DEEP_M and not (c.is_astern or c.nav_status == AT_ANCHOR),
        ),
        Severity(
            INFO,
            "It moved off slowly, and nothing says that it is a ship or that it was at anchor.",
            lambda c: c.craft == UNKNOWN_CRAFT and c.nav_status != AT_ANCHOR and not c.has_heading,
        ),
        Severity(
            HIGH,
            "It is dragging at {c.drift_kn:.1f} knots, and at that rate reaches {c.reaches} in {c.reach_h:.1f} hours.",
            lambda c: c.reaches,
        ),
        Severity(LOW, "It left its swinging circle at {c.drift_kn:.1f} knots, without getting under way."),
    )
    _drags = per_track(_DRAG)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._leeward = Leeward(setup)

    def follow(self, legs: np.ndarray) -> np.ndarray:
        out, limits = np.empty(len(legs), _DRAG), (float(self.settings.dragging_m), float(self.settings.dragging_kn))
        found = out[: _follow(legs, self._drags, *limits, out)]
        # A ship that leaves a quay slowly and sideways is shifting berth.
        return found[shore_m(found["lat"], found["lon"], most_m=2 * ASHORE_M) > ASHORE_M] if len(found) else found

    def facts(self, incidents: np.ndarray) -> dict[str, Any]:
        has_heading = ~np.isnan(incidents["heading"])
        return self._leeward.facts(incidents) | {"has_heading": has_heading, "is_astern": incidents["is_astern"]}


@part_of_kernel
def _swing_m(drag: np.void, leg: np.void) -> float:
    """How far its turn about the anchor has taken it. With no heading, that may be right across the circle."""
    turned = math.radians(leg["heading"] - drag["heading"])
    radius_m = (leg["length_m"] or _UNKNOWN_M) + _CABLE_M
    return 2 * radius_m * (1.0 if math.isnan(turned) else abs(math.sin(turned / 2)))


@kernel
def _follow(legs: np.ndarray, drags: np.ndarray, slack_m: float, under_way_kn: float, out: np.ndarray) -> int:
    count = ZERO
    for leg in legs:
        drag, now = drags[leg["slot"]], leg["end"]
        taken_s, says_anchored = seconds_between(leg["start"], now), leg["nav_status"] == AT_ANCHOR
        is_under_way = now["kn"] > under_way_kn and leg["moved_m"] > under_way_kn / 2 * KNOT_M_PER_S * taken_s
        is_unheard = taken_s > _LONGEST_STEP_S and leg["moved_m"] > slack_m
        has_weighed = drag["said_anchored"] and not says_anchored and leg["nav_status"] >= 0 and not drag["announced"]
        if leg["ends"] or not taken_s or is_under_way or is_unheard or has_weighed:
            count, drag["said_anchored"] = finish(drag, leg, out, count), False
            set_mark(drag["spot"], now)
            continue
        if between_m(drag["spot"], now) > _SPOT_M:
            set_mark(drag["spot"], now)
        lain_s = seconds_between(drag["spot"], now)
        is_settled = lain_s >= (_SETTLED_BY_STATUS_S if says_anchored else _SETTLED_S)
        if drag["announced"]:
            if drag["spot"]["t"] == now["t"]:
                extend(drag, now)
            if not is_settled:
                continue
            count = finish(drag, leg, out, count)
        if not drag["active"]:
            if not is_settled or leg["nav_status"] == NOT_UNDER_COMMAND:
                continue
            drag["lat"], drag["lon"], drag["heading"] = now["lat"], now["lon"], leg["heading"]
        drag["said_anchored"] = says_anchored
        if lain_s >= _SETTLED_BY_STATUS_S:
            begin(drag, now)
            drag["ahead_m"] = 0.0
        extend(drag, now)
        if between_deg(leg["cog"], leg["heading"]) < _AHEAD_DEG:
            drag["ahead_m"] += leg["moved_m"]
        if between_m(drag, now) > slack_m + _swing_m(drag, leg):
            dragged_m = between_m(drag["start"], now)
            if drag["ahead_m"] > dragged_m / 2 or is_settled:
                count = finish(drag, leg, out, count)
            elif (
                dragged_m > slack_m and _SHORTEST_S <= seconds_between(drag["start"], now) < dragged_m / _CREEP_M_PER_S
            ):
                note_way(drag, drag["start"])
                drag["is_astern"] = between_deg(drag["way_course"], leg["heading"]) > _ASTERN_DEG
                count = announce(drag, leg, out, count)
    return count
