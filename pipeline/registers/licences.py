"""Which rows of a registry are licences, and from when until when."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.values.names import plain
from pipeline.formats.values.times import Calendar, orders_that_fit, times_ms
from pipeline.identity.fleet_register import ALWAYS
from pipeline.registers.small_tables import SmallTable
from pipeline.units import DAY_MS

_LICENCE = r"(fishing)?(licen[cs]ed?|permit|auth|authori[sz](ation|ed))"
_START, _END = r"(from|start|begin|issued?)", r"(to|until|till|through|end|expiry|expires|expiration|expire)"
_DATE = rf"(dateof)?({_LICENCE})?(period|valid|validity|effective|date)?{{}}(date|day|on)?"
_COLUMNS = {
    "licence": rf"{_LICENCE}(no|nr|num|number|id|ref|indicator|type)?",
    "status": rf"({_LICENCE})?status",
    "from": _DATE.format(_START),
    "to": _DATE.format(_END),
}
_NO_LICENCE = re.compile(
    r"n|no|false|0|(no|not|un)licen[cs]ed?|(not|un)authori[sz]ed|revoked|suspended|cancell?ed|withdrawn|pending|"
    r"refused|denied|rejected|inactive|invalid"
)
_OVER = ("expired", "lapsed")
_OPEN_ENDED = re.compile(r"(?i)open.*|indefinite.*|permanent|ongoing|unlimited|never|.*\b(2[3-9]|9\d)\d\d\b.*")
_MIDNIGHT = re.compile(r"[T ]00:00(:00(\.0+)?)?(Z|\+00:00)?$")
_SERIAL_DAY_OF_1970 = 25_569

Period = dict[str, int]


def licence_columns(names: list[str]) -> dict[str, int]:
    """A bare `status` may be the vessel's, so it counts only beside a licence."""
    found = {
        field: place
        for field, pattern in _COLUMNS.items()
        for place, name in sorted(enumerate(map(plain, names)), key=lambda pair: bool(re.match(_LICENCE, pair[1])))
        if re.fullmatch(pattern, name)
    }
    return {} if list(found) == ["status"] and plain(names[found["status"]]) == "status" else found


def licences(path: Path, table: SmallTable, columns: dict[str, int]) -> list[Period | None]:
    """For each row. A missing date leaves that end open."""
    starts, ends = _periods(path, table, columns)
    words = (map(plain, table.column(columns.get(field))) for field in ("licence", "status"))
    dated = map(any, zip(*(table.column(columns.get(field)) for field in ("from", "to")), strict=True))
    found: list[Period | None] = []
    for row, licence, status, is_dated, start, end in zip(table.rows, *words, dated, starts, ends, strict=True):
        if start >= end:
            raise UserError(f"{path}: row {row}: the licence ends before it begins.")
        is_void = any(_NO_LICENCE.fullmatch(word) or (word in _OVER and end == ALWAYS[1]) for word in (licence, status))
        is_given = licence or is_dated or (status and list(columns) == ["status"])
        found.append({"from_t": start, "until_t": end} if is_given and not is_void else None)
    return found


def _periods(path: Path, table: SmallTable, columns: dict[str, int]) -> tuple[list[int], list[int]]:
    """The last day is included. One order of day and month holds for both columns."""
    cells, count = table.column(columns.get("from")) + table.column(columns.get("to")), len(table.rows)
    spelled = [_spelled(cell, is_end=place >= count) for place, cell in enumerate(cells)]
    times = pa.array([text for text, _ in spelled], pa.string())
    orders, doubt = orders_that_fit(times)
    if doubt:
        raise UserError(
            f"{path}: its dates, such as {doubt.removesuffix(' 00:00')!r}, do not show the order of day and month. "
            "Write them as 2024-03-05."
        )
    found = times_ms(times, Calendar(orders[0])) + [lasts_ms for _, lasts_ms in spelled]
    for place in np.flatnonzero(np.isnan(found) & times.is_valid().to_numpy(zero_copy_only=False))[:1].tolist():
        row = list(table.rows)[place % count]
        raise UserError(f"{path}: row {row}: {cells[place]!r:.40} cannot be read as a date. Write it as 2024-03-05.")
    ms = [ALWAYS[place >= count] if np.isnan(t) else int(t) for place, t in enumerate(found.tolist())]
    return ms[:count], ms[count:]


def _spelled(cell: str, is_end: bool) -> tuple[str | None, int]:
    """With a time of day, or None for an open end; and how much later the period ends."""
    day = _MIDNIGHT.sub("", cell)
    if re.fullmatch(r"[2-6]\d{4}", day):  # a spreadsheet's date that has lost its format
        day = str(np.datetime64(int(day) - _SERIAL_DAY_OF_1970, "D"))
    elif re.fullmatch(r"\d{4}", day):
        day += "-12-31" if is_end else "-01-01"
    if not day or _OPEN_ENDED.fullmatch(day) or (not is_end and re.search(r"\b(19[0-6]\d|1899|1970)\b", day)):
        return None, 0
    return (day, 0) if ":" in day else (f"{day} 00:00", DAY_MS * is_end)
