"""Which alerts a person has asked for."""

import csv
import difflib
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from pipeline.alerts.alert import INFO, SEVERITIES
from pipeline.alerts.catalogue import ALERTS
from pipeline.errors import UserError
from pipeline.formats.sources.text import text_of
from pipeline.output.folder import Folder
from pipeline.places.zones import load_zones

_MOST_LIST_BYTES = 16 << 20
_MMSI = re.compile(r"(\d{1,18})(?:\.0+)?")


@dataclass(frozen=True)
class Choice:
    """An alert must pass every filter that is given."""

    severity: str
    types: tuple[str, ...] = ()
    zones: tuple[tuple[str, shapely.Geometry], ...] = ()
    vessels: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        _check("--severity", [self.severity], SEVERITIES)

    def __str__(self) -> str:
        return repr((self.severity, sorted(self.types), sorted(name for name, _ in self.zones), sorted(self.vessels)))

    def wants(self, alerts: pa.Table) -> np.ndarray:
        def among(values: Collection[object], *columns: str) -> np.ndarray:
            found = (pc.is_in(alerts[name], pa.array(values, alerts[name].type)).to_numpy() for name in columns)
            return np.any(list(found), axis=0)

        wanted = among(SEVERITIES[SEVERITIES.index(self.severity) :], "severity")
        # A repeat is raised only if it is worse than the rest of its case. Rows of earlier releases do not say.
        wanted &= alerts["is_raised"].fill_null(True).to_numpy() | among([INFO], "severity")
        if self.types:
            wanted &= among(self.types, "type")
        if self.vessels:
            wanted &= among(self.vessels, "mmsi", "other_mmsi")
        if self.zones:
            lon, lat = alerts["lon"].to_numpy(), alerts["lat"].to_numpy()
            inside = np.any([shapely.intersects_xy(shape, lon, lat) for _, shape in self.zones], axis=0)
            wanted &= among([name for name, _ in self.zones], "zone") | (inside & alerts["zone"].is_null().to_numpy())
        return wanted


def types_named(names: list[str], folder: Folder) -> tuple[str, ...]:
    """Built-in alerts, or the user's rules. A job that has yet to write its summary may have rules of any name."""
    wanted = tuple(name.strip().lower() for given in names for name in given.split(","))
    if wanted and (summary := folder.summary()):
        _check("--type", wanted, {*(alert.name for alert in ALERTS), *summary.get("alerts", ())})
    return wanted


def zones_named(names: list[str], stored: bytes | None, results: str) -> tuple[tuple[str, shapely.Geometry], ...]:
    """Areas and lines, out of the GeoJSON that is `stored` with the results."""
    if not names:
        return ()
    if stored is None:
        raise UserError(f"--zone needs results that were made with --zones, and {results} has none.")
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "zones.geojson")).write_bytes(stored)
        zones = load_zones(path)
    shapes = [(area.name, area.shape) for area in zones.areas] + [(line.name, line.shape) for line in zones.lines.lines]
    wanted = [name.strip().casefold() for name in names]
    _check("--zone", wanted, {name.casefold() for name, _ in shapes})
    return tuple((name, shape) for name, shape in shapes if name.casefold() in wanted)


def watch_list(path: Path) -> list[int]:
    """A table with an `mmsi` column, or MMSIs one after the other. A title may stand above, and names beside them."""
    if path.stat().st_size > _MOST_LIST_BYTES:
        raise UserError(f"{path}: a watch list may have {_MOST_LIST_BYTES >> 20} MB at most.")
    found, header = list[int](), None
    for number, line in enumerate(text_of(path.read_bytes()).splitlines(), 1):
        if not line.strip(" \t,;|") or line.lstrip().startswith("#"):
            continue
        if header:
            cells = next(csv.reader([line], delimiter=header[0]))[header[1] :][:1] or [""]
        else:
            cells = re.split(r"[\s,;|]+", line.strip())
        if mmsis := [int(mmsi[1]) for cell in cells if (mmsi := _MMSI.fullmatch(cell.strip(" \"'")))]:
            found += mmsis if header or len(mmsis) == len(cells) else [mmsi for mmsi in mmsis if mmsi >= 10**8]
        elif found or header:
            raise UserError(f"{path}, line {number}: {cells[0][:40]!r} is not an MMSI.")
        else:
            header = _header(line)
    if not found:
        raise UserError(f"{path} lists no vessel. Give one MMSI a line, or a table with a column named mmsi.")
    return found


def _header(line: str) -> tuple[str, int] | None:
    separator = max(",;\t|", key=line.count)
    names = [name.strip().lower() for name in next(csv.reader([line], delimiter=separator))]
    return next(((separator, column) for column, name in enumerate(names) if name in ("mmsi", "mmsi number")), None)


def _check(option: str, given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            near = difflib.get_close_matches(name, known, 12, cutoff=0)
            raise UserError(f"{option} {name!r} is not known. The nearest are {', '.join(near)}.")
