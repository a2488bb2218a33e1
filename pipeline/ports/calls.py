"""The stage: stays and hauls in, rows of `port_calls` and `voyages` out."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from pipeline.activity.settings import EventSettings
from pipeline.events.spans import declared
from pipeline.identity.declarations import Texts, names_of
from pipeline.identity.flags import flags_of
from pipeline.places.ports import Port
from pipeline.ports.itinerary import ROWS_PER_STEP, close_all, follow
from pipeline.ports.piers import PIERS, STOPPING, find_stops
from pipeline.ports.records import CLOSED, STAY, TRACK, VOYAGE
from pipeline.ports.stays import placed_stays
from pipeline.ports.tables import PORT_CALLS, VOYAGES
from pipeline.stage.batch import Batch
from pipeline.stage.outputs import Outputs
from pipeline.stage.stage import Setup, Stage
from pipeline.state.arrays import Arrays, chosen
from pipeline.state.declared import per_track
from pipeline.state.stored import json_array
from pipeline.tables import Table
from pipeline.tracks.batches import track_ids
from pipeline.tracks.settings import TrackSettings
from pipeline.units import DAY_MS, HOUR_MS, SECOND_MS

_BLANK = np.zeros(1, TRACK)


class Calls(Stage):
    """A call stays open while its vessel is switched off in port: until it is back, or is about to be forgotten."""

    name, needs_windows = "calls", False
    _tracks = per_track(TRACK)
    _stopping = per_track(STOPPING)
    _piers = per_track(PIERS)

    def __init__(self, setup: Setup) -> None:
        self._gazetteer, self._leave_m = setup.gazetteer, float(setup.get(EventSettings).leave_m)
        self._longest_silence_ms = int(0.9 * setup.get(TrackSettings).forget_days * DAY_MS)
        # The tracker may have dropped a name by the time that its call closes.
        self._silent_names: dict[int, str | None] = {}

    @classmethod
    def tables(cls, classes: tuple[str, ...]) -> list[Table]:
        return [PORT_CALLS, VOYAGES]

    def feed(self, batch: Batch) -> None:
        if len(batch.windows):
            self._follow(batch)
        if len(silent_ms := batch.tracked.silent_ms):
            self._close(np.flatnonzero(silent_ms[: len(self._tracks)] > self._longest_silence_ms), batch.out)
            if len(self._silent_names) > 2 * len(self._tracks):
                self._silent_names = self._names_in_use()
        if batch.is_last:
            self._close(np.arange(len(self._tracks)), batch.out)

    def _follow(self, batch: Batch) -> None:
        self.make_room(batch.slots)
        headers, names = batch.windows.headers, batch.windows.names
        stops = np.zeros(len(batch.fixes) // 2 + len(headers), STAY)
        stops = stops[: find_stops(headers, batch.fixes, batch.bounds, self._leave_m, self._stopping, stops)]
        stays = placed_stays(batch.spans, batch.span_roles, stops, self._gazetteer)
        closed = batch.hauled.closed
        hauls = np.column_stack([closed["window"], closed["start"]["t"], closed["end"]["t"]])
        out = np.empty(ROWS_PER_STEP * (len(headers) + len(stays)), TRACK)
        count = follow(
            headers, batch.fixes, batch.bounds, batch.event_roles, stays, hauls, self._longest_silence_ms,
            _BLANK, self._tracks, self._piers, out,
        )  # fmt: skip
        if len(ending := headers["name"][headers["ends"]]):
            self._silent_names |= dict(zip(ending.tolist(), names_of(ending, names), strict=True))
        if count:
            self._put(out[:count], names, batch.out)

    def state(self) -> Arrays:
        return super().state() | {"names": json_array(list(self._names_in_use().items()))}

    def load(self, state: Arrays) -> None:
        super().load(state)
        self._silent_names = dict(orjson.loads(state["names"].tobytes())) if "names" in state else {}

    def _names_in_use(self) -> dict[int, str | None]:
        keys = self._tracks["name"][self._unfinished(slice(None))].tolist()
        return {key: self._silent_names[key] for key in keys if key in self._silent_names}

    def _unfinished(self, slots: np.ndarray | slice) -> np.ndarray:
        """Which are silent in a call or on a fishing trip."""
        tracks = self._tracks
        return tracks["is_silent"][slots] & (tracks["call"]["active"][slots] | (tracks["fished_ms"][slots] > 0))

    def _close(self, slots: np.ndarray, outputs: Outputs) -> None:
        if len(slots := slots[self._unfinished(slots)]):
            out = np.empty(3 * len(slots), TRACK)
            self._put(out[: close_all(slots, self._tracks, out)], {}, outputs)

    def _put(self, tracks: np.ndarray, names: Texts, outputs: Outputs) -> None:
        is_voyage = tracks["row"] >= VOYAGE
        for table, columns_of, which in ((PORT_CALLS, self._calls, ~is_voyage), (VOYAGES, self._voyages, is_voyage)):
            if which.any():
                own = chosen(tracks, which)
                outputs.add(table, table.rows(**self._vessels(own, names), **columns_of(own)))

    def _vessels(self, tracks: np.ndarray, names: Texts) -> dict[str, Any]:
        known = zip(names_of(tracks["name"], names), tracks["name"].tolist(), strict=True)
        return {
            "mmsi": tracks["mmsi"],
            "track_id": track_ids(tracks),
            "name": [name or self._silent_names.get(key) for name, key in known],
            "flag": flags_of(tracks["mmsi"]),
            "ship_type": declared(tracks),
        }

    def _calls(self, tracks: np.ndarray) -> dict[str, Any]:
        calls, is_closed = tracks["call"], tracks["row"] == CLOSED
        start, end, has_berth = calls["arrival"]["t"], calls["departure"]["t"], calls["berths"] > 0
        ports = self._gazetteer.harbours(calls["where"])
        previous = self._ports(tracks["origin"], tracks["has_origin"])
        return {
            "call_id": _ids(tracks, "call", start),
            "version": calls["version"],
            "is_closed": is_closed,
            "port_id": [port.id for port in ports],
            "port": [port.name for port in ports],
            "country": [port.country for port in ports],
            "unlocode": [port.unlocode for port in ports],
            "start": start,
            "berthed": pa.array(calls["berthed"], mask=~has_berth),
            "end": pa.array(end, mask=~is_closed),
            "lat": calls["where"]["lat"],
            "lon": calls["where"]["lon"],
            "duration_h": np.where(is_closed, (end - start) / HOUR_MS, np.nan),
            "waited_h": np.where(has_berth, calls["waited_ms"] / HOUR_MS, np.nan),
            "anchored_h": calls["anchored_ms"] / HOUR_MS,
            "moored_h": calls["moored_ms"] / HOUR_MS,
            "berths": calls["berths"],
            "previous_port_id": [port and port.id for port in previous],
            "previous_port": [port and port.name for port in previous],
            "began_before": calls["began_before"],
            "cut_short": pa.array(calls["cut_short"], mask=~is_closed),
        }

    def _voyages(self, tracks: np.ndarray) -> dict[str, Any]:
        left, arrived = tracks["left"], tracks["call"]["arrival"]
        origins = self._ports(tracks["origin"], tracks["has_origin"] & ~tracks["left_from_sea"])
        ports = self._ports(tracks["call"]["where"], tracks["row"] == VOYAGE)
        start = np.where(left["t"] > 0, left["t"], tracks["track_start"])
        return {
            "voyage_id": _ids(tracks, "voyage", start),
            "from_port_id": [port and port.id for port in origins],
            "from_port": [port and port.name for port in origins],
            "to_port_id": [port and port.id for port in ports],
            "to_port": [port and port.name for port in ports],
            "start": start,
            "end": arrived["t"],
            "duration_h": (arrived["t"] - start) / HOUR_MS,
            "distance_m": arrived["odometer_m"] - left["odometer_m"],
            "fishing_h": tracks["call"]["fished_ms"] / HOUR_MS,
            "silent_h": (arrived["silent_ms"] - left["silent_ms"]) / HOUR_MS,
        }

    def _ports(self, spots: np.ndarray, is_known: np.ndarray) -> list[Port | None]:
        ports = iter(self._gazetteer.harbours(spots[is_known]))
        return [next(ports) if each else None for each in is_known.tolist()]


def _ids(tracks: np.ndarray, series: str, start: np.ndarray) -> list[str]:
    pairs = zip(track_ids(tracks), (start // SECOND_MS).tolist(), strict=True)
    return [f"{track}-{series}-{second}" for track, second in pairs]
