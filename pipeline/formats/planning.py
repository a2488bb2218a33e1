"""Checks all that can be checked before a job starts, and cuts the input into splits."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.inspecting import InspectedFile, check_times, inspect, is_danish
from pipeline.formats.nmea.layout import NmeaLayout
from pipeline.formats.records.values import time_column
from pipeline.formats.sampling import with_units
from pipeline.formats.settings import ReadSettings
from pipeline.formats.sources.files import READ_ERRORS, Source
from pipeline.formats.sources.finding import find_files
from pipeline.formats.splits import Split, Unreadable, records_of
from pipeline.formats.values.names import chosen_columns, place_of
from pipeline.formats.values.times import Calendar, orders_that_fit

SPLIT_BYTES = 32 << 20
# To go back further than this in a tar archive, it has to be unpacked from its start.
_LONGEST_CHAINED_MEMBER = 16 << 20


def plan(
    inputs: Sequence[str | Source], settings: ReadSettings, split_bytes: int = SPLIT_BYTES, out: str | None = None
) -> list[Split]:
    """A broken file becomes a split that reports its damage when it is read, unless nothing else can be read."""
    files = [file for found in find_files(inputs, out) for file in inspect(found, settings, split_bytes)]
    layouts = [file.splits[0].layout for file in files]
    if layouts and all(isinstance(layout, Unreadable) for layout in layouts):
        others = f" Nor can any other of the {len(files)} files be read." if len(files) > 1 else ""
        raise UserError(f"{files[0].splits[0].source.name}: {layouts[0].cause}.{others}")  # type: ignore[union-attr]
    headers = {layout.names for layout in layouts if layout.names}
    for column in chosen_columns(settings.columns).values():
        if headers and all(place_of(column, names) is None for names in headers):
            given = (name if isinstance(name, str) else name.name for name in inputs[:3])
            raise UserError(f"--columns names {column!r}, which is not a column of {', '.join(given)}.")
    _settle_date_orders([file for file in files if file.open_times is not None], settings)
    judged = iter(with_units([(file.splits, file.first) for file in files if file.first], settings.columns))
    return _chained([split for file in files for split in (next(judged) if file.first else file.splits)])


def _settle_date_orders(files: list[InspectedFile], settings: ReadSettings) -> None:
    """A day over 12 shows the order: in the file's opening, in a file with the same columns, or further on."""
    shown: dict[tuple[str, ...], set[str]] = {}
    undecided = []
    for file in files:
        layout, fitting = file.splits[0].layout, orders_that_fit(file.open_times)[0]
        if len(fitting) == 1:
            shown.setdefault(layout.names, set()).update(fitting)
        if is_danish(layout.names) and "dmy" in fitting:
            _use_order(file, "dmy")
        elif settings.date_order or len(fitting) == 1:
            _use_order(file, settings.date_order or fitting[0])
        else:
            undecided.append(file)
    doubts = []
    for file in undecided:
        orders = shown.setdefault(file.splits[0].layout.names, set())
        order, example = (next(iter(orders)), None) if len(orders) == 1 else _order_further_on(file)
        if order:
            orders.add(order)
            _use_order(file, order)
        elif example:
            doubts.append((file, orders, example))
    for file, orders, example in doubts:
        if len(orders) != 1:
            raise _ambiguous_dates(file.splits[0].source.name, example)
        _use_order(file, next(iter(orders)))


def calendar_for(file: str, times: pa.Array, names: Sequence[str], settings: ReadSettings) -> Calendar:
    """For input of which `times` is all that can be seen."""
    fitting, doubt = orders_that_fit(times)
    order = "dmy" if is_danish(names) and "dmy" in fitting else settings.date_order
    if doubt and not order:
        raise _ambiguous_dates(file, doubt)
    calendar = Calendar(order or (fitting[0] if len(fitting) == 1 else None), settings.year)
    check_times(file, times, calendar)
    return calendar


def _ambiguous_dates(file: str, example: str) -> UserError:
    return UserError(
        f"{file}: its dates, such as {example!r}, do not show the order of day and month. "
        "Give --date-order dmy (day first), mdy (month first) or ymd (year first)."
    )


def _order_further_on(file: InspectedFile) -> tuple[str | None, str | None]:
    """The order, if the rest of the file shows it; else a date that depends on it, if there is one."""
    doubt = orders_that_fit(file.open_times)[1]
    for split in file.splits:
        with suppress(*READ_ERRORS):
            for records in records_of(split):
                if (times := time_column(records.fields)) is not None:
                    fitting, example = orders_that_fit(times.unique())
                    if len(fitting) == 1:
                        return fitting[0], None
                    doubt = doubt or example
    return None, doubt


def _use_order(file: InspectedFile, order: str) -> None:
    file.splits = [replace(split, calendar=replace(split.calendar, order=order)) for split in file.splits]


def _chained(splits: list[Split]) -> list[Split]:
    """NMEA goes on from split to split, and to the next file of its folder, as when a logger starts a new one."""
    chained = list(splits)
    for place, (before, after) in enumerate(pairwise(splits)):
        one_folder = before.source.name.rpartition("/")[0] == after.source.name.rpartition("/")[0]
        start, end = before.source.span or (0, 0)
        are_logs = all(isinstance(each.layout, NmeaLayout) and not each.layout.document for each in (before, after))
        if are_logs and one_folder and end - start <= _LONGEST_CHAINED_MEMBER:
            chained[place] = replace(chained[place], continued=True)
            chained[place + 1] = replace(after, previous=before)
    return chained
