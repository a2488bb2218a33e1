"""Checks all that can be checked before a job starts, and cuts the input into splits."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.csv.delimited import CsvLayout
from pipeline.formats.json.objects import JsonLayout
from pipeline.formats.layouts import Head, head_of, no_times, text_layout
from pipeline.formats.nmea.layout import NmeaLayout
from pipeline.formats.parquet.layout import BATCH_ROWS, ParquetLayout, parquet_layout
from pipeline.formats.records.fields import MAX_RECORD_BYTES, DamageError, Records
from pipeline.formats.records.guessing import guessed_columns
from pipeline.formats.records.values import time_column
from pipeline.formats.sampling import with_units
from pipeline.formats.settings import ReadSettings
from pipeline.formats.sources.files import READ_ERRORS, Source, opened, unpacked
from pipeline.formats.sources.finding import find_files
from pipeline.formats.sources.lines import Lines
from pipeline.formats.splits import Split, Unreadable, cause_of, is_document, records_of
from pipeline.formats.values.names import UnknownColumnsError, chosen_columns, fields_in, place_of, plain
from pipeline.formats.values.numbers import number
from pipeline.formats.values.times import Calendar, leaves_order_open, orders_that_fit, times_ms
from pipeline.formats.values.units import field_of

SPLIT_BYTES = 32 << 20
_SAMPLE_ROWS = 300
_ENOUGH_TO_JUDGE = 3
_TO_CHECK = {"mmsi", "vessel_id", "lat", "lon", "scaled", "ais_integers", "message_type"}
_EMPTY = "it is empty"
_GUESSED = {"vessel_id": "vessels", "timestamp": "times"}
_MOST_GUESSED_AMONG = 200
# A table that lacks only one required column is reports, and the user must say which column that is.
_LACKED_BY_OTHER_TABLES = 2
_SERIAL_DAYS = (36_526, 60_000)
# To go back further than this in a tar archive, it has to be unpacked from its start.
_LONGEST_CHAINED_MEMBER = 16 << 20


@dataclass
class _File:
    splits: list[Split]
    open_times: pa.Array | None = None
    """Its first times, if their spelling does not say whether the day or the month comes first."""
    first: Records | None = None
    """Its first records, if its units are to be judged."""

    def say(self, *corrections: str) -> None:
        self.splits = [replace(split, corrections=(*split.corrections, *corrections)) for split in self.splits]


class _NoTableError(DamageError):
    """A sheet is empty, or only has notes."""


def plan(
    inputs: Sequence[str | Source], settings: ReadSettings, split_bytes: int = SPLIT_BYTES, out: str | None = None
) -> list[Split]:
    """A broken file becomes a split that reports its damage when it is read, unless nothing else can be read."""
    files = [file for found in find_files(inputs, out) for file in _inspect(found, settings, split_bytes)]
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


def _inspect(found: Source, settings: ReadSettings, split_bytes: int) -> list[_File]:
    def broken(source: Source, error: Exception) -> _File:
        return _File([Split(source, Unreadable(cause_of(error)), source.size_bytes)])

    try:
        sources, damage = unpacked(found)
    except READ_ERRORS as error:
        return [broken(found, error)]
    files = []
    for source in sources:
        try:
            files += _parts(opened(source).parts(), settings, split_bytes)
        except READ_ERRORS as error:
            files.append(broken(source, error))
    return files + ([broken(replace(found, size_bytes=0), damage)] if damage else [])


def _parts(parts: list[Source], settings: ReadSettings, split_bytes: int) -> list[_File]:
    """Beside its reports, a workbook or a GeoPackage may have a sheet of notes or a layer of ports."""
    files, skipped = [], {}
    for part in parts:
        try:
            files.append(_file(part, settings, split_bytes))
        except (UnknownColumnsError, _NoTableError) as error:
            if isinstance(error, UnknownColumnsError) and len(error.missing) < _LACKED_BY_OTHER_TABLES:
                raise
            skipped[part.part] = error
    if not files:
        errors = sorted(skipped.values(), key=lambda error: isinstance(error, _NoTableError))
        raise errors[0] if errors else _NoTableError(_EMPTY)
    filled = [name for name, error in skipped.items() if str(error) != _EMPTY]
    files[0].say(*(f"{name!r} beside it lacks the columns of reports, and is skipped" for name in filled))
    return files


def _file(source: Source, settings: ReadSettings, split_bytes: int) -> _File:
    head = head_of(source)
    try:
        return _as_named(source, head, settings, split_bytes)
    except UserError:
        if not (guessed := _guessed(source, head, settings)):
            raise
    columns = ",".join([settings.columns or "", *(f"{field}={plain(name)}" for field, name in guessed.items())])
    file = _as_named(source, head, replace(settings, columns=columns), split_bytes)
    file.say(*(f"its {_GUESSED[field]} are taken from the column {name!r}" for field, name in guessed.items()))
    return file


def _guessed(source: Source, head: Head, settings: ReadSettings) -> dict[str, str]:
    with suppress(UserError, *READ_ERRORS):
        splits, first = _splits(source, head, settings, source.size_bytes + 1, spared=("mmsi", "timestamp"))
        if isinstance(layout := splits[0].layout, CsvLayout | JsonLayout | ParquetLayout):
            used = {place for key, place in layout.columns if key != "timestamp_else"}
            unused = [name for place, name in enumerate(layout.names) if place not in used and plain(name)]
            if sample := _sample(splits[0], first, unused[:_MOST_GUESSED_AMONG]):
                guessed = guessed_columns(sample, wants_id=not settings.one_vessel)
                chosen = fields_in(chosen_columns(settings.columns))
                return {field: name for field, name in guessed.items() if not fields_in([field]) & chosen}
    return {}


def _splits(
    source: Source, head: Head, settings: ReadSettings, split_bytes: int, spared: Collection[str]
) -> tuple[list[Split], Lines | None]:
    """Also a text file's first records."""
    (opening, broke), calendar = head, Calendar(settings.date_order, settings.year)
    if opening.startswith(b"PAR1") and not source.compression:
        table, groups = parquet_layout(source, settings.columns, spared)
        return [Split(source, table, size, a, b, calendar) for a, b, size in _row_groups(source, groups)], None
    try:
        layout, lines = text_layout(source.name, opening, settings.columns, source.chunks, spared)
    except (UserError, DamageError) as error:
        if broke:
            raise broke from error
        if source.name.lower().endswith(".parquet") and not opening.startswith(b"PAR1"):
            raise DamageError("it is not a Parquet file") from error
        if source.part and isinstance(error, DamageError):
            raise _NoTableError("it holds no table" if opening.strip() else _EMPTY) from error
        raise
    whole = not source.is_plain or is_document(layout)
    cuts = [0, source.size_bytes] if whole else _line_starts(source, split_bytes)
    return [Split(source, layout, b - a, a, None if whole else b, calendar) for a, b in pairwise(cuts)], lines


