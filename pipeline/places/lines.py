"""The lines among the user's zones: gates, cables and pipelines."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import shapely

from pipeline.places.layers import Feature, Layer

GATE, CABLE, PIPELINE = "gate", "cable", "pipeline"
# Wakeline's own property, and then OpenStreetMap's.
_KIND_PROPERTIES = ("kind", "power", "man_made", "seamark:type")
_KIND_WORDS = {"gate": GATE, "cable": CABLE, "pipe": PIPELINE}


@dataclass(frozen=True)
class Line:
    """One feature. Features with the same name are pieces of one line."""

    name: str
    shape: shapely.Geometry
    """A multi-line within longitudes -180 to 180, in the direction in which it was drawn."""
    kind: str = GATE


class Segments(NamedTuple):
    """The straight pieces of all lines."""

    ends: np.ndarray
    """By segment, start or end, and longitude or latitude."""
    line: np.ndarray
    tree: shapely.STRtree


@dataclass(frozen=True)
class Lines(Layer):
    lines: tuple[Line, ...] = ()

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, number: int) -> Line:
        return self.lines[number]

    def features(self) -> list[Feature]:
        return [({"name": line.name, "kind": line.kind}, line.shape) for line in self.lines]

    @classmethod
    def of_features(cls, features: Iterable[Feature]) -> Self:
        return cls(tuple(Line(shape=shape, **properties) for properties, shape in features))

    def describe(self) -> str:
        names, laid = {line.name for line in self.lines}, {line.name for line in self.lines if line.kind != GATE}
        hint = "" if laid else ' (the property "kind": "cable" marks one)'
        return f"{len(names):,} line{'s' * (len(names) != 1)}, {len(laid):,} marked as a cable or pipeline{hint}"

    @cached_property
    def segments(self) -> Segments:
        """The box round a long cable holds half a sea, so crossings are looked for by segment."""
        parts, line_of_part = shapely.get_parts(self.shapes, return_index=True)
        points, part = shapely.get_coordinates(parts, return_index=True)
        starts = np.flatnonzero((np.diff(part) == 0) & np.diff(points, axis=0).any(axis=1))
        ends = np.stack([points[starts], points[starts + 1]], axis=1)
        return Segments(ends, line_of_part[part[starts]], shapely.STRtree(shapely.linestrings(ends)))


def kind_of_line(properties: Mapping[str, Any]) -> tuple[str, str | None]:
    """The kind, and the property that gave it."""
    for key in filter(properties.__contains__, _KIND_PROPERTIES):
        for word, kind in _KIND_WORDS.items():
            if word in str(properties[key]).lower():
                return kind, key
    return GATE, None
