"""Objects around a list of records. What they say of the vessel, before the list or after it, passes to each record."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from pipeline.formats.json.shapes import MAX_FIELD_DEPTH
from pipeline.formats.values.names import DECLARED, POSITION, fields_in, is_elsewhere, match
from pipeline.formats.values.units import field_of

_MOST_MEMBERS, _LONGEST_MEMBER, _DEEPEST = 60, 200, 8
_MOST_HELD_CHARACTERS = 64 << 20
_FEWEST_KEYS = 3
_MMSI = re.compile(r"\d{9}")

Members = dict[str, Any]


def holds_records(value: dict, option: str | None) -> bool:
    """A report may have lists of its own, such as the stations that heard it. Those do not make it an envelope."""
    has_position = bool(_fields(value, option) & POSITION)
    for key, item in _first_items(value):
        fields = _fields(item, option)
        if not has_position and (fields & POSITION or "mmsi" in fields or "nmea" in item):
            return True
        if fields & POSITION and "timestamp" in fields and not is_elsewhere(key):
            return True
    return False


def _first_items(value: dict, depth: int = 0) -> Iterator[tuple[str, dict]]:
    """Of each list of objects, at any depth."""
    for key, member in value.items() if depth < _DEEPEST else ():
        if type(member) is dict:
            yield from _first_items(member, depth + 1)
        elif type(member) is list:
            for item in [item for item in member[:_FEWEST_KEYS] if type(item) is dict]:
                yield key, item
                yield from _first_items(item, depth + 1)


def _flat(value: dict, prefix: str = "", depth: int = 1) -> Iterator[tuple[str, Any]]:
    for key, member in value.items():
        if type(member) is dict and depth < MAX_FIELD_DEPTH:
            yield from _flat(member, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, member


def _fields(value: dict, option: str | None) -> set[str]:
    return _fields_among(tuple(name for name, _ in _flat(value)), option)


@lru_cache(maxsize=256)
def _fields_among(names: tuple[str, ...], option: str | None) -> set[str]:
    return fields_in(match(names, option))


class _Envelope(NamedTuple):
    members: Members
    """By dotted name. An object under a key shares them with the one around it."""
    prefix: str


class _Held(NamedTuple):
    text: str
    around: tuple[_Envelope, ...] = ()
    fields: frozenset[str] = frozenset()


class Envelopes:
    """Follows a walk through a document. Records that lack an id or a time wait until their envelope closes."""

    def __init__(self, option: str | None) -> None:
        self._option = option
        self._open: tuple[_Envelope, ...] = ()
        self._held: list[_Held] = []
        self._characters, self._is_first = 0, True
        self._fields: dict[tuple[str, ...], frozenset[str]] = {}

    def enter(self, key: str | None) -> None:
        """`key` is None for an object in a list, or at the top."""
        if key is None:
            self._open += (_Envelope({}, ""),)
        else:
            self._open += (_Envelope(self._open[-1].members, f"{self._open[-1].prefix}{key}."[-_LONGEST_MEMBER:]),)
            self.open_list(key)

    def open_list(self, key: str) -> None:
        """Some exports are one object, with a key for each MMSI."""
        if _MMSI.fullmatch(key):
            self._open = (*self._open[:-1], _Envelope({"mmsi": key}, ""))

    def note(self, key: str, value: Any) -> None:
        members, prefix = self._open[-1]
        for name, member in _flat({key: value}, prefix):
            is_short = len(name) + len(str(member)) < 2 * _LONGEST_MEMBER
            if type(member) not in (list, dict) and is_short and len(members) < _MOST_MEMBERS:
                members[name] = member

    def take(self, text: str, record: dict) -> Iterator[str]:
        held = _Held(text)
        if self._open and record:
            if (fields := self._fields.get(keys := tuple(record))) is None:
                self._fields = dict(list(self._fields.items())[-_MOST_MEMBERS:])
                fields = self._fields[keys] = frozenset(_fields(record, self._option))
            if not {"mmsi", "timestamp"} <= fields and (fields & POSITION or len(record) >= _FEWEST_KEYS):
                held = _Held(text, self._open, fields)
        if not (held.around or self._held):
            yield text
            return
        self._held.append(held)
        self._characters += len(text)
        if self._characters > _MOST_HELD_CHARACTERS:
            yield from self.release()

    def leave(self) -> Iterator[str]:
        closed, self._open = self._open[-1], self._open[:-1]
        if not self._open or (self._held and not closed.prefix and "mmsi" in _fields(closed.members, self._option)):
            yield from self.release()

    def release(self) -> Iterator[str]:
        held, self._held, self._characters = self._held, [], 0
        openings: dict[tuple[int, frozenset[str]], str] = {}
        for text, around, fields in held:
            if around and (id(around), fields) not in openings:
                openings[id(around), fields] = self._opening(around, fields)
            yield openings[id(around), fields] + text[1:] if around else text
            if around and self._is_first:
                openings, self._is_first = {}, False

    def _opening(self, around: tuple[_Envelope, ...], own: frozenset[str]) -> str:
        """A brace, and the members that a record with the fields `own` lacks."""
        passed: Members = {}
        for members, _ in reversed(around):
            names = list(members)
            columns = match(names, self._option)
            # An envelope with no id is no vessel: its name and type are a layer's or a response's.
            wanted = {"mmsi", "vessel_id", "type", *DECLARED} if "mmsi" in fields_in(columns) else set()
            wanted |= {"timestamp", "date"} if "timestamp" not in own else set()
            taken = {key: names[place] for key, place in columns.items() if field_of(key) in wanted - own}
            own |= fields_in(taken)
            passed = {name: members[name] for name in taken.values()} | passed
        if "mmsi" not in own and self._is_first:  # An error lists the first record's keys, and one may be the id.
            every = {name: value for members, _ in around for name, value in members.items()}
            passed |= {name: value for name, value in every.items() if not _fields_among((name,), None)}
        return json.dumps(passed, ensure_ascii=False)[:-1] + "," * bool(passed)
