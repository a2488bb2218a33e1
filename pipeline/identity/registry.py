"""Who each MMSI is, as known so far: its declarations merged field by field, and its kind."""

import numpy as np

from pipeline.geo import distance_m
from pipeline.identity.declarations import KIND_SHIFT, fields_of, key_of, merged
from pipeline.identity.kinds import CREWED, DRIFTED, FLEW, SAILED, kind_of
from pipeline.kernels import kernel, part_of_kernel
from pipeline.state.arrays import runs_of
from pipeline.state.declared import Stateful, array
from pipeline.units import KNOT_M_PER_S, MINUTE_MS, SECOND_MS

_FIX = np.dtype([("t", "i8"), ("lat", "f4"), ("lon", "f4")])
_ENTRY = np.dtype(
    [
        ("mmsi", "i8"),
        ("key", "i8"),  # of all that is known
        ("declared", "i8"),  # key of the newest declaration
        ("declared_t", "i8"),
        ("heard_t", "i8"),  # 0 before the first message
        ("origin", _FIX),
        ("before", _FIX),  # the start of the last leg
        ("last", _FIX),  # its end
        ("seen", "i8"),
    ]
)
_AFRESH, _LATE, _CHANGED = 16, 32, 64
_SEEN = _AFRESH - 1
_LEG_MS = 2 * MINUTE_MS
# Few currents are as fast as the first, and no ship is as fast as the second.
_SAILS_KN, _FLIES_KN, _FASTEST_KN = 3.0, 60.0, 700.0
# A buoy that is moored in deep water swings for miles.
_DRIFTED_M = 5_000.0


class Registry(Stateful):
    """It takes each vessel's rows one by one, so batches do not show. Python sees only the rows that bring news."""

    _entries = array(_ENTRY)

    def __init__(self, forget_ms: int) -> None:
        self._forget_ms = forget_ms
        self._mmsis = np.zeros(0, np.int64)

    @property
    def keys(self) -> np.ndarray:
        """Those whose texts it still needs."""
        return self._entries["key"]

    def identify(self, rows: np.ndarray, texts: dict[int, str]) -> None:
        """In rows by vessel and time, replaces each declaration's key by that of all that is known by then.

        A row that declares nothing gets one only if the vessel's kind changes with it. New texts go into `texts`.
        """
        is_first, run = runs_of(rows["mmsi"])
        entry_of, news = self._enrol(rows["mmsi"][is_first])[run], np.zeros(len(rows), np.int8)
        _watch(self._entries, entry_of, rows, self._forget_ms, news)
        places, keys = np.flatnonzero(news), []
        previous, key, unread = -1, 0, []
        columns = rows["mmsi"][places], rows["name"][places], self.keys[entry_of[places]], news[places]
        for mmsi, declared, stored, what in zip(*(column.tolist() for column in columns), strict=True):
            key = 0 if what & _AFRESH else key if mmsi == previous else stored
            known, new, previous = texts.get(key, ""), texts.get(declared, ""), mmsi
            text = merged(new, known) if what & _LATE else merged(known, new)
            kind = kind_of(mmsi, fields_of(text)[0], what & _SEEN)
            if key or declared or kind:
                texts[key := key_of(text) | kind << KIND_SHIFT] = text
            if declared and not new:
                unread.append(mmsi)
            keys.append(key)
        if unread:  # A row that was held back has outlived its text, so the same declaration will be news again.
            self._entries["declared"][self._mmsis.searchsorted(unread)] = 0
        _stamp(self._entries, entry_of, rows, news, np.array(keys, np.int64))

    def adopt(self, mmsis: np.ndarray, keys: np.ndarray, heard_t: np.ndarray) -> None:
        """Vessels from a state that was saved without a registry."""
        if not len(self._entries):
            self._enrol(mmsis)
            self._entries["key"], self._entries["heard_t"] = keys, heard_t

    def keep(self, mmsis: np.ndarray) -> None:
        kept = np.isin(self._mmsis, mmsis)
        self._entries, self._mmsis = self._entries[kept], self._mmsis[kept]

    def _enrol(self, mmsis: np.ndarray) -> np.ndarray:
        if len(self._mmsis) != len(self._entries):  # after a load
            self._mmsis = self._entries["mmsi"].copy()
        found = self._mmsis.searchsorted(mmsis)
        unknown = mmsis[self._mmsis.take(found, mode="clip") != mmsis] if len(self._mmsis) else mmsis
        if not len(unknown):
            return found
        places = self._mmsis.searchsorted(unknown := np.unique(unknown))
        self._mmsis = np.insert(self._mmsis, places, unknown)
        as_bytes = self._entries.view(np.uint8).reshape(-1, _ENTRY.itemsize)
        self._entries = np.insert(as_bytes, places, 0, axis=0).view(_ENTRY)[:, 0]
        self._entries["mmsi"] = self._mmsis
        return self._mmsis.searchsorted(mmsis)


