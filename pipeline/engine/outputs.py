"""What stages put out for a batch, and the tables that it belongs to."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from pipeline.compression.table import TRACKS
from pipeline.events.table import EVENTS
from pipeline.fishing.table import HAULS
from pipeline.output.counts import Counts
from pipeline.ports.tables import PORT_CALLS, VOYAGES
from pipeline.reports import REJECTS
from pipeline.tables import Table
from pipeline.tracks.labels import activities_table
from pipeline.vessels.table import VESSELS


def result_tables(classes: tuple[str, ...]) -> list[Table]:
    return [activities_table(classes), EVENTS, HAULS, PORT_CALLS, VOYAGES, TRACKS, VESSELS, REJECTS]


@dataclass
class Outputs:
    tables: defaultdict[str, list[pa.Table]] = field(default_factory=lambda: defaultdict(list))
    sightings: list[np.ndarray] = field(default_factory=list)
    """For the stages that see across shards."""
    counts: Counts = field(default_factory=Counts)
    damage: list[str] = field(default_factory=list)
    """Files that could not be read to their end, with the cause."""

    def add(self, table: Table, rows: pa.Table | None) -> None:
        if rows is not None and len(rows):
            self.tables[table.name].append(rows)