def _sample(split: Split, first: Lines | None, keep: Sequence[str] = ()) -> Records | None:
    if isinstance(layout := split.layout, CsvLayout | JsonLayout) and first:
        return layout.records(first, str, keep)
    if isinstance(layout, ParquetLayout) and layout.table == "reports":
        with suppress(*READ_ERRORS):  # The other row groups may be sound.
            return next(layout.records(split.source, range(split.end or 0), str, keep, _SAMPLE_ROWS), None)
    return None


def _as_named(source: Source, head: Head, settings: ReadSettings, split_bytes: int) -> _File:
    splits, first = _splits(source, head, settings, split_bytes, settings.spared)
    layout, calendar = splits[0].layout, splits[0].calendar
    if isinstance(layout, NmeaLayout) and first:
        return _nmea_file(splits, layout, first)
    file = _File(splits)
    if settings.one_vessel and "mmsi" in fields_in(dict(getattr(layout, "columns", ()))):
        file.say("it has ids of its own, so --one-vessel is not used for it")
    elif settings.one_vessel:
        file.splits = [replace(split, one_vessel=settings.one_vessel) for split in splits]
    if (sample := _sample(splits[0], first)) is None or (times := time_column(sample.fields)) is None:
        return file
    is_open = leaves_order_open(times)
    if not is_open or (calendar.order and not _is_danish(layout.names)):
        _check_times(source.name, times, calendar)
    _check_rows(source.name, sample)
    # Thousands of files may wait here, so only what shows their ids and positions is kept.
    fields = {key: column for key, column in sample.fields.items() if field_of(key) in _TO_CHECK}
    return _File(file.splits, times if is_open else None, Records(fields, sample.record_numbers, lambda _: []))