@part_of_kernel
def _metres(fix: np.void, other: np.void) -> float:
    return distance_m(float(fix["lat"]), float(fix["lon"]), float(other["lat"]), float(other["lon"]))


@part_of_kernel
def _knots(fix: np.void, later: np.void) -> float:
    return _metres(fix, later) / (later["t"] - fix["t"]) * SECOND_MS / KNOT_M_PER_S


@part_of_kernel
def _place(fix: np.void, at: np.void) -> None:
    fix["t"], fix["lat"], fix["lon"] = at["t"], at["lat"], at["lon"]


@part_of_kernel
def _motion(entry: np.void, row: np.void) -> int:
    """What the last two legs show. Both must agree with the way made good over them, as no wild fix does."""
    origin, before, last, seen = entry["origin"], entry["before"], entry["last"], 0
    if before["t"]:
        first_kn, second_kn, good_kn = _knots(before, last), _knots(last, row), _knots(before, row)
        slowest_kn, fastest_kn = min(first_kn, second_kn, good_kn), max(first_kn, second_kn)
        if slowest_kn >= _SAILS_KN and fastest_kn < _FLIES_KN:
            seen = SAILED
        elif slowest_kn >= _FLIES_KN and fastest_kn < min(_FASTEST_KN, 2 * good_kn):
            seen = FLEW
        if fastest_kn < _SAILS_KN and not origin["t"]:
            _place(origin, last)
        elif fastest_kn < _SAILS_KN and not entry["seen"] & DRIFTED and _metres(origin, last) > _DRIFTED_M:
            seen = DRIFTED
    _place(before, last)
    _place(last, row)
    return seen


@kernel
def _watch(entries: np.ndarray, entry_of: np.ndarray, rows: np.ndarray, forget_ms: int, news: np.ndarray) -> None:
    """Marks the rows that may change who a vessel is, with what has been seen of it by then."""
    for index in range(len(rows)):
        row, entry, what = rows[index], entries[entry_of[index]], 0
        if not entry["heard_t"] or row["t"] - entry["heard_t"] > forget_ms:
            entry["declared"] = entry["declared_t"] = entry["seen"] = 0
            entry["origin"]["t"] = entry["before"]["t"] = entry["last"]["t"] = 0
            what = _AFRESH
        entry["heard_t"] = max(entry["heard_t"], row["t"])
        if row["name"]:
            what |= _CHANGED if row["name"] != entry["declared"] else 0
            if row["t"] >= entry["declared_t"]:
                entry["declared"], entry["declared_t"] = row["name"], row["t"]
            elif what:
                what |= _LATE
        # Status 0 is also what a missing one is written as, and the codes below 30 are also those of aids' types.
        seen = entry["seen"] | (CREWED if 0 < row["nav_status"] <= 8 or row["ship_type"] >= 30 else 0)
        if row["t"] - entry["last"]["t"] >= _LEG_MS and not np.isnan(row["lat"]):
            seen |= _motion(entry, row)
        if what or seen != entry["seen"]:
            entry["seen"], news[index] = seen, what | seen | _CHANGED


@kernel
def _stamp(entries: np.ndarray, entry_of: np.ndarray, rows: np.ndarray, news: np.ndarray, keys: np.ndarray) -> None:
    used = 0
    for index in range(len(rows)):
        row, entry = rows[index], entries[entry_of[index]]
        before = 0 if news[index] & _AFRESH else entry["key"]
        if news[index]:
            entry["key"], used = keys[used], used + 1
        if row["name"] or entry["key"] != before:
            row["name"] = entry["key"]
