"""A shard's stages in their order: track, classify, profile, find hauls, merge into events and port calls, compress."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from pipeline.activity.observed import Observed
from pipeline.activity.placed import placed
from pipeline.activity.settings import EventSettings
from pipeline.activity.unmoved import Unmoved
from pipeline.compression import TRACKS, Compressor
from pipeline.engine.config import PipelineConfig
from pipeline.engine.events import Events
from pipeline.engine.outputs import Outputs
from pipeline.events.hauls import HaulRows
from pipeline.events.table import EVENTS
from pipeline.fishing.stage import Hauls
from pipeline.fishing.table import HAULS
from pipeline.output.counts import ACCEPTED, FISHING_MS, REJECTED, WINDOWS
from pipeline.places.gazetteer import Gazetteer
from pipeline.ports.calls import Calls
from pipeline.reports import REJECTS
from pipeline.rows import Locate, reject_rows, take
from pipeline.state.declared import Stateful
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import ACTIVITIES, Labels, activity_rows
from pipeline.tracks.steps import REASONS
from pipeline.tracks.tracker import Tracked, Tracker
from pipeline.units import DAY_MS
from pipeline.vessels.running import Profiles
from pipeline.vessels.settings import ProfileSettings
from pipeline.vessels.table import VESSELS


class Models(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def classes(self) -> tuple[str, ...]: ...

    @property
    def score_width(self) -> int: ...

    def classify(self, windows: Windows) -> np.ndarray:
        """The probabilities of `Labels`."""

    def score(self, evidence: np.ndarray, windows: Windows) -> np.ndarray:
        """What `Profiles.feed` asks for: `score_width` scores for the profile as it was after each window."""

    def new_profiles(self, settings: ProfileSettings, events: EventSettings) -> Profiles: ...


class Engine(Stateful):
    """Without `models` it only tracks and compresses."""

    def __init__(self, config: PipelineConfig, models: Models | None, locate: Locate) -> None:
        self.tracker, self._compressor = Tracker(config.track), Compressor(config.compression)
        self._models, self._locate = models, locate
        if models:
            self._unmoved = Unmoved(len(models.classes), config.track.window_h)
            profiles = ProfileSettings(gear_after_min=0) if config.hauls.fishing_vessels == "all" else config.profiles
            self._profiles = models.new_profiles(profiles, config.events)
            self._gazetteer = gazetteer = Gazetteer(config.places)
            self._hauls = Hauls(models.classes, config.events.fishing_names, config.hauls, gazetteer)
            self._haul_rows = HaulRows()
            self._events = Events(models.classes, config.events, config.alerts, config.zones, gazetteer)
            self._calls = Calls(gazetteer, config.track.forget_days * DAY_MS)

    def parts(self) -> dict[str, Stateful]:
        parts: dict[str, Stateful] = {"tracker": self.tracker, "compressor": self._compressor}
        if self._models:
            parts |= {"profiles": self._profiles, "events": self._events, "calls": self._calls}
            parts |= {"unmoved": self._unmoved, "hauls": self._hauls, "haul_rows": self._haul_rows}
        return parts

    def run(self, batches: Iterable[Tracked], out: Outputs) -> None:
        for tracked in batches:
            out.counts[ACCEPTED] += int(tracked.accepted)
            if self._models and len(tracked.windows):
                self._label(tracked.windows, self._models, out)
            if self._models and len(notices := self._events.follow(tracked, self.tracker.names)):
                out.sightings.append(notices)
            if self._models and len(tracked.silent_ms):
                self._calls.pass_time(tracked.silent_ms, out.add)
            if len(tracked.settled.headers):
                out.add(TRACKS, self._compressor.feed(tracked.settled))
            if self._models and len(tracked.rejects):
                out.add(EVENTS, self._events.expose(tracked, self.tracker.names))
            if len(tracked.rejects):
                self._reject(tracked, out)

    def finish(self, out: Outputs) -> None:
        """After the tracker's `finish`: close what outlasts a silence."""
        if self._models:
            self._calls.finish(out.add)

    def _label(self, windows: Windows, models: Models, out: Outputs) -> None:
        labels = Labels(models.classes, self._unmoved.answers(windows, models.classify))
        vessels, gears, is_due = self._profiles.feed(windows, labels, models.score)
        hauled, labels = self._hauls.feed(windows, labels, vessels, is_due)
        vessels = vessels and hauled.counted_in(vessels, is_due)

        def then(observed: Observed, spans: np.ndarray, roles: np.ndarray) -> None:
            self._calls.feed(observed, spans, roles, put=out.add)
            if hauls := self._haul_rows.feed(observed, spans, roles):
                out.add(HAULS, hauls)
                out.counts[FISHING_MS] += observed.hauled.closed_ms

        events, sightings = self._events.feed(windows, labels, gears, vessels, then, hauled)
        activities = activity_rows(windows, placed(labels, windows, self._gazetteer), models.name)
        out.add(ACTIVITIES, activities)
        out.add(VESSELS, vessels)
        out.add(EVENTS, events)
        out.counts[WINDOWS] += len(activities)
        if len(sightings):
            out.sightings.append(sightings)

    def _reject(self, tracked: Tracked, out: Outputs) -> None:
        for reason, count in zip(REASONS, np.bincount(tracked.reasons).tolist(), strict=False):
            if count:
                out.counts[REJECTED + reason] += count
        kept = tracked.listed
        if kept.any():
            reasons = [REASONS[reason] for reason in tracked.reasons[kept].tolist()]
            out.add(REJECTS, reject_rows(take(tracked.rejects, kept), reasons, self.tracker.names, self._locate))
