"""From the arrays of each format version to those of the next. What is only added needs no step here."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pipeline.state import version_1, version_2
from pipeline.state.arrays import Arrays


def _from_version_1(state: Arrays) -> Arrays:
    parts = {"settler": "reorder", "slider": "windows", "spells": "episodes"}
    fields = {"lane": "ordinal", "rival_lane": "rival_ordinal", "position": "record_number"}
    state = {"/".join(parts.get(part, part) for part in name.split("/")): array for name, array in state.items()}
    if (points := "engine/compressor/points") in state:
        state[points] = state[points].view(version_1.POINT)
        state["engine/compressor/open"]["size"] //= version_1.POINT.itemsize
    if "times" in state:
        state["swept_minutes"], state["sighted_t"] = map(np.array, state.pop("times"))
    return {name: array.view(_renamed(array.dtype, fields)) for name, array in state.items()}


def _from_version_2(state: Arrays) -> Arrays:
    parts = {"in_step": "alignment", "sighted_t": "watermark_t", "strays": "unassociated"}
    fields = {"born": "track_start", "rival_born": "rival_start", "stray_count": "unassociated_count"}
    state = {"/".join(parts.get(part, part) for part in name.split("/")): array for name, array in state.items()}
    state = {_moved(name): array.view(_renamed(array.dtype, fields)) for name, array in state.items()}
    version_2.pack_lists(state)
    return state


_MOVED_IN_VERSION_3 = {
    "unmoved/": "network/unmoved/",
    "profiles/": "vessels/profiles/",
    "compressor/": "tracks/compressor/",
    "events/classes": "activity/classes",
    "events/observer/": "fixes/",
    "events/hearings/": "gap/hearings/",
    "events/losses/": "gap/losses/",
    "events/sightings/": "encounter/sightings/",
    "events/loitering/": "loitering/idle/",
    "events/shared_mmsi/episodes": "shared_mmsi/in_turn/episodes",
    "events/": "",
}


def _moved(name: str) -> str:
    for old, new in _MOVED_IN_VERSION_3.items():
        if name.startswith(f"engine/{old}"):
            return name.replace(old, new, 1)
    return name


_STEPS: dict[int, Callable[[Arrays], Arrays]] = {1: _from_version_1, 2: _from_version_2}
STATE_VERSION = max(_STEPS) + 1


def migrated(state: Arrays, version: int) -> Arrays:
    for number in range(version, STATE_VERSION):
        state = _STEPS[number](state)
    return state


def _renamed(dtype: np.dtype, names: Mapping[str, str]) -> np.dtype:
    """The same layout, with fields renamed at any depth."""
    if dtype.subdtype:
        return np.dtype((_renamed(dtype.base, names), dtype.shape))
    if dtype.fields is None:
        return dtype
    layout: Any = {
        "names": [names.get(name, name) for name in dtype.fields],
        "formats": [_renamed(field[0], names) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }
    return np.dtype(layout)
