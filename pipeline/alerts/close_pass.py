"""`close_pass`: one ship under way enters the domain of another, an ellipse that grows with their size.

Shards send their ships' legs to the region of the map, which finds the approaches and sends each on as a whole event.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import HIGH, INFO, LOW, USUAL, Alert, Severity
from pipeline.alerts.context import AlertContext
from pipeline.event_time.times import NEVER
from pipeline.events.notices import NO_NOTICES, NOTICE, decoded
from pipeline.events.parcels import packed, records_of
from pipeline.events.spans import SPAN, declared, span_rows, with_facts
from pipeline.identity.crafts import ATTENDANTS, MERCHANT, SERVICE, is_merchant
from pipeline.places.ports import ASHORE_M, SHELTERED_M
from pipeline.places.shore import shore_m
from pipeline.proximity.approaches import TOUCHING, approaches, leg_notices
from pipeline.proximity.held_legs import HELD_LEG, HeldLegs
from pipeline.settings import Settings, setting
from pipeline.stage.batch import Batch
from pipeline.state.arrays import Arrays, concatenated, conformed
from pipeline.state.declared import Stateful, array
from pipeline.tracks.batches import track_ids
from pipeline.units import MINUTE_MS
from pipeline.usual.habit import Habit

_PASSES = Habit("close_pass", did="passed as close", within_m=2_000, cell_deg=0.02, least_vessels=3)
_CLOSING_KN = 2.0
"""Ships that differ by less keep company, as for a pilot, a tow or a transfer."""
_PILOTAGE_M, _ALONGSIDE_DEG = 50_000, 20
_STEADY_KN, _STEADY_KN_A_MINUTE = 6.0, 5.0
_FAIRWAY_M, _PARALLEL_DEG = 15_000, 15
"""Dredged channels run this far out, and ships in them meet and overtake on parallel courses."""


@dataclass(frozen=True)
class ClosePassSettings(Settings):
    close_pass_lengths: float = setting(
        1.0, "A `close_pass` is within this many lengths ahead or astern of the larger ship.", low=0.5, high=2
    )
    close_pass_beams: float = setting(3.0, "Or within this many beams to its side.", low=1, high=6)
    close_pass_kn: float = setting(5.0, "One of the two is at least this fast.", low=2, high=40)


def _is_in_fairway(c: AlertContext) -> bool:
    return c.shore_m < _FAIRWAY_M and min(c.crossing_deg, 180 - c.crossing_deg) < _PARALLEL_DEG and not c.may_touch


def _may_be_launch(c: AlertContext) -> bool:
    """A pilot boat waits, swerves, or runs alongside. Two ships hold their courses."""
    crosses = c.both_steady and c.crossing_deg > _ALONGSIDE_DEG and not c.crafts & ATTENDANTS
    return c.ships < 2 and c.shore_m < _PILOTAGE_M and not crosses


class ClosePass(Alert):
    name, title = "close_pass", "Close pass"
    meaning = "Two ships under way pass far too close for their size, or collide."
    settings_type, habit, needs_windows = ClosePassSettings, _PASSES, False
    severities = (
        Severity(
            INFO,
            "A {c.craft} and a {c.other_craft} came close, as they do at their work.",
            lambda c: c.crafts & SERVICE and not (c.may_touch and c.ships == 2 and c.crafts & MERCHANT),
        ),
        Severity(
            HIGH,
            "It came within {c.separation_m:.0f} m of a {c.other_craft}, {c.where}, closing at "
            "{c.closing_kn:.0f} knots, and may have collided.",
            lambda c: c.may_touch and c.ships == 2,
        ),
        USUAL,
        Severity(INFO, "They passed {c.where}, where there is little room.", lambda c: c.is_inshore or c.is_in_port),
        Severity(INFO, "They passed on parallel courses near the coast, as in a fairway.", _is_in_fairway),
        Severity(
            INFO,
            "One declares no size, and may be a launch that came to serve the other.",
            _may_be_launch,
        ),
        Severity(
            LOW,
            "It passed {c.separation_m:.0f} m from a {c.other_craft}, {c.where}, closing at {c.closing_kn:.0f} knots.",
        ),
    )

    def detect(self, batch: Batch) -> None:
        if len(batch.legs):
            batch.out.send(leg_notices(batch.legs, batch.tracked.steps, batch.names))


class Passes(Stateful):
    """A region's part."""

    _new = array(NOTICE)

    def __init__(self, settings: ClosePassSettings) -> None:
        self._settings, self._added = settings, list[np.ndarray]()
        self._held = HeldLegs()

    def parts(self) -> dict[str, Stateful]:
        return {"legs": self._held}

    @property
    def has_new(self) -> bool:
        return bool(self._added or len(self._new))

    def add(self, legs: np.ndarray) -> None:
        self._added.append(legs)

    def state(self) -> Arrays:
        self._new, self._added = concatenated([self._new, *self._added]), []
        return super().state()

    def search(self, forget_before_t: int = NEVER) -> np.ndarray:
        """Notices for the fleet, of the passes that the new legs show."""
        new = conformed(concatenated([self._new, *self._added]), HELD_LEG)
        settings, notices, self._new, self._added = self._settings, NO_NOTICES, NO_NOTICES, []
        if len(new):
            near = concatenated([self._held.around(new), new])
            first_new = len(near) - len(new)
            self._held.add(new)
            found = approaches(near, first_new, settings.close_pass_lengths, settings.close_pass_beams)
            is_fast = np.maximum(found["kn"], found["other_kn"]) >= settings.close_pass_kn
            if len(found := found[is_fast & (found["closing_kn"] >= _CLOSING_KN)]):
                notices = _notices(found, near[found["one"]], near[found["other"]])
        if forget_before_t > NEVER:
            self._held.forget(forget_before_t)
        return notices


