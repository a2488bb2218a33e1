"""The shape of a JSON object is its keys, nested ones included. A feed has millions of objects in a few shapes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import Annotated, Any

import msgspec

MAX_FIELD_DEPTH = 4
_MOST_NESTED_OBJECTS = 32
_SCALAR: Any = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | float | str | bool | None

Path = tuple[str, ...]
Shape = tuple[tuple[Path, tuple[str, ...]], ...]
"""The keys of an object and of each object in it."""
Picks = dict[str, tuple[Path, str]]
ByPath = dict[Path, list[Any]]


class ShapeParser:
    """Parses objects of one shape, and no others, in a quarter of the time that it takes to make and group dicts."""

    def __init__(self, shape: Shape) -> None:
        self._keys = dict(shape)
        self._decode: Callable[[bytes], Any] = msgspec.json.Decoder(self._struct(())).decode

    def parse(self, texts: Sequence[bytes]) -> tuple[list[Any], list[int]]:
        """The objects, and the places of the texts that are anything else."""
        objects: list[Any] = []
        misfits: list[int] = []
        remaining = map(self._decode, texts)
        while len(objects) + len(misfits) < len(texts):
            try:
                objects.extend(remaining)
            except ValueError:
                misfits.append(len(objects) + len(misfits))
        return objects, misfits

    def columns(self, objects: list[Any], picks: Picks) -> dict[str, Iterator[Any]]:
        by_path: ByPath = {(): objects}
        for path in list(self._keys)[1:]:  # a shape lists an object after the one that holds it
            by_path[path] = list(self._values(by_path, path[:-1], path[-1]))
        return {field: self._values(by_path, *pick) for field, pick in picks.items()}

    def _values(self, by_path: ByPath, path: Path, key: str) -> Iterator[Any]:
        return map(attrgetter(f"key{self._keys[path].index(key)}"), by_path[path])

    def _struct(self, path: Path) -> type:
        names = {f"key{place}": key for place, key in enumerate(self._keys[path])}
        fields = [
            (name, self._struct((*path, key)) if (*path, key) in self._keys else _SCALAR | list[_SCALAR])
            for name, key in names.items()
        ]
        return msgspec.defstruct("Object", fields, rename=names, forbid_unknown_fields=True, gc=False)


@lru_cache(maxsize=32)
def parser_of(shape: Shape) -> ShapeParser | None:
    try:
        return ShapeParser(shape)
    except ValueError:  # a key holds a quote, a backslash or a control character
        return None


def groups_of(rows: list[int], values: list[dict]) -> Iterator[tuple[list[int], Shape, ByPath]]:
    """Rows of one shape, with the objects that they have at each path. An object's shape is its own affair."""
    work: list[tuple[list[int], Shape, ByPath]] = [(rows, (), {(): values})] if values else []
    while work:
        rows, shape, objects = work.pop()
        if len(shape) == len(objects):
            yield rows, shape, objects
            continue
        path = list(objects)[len(shape)]
        for (keys, nested), places in _by_keys(objects[path]).items():
            some = {at: [all_[i] for i in places] for at, all_ in objects.items()}
            for key in nested[: _MOST_NESTED_OBJECTS - len(some)] if len(path) + 1 < MAX_FIELD_DEPTH else ():
                some[*path, key] = list(map(itemgetter(key), some[path]))
            work.append(([rows[i] for i in places], (*shape, (path, keys)), some))


def _by_keys(objects: list[dict]) -> dict[tuple[Path, Path], list[int]]:
    """By their keys, and by those under which they have objects."""
    places = defaultdict(list)
    for place, value in enumerate(objects):
        is_flat = dict not in map(type, value.values())
        places[tuple(value), () if is_flat else tuple(key for key in value if type(value[key]) is dict)].append(place)
    return places


def leaves_of(shape: Shape) -> Picks:
    parents = {path for path, _ in shape}
    return {".".join((*path, key)): (path, key) for path, keys in shape for key in keys if (*path, key) not in parents}
