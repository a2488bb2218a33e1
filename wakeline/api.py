"""The three functions of the Python API."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from jobs.analysis import Analysis, JobSettings
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.runner import run
from pipeline.formats import ReadSettings, Split, corrections_of, plan, read
from pipeline.output.collector import closed_rows
from pipeline.output.counts import Counts, failures_in, refuse_if_none_accepted, summary_of
from pipeline.stage.outputs import Outputs
from pipeline.tables import FORMAT_VERSION
from pipeline.tracks.tracker import Tracked
from wakeline.frames import THE_FRAME, Frame, Paths, as_file, is_frame, paths_of
from wakeline.labelling import fixes_of, labels_by_row
from wakeline.results import Results

SomeFrame = TypeVar("SomeFrame", bound=Frame)
_ONLY_FOR_FLINK = {"cluster", "parallelism", "shards"}
_REPEATABLE = ("rules", "lists")
_NOT_PATHS = ("device", "zone_columns", "zone_properties")


def analyse(reports: Frame | Paths, **settings: Any) -> Results:
    """The rows that `wakeline backfill` would write, for a table in memory or for files, folders and globs.

    `settings` are the command's options, spelt as in `gap_h=12` or `zones="eez.gpkg"`. `rules` is a list of rules,
    or of files that declare some. Raises `UserError` for input or a value that the command would refuse, and
    `TypeError` for an unknown setting. Warns of a damaged file, of units that were corrected, and of a rule that fails.
    """
    analysis, reading = _understood(settings)
    if not is_frame(reports):
        return _run(plan(paths_of(reports), reading), analysis)
    with as_file(reports) as path:
        return _run(plan([path], reading), analysis, frame_path=path)


def label(frame: SomeFrame, **settings: Any) -> SomeFrame:
    """A copy of the frame with each row's `track_id` and `activity`. Both are null for a row that was rejected."""
    if not is_frame(frame):
        raise TypeError(f"Give a pandas, GeoPandas or Arrow table, not {frame!r:.80}.")
    (analysis, reading), fixes = _understood(settings), []
    given = frame if isinstance(frame, pd.DataFrame) else pa.table(frame)
    with as_file(given) as path:
        splits = plan([path], reading)
        results = _run(splits, analysis, lambda tracked: fixes.append(fixes_of(tracked.settled)), path)
        reports = pa.concat_tables(decoded.reports for split in splits for decoded in read(split))
    labels = labels_by_row(reports, pd.concat(fixes), results).reindex(range(len(given)))
    columns = {name: pa.array(values, pa.string(), from_pandas=True) for name, values in labels.items()}
    if isinstance(given, pd.DataFrame):
        return given.assign(**{name: column.to_numpy(zero_copy_only=False) for name, column in columns.items()})
    for name, column in columns.items():
        given = given.drop_columns([name] if name in given.column_names else []).append_column(name, column)
    return given


def _understood(settings: dict[str, Any]) -> tuple[Analysis, ReadSettings]:
    of_job, of_reading = ({each.name for each in fields(group)} for group in (JobSettings, ReadSettings))
    if unknown := settings.keys() - (of_job - _ONLY_FOR_FLINK) - of_reading - PipelineConfig().settings().keys():
        raise TypeError(
            f"There is no setting {', '.join(sorted(unknown))}. They are the options of `wakeline backfill`."
        )
    given = {name: settings[name] for name in of_job & settings.keys()}
    given |= {name: Path(value) for name, value in given.items() if isinstance(value, str) and name not in _NOT_PATHS}
    given |= {name: [given[name]] for name in _REPEATABLE if given.get(name) and not isinstance(given[name], Iterable)}
    job = JobSettings(**given)
    reading = ReadSettings(**{name: settings[name] for name in of_reading & settings.keys()})
    return Analysis(job, PipelineConfig().with_settings(settings), settings.keys(), say=lambda _: None), reading


def _run(
    splits: Sequence[Split],
    analysis: Analysis,
    watch: Callable[[Tracked], object] = lambda _: None,
    frame_path: str | None = None,
) -> Results:
    parts, counts, damage, job = defaultdict(list), Counts(), set(), analysis.job

    def put(out: Outputs) -> None:
        counts.update(out.counts)
        damage.update(out.damage)
        for name, rows in closed_rows(out.tables, counts).items():
            parts[name].append(rows)

    run(
        splits,
        analysis.config,
        ServedModels(ModelFolders(job.model, job.vessel_type_model, job.gear_model, analysis.device, job.fisher_model)),
        put,
        watch,
    )
    refuse_if_none_accepted(counts)
    corrections = [each.replace(frame_path, THE_FRAME) if frame_path else each for each in corrections_of(splits)]
    for each in (*corrections, *failures_in(counts), *(f"Could not read all of {each}." for each in sorted(damage))):
        warnings.warn(each, stacklevel=3)
    tables = {name: pa.concat_tables(found) for name, found in parts.items()}
    if frame_path and (rejects := tables.get("rejects")):
        sources = pc.replace_substring(rejects["source"], frame_path, THE_FRAME)
        tables["rejects"] = rejects.set_column(rejects.column_names.index("source"), "source", sources)
    about = {"damaged_files": sorted(damage), "corrections": corrections} | analysis.about
    return Results({"format_version": FORMAT_VERSION} | summary_of(counts) | about, tables.get)
