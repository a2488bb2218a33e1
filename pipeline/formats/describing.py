"""What the readers made of the inputs, in words."""

import sys
from collections import defaultdict
from collections.abc import Iterable

from pipeline.formats.splits import Split
from pipeline.formats.values.units import field_of

# Keys that only help to read another.
_SERVES = {"timestamp_else": "timestamp", "type": "ship_type", "ais_integers": "lat"}
_MOST_UNUSED = 60


def corrections_of(splits: Iterable[Split]) -> list[str]:
    """Each names the files whose values are not read as they stand, and says how they are."""
    files = defaultdict(list)
    for split in splits:
        for said in split.corrections:
            files[said].append(split.source.name)
    return [f"{_named(names)}: {said}." for said, names in files.items()]


def say_corrections(splits: Iterable[Split]) -> list[str]:
    corrections = corrections_of(splits)
    for correction in corrections:
        print(correction, file=sys.stderr)
    return corrections


def columns_in_words(splits: Iterable[Split]) -> list[str]:
    """For each layout, which column served for what, and which were left unused."""
    files = defaultdict(list)
    for split in splits:
        if columns := getattr(split.layout, "columns", ()):
            files[split.layout.names, columns].append(split.source.name)
    lines = []
    for (names, columns), alike in files.items():
        served: dict[str, dict[str, None]] = defaultdict(dict)
        for key, place in sorted(columns, key=lambda column: column[1]):
            served[_SERVES.get(key) or field_of(key)][_shown(names[place])] = None
        used = {place for _, place in columns}
        unused = [_shown(name) for place, name in enumerate(names) if name and place not in used]
        lines += [f"Columns of {_named(alike)}:", *(f"  {field:<13} {', '.join(own)}" for field, own in served.items())]
        more = f" and {len(unused) - _MOST_UNUSED:,} more" if len(unused) > _MOST_UNUSED else ""
        lines += [f"  {'(unused)':<13} {', '.join(unused[:_MOST_UNUSED])}{more}"] if unused else []
    return lines


def _shown(name: str) -> str:
    return name[-80:] if name.isprintable() else repr(name[-80:])


def _named(files: list[str]) -> str:
    first, *others = dict.fromkeys(files)
    return f"{first} and {len(others):,} more" if others else first
