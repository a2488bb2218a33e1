"""A CSV file of `mmsi,start,end,label`: what a vessel did from one moment to another, both included."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.values.names import plain
from pipeline.formats.values.times import Calendar, orders_that_fit, times_ms

COLUMNS = ["mmsi", "start", "end", "label"]
MAX_BYTES = 100 << 20
_HEADER_WITHIN_LINES = 50


def read_ranges(path: Path, date_order: str | None = None) -> pd.DataFrame:
    """`COLUMNS` and `line`, with times in milliseconds, in order of vessel and start."""
    rows = _cells(path)
    rows = rows[rows["label"] != ""]
    if rows.empty:
        raise UserError(f"{path} has no labelled range.")
    texts = pa.array([*rows["start"], *rows["end"]], pa.string())
    if date_order is None:
        orders, disputed = orders_that_fit(texts)
        if disputed:
            raise UserError(f"{path}: {disputed!r} may be day first or month first. Say which with --date-order.")
        date_order = orders[0]
    start, end = np.split(times_ms(texts, Calendar(date_order)), 2)
    mmsi = pd.to_numeric(rows["mmsi"], errors="coerce").astype(float)
    for wrong, column, cause in (
        (~((mmsi >= 0) & (mmsi < 2**53) & (mmsi % 1 == 0)), "mmsi", "is not a whole number"),
        (np.isnan(start), "start", "is not a date with a time of day"),
        (np.isnan(end), "end", "is not a date with a time of day"),
        (end < start, "end", "is before the start"),
    ):
        if wrong.any():
            row = rows[wrong].iloc[0]
            raise UserError(f"{path}, line {row['line']}: the {column} {row[column][:60]!r} {cause}.")
    rows = rows.assign(mmsi=mmsi, start=start, end=end).astype(dict.fromkeys(COLUMNS[:3], "int64"))
    return _without_overlaps(path, rows.sort_values(["mmsi", "start", "end"]))


def _cells(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is larger than {MAX_BYTES >> 20} MB. Put the labels in a column of the reports.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from error
    try:
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for _, header in zip(range(_HEADER_WITHIN_LINES), reader, strict=False):
                names = [plain(name) for name in header]
                if set(COLUMNS) <= set(names):
                    places = [names.index(name) for name in COLUMNS]
                    rows = []
                    for row in reader:
                        if len(row) > max(places):
                            rows.append([reader.line_num, *(row[place].strip() for place in places)])
                        elif "".join(row).strip():
                            raise UserError(f"{path}, line {reader.line_num}: it has too few fields.")
                    return pd.DataFrame(rows, columns=["line", *COLUMNS])
    except csv.Error as error:
        raise UserError(f"{path} is not CSV: {error}.") from error
    raise UserError(f"{path} needs a header that names the columns {', '.join(COLUMNS)}.")


def _without_overlaps(path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """Overlapping ranges with one label extend each other. With different labels, only the user knows which holds."""
    rows["end"] = rows.groupby("mmsi")["end"].cummax()
    before = rows.groupby("mmsi").shift()
    clash = (rows["start"] < before["end"]) & (rows["label"].map(plain) != before["label"].fillna("").map(plain))
    if clash.any():
        lines = int(before["line"][clash].iloc[0]), rows["line"][clash].iloc[0]
        raise UserError(f"{path}: lines {min(lines)} and {max(lines)} give one vessel two labels at the same time.")
    return rows
