"""Runs an offline method on a stream, by holding each track until it ends or is long enough."""

import numpy as np

from pipeline.compression.paper import kept
from pipeline.compression.settings import CompressionSettings
from pipeline.compression.table import VERTEX, Pieces
from pipeline.state.arrays import Arrays, conformed
from pipeline.state.declared import Stateful
from pipeline.tracks.batches import POINT, Settled
from pipeline.units import HOUR_MS

MOST_POINTS = 20_000
"""Bounds a track's state, and the quadratic worst case of the top-down methods."""
MOST_VERTICES = 4_000
"""A piece must fit in one Kafka message, of 1 MB."""

_OPEN = np.dtype([("slot", "i8"), ("first_t", "i8"), ("carried", "?"), ("size", "i8")])


class Buffered(Stateful):
    def __init__(self, settings: CompressionSettings) -> None:
        self._settings = settings
        self._hold_ms = int(settings.hold_h * HOUR_MS)
        # slot -> its first point's time, whether that point ended the piece before, and its points
        self._open: dict[int, tuple[int, bool, bytearray]] = {}

    def feed(self, settled: Settled) -> Pieces:
        times, raw = settled.points["t"], np.ascontiguousarray(settled.points).view(np.uint8).data
        finished = []
        for run, (slot, start, stop, ends) in enumerate(settled.headers[["slot", "start", "stop", "ends"]].tolist()):
            if start < stop and slot not in self._open:
                self._open[slot] = (int(times[start]), False, bytearray())
            while start < stop:
                first_t, carried, stored = self._open[slot]
                count = len(stored) // POINT.itemsize
                until = min(stop, start + MOST_POINTS - count)
                if times[until - 1] > first_t + self._hold_ms:
                    in_time = int(np.searchsorted(times[start:until], first_t + self._hold_ms, "right"))
                    until = start + max(in_time, 2 - count)
                stored += raw[start * POINT.itemsize : until * POINT.itemsize]
                start = until
                if start < stop:
                    points = np.frombuffer(stored, POINT)
                    # A point just across 180 degrees starts a piece anyway, so it belongs to the next stretch alone.
                    shared = bool(abs(points["lon"][-1] - points["lon"][-2]) <= 180)
                    finished.append((run, carried, points if shared else points[:-1]))
                    self._open[slot] = (int(points["t"][-1]), shared, stored[-POINT.itemsize :])
            if ends and slot in self._open:
                _, carried, stored = self._open.pop(slot)
                finished.append((run, carried, np.frombuffer(stored, POINT)))
        return self._pieces(finished).cut(MOST_VERTICES) if finished else _NO_PIECES

    def _pieces(self, finished: list[tuple[int, bool, np.ndarray]]) -> Pieces:
        runs, carried, stretches = zip(*finished, strict=True)
        points = np.frombuffer(b"".join(stretch.data for stretch in stretches), POINT)
        keep = np.concatenate([kept(stretch, self._settings) for stretch in stretches])
        firsts = np.cumsum([0, *map(len, stretches[:-1])])
        # No line crosses 180 degrees: one piece ends at the report before, and the next starts at the one after.
        starts = np.union1d(firsts, np.flatnonzero(np.abs(np.diff(points["lon"])) > 180) + 1)
        keep[starts] = keep[starts - 1] = True
        chosen = np.flatnonzero(keep)

        vertices, chosen_points = np.empty(len(chosen), VERTEX), points[chosen]
        for name in set(VERTEX.names or ()) & set(POINT.names or ()):
            vertices[name] = chosen_points[name]
        vertices["reports"] = np.diff(chosen, prepend=-1)
        vertices["reports"][np.searchsorted(chosen, firsts[list(carried)])] = 0
        dropped_sog = np.where(keep, 0, points["sog"])
        vertices["sog_sum"] = np.add.reduceat(dropped_sog, np.append(0, chosen[:-1] + 1), dtype=np.float64)

        offsets = np.append(np.searchsorted(chosen, starts), len(chosen))
        sizes = np.diff(offsets)
        new = (sizes > 1) | (vertices["reports"][offsets[:-1]] > 0)
        owners = np.array(runs)[np.searchsorted(firsts, starts, "right") - 1]
        return Pieces(owners[new], np.append(0, np.cumsum(sizes[new])), vertices[np.repeat(new, sizes)])

    def state(self) -> Arrays:
        tracks = [(slot, t, carried, len(held) // POINT.itemsize) for slot, (t, carried, held) in self._open.items()]
        points = b"".join(held for _, _, held in self._open.values())
        return {"open": np.array(tracks, _OPEN), "points": np.frombuffer(points, POINT)}

    def load(self, state: Arrays) -> None:
        if not state:
            return
        self._open, start, points = {}, 0, conformed(state["points"], POINT)
        for slot, first_t, carried, size in conformed(state["open"], _OPEN).tolist():
            self._open[slot] = (first_t, carried, bytearray(points[start : start + size].tobytes()))
            start += size


_NO_PIECES = Pieces(np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, VERTEX))
