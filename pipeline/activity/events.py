"""The stage that merges each track's labels into activity events."""

import numpy as np
import pyarrow as pa

from pipeline.activity.berths import misplaced
from pipeline.activity.merging import CURRENT, RULES, merge, most_rows
from pipeline.activity.open_event import ACTIVITY
from pipeline.activity.roles import ANCHORED, FISHING, MOORED, UNDERWAY, roles_of
from pipeline.activity.settings import EventSettings
from pipeline.activity.top_speeds import TopSpeeds
from pipeline.activity.votes import TALLY
from pipeline.errors import UserError
from pipeline.places.berths import FAR_M, is_likely_berth
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.arrays import Arrays, concatenated
from pipeline.state.declared import Stateful, per_track
from pipeline.tracks.settings import TrackSettings
from pipeline.units import MINUTE_MS


class ActivityEvents(Stage):
    name, settings_type = "activity", EventSettings
    _events = per_track(ACTIVITY)
    _tallies = per_track(TALLY)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._classes, settings = tuple(setup.models.classes), self.settings
        self._roles = roles_of(self._classes, settings)
        kinds = {role: kind for kind, role in reversed(list(enumerate(self._roles.tolist())))}
        stays = kinds.get(ANCHORED, kinds.get(MOORED, -1)), kinds.get(MOORED, kinds.get(ANCHORED, -1))
        times = settings.hold_min * MINUTE_MS, settings.stop_min * MINUTE_MS
        moves = kinds.get(UNDERWAY, -1), kinds.get(FISHING, -1)
        self._rules: np.ndarray = np.array([(*times, *moves, *stays, settings.leave_m)], RULES)
        self._tallies = np.zeros((0, len(self._classes)), TALLY)
        self._speeds = TopSpeeds(setup.get(TrackSettings).window_h)

    def parts(self) -> dict[str, Stateful]:
        return {"speeds": self._speeds}

    def feed(self, batch: Batch) -> None:
        self.make_room(batch.slots)
        spans, current = self._merged(batch)
        top_kn = self._speeds.follow(batch, spans, current["since"])
        ship_types = batch.windows.headers["ship_type"]
        self._settle(batch, spans, ship_types[spans["window"]])
        self._settle(batch, current, ship_types)
        batch.spans, batch.span_roles, batch.current = spans, self._roles[spans["kind"]], current
        batch.event_roles, batch.label_roles = self._roles[current["kind"]], self._roles[batch.labels.index]
        if len(spans):
            gears = pa.array(batch.gears_of(spans), pa.string(), mask=batch.span_roles != FISHING)
            types = [self._classes[kind] for kind in spans["kind"]]
            batch.activity_rows = batch.rows(spans, "activity", type=types, gear=gears, max_speed_kn=top_kn)

    def _merged(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        headers, points, labels = batch.windows.headers, batch.windows.points, batch.labels
        probabilities, sheltered = np.ascontiguousarray(labels.probabilities, np.float32), headers["ends"].copy()
        if sheltered.any():
            last = points[headers["stop"][sheltered] - 1]
            sheltered[sheltered] = is_likely_berth(batch.gazetteer.locate(last["lat"], last["lon"], FAR_M))
        hauled, current = batch.hauled.windows, np.empty(len(headers), CURRENT)
        room, parts, done = len(headers) + most_rows(int((headers["stop"] - headers["start"]).max())), [], 0
        while done < len(headers):
            out = np.empty(room, ACTIVITY)
            done, count = merge(
                done, headers, points, probabilities, labels.index, sheltered, hauled, self._roles, self._rules,
                self._events, self._tallies, out, current,
            )  # fmt: skip
            parts.append(out[:count])
        return concatenated(parts), current

    def _settle(self, batch: Batch, events: np.ndarray, ship_types: np.ndarray) -> None:
        """Lets the place decide between anchored and moored."""
        anchored, moored = self._rules[["anchored", "moored"]].item()
        if anchored != moored and len(events):
            wrong = misplaced(batch.gazetteer, events, ship_types, anchored, moored)
            events["kind"][wrong] = anchored + moored - events["kind"][wrong]
            events["confidence"][wrong] = events["staying"][wrong]

    def state(self) -> Arrays:
        return super().state() | {"classes": np.array(self._classes)}

    def load(self, state: Arrays) -> None:
        saved = tuple(state["classes"].tolist()) if "classes" in state else self._classes
        if saved != self._classes:
            raise UserError(
                f"The saved state has open events of the classes {', '.join(saved)}, but this model has "
                f"{', '.join(self._classes)}. Use a model with the same classes, or start without the saved state."
            )
        super().load(state)
