"""What the alerts that follow one ship's legs share: an incident, and how it is opened, closed and written."""

from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.alerts.alert import Alert
from pipeline.alerts.context import AlertContext
from pipeline.events.spans import SPAN, span_rows, with_facts
from pipeline.identity.crafts import ATTENDANTS, FISHER, SERVICE
from pipeline.identity.declarations import names_of
from pipeline.kernels import part_of_kernel
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.arrays import conformed
from pipeline.state.declared import Stateful
from pipeline.tracks.legs import MARK, NO_LEGS, Legs, set_mark

AT_ANCHOR, NOT_UNDER_COMMAND, MOORED, AGROUND, FISHING, UNDEFINED = 1, 2, 5, 6, 7, 15
"""Navigational statuses."""
INCIDENT_FIELDS = [
    ("start", MARK),
    ("end", MARK),  # the newest report at which it went on
    ("known_t", "i8"),  # when it opened
    ("max_speed_kn", "f4"),
    ("length_m", "f4"),  # as declared, or 0
    ("step", "i4"),  # the step of this batch that opened or closed it
    ("nav_status", "i1"),  # when it opened
    ("active", "?"),
    ("announced", "?"),  # its open version has been written
    ("closed", "?"),
    ("cut_short", "?"),
]
_SPAN = np.dtype([*((name, SPAN[name]) for name in SPAN.names or ()), ("max_speed_kn", "f4")])
_TRACK = np.dtype([(name, "i8") for name in ("mmsi", "track_start", "ordinal", "ship_type")])
_DECIMALS = 5
_LINER_M = 100


class ShipLegs(Stage):
    name, needs_windows = "legs", False

    def __init__(self, setup: Setup) -> None:
        self._legs = Legs()

    def parts(self) -> dict[str, Stateful]:
        return {"ships": self._legs}

    def feed(self, batch: Batch) -> None:
        steps = batch.tracked.steps
        batch.legs = self._legs.follow(steps, batch.slots, batch.names) if len(steps) else NO_LEGS


class IncidentAlert(Alert):
    """A kernel carries one row for each track through `batch.legs`, and copies it out when it opens or closes."""

    needs_windows = False

    def follow(self, legs: np.ndarray) -> np.ndarray:
        """The incidents that opened or closed."""
        raise NotImplementedError

    def facts(self, incidents: np.ndarray) -> dict[str, Any]:
        """What the severity rules read. Both versions of an event should have the same."""
        return {}

    def detect(self, batch: Batch) -> pa.Table | None:
        if not len(batch.legs):
            return None
        self.make_room(batch.slots)
        if not len(found := self.follow(batch.legs)):
            return None
        steps, start, end = batch.tracked.steps[found["step"]], found["start"], found["end"]
        spans, tracks = np.zeros(len(found), _SPAN), conformed(steps, _TRACK)
        tracks["mmsi"], tracks["ship_type"] = steps["row"]["mmsi"], steps["row"]["ship_type"]
        spans["start"], spans["start_m"], spans["confidence"] = start["t"], start["odometer_m"], np.nan
        spans["end"], spans["end_m"] = end["t"], end["odometer_m"]
        for axis in ("lat", "lon"):
            spans[axis], spans[f"end_{axis}"] = (at[axis].astype(np.float64).round(_DECIMALS) for at in (start, end))
        for name in ("closed", "cut_short", "max_speed_kn"):
            spans[name] = found[name]
        spans["began_before"] = start["t"] == steps["track_start"]
        names, status = names_of(steps["row"]["name"], batch.names), found["nav_status"]
        rows = span_rows(spans, tracks, names, self.name, nav_status=pa.array(status, mask=status < 0))
        return with_facts(rows, known_t=found["known_t"], length_m=found["length_m"], **self.facts(found))


def is_at_work(c: AlertContext) -> bool:
    """It is of a kind that moves slowly and sideways on purpose. Crew boats declare themselves passenger ships."""
    return c.craft in {FISHER, *SERVICE} or (c.craft in ATTENDANTS and c.length_m < _LINER_M)


@part_of_kernel
def begin(incident: np.void, at: np.void) -> None:
    set_mark(incident["start"], at)
    incident["active"], incident["announced"], incident["max_speed_kn"] = True, False, 0.0
    extend(incident, at)


@part_of_kernel
def extend(incident: np.void, to: np.void) -> None:
    set_mark(incident["end"], to)
    if to["kn"] > incident["max_speed_kn"]:
        incident["max_speed_kn"] = to["kn"]


@part_of_kernel
def announce(incident: np.void, leg: np.void, out: np.ndarray, count: int) -> int:
    """This and `finish` give the number of rows in `out`."""
    incident["announced"], incident["nav_status"], incident["known_t"] = True, leg["nav_status"], leg["end"]["t"]
    incident["step"], incident["closed"], incident["cut_short"] = leg["step"], False, False
    incident["length_m"] = leg["length_m"]
    out[count] = incident
    return count + 1


@part_of_kernel
def finish(incident: np.void, leg: np.void, out: np.ndarray, count: int) -> int:
    was_announced = incident["announced"]
    if was_announced:
        incident["step"], incident["closed"] = leg["step"], True
        incident["cut_short"] = leg["ends"] and incident["end"]["t"] == leg["end"]["t"]
        out[count] = incident
    incident["active"] = incident["announced"] = False
    return count + 1 if was_announced else count
