"""Backfill: where an operator's rows and state go, and where the last run's state comes from."""

import time
from dataclasses import dataclass

from pipeline.output.collector import Collector
from pipeline.output.folder import Folder
from pipeline.output.ledger import FINAL, OPEN, Snapshots, stem_of
from pipeline.output.thin_days import write_or_put_aside
from pipeline.stage.outputs import Outputs
from pipeline.state.declared import Stateful
from pipeline.tables import Table

PROGRESS, DONE = ".progress", ".done"
"""Folders of counts. Those in the first are rewritten, so they serve for the progress bar and nothing else."""
_REPORT_EVERY_S = 1.0


@dataclass
class ArchiveOutlet:
    staging: Folder
    tables: list[Table]
    run: int
    earlier: Snapshots | None
    own: Snapshots

    def open(self, worker: str) -> None:
        self._final, self._open = (
            Collector(self.staging, stem_of(kind, self.run) + worker, self.tables, write_or_put_aside)
            for kind in (FINAL, OPEN)
        )
        self._reported_s = 0.0

    def put(self, out: Outputs, *, is_final: bool = True) -> None:
        (self._final if is_final else self._open).add(out.tables, out.counts, out.damage)
        if time.monotonic() - self._reported_s > _REPORT_EVERY_S:
            self._report(PROGRESS)
            self._reported_s = time.monotonic()

    def restore(self, name: str, stage: Stateful) -> None:
        if self.earlier:
            stage.load(self.earlier.read(name))

    def save(self, name: str, stage: Stateful) -> None:
        self.own.write(name, stage.state())

    def close(self) -> None:
        self._final.flush()
        self._open.flush()
        self._report(PROGRESS)
        self._report(DONE)

    def _report(self, under: str) -> None:
        for collector in (self._final, self._open):
            if collector.counts:
                collector.report(under)