def _notices(found: np.ndarray, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    ships = sum(((legs["length_m"] > 0) | is_merchant(legs["ship_type"])).astype(int) for legs in (ones, others))
    # In rivers and harbours, and for boats inshore, there would be a row for every meeting.
    off_m, may_touch = shore_m(found["lat"], found["lon"], most_m=SHELTERED_M), found["closeness"] < TOUCHING
    is_news = np.where(ships == 2, may_touch | (off_m > ASHORE_M), off_m >= SHELTERED_M)
    order = np.flatnonzero(is_news)[np.lexsort((others["mmsi"][is_news], ones["mmsi"][is_news], found["t"][is_news]))]
    if not len(order):
        return NO_NOTICES
    both = order.repeat(2)
    facts = {"ships": ships, "may_touch": may_touch, "both_steady": _are_steady(ones) & _are_steady(others)}
    rows = with_facts(_rows(found[both], ones[both], others[both]), **{name: facts[name][both] for name in facts})
    at = found[order]
    marks = [
        _PASSES.marks(at["t"], legs["mmsi"][order], at["lat"], at["lon"], legs["ship_type"][order])
        for legs in (ones, others)
    ]
    return concatenated([*marks, packed(records_of(ClosePass.name, rows))])


def _are_steady(legs: np.ndarray) -> np.ndarray:
    turned = np.exp(1j * np.radians(legs["to_deg"] - legs["course_deg"]))
    change_kn = np.abs(legs["to_kn"] * turned - legs["speed_kn"])
    is_fast = np.minimum(legs["speed_kn"], legs["to_kn"]) >= _STEADY_KN
    return is_fast & (change_kn < _STEADY_KN_A_MINUTE * legs["to_ms"] / MINUTE_MS)


def _rows(found: np.ndarray, ones: np.ndarray, others: np.ndarray) -> pa.Table:
    """A pass is a moment, so both versions come at once."""
    spans, other_ids = np.zeros(len(found), SPAN), track_ids(others)
    spans["start"] = spans["end"] = found["t"]
    spans["lat"] = spans["end_lat"] = found["lat"]
    spans["lon"] = spans["end_lon"] = found["lon"]
    spans["confidence"], spans["closed"][1::2] = np.nan, True
    rows = span_rows(
        spans,
        ones,
        decoded(ones["name"]),
        [f"close_pass-{other}" for other in other_ids],
        type=[ClosePass.name] * len(found),
        max_speed_kn=found["kn"],
        other_mmsi=others["mmsi"],
        other_track_id=other_ids,
        other_name=decoded(others["name"]),
        other_ship_type=declared(others),
        **{name: found[name] for name in ("other_lat", "other_lon", "separation_m")},
    )
    return with_facts(rows, known_t=found["t"], **{name: found[name] for name in ("closing_kn", "crossing_deg")})
