"""The tables that a job writes."""

from pipeline.engine.stages import STAGES
from pipeline.tables import Table


def result_tables(classes: tuple[str, ...]) -> list[Table]:
    return [table for stage in STAGES for table in stage.tables(classes)]
