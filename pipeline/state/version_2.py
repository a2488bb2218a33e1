"""Format version 2 kept a track's window, its waiting reports and its open piece whole. Now they are packed lists."""

import numpy as np

from pipeline.state.arrays import Arrays, chosen, conformed
from pipeline.state.packed_lists import packable, packed
from pipeline.state.version_1 import rows_type

_WINDOWS, _REORDER, _COMPRESSOR = "engine/tracker/windows/", "engine/tracker/reorder/", "engine/tracks/compressor/"
_NEVER = -(2**60)
_FIX = "t:i8 lat:f8 lon:f8 sog:f4 cog:f4 heading:f4"
_KEPT = rows_type("t:i8 lat:i4 lon:i4 odometer_m:f4 sog:u2 cog:u2 heading:u2 nav_status:i1 flags:u1", align=False)
_WAITING = rows_type(f"{_FIX} odometer_m:f4 ship_type:i2 nav_status:i1 flags:u1", align=False)
_VERTEX = rows_type(f"{_FIX} sog_sum:f4 reports:i4 ship_type:i2 nav_status:i1 flags:u1", align=False)


def pack_lists(state: Arrays) -> None:
    if f"{_WINDOWS}rings" in state:
        _pack_windows(state)
        _pack_queues(state)
    if (held := state.get(f"{_COMPRESSOR}held")) is not None:
        lengths = state[f"{_COMPRESSOR}tracks"]["count"]
        state[f"{_COMPRESSOR}held"], state[f"{_COMPRESSOR}pool"] = packed(conformed(held.ravel(), _VERTEX), lengths)


def _pack_windows(state: Arrays) -> None:
    """A window was a ring, addressed by time. A track that had ended still named the ring that it had given back."""
    slides, rings, free = state[f"{_WINDOWS}slides"], state.pop(f"{_WINDOWS}rings"), state.pop(f"{_WINDOWS}free")
    rings, newest, lengths = conformed(rings, _KEPT), np.zeros(len(slides), _KEPT), np.zeros(len(slides), np.int64)
    slots = np.flatnonzero(np.isin(slides["ring"], np.setdiff1d(np.arange(len(rings)), free[1 : free[0] + 1])))
    slots = slots[rings["t"].max(axis=1)[slides["ring"][slots]] == slides["newest_t"][slots]]
    own = slides["ring"][slots].astype(np.int64)
    places = own[:, None] * rings.shape[1] + rings["t"][own].argsort(axis=1)
    rows = rings.reshape(-1)
    is_used = rows["t"][places[:, :-1]] != _NEVER
    newest[slots], lengths[slots] = rows[places[:, -1]], is_used.sum(axis=1)
    state[f"{_WINDOWS}newest"] = newest.view(packable(_KEPT))
    state[f"{_WINDOWS}earlier"], state[f"{_WINDOWS}pool"] = packed(chosen(rows, places[:, :-1][is_used]), lengths)


def _pack_queues(state: Arrays) -> None:
    """A queue was a linked list of nodes."""
    queues, nodes, _ = state[f"{_REORDER}queues"], state.pop(f"{_REORDER}nodes"), state.pop(f"{_REORDER}free")
    lengths = queues["length"]
    following, places = queues["first"][lengths > 0], (lengths.cumsum() - lengths)[lengths > 0]
    in_order = np.empty(lengths.sum(), np.int64)
    while len(following):
        in_order[places], following = following, nodes["next"][following]
        following, places = following[following >= 0], places[following >= 0] + 1
    rows = conformed(chosen(nodes, in_order), _WAITING)
    state[f"{_REORDER}waiting"], state[f"{_REORDER}pool"] = packed(rows, lengths)
