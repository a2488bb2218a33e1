"""A first look at one file: its layout, its columns, whether its times can be read, and where to cut it."""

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
from pipeline.formats.settings import ReadSettings
from pipeline.formats.sources.files import READ_ERRORS, Source, opened, unpacked
from pipeline.formats.sources.lines import Lines
from pipeline.formats.sources.map_tracks import NUMBER_IN_NAME
from pipeline.formats.splits import Split, Unreadable, cause_of, is_document, records_of
from pipeline.formats.values.names import UnknownColumnsError, chosen_columns, fields_in, plain
from pipeline.formats.values.numbers import number
from pipeline.formats.values.times import Calendar, leaves_order_open, times_ms
from pipeline.formats.values.units import field_of

_SAMPLE_ROWS = 300
_ENOUGH_TO_JUDGE = 3
_TO_CHECK = {"mmsi", "vessel_id", "lat", "lon", "scaled", "ais_integers", "message_type"}
_EMPTY = "it is empty"
_GUESSED = {"vessel_id": "vessels", "timestamp": "times"}
_MOST_GUESSED_AMONG = 200
# A table that lacks only one required column is reports, and the user must say which column that is.
_LACKED_BY_OTHER_TABLES = 2
_SERIAL_DAYS = (36_526, 60_000)


@dataclass
class InspectedFile:
    splits: list[Split]
    open_times: pa.Array | None = None
    """Its first times, if their spelling does not say whether the day or the month comes first."""
    first: Records | None = None
    """Its first records, if its units are to be judged."""

    def say(self, *corrections: str) -> None:
        self.splits = [replace(split, corrections=(*split.corrections, *corrections)) for split in self.splits]


class _NoTableError(DamageError):
    """A sheet is empty, or only has notes."""


def inspect(found: Source, settings: ReadSettings, split_bytes: int) -> list[InspectedFile]:
    def broken(source: Source, error: Exception) -> InspectedFile:
        return InspectedFile([Split(source, Unreadable(cause_of(error)), source.size_bytes)])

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


def _parts(parts: list[Source], settings: ReadSettings, split_bytes: int) -> list[InspectedFile]:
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


def _file(source: Source, settings: ReadSettings, split_bytes: int) -> InspectedFile:
    head = head_of(source)
    try:
        file = _as_named(source, head, settings, split_bytes)
        # Even so, it may have MMSIs under an unusual name, and those vessels must not be merged.
        if not file.splits[0].one_vessel or not (guessed := _guessed(source, head, settings)):
            return file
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
            if settings.one_vessel:  # It outranks a number in a track's name.
                unused = [name for name in unused if name != NUMBER_IN_NAME]
            if sample := _sample(splits[0], first, unused[:_MOST_GUESSED_AMONG]):
                guessed = guessed_columns(sample, only_mmsis=bool(settings.one_vessel))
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


def _as_named(source: Source, head: Head, settings: ReadSettings, split_bytes: int) -> InspectedFile:
    splits, first = _splits(source, head, settings, split_bytes, settings.spared)
    layout, calendar = splits[0].layout, splits[0].calendar
    if isinstance(layout, NmeaLayout) and first:
        return _nmea_file(splits, layout, first)
    file = InspectedFile(splits)
    if settings.one_vessel and "mmsi" in fields_in(dict(getattr(layout, "columns", ()))):
        file.say("it has ids of its own, so --one-vessel is not used for it")
    elif settings.one_vessel:
        file.splits = [replace(split, one_vessel=settings.one_vessel) for split in splits]
    if (sample := _sample(splits[0], first)) is None or (times := time_column(sample.fields)) is None:
        return file
    is_open = leaves_order_open(times)
    if not is_open or (calendar.order and not is_danish(layout.names)):
        check_times(source.name, times, calendar)
    _check_rows(source.name, sample)
    # Thousands of files may wait here, so only what shows their ids and positions is kept.
    fields = {key: column for key, column in sample.fields.items() if field_of(key) in _TO_CHECK}
    return InspectedFile(file.splits, times if is_open else None, Records(fields, sample.record_numbers, lambda _: []))


def _nmea_file(splits: list[Split], layout: NmeaLayout, lines: Lines) -> InspectedFile:
    from pipeline.formats.nmea.stream import logged_times  # Numba is slow to import.

    if leaves_order_open(logged := logged_times(lines)):
        return InspectedFile(splits, logged)
    found = times_ms(layout.stream(splits[0].calendar).records(lines, str).fields["timestamp"], Calendar())
    if len(found) and np.isnan(found).all() and not _has_times(splits[0]):
        raise no_times(splits[0].source.name)
    return InspectedFile(splits)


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


def check_times(file: str, times: pa.Array, calendar: Calendar) -> None:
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


def is_danish(names: Sequence[str]) -> bool:
    return "typeofmobile" in map(plain, names)