def _nmea_file(splits: list[Split], layout: NmeaLayout, lines: Lines) -> _File:
    from pipeline.formats.nmea.stream import logged_times  # Numba is slow to import.

    if leaves_order_open(logged := logged_times(lines)):
        return _File(splits, logged)
    found = times_ms(layout.stream(splits[0].calendar).records(lines, str).fields["timestamp"], Calendar())
    if len(found) and np.isnan(found).all() and not _has_times(splits[0]):
        raise no_times(splits[0].source.name)
    return _File(splits)


def _has_times(split: Split) -> bool:
    """Whether any message in the first megabyte has a time."""
    with suppress(*READ_ERRORS):
        times = times_ms(next(records_of(split)).fields["timestamp"], Calendar())
        return bool(np.isfinite(times).any())
    return False


def _row_groups(source: Source, groups: list[tuple[int, int]]) -> Iterable[tuple[int, int, int]]:
    start = rows = 0
    total = max(sum(size for _, size in groups), 1)
    for group, (count, _) in enumerate(groups or [(0, 0)]):
        rows += count
        if rows >= BATCH_ROWS or group >= len(groups) - 1:
            end = min(group + 1, len(groups))
            yield start, end, source.size_bytes * sum(size for _, size in groups[start:end]) // total
            start, rows = end, 0


def _line_starts(source: Source, split_bytes: int) -> list[int]:
    """Where to cut plain text."""
    cuts = [0]
    for near in range(split_bytes, source.size_bytes - split_bytes // 4, split_bytes):
        line_end = next(source.chunks(near, near + MAX_RECORD_BYTES), b"").find(b"\n")
        if line_end >= 0 and cuts[-1] < near + line_end + 1 < source.size_bytes:
            cuts.append(near + line_end + 1)
    return [*cuts, source.size_bytes]


def _check_times(file: str, times: pa.Array, calendar: Calendar) -> None:
    """Refuse times of which none can be read."""
    given = times.drop_null()
    if not len(given) or pa.types.is_timestamp(given.type):
        return
    if np.isfinite(times_ms(given, calendar)).any():
        return
    example = str(given[len(given) // 2])[:60]
    if not calendar.year and np.isfinite(times_ms(given, replace(calendar, year=2000))).any():
        raise UserError(f"{file}: its times, such as {example!r}, have no year. Give it with --year.")
    if _SERIAL_DAYS[0] < number(example) < _SERIAL_DAYS[1]:
        raise UserError(
            f"{file}: its times, such as {example!r}, look like a spreadsheet's serial numbers. Format the column "
            "as 2024-03-05 10:15:00 and save it again."
        )
    if np.isfinite(times_ms(given, Calendar())).any():
        raise UserError(f"{file}: its dates, such as {example!r}, do not fit --date-order {calendar.order}.")
    raise UserError(
        f"{file}: its times, such as {example!r}, cannot be read. Write them with a date and a time of day, as "
        "2024-03-05T10:15:00Z or in seconds since 1970, or name another column with --columns timestamp=NAME."
    )


def _check_rows(file: str, sample: Records) -> None:
    malformed = [refusal.raw for refusal in sample.refusals if refusal.reason == "malformed"]
    if len(malformed) >= _ENOUGH_TO_JUDGE and not len(sample.record_numbers):
        raise UserError(f"{file}: its rows, such as {malformed[1][:100]!r}, do not have as many fields as its header.")


def _settle_date_orders(files: list[_File], settings: ReadSettings) -> None:
    """A day over 12 shows the order: in the file's opening, in a file with the same columns, or further on."""
    shown: dict[tuple[str, ...], set[str]] = {}
    undecided = []
    for file in files:
        layout, fitting = file.splits[0].layout, orders_that_fit(file.open_times)[0]
        if len(fitting) == 1:
            shown.setdefault(layout.names, set()).update(fitting)
        if _is_danish(layout.names) and "dmy" in fitting:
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
    order = "dmy" if _is_danish(names) and "dmy" in fitting else settings.date_order
    if doubt and not order:
        raise _ambiguous_dates(file, doubt)
    calendar = Calendar(order or (fitting[0] if len(fitting) == 1 else None), settings.year)
    _check_times(file, times, calendar)
    return calendar


def _is_danish(names: Sequence[str]) -> bool:
    return "typeofmobile" in map(plain, names)


def _ambiguous_dates(file: str, example: str) -> UserError:
    return UserError(
        f"{file}: its dates, such as {example!r}, do not show the order of day and month. "
        "Give --date-order dmy (day first), mdy (month first) or ymd (year first)."
    )


def _order_further_on(file: _File) -> tuple[str | None, str | None]:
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


def _use_order(file: _File, order: str) -> None:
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
