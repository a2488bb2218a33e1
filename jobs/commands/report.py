"""`wakeline report`: a result folder as one HTML file."""

from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from jobs.console.document import document
from jobs.console.results import Selection, read_results
from pipeline.errors import UserError
from pipeline.events.activity.settings import EventSettings
from pipeline.output.folder import Folder
from pipeline.tracks.settings import TrackSettings

OPENSTREETMAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"
_EVERYTHING = Selection()


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The output of backfill, stream or compress.")],
    out: Annotated[Path, typer.Option(help="The HTML file to write. It must not exist.")] = Path("report.html"),
    since: Annotated[str | None, typer.Option(help="Only from this time: ISO 8601, UTC unless it says.")] = None,
    until: Annotated[str | None, typer.Option(help="Only before this time.")] = None,
    mmsi: Annotated[list[int] | None, typer.Option(help="Only this vessel. May be repeated.")] = None,
    tiles: Annotated[str, typer.Option(help="Tile address, used only if the reader asks for it.")] = OPENSTREETMAP,
) -> None:
    """Write a map, a table of events and each vessel's timeline as one HTML file that works offline."""
    write_report(folder, out, Selection(_time("--since", since), _time("--until", until), tuple(mmsi or ())), tiles)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB). Open it in a browser.")


def write_report(folder: str, out: Path, selection: Selection = _EVERYTHING, tiles: str = OPENSTREETMAP) -> None:
    if out.exists():
        raise UserError(f"{out} already exists. Give a new name with --out.")
    source = Folder(folder)
    settings = (source.summary() or {}).get("settings", {})
    fishing = tuple(name.strip() for name in settings.get("fishing_classes", EventSettings.fishing_classes).split(","))
    results = read_results(source, selection, fishing)
    title, window_h = source.location.rsplit("/", 1)[-1], settings.get("window_h", TrackSettings.window_h)
    page = document(results, selection, title=title, tiles=tiles, window_h=window_h, fishing=fishing)
    Folder(str(out.parent)).put(out.name, page.encode())
    if results.shown_count < results.vessel_count:
        print(
            f"The report has room for {results.shown_count:,} of {results.vessel_count:,} vessels, those with alerts "
            "first. Choose others with --mmsi, --since and --until."
        )


def _time(option: str, text: str | None) -> pd.Timestamp | None:
    try:
        return None if text is None else pd.to_datetime(text, utc=True, format="ISO8601").floor("ms")
    except ValueError:
        raise UserError(f"{option} must be a time such as 2024-03-05 or 2024-03-05T14:30, not {text!r}.") from None
