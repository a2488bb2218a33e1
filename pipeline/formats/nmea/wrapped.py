"""Sentences inside JSON that has not decoded them, such as the `nmea` array of AIS-catcher."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pipeline.formats.json.objects import parse
from pipeline.formats.nmea.sentences import AIS_SENTENCE
from pipeline.formats.values.names import POSITION, chosen_columns, fields_in, match

_DECODED = re.compile(rb'"(lat|latitude|coordinates|(ship|vessel)_?name|ship_?type)"\s*+:', re.IGNORECASE)
_SENTENCE = re.compile(AIS_SENTENCE.pattern.decode())
_DEEPEST = 6


def wraps_sentences(text: bytes, option: str | None) -> bool:
    return bool(AIS_SENTENCE.search(text)) and not (
        _DECODED.search(text) or fields_in(chosen_columns(option)) & POSITION
    )


def unwrapped(line: bytes) -> list[bytes]:
    """Each sentence after its time, as a logger would write it. A line that holds none stays as it is."""
    return list(_sentences(parse([line])[0], "", 0)) or [line]


def _sentences(value: Any, time: str, depth: int) -> Iterator[bytes]:
    if type(value) is str and _SENTENCE.search(value):
        yield from (f"{time} {line}".encode() for line in value.splitlines() if line.strip())
    elif type(value) in (list, dict) and depth < _DEEPEST:
        if type(value) is dict and (key := _time_key(tuple(value))) and type(value[key]) in (str, int, float):
            time = str(value[key])[:64].replace("\n", " ")
        for member in value.values() if type(value) is dict else value:
            if type(member) in (str, list, dict):
                yield from _sentences(member, time, depth + 1)


@lru_cache(maxsize=256)
def _time_key(keys: tuple[str, ...]) -> str | None:
    place = match(keys).get("timestamp")
    return None if place is None else keys[place]
