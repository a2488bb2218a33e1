"""The units of input that keeps coming. They are judged at fixed counts of records, so batches do not show."""

from collections.abc import Callable
from dataclasses import asdict

import numpy as np
import orjson

from pipeline.formats.records.judging import EVIDENCE, joined, judge, stated_in
from pipeline.formats.records.units import AS_THEY_STAND, Units
from pipeline.formats.records.values import Values, in_report_units

# A round follows the first vessels that it meets, until it has so many of their records or so many have passed.
_VESSELS, _MOST_ROWS, _LONGEST_ROUND = 256, 16_384, 20_000_000
_FIRST_LOOK, _REST = 3, 500_000
_MOST_PARTS, _MOST_LAYOUTS = 64, 32


class FeedUnits:
    """One feed's, or one partition's. Producers that name their keys differently are judged apart.

    `changed` is called when there is something new in `corrections`, which is then worth keeping with `to_bytes`.
    """

    any_text_ids = False

    def __init__(self, option: str | None, stored: bytes | None = None, changed: Callable[[], object] = tuple) -> None:
        self._option, self._stated, self._changed = option, stated_in(option), changed
        judged_with, layouts = orjson.loads(stored) if stored else (option, [])
        self._layouts = {
            layout: _Layout(self._stated, changed, Units(**units), corrections)
            for layout, units, corrections in (layouts if judged_with == option else [])
        }

    @property
    def corrections(self) -> list[str]:
        return list(dict.fromkeys(said for layout in self._layouts.values() for said in layout.corrections))

    def to_bytes(self) -> bytes:
        held = [(key, asdict(each.units), each.corrections) for key, each in self._layouts.items() if each.corrections]
        return orjson.dumps([self._option, held])

    def convert(self, stored: Values, record_numbers: np.ndarray, layouts: np.ndarray | None) -> Values:
        """In the units of a report, each by what was known before it."""
        order = np.argsort(record_numbers, kind="stable")
        layouts = np.zeros(len(order), np.int64) if layouts is None else layouts[order]
        parts: list[tuple[Units, np.ndarray]] = []
        for key in dict.fromkeys(layouts.tolist()):
            if key not in self._layouts and len(self._layouts) < _MOST_LAYOUTS:
                self._layouts[key] = _Layout(self._stated, self._changed, AS_THEY_STAND, [])
            rows, layout = order[layouts == key], self._layouts.get(key)
            while len(rows):
                units, count = (layout.units, layout.follow(stored, rows)) if layout else (AS_THEY_STAND, len(rows))
                parts.append((units, rows[:count]))
                rows = rows[count:]
        if all(units == parts[0][0] for units, _ in parts):
            return in_report_units(stored, parts[0][0] if parts else AS_THEY_STAND)
        converted = [in_report_units({key: all_[rows] for key, all_ in stored.items()}, units) for units, rows in parts]
        places = np.argsort(np.concatenate([rows for _, rows in parts]))
        return {field: values[places] for field, values in joined(converted).items()}


class _Layout:
    """Its first records are judged early and often, and later ones now and then, in case the feed has changed."""

    def __init__(self, stated: set[str], changed: Callable[[], object], units: Units, corrections: list[str]) -> None:
        self._stated, self._changed, self.units, self.corrections = stated, changed, units, corrections
        self._is_sure = bool(corrections)
        self._new_round(rest=0)

    def _new_round(self, rest: int) -> None:
        self._vessels = np.zeros(0)
        self._parts: list[Values] = []
        self._rows, self._passed = 0, -rest
        self._look_at = _MOST_ROWS if self._is_sure else _FIRST_LOOK

    def follow(self, stored: Values, rows: np.ndarray) -> int:
        """Takes records up to the next look at them, and says how many."""
        rows = rows[: -self._passed if self._passed < 0 else _LONGEST_ROUND - self._passed]
        if self._passed >= 0:
            mmsi = stored["mmsi"][rows]
            if len(self._vessels) < _VESSELS:
                met = dict.fromkeys([*self._vessels.tolist(), *mmsi[np.isfinite(mmsi)].tolist()])
                self._vessels = np.sort(list(met)[:_VESSELS])
            nearest = self._vessels.take(self._vessels.searchsorted(mmsi), mode="clip") if len(self._vessels) else -1
            if len(places := np.flatnonzero(nearest == mmsi)[: self._look_at - self._rows]):
                self._parts.append({key: values[rows[places]] for key, values in stored.items() if key in EVIDENCE})
                self._rows += len(places)
            if len(self._parts) > _MOST_PARTS:
                self._parts[-_MOST_PARTS:] = [joined(self._parts[-_MOST_PARTS:])]
            if self._rows == self._look_at:
                rows = rows[: places[-1] + 1]
        self._passed += len(rows)
        if self._rows == self._look_at or self._passed == _LONGEST_ROUND:
            self._look()
        return len(rows)

    def _look(self) -> None:
        is_over = self._rows == _MOST_ROWS or self._passed == _LONGEST_ROUND
        if self._parts:
            # Which keys are there without any value depends on the batches.
            values = {key: v for key, v in joined(self._parts).items() if key == "timestamp" or np.isfinite(v).any()}
            verdict, before = judge(values, self._stated), self.corrections
            if verdict.is_final or is_over or not self._is_sure:
                self.units = verdict.units.over(self.units if self._is_sure else AS_THEY_STAND)
                self.corrections = self.units.corrections((values.keys() | self.units.found.keys()) - self._stated)
            if self.corrections != before:
                self._changed()
            self._is_sure |= verdict.is_final and self._rows > _VESSELS
        self._look_at = _MOST_ROWS if self._is_sure else min(self._rows + self._rows // 2, _MOST_ROWS)
        if is_over:
            self._new_round(_REST)
