"""Reads as much of each file as it takes to know its units."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from pipeline.errors import UserError
from pipeline.formats.records.fields import Records
from pipeline.formats.records.judging import EVIDENCE, Verdict, joined, judge, run_to_360, stated_in
from pipeline.formats.records.units import Units
from pipeline.formats.records.values import Values, in_report_units, stored_values
from pipeline.formats.sources.files import READ_ERRORS
from pipeline.formats.splits import Split, records_of
from pipeline.formats.values.arrays import commonest_part
from pipeline.formats.values.ids import are_rounded, ids
from pipeline.formats.values.names import DECLARED
from pipeline.formats.values.units import UNITS, field_of
from pipeline.units import MINUTE_MS

_MOST_ROWS = 500_000
# In a world feed so many rows are a few minutes. Then one vessel in so many is followed further.
_SHORTEST_MS, _ONE_IN = 30 * MINUTE_MS, 16
_ENOUGH_TO_JUDGE, _PEEKS = 3, 8
_IRRELEVANT = DECLARED - {"draught"} | {"nav_status", "type", "station"}


class _Sample:
    """It is judged whenever it has doubled."""

    def __init__(self, stated: set[str]) -> None:
        self._stated, self._judged, self._is_thinned = stated, 0, False
        self.parts: list[Values] = []
        self.rows, self.verdict = 0, Verdict(Units(), is_final=False)

    @property
    def is_enough(self) -> bool:
        return self.verdict.is_final or self.rows >= _MOST_ROWS

    def add(self, values: Values) -> None:
        self.parts.append(_thinned(values) if self._is_thinned else values)
        self.rows += len(self.parts[-1]["mmsi"])
        if self.rows >= _MOST_ROWS and not self._is_thinned:
            times = (so_far := joined(self.parts))["timestamp"]
            if np.count_nonzero(np.abs(times - times[len(times) // 2]) < _SHORTEST_MS / 2) > 0.9 * len(times):
                self.parts, self._is_thinned = [_thinned(so_far)], True
                self.rows, self._judged = len(self.parts[0]["mmsi"]), 0
        if self.rows >= 2 * self._judged:
            self.units()

    def units(self) -> Units:
        if self.rows > self._judged:
            self.parts, self._judged = [joined(self.parts)], self.rows
            self.verdict = judge(self.parts[0], self._stated)
        return self.verdict.units


def _thinned(values: Values) -> Values:
    is_followed = values["mmsi"] % 1009 % _ONE_IN == 0
    return {key: found[is_followed] for key, found in values.items()}


def with_units(files: list[tuple[list[Split], Records]], option: str | None) -> Iterator[list[Split]]:
    """Each file's splits, given with its first records.

    What a file leaves open, as a snapshot of a fleet or a day in port does, is taken from those with the same columns.
    """
    stated = stated_in(option)
    families: dict[tuple[str, ...], _Sample] = {}
    judged = []
    for splits, first in files:
        family = families.setdefault(splits[0].layout.names, _Sample(stated))
        any_text_ids, own, is_whole = has_text_ids(splits[0].source.name, first), _Sample(stated), False
        for values in _values(splits, any_text_ids):
            own.add(values)
            if own.is_enough or (family.is_enough and not own.verdict.corrects):
                break
        else:
            is_whole = True
        units, keys = replace(own.units(), any_text_ids=any_text_ids), {key for part in own.parts for key in part}
        if units.to_360 is None and not is_whole and _runs_to_360_further_on(splits, units):
            units = replace(units, to_360=True)
        if own.parts and not family.is_enough and len(files) > 1:
            family.add(own.parts[0])
        judged.append((family, units, is_whole, keys - stated))
    for (splits, first), (family, own_units, is_whole, keys) in zip(files, judged, strict=True):
        units = own_units.over(family.units())
        _check_positions(splits[0], first, units)
        said = replace(units, to_360=units.to_360 and not (is_whole and own_units.to_360 is None)).corrections(keys)
        yield [replace(split, units=units, corrections=(*split.corrections, *said)) for split in splits]


def _values(splits: list[Split], any_text_ids: bool) -> Iterator[Values]:
    for split in splits:
        with suppress(*READ_ERRORS):  # Its reader reports that.
            for records in records_of(split, to_sample=True):
                fields = {key: column for key, column in records.fields.items() if field_of(key) not in _IRRELEVANT}
                with np.errstate(all="ignore"):
                    values = stored_values(replace(records, fields=fields), split.calendar, any_text_ids)[0]
                if len(values["mmsi"]):
                    yield {key: found for key, found in values.items() if key in EVIDENCE}


def _runs_to_360_further_on(splits: list[Split], units: Units) -> bool:
    """A file that is sorted by vessel may open with ships that never leave the east."""
    first, last = splits[0], splits[-1]
    for start in np.unique(np.linspace(0, last.end or 0, _PEEKS, endpoint=False, dtype=int))[1:].tolist():
        # A line that this cuts is malformed, or one wild value.
        for stored in islice(_values([replace(first, start=start, end=last.end)], units.any_text_ids), 1):
            with np.errstate(all="ignore"):
                values = in_report_units(stored, units)
            if (is_past := run_to_360(values)) or np.any(values["lon"] < 0):
                return is_past
    return False


def has_text_ids(file: str, first: Records) -> bool:
    """One bad id is a reject. A column of little else holds another kind of id."""
    columns = (commonest_part(first.fields[key]).drop_null() for key in ("mmsi", "vessel_id") if key in first.fields)
    if (given := next(filter(len, columns), None)) is None:
        return False
    as_mmsis, as_texts = (np.count_nonzero(np.isfinite(ids(given, any_text)[0])) for any_text in (False, True))
    if not as_texts and len(given) >= _ENOUGH_TO_JUDGE and (example := str(given[len(given) // 2])[:60]) != "nan":
        cause = "were rounded by a spreadsheet, which merges ships. Export them whole" if are_rounded(given) else ""
        raise UserError(
            f"{file}: the values for mmsi, such as {example!r}, "
            f"{cause or 'are no ids. If that is the wrong column, name the right one with --columns mmsi=NAME'}."
        )
    return bool(as_mmsis < as_texts / 2)


def _check_positions(split: Split, first: Records, units: Units) -> None:
    """One bad value is a reject. A column of nothing else is the wrong column, or in a unit that nothing showed."""
    with np.errstate(all="ignore"):
        values = in_report_units(stored_values(first, split.calendar, units.any_text_ids)[0], units)
    for key, column in first.fields.items():
        field, given = field_of(key), commonest_part(column).drop_null()
        if field not in ("lat", "lon") or len(given) < _ENOUGH_TO_JUDGE or "scaled" in first.fields:
            continue
        limit, example = 91 if field == "lat" else 360, str(given[len(given) // 2])[:60]
        if not np.any(np.abs(values[field]) <= limit) and example != "nan":
            others = ", ".join(list(UNITS[field])[1:])
            raise UserError(
                f"{split.source.name}: the values for {field}, such as {example!r}, are not "
                f"{'latitudes' if field == 'lat' else 'longitudes'} in decimal degrees. If that is the wrong column, "
                f"name the right one with --columns {field}=NAME. If they have another unit ({others}), state it, as "
                "in --columns lat_raw=NAME,lon_raw=NAME. Coordinates on a map must be reprojected to EPSG:4326."
            )
