"""The stages from activity events to alerts, fed with labels that the caller gives in place of the models'."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa

from pipeline.activity.settings import EventSettings
from pipeline.activity.ships import Ships
from pipeline.alerts.event_rows import EventRows
from pipeline.engine.config import PipelineConfig
from pipeline.engine.stages import STAGES
from pipeline.fishing.stage import Hauls
from pipeline.identity.crafts import FISHING_TYPE
from pipeline.rows import NO_ROWS
from pipeline.stage.batch import Batch
from pipeline.stage.hauled import Hauled
from pipeline.stage.outputs import Outputs
from pipeline.stage.profiled import PROFILED
from pipeline.stage.stage import Stages
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.tracker import Tracked
from pipeline.units import MINUTE_MS
from pipeline.vessels.vessel_types import FIRST_CODES, VESSEL_TYPES


class GivenLabels(Stages):
    def __init__(self, classes: tuple[str, ...], config: PipelineConfig, with_hauls: bool = False) -> None:
        models: Any = SimpleNamespace(classes=classes)
        self._setup, stages = config.setup(models), STAGES[STAGES.index(Ships) : STAGES.index(EventRows) + 1]
        super().__init__([Hauls, *stages] if with_hauls else stages, self._setup)

    def run(
        self, given: Tracked | Windows, labels: Labels, gears: np.ndarray, vessels: pa.Table | None = None
    ) -> Outputs:
        """`vessels` has a row for each window. A vessel with no type is a fisher if any label says fishing."""
        tracked = given if isinstance(given, Tracked) else replace(Tracked.of_rejects(NO_ROWS, 0), windows=given)
        batch = Batch(tracked, dict(tracked.windows.names), self._setup.gazetteer, Outputs())
        batch.answers = batch.labels = labels
        batch.activities = labels.names
        batch.gears, batch.vessels, batch.hauled = gears, vessels, Hauled.nothing(tracked.windows)
        batch.profiled = profiled = np.zeros(len(tracked.windows), PROFILED)
        headers = batch.windows.headers
        is_seen = np.isin(headers["mmsi"], headers["mmsi"][np.isin(labels.names, list(EventSettings().fishing_names))])
        fishes = (headers["ship_type"] == FISHING_TYPE) | (is_seen & (headers["ship_type"] == 0))
        profiled["fisher_probability"] = profiled["is_fisher"] = fishes
        if vessels is not None:
            rows = vessels.to_pandas()
            profiled["has_row"], profiled["row"] = True, rows.index
            codes = rows["vessel_type"].map(dict(zip(VESSEL_TYPES, FIRST_CODES, strict=True)))
            profiled["behaves_as"] = codes * rows["mismatch"].eq(True)
            batch.hauled.windows["fishing_ms"] = rows["fishing_min"] * MINUTE_MS
        self.feed(batch)
        return batch.out
