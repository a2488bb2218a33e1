"""Excel and OpenDocument workbooks. A sheet is given as CSV, so that it gets all that the CSV reader does."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import islice
from typing import IO, Any

from pipeline.formats.records.fields import DamageError

OLD_OFFICE_MARK = b"\xd0\xcf\x11\xe0"
MOST_CELLS = 50_000_000
MOST_UNPACKED_BYTES = 2**30
_ROWS_A_CHUNK = 5_000
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,9})"')


def is_workbook(archive: zipfile.ZipFile) -> bool:
    """Raises for one that is too large, since a sheet is held in memory as a whole rectangle."""
    names = archive.namelist()
    if not {"xl/workbook.xml", "xl/workbook.bin"} & set(names) and not {"mimetype", "content.xml"} <= set(names):
        return False
    cells = [0]
    for name in (name for name in names if name.startswith("xl/worksheets/")):
        with archive.open(name) as sheet:
            for letters, rows in _DIMENSION.findall(sheet.read(4096)):
                cells.append(int(rows) * sum(26**at * (letter - 64) for at, letter in enumerate(letters[::-1])))
    if max(cells) > MOST_CELLS or sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
        raise DamageError(f"a workbook may have {MOST_CELLS:,} cells a sheet, and unpack to 1 GB. Save it as CSV")
    return True


def sheet_names(stream: IO[bytes]) -> list[str]:
    with _workbook(stream) as book:
        return list(book.sheet_names)


def sheet_as_csv(stream: IO[bytes], name: str) -> Iterator[bytes]:
    """A line a row, so that a reject's line is its row's number."""
    with _workbook(stream) as book:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = sheet.iter_rows() if sheet.start else iter(())
        while some := list(islice(rows, _ROWS_A_CHUNK)):
            csv.writer(text := io.StringIO(), lineterminator="\n").writerows(map(_spelled, row) for row in some)
            yield text.getvalue().encode()


@contextmanager
def _workbook(stream: IO[bytes]) -> Iterator[Any]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        yield CalamineWorkbook.from_filelike(io.BytesIO(stream.read()))
    except CalamineError as error:
        raise DamageError(f"it cannot be read as a workbook: {error}") from error


def _spelled(value: object) -> object:
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if isinstance(value, datetime | time):
        return value.isoformat(timespec="milliseconds")
    # A workbook does not tell a date from its midnight.
    return f"{value}T00:00:00.000" if isinstance(value, date) else value
