"""The stage that counts every report as accepted or rejected, and writes `rejects`."""

import numpy as np

from pipeline.output.counts import ACCEPTED, REJECTED
from pipeline.reports import REJECTS
from pipeline.rows import reject_rows, take
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup, Stage
from pipeline.tables import Table
from pipeline.tracks.steps import REASONS


class Accounting(Stage):
    name, needs_windows = "accounting", False

    def __init__(self, setup: Setup) -> None:
        self._locate = setup.locate

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [REJECTS]

    def feed(self, batch: Batch) -> None:
        tracked, out = batch.tracked, batch.out
        out.counts[ACCEPTED] += int(tracked.accepted)
        for reason, count in zip(REASONS, np.bincount(tracked.reasons).tolist(), strict=False):
            if count:
                out.counts[REJECTED + reason] += count
        if (kept := tracked.listed).any():
            reasons = [REASONS[reason] for reason in tracked.reasons[kept].tolist()]
            out.add(REJECTS, reject_rows(take(tracked.rejects, kept), reasons, batch.names, self._locate))
