"""`wakeline near`: who was at a place, at a moment or in a period."""

import re
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from jobs.spreadsheets import csv_of
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.whereabouts.areas import Circle
from pipeline.whereabouts.selection import Selection, day_of, time_ms
from pipeline.whereabouts.tables import stored_tables

_NUMBER = r"\d+(?:\.\d+)?"
_DEGREES = rf"([-+]?{_NUMBER})(?:[°\s]+({_NUMBER})(?:['\u2032\s]+({_NUMBER}))??)??[°'\"\u2032\u2033]?"
_POSITION = re.compile(rf"{_DEGREES}(?:\s*([NS])[\s,;]*|\s*[,;]\s*|\s+){_DEGREES}\s*([EW])?", re.IGNORECASE)
_SHOWN = ["mmsi", "name", "distance_m", "activity", "sog", "cog", "heading", "lat", "lon", "unheard_s"]


def command(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The output of backfill, stream or compress.")],
    at: Annotated[str, typer.Option(metavar="LAT,LON", help="The place, such as 33.72,-118.2.")],
    time: Annotated[str | None, typer.Option(help="The moment: ISO 8601, UTC unless it says.")] = None,
    within_m: Annotated[float, typer.Option(help="How near, in metres.")] = 1852,
    since: Annotated[str | None, typer.Option(help="In place of --time, a period from this time.")] = None,
    until: Annotated[str | None, typer.Option(help="The end of that period.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE.csv", help="A new file, with every column.")] = None,
) -> None:
    """List the vessels that were near a place, the nearest first. In a period, each is given at its nearest."""
    if (time is None) == (since is None and until is None):
        raise UserError("Give either a moment with --time, or a period with --since and --until.")
    if out and out.suffix.lower() != ".csv":
        raise UserError(f"{out}: give a name that ends in .csv.")
    if out and out.exists():
        raise UserError(f"{out} already exists. Give a new name with --out.")
    period = Selection.of(since, until, dashes="--")
    first_ms, last_ms = (period.since_ms, period.until_ms) if time is None else (time_ms(time, "--time"),) * 2
    circle, source = Circle(*_position(at), within_m), Folder(folder)
    rows = stored_tables(source).positions(first_ms, last_ms, circle).to_pandas().round({"lat": 6, "lon": 6})
    if len(rows):
        shown = rows[_SHOWN + ["timestamp", "first", "last"] * (time is None)].fillna({"name": ""})
        times = dict.fromkeys(("timestamp", "first", "last"), "{:%Y-%m-%d %H:%M}".format)
        tenths = dict.fromkeys(("sog", "cog", "heading"), "{:.1f}".format)
        print(shown.to_string(index=False, na_rep="", formatters=times | tenths))
    when = period.describe() if time is None else f"at {pd.Timestamp(first_ms, unit='ms'):%Y-%m-%d %H:%M:%S} UTC"
    count = "1 vessel was" if len(rows) == 1 else f"{len(rows):,} vessels were"
    print(f"{count} within {within_m:,.0f} m of {circle.lat:g}, {circle.lon:g} {when}.")
    if rows.empty and (days := sorted(filter(None, map(day_of, source.files("tracks"))))):
        first, last = (f"{pd.Timestamp(day, unit='D'):%Y-%m-%d}" for day in (days[0], days[-1]))
        print(f"The folder has tracks from {first} to {last}.")
    if out:
        Folder(str(out.parent)).put(out.name, csv_of(rows))
        print(f"Wrote {out}.")


def _position(text: str) -> tuple[float, float]:
    """In degrees, or as a chart has it: 33°43.2'N 118°12'W."""
    parts = _POSITION.fullmatch(text.strip()) if len(text) < 100 else None
    # Without hemispheres, 33,7 118,2 or 33 43 118 could be read in several ways.
    if not parts or ((parts[2] or parts[6]) and not (parts[4] and parts[8])):
        raise UserError(f"--at must be a latitude and a longitude, such as 33.72,-118.2, not {text!r}.")
    return _degrees(*parts.groups()[:4]), _degrees(*parts.groups()[4:])


def _degrees(degrees: str, minutes: str | None, seconds: str | None, hemisphere: str | None) -> float:
    size = abs(float(degrees)) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    return -size if degrees.startswith("-") or (hemisphere or "").upper() in ("S", "W") else size
