"""Episodes that are kept for each track and zone, since zones overlap. Only those in progress take memory."""

from collections import defaultdict
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
import shapely

from pipeline.alerts.alert import Alert
from pipeline.alerts.episodes import EPISODE, EpisodeLimits, advance
from pipeline.places.zones import Area, Zones
from pipeline.stage.batch import Batch
from pipeline.stage.stage import Setup
from pipeline.state.arrays import Arrays, conformed, with_room


class ZoneAlert(Alert):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._limits, self._zones = self.limits(), setup.get(Zones)
        self._episodes = np.zeros(0, EPISODE)
        self._rows: dict[int, dict[str, int]] = {}  # by slot and zone name, which outlasts edits to the zones file
        self._free: list[int] = []

    def limits(self) -> EpisodeLimits:
        raise NotImplementedError

    def _watches(self, area: Area) -> bool:
        return True

    def _counts(self, area: Area, batch: Batch, fixes: np.ndarray) -> np.ndarray | bool:
        """Which of these fixes, all inside the area, meet the alert's condition."""
        return True

    def _confirms(self, batch: Batch, window: int, zone: str, held_t: int) -> bool:
        """Whether an episode may open in this window, if its condition last held at `held_t`."""
        return True

    def _advance(self, batch: Batch, wanted: np.ndarray, confirmed: np.ndarray) -> tuple[np.ndarray, list[str]]:
        """What opened or closed, and in which zones. The condition can hold only in windows that are `wanted`."""
        inside, slots = self._inside(batch, wanted), batch.windows.headers["slot"].tolist()
        runs: list[tuple[int, int, str]] = []
        confirms: list[bool] = []
        held_t: dict[int, int] = {}
        holds, sizes = [], np.diff(batch.bounds).tolist()
        for window, slot in enumerate(slots):
            here = inside.get(window, {})
            for name in here:
                if name not in self._rows.setdefault(slot, {}):
                    self._rows[slot][name] = self._new_row()
            for name, row in self._rows.get(slot, {}).items():
                runs.append((row, window, name))
                holds.append(here[name] if name in here else np.zeros(sizes[window], np.bool_))
                if name in here:
                    held_t[row] = batch.fixes["t"][batch.bounds[window] + np.flatnonzero(here[name])[-1]]
                last_t = held_t.get(row, self._episodes["end"][row])
                confirms.append(confirmed[window] and self._confirms(batch, window, name, last_t))
        if not runs:
            return self._episodes[:0], []
        rows, windows, names = zip(*runs, strict=True)
        spans = advance(
            self._limits,
            self._episodes,
            batch,
            np.array(rows),
            np.array(windows),
            np.concatenate(holds),
            np.array(confirms),
        )
        active = self._episodes["active"]
        for row, slot, name in {(row, slots[window], name) for row, window, name in runs if not active[row]}:
            self._free.append(row)
            del self._rows[slot][name]
        return spans, [names[run] for run in spans["run"].tolist()]

    def _new_row(self) -> int:
        if not self._free:
            count = len(self._episodes)
            self._episodes = with_room(self._episodes, count + 1)
            self._free = list(range(count, len(self._episodes)))
        return self._free.pop()

    def _inside(self, batch: Batch, wanted: np.ndarray) -> dict[int, dict[str, np.ndarray]]:
        """By window and zone, where the condition holds at all: at which of the window's fixes."""
        found: dict[int, dict[str, np.ndarray]] = defaultdict(dict)
        if not self._zones.areas or not wanted.any():
            return found
        fixes, bounds = batch.fixes, batch.bounds
        lon, lat, leads = fixes["lon"], fixes["lat"], bounds[:-1]
        if not (wanted := wanted & np.logical_or.reduceat(self._zones.may_hold(lat, lon), leads)).any():
            return found
        corners = [extreme.reduceat(axis, leads)[wanted] for extreme in (np.minimum, np.maximum) for axis in (lon, lat)]
        boxes, numbers = self._zones.near(shapely.box(*corners))
        near: dict[int, set[int]] = defaultdict(set)
        for window, number in zip(wanted.nonzero()[0][boxes].tolist(), numbers.tolist(), strict=True):
            if self._watches(self._zones.areas[number]):
                near[number].add(window)
        for number, members in near.items():
            area, windows = self._zones.areas[number], np.array(sorted(members))
            sizes = bounds[windows + 1] - bounds[windows]
            starts = sizes.cumsum() - sizes
            which = (bounds[windows] - starts).repeat(sizes) + np.arange(sizes.sum())
            holds = shapely.intersects_xy(area.shape, lon[which], lat[which])
            holds[holds] = self._counts(area, batch, which[holds])
            hit = np.logical_or.reduceat(holds, starts)
            for window, start, size in zip(*(each[hit].tolist() for each in (windows, starts, sizes)), strict=True):
                earlier, own = found[window].get(area.name), holds[start : start + size]
                found[window][area.name] = own if earlier is None else own | earlier
        return found

    def state(self) -> Arrays:
        kept = [(slot, name, row) for slot, rows in self._rows.items() for name, row in rows.items()]
        names, zones = np.unique(np.array([name for _, name, _ in kept], np.str_), return_inverse=True)
        return {
            "slots": np.array([slot for slot, _, _ in kept], np.int64),
            "names": names,
            "zones": zones,
            "episodes": self._episodes[[row for _, _, row in kept]],
        }

    def load(self, state: Arrays) -> None:
        if not state:
            return
        self._episodes, self._rows, self._free = conformed(state["episodes"], EPISODE), {}, []
        for row, (slot, name) in enumerate(zip(state["slots"], state["names"][state["zones"]], strict=True)):
            self._rows.setdefault(int(slot), {})[str(name)] = row


def zone_rows(batch: Batch, kind: str, spans: np.ndarray, zones: list[str], **columns: Any) -> pa.Table | None:
    if not len(spans):
        return None
    series = [f"{kind}-{blake2b(zone.encode(), digest_size=6).hexdigest()}" for zone in zones]
    return batch.rows(spans, series, type=[kind] * len(spans), zone=zones, **columns)
