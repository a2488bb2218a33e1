"""`wakeline effort`."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from jobs.effort import files
from jobs.effort.minutes import minutes_of
from jobs.effort.sums import FISHING, TRAFFIC, Effort, Measure, effort_of
from jobs.effort.traffic import traffic_of
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.places.zones import Zones, load_zones
from pipeline.units import DAY_MS
from pipeline.whereabouts.selection import Selection

_CELL_DEG, _LEAST_CELL_DEG, _MOST_CELL_DEG = 0.1, 0.001, 90
_TABLES = {".parquet": files.geoparquet, ".geoparquet": files.geoparquet, ".csv": files.csv}
_PICTURES = (".png", ".svg", ".pdf", ".jpg")
_DAY = ["%Y-%m-%d"]


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The output of backfill or stream.")],
    out: Annotated[Path, typer.Option(help="A new file: .parquet, .csv, or a map as .png, .svg, .pdf or .jpg.")],
    cell_deg: Annotated[float | None, typer.Option(help="The grid's cells. 0.1 unless there are --zones.")] = None,
    zones: Annotated[Path | None, typer.Option(help="Sum by these zones, in any format that the jobs take.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=_DAY, help="The first day, in UTC.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=_DAY, help="Only before this day.")] = None,
    all_traffic: Annotated[
        bool, typer.Option("--all-traffic", help="The hours of every vessel, by ship type.")
    ] = False,
) -> None:
    """Write the hours of the hauls by grid cell or zone, day, flag and gear. A map shows cells, and zones as lines."""
    ending = out.suffix.lower()
    if ending not in (*_TABLES, *_PICTURES):
        raise UserError(f"{out}: give a name that ends in {', '.join((*_TABLES, *_PICTURES))}.")
    if out.exists():
        raise UserError(f"{out} already exists. Give a new name with --out.")
    if cell_deg is not None and not _LEAST_CELL_DEG <= cell_deg <= _MOST_CELL_DEG:
        raise UserError(f"--cell-deg must be from {_LEAST_CELL_DEG} to {_MOST_CELL_DEG}, not {cell_deg:g}.")
    days = Selection.of(since and since.date(), until and until.date(), dashes="--")
    areas, measure = load_zones(zones) if zones else None, TRAFFIC if all_traffic else FISHING
    if areas is not None and not areas.areas and ending in _TABLES:
        raise UserError(f"{zones} has only lines, and hours are summed by area. For lines, see the table `crossings`.")
    if ending in _TABLES:
        effort = _summed(Folder(folder), days, measure, cell_deg or (None if areas else _CELL_DEG), areas)
        content = _TABLES[ending](effort)
    else:
        from jobs.effort.picture import picture

        effort = _summed(Folder(folder), days, measure, cell_deg or _CELL_DEG, None)
        if effort.rows.empty:
            missing = "tracks" if all_traffic else "hauls"
            raise UserError(f"{folder} has no {missing} to draw{' in that period' if days.has_period else ''}.")
        content = picture(effort, areas, ending[1:])
    Folder(str(out.parent)).put(out.name, content)
    outside = f", of which {effort.outside_h:,.1f} are in no zone and left out" if effort.zones else ""
    print(f"Found {effort.total_h:,.1f} {measure.words}{outside}. Wrote {out}.")


def _summed(folder: Folder, days: Selection, measure: Measure, cell_deg: float | None, zones: Zones | None) -> Effort:
    first, last = days.since_ms // DAY_MS, (days.until_ms - 1) // DAY_MS
    while True:
        steps = (traffic_of if measure is TRAFFIC else minutes_of)(folder, days)
        with suppress(FileNotFoundError):  # a file was merged or redone since it was listed
            in_period = (rows[rows["day"].between(first, last)].reset_index(drop=True) for rows in steps)
            return effort_of(measure, in_period, cell_deg, zones)
