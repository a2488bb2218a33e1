"""`wakeline report`: the console as one HTML file."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from jobs.console.index import Index, refuse_if_no_results
from jobs.console.offline import report_data
from jobs.console.page import page
from jobs.console.reviews import Reviews
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.whereabouts.selection import EVERYTHING, Selection

Results = Annotated[str, typer.Argument(metavar="DIR", help="The output of backfill, stream or compress.")]
Tiles = Annotated[str | None, typer.Option(help="Your own tiles for the online map, with {z}, {x} and {y}.")]


def command(
    folder: Results,
    out: Annotated[Path, typer.Option(help="The HTML file to write. It must not exist.")] = Path("report.html"),
    since: Annotated[str | None, typer.Option(help="Only from this time: ISO 8601, UTC unless it says.")] = None,
    until: Annotated[str | None, typer.Option(help="Only before this time.")] = None,
    mmsi: Annotated[list[int] | None, typer.Option(help="Only this vessel. May be repeated.")] = None,
    tiles: Tiles = None,
) -> None:
    """Write the console as one HTML file that works offline."""
    write_report(folder, out, Selection.of(since, until, tuple(mmsi or ()), dashes="--"), tiles)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Open it in a browser.")


def write_report(folder: str, out: Path, selection: Selection = EVERYTHING, tiles: str | None = None) -> None:
    if out.exists():
        raise UserError(f"{out} already exists. Give a new name with --out.")
    refuse_if_no_results(source := Folder(folder))
    with closing(Index(source, selection)) as index:
        data = _read(index, tiles)
    if selection != EVERYTHING and not data["fleet"]["track_id"]:
        raise UserError(f"{source.location} has nothing for that period and those vessels.")
    Folder(str(out.parent)).put(out.name, page(data, tiles).encode())
    if data["left_out"]:
        print(
            f"The report has no room for the tracks and events of {data['left_out']:,} vessels. Those with alerts were "
            "taken first. Choose others with --mmsi, --since and --until, or see all with `wakeline serve`."
        )


def _read(index: Index, tiles: str | None, tries: int = 3) -> dict:
    """A live job may merge files while they are read."""
    try:
        index.read_all()
        Reviews(index).refresh()
        for problem in index.problems.values():
            raise UserError(problem)
        return report_data(index, tiles)
    except FileNotFoundError:
        if tries == 1:
            raise
        return _read(index, tiles, tries - 1)
