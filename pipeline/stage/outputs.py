"""What stages put out for a batch."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.output.counts import Counts
from pipeline.tables import Table


@dataclass
class Outputs:
    tables: defaultdict[str, list[pa.Table]] = field(default_factory=lambda: defaultdict(list))
    sightings: list[np.ndarray] = field(default_factory=list)
    """Notices for the stages that see across shards."""
    counts: Counts = field(default_factory=Counts)
    damage: list[str] = field(default_factory=list)
    """Files that could not be read to their end, with the cause."""

    def add(self, table: Table, rows: pa.Table | None) -> None:
        if rows is not None and len(rows):
            self.tables[table.name].append(rows)

    def send(self, notices: np.ndarray) -> None:
        if len(notices):
            self.sightings.append(notices)
