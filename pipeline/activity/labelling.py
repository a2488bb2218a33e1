"""The stage that decides each window's label, and writes `activities`."""

import numpy as np
import pyarrow as pa

from pipeline.activity.overrides import OVERRIDES, place
from pipeline.activity.roles import roles_of
from pipeline.activity.settings import EventSettings
from pipeline.output.counts import WINDOWS
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.state.arrays import chosen, runs_of
from pipeline.tables import Table
from pipeline.tracks.batches import track_ids
from pipeline.tracks.labels import ACTIVITIES, UNKNOWN, Labels, activities_table

_DECIDERS = pa.array(["too_little_data", "network", *(override.__name__ for override in OVERRIDES)])


class Labelling(Stage):
    name = "labels"

    def __init__(self, setup: Setup) -> None:
        self._roles, self._model = roles_of(setup.models.classes, setup.get(EventSettings))[:-1], setup.models.name

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [activities_table(classes)]

    def feed(self, batch: Batch) -> None:
        labels = answers = batch.answers
        deciders = np.zeros(len(batch.windows), np.int8)
        for number, override in enumerate(OVERRIDES, 2):
            if override is place:
                batch.labels = labels
            before, labels = labels, Labels(labels.classes, override(labels, self._roles, batch))
            deciders[labels.index != before.index] = number
        deciders = np.where(labels.index == answers.index, answers.index >= 0, deciders)
        batch.activities = labels.names
        batch.out.add(ACTIVITIES, rows := self._rows(batch, labels, deciders))
        batch.out.counts[WINDOWS] += len(rows)

    def _rows(self, batch: Batch, labels: Labels, deciders: np.ndarray) -> pa.Table:
        windows, names = batch.windows, (*labels.classes, UNKNOWN)
        has_new = windows.headers["first_new"] < windows.headers["stop"]
        written, answers = windows.select(has_new), batch.answers.probabilities
        headers, last = written.headers, written.last_points
        is_new, run = runs_of(headers["mmsi"], headers["track_start"], headers["ordinal"])
        return activities_table(labels.classes).rows(
            mmsi=headers["mmsi"],
            track_id=pa.array(track_ids(chosen(headers, is_new)), pa.string()).take(run),
            timestamp=last["t"],
            lat=last["lat"],
            lon=last["lon"],
            sog=last["sog"],
            activity=pa.array(names).take(labels.index[has_new] % len(names)),
            confidence=labels.confidence[has_new],
            model=pa.repeat(self._model, len(headers)),
            decided_by=_DECIDERS.take(deciders[has_new]),
            **{f"p_{name}": answers[has_new, index] for index, name in enumerate(labels.classes)},
        )
