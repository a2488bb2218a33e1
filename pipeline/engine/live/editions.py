"""The user's zones, places, registry and lists as they change while a live job runs.

An edition is one version of each. The command puts it into the result folder, and the workers look there every few
seconds. Unlike a broadcast through Flink, that takes a file of any size, and does not copy it into every checkpoint.
"""

import json
import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.identity.fleet_register import FleetRegister
from pipeline.identity.watch_lists import WatchLists
from pipeline.output.folder import STATE, Folder
from pipeline.packed import Packed
from pipeline.places.own import Places
from pipeline.places.zones import Zones

KINDS: dict[str, type[Packed]] = {"zones": Zones, "places": Places, "registry": FleetRegister, "lists": WatchLists}
_FOLDER, _HISTORY = f"{STATE}/editions", "history.json"
_KEPT = 20
"""A restore may need an edition that is no longer the newest."""
_LOOK_EVERY_S = 3


def publish(out: Folder, layers: Mapping[str, Packed], keeps_others: bool) -> str:
    """Makes these the newest versions, and returns the edition's name. It lists each layer's digest."""
    folder = out / _FOLDER
    history, stored = _history(folder), set(folder.names())
    digests = json.loads(history[-1]) if keeps_others and history else {}
    for kind, layer in layers.items():
        digests[kind] = layer.digest
        if _file(kind, layer.digest) not in stored:
            folder.put(_file(kind, layer.digest), layer.packed())
    edition = json.dumps(digests, sort_keys=True)
    history = [*(each for each in history if each != edition), edition][-_KEPT:]
    folder.put(_HISTORY, json.dumps(history).encode())
    needed = {_file(*layer) for each in history for layer in json.loads(each).items()}
    folder.delete(*(name for name in stored - needed if name.endswith(".arrow")))
    return edition


class Editions:
    """A worker's view. `config` has the layers of the edition `first`, with which the job was submitted."""

    def __init__(self, out: Folder, config: PipelineConfig, first: str) -> None:
        self._folder, self._config, self._first, self.newest = out / _FOLDER, config, first, first

    def open(self) -> None:
        self._closed = threading.Event()
        self.look()
        threading.Thread(target=self._keep_looking, daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def look(self) -> None:
        """A new edition is read here, so that no batch waits for that. After a failure, the next look tries again."""
        with suppress(OSError, UserError):
            if (history := _history(self._folder)) and history[-1] != self.newest:
                self._with_layers(history[-1])
                self.newest = history[-1]

    def config_of(self, edition: str) -> PipelineConfig:
        """One that is too old to have been kept gives the newest."""
        with suppress(FileNotFoundError):
            return self._with_layers(edition)
        return self._with_layers(self.newest)

    def _with_layers(self, edition: str) -> PipelineConfig:
        digests, first = json.loads(edition), json.loads(self._first)
        changed: dict[str, Any] = {
            kind: digests.get(kind) and _layer(self._folder.location, kind, digests[kind])
            for kind in KINDS
            if digests.get(kind) != first.get(kind)
        }
        return replace(self._config, **changed)

    def _keep_looking(self) -> None:
        while not self._closed.wait(_LOOK_EVERY_S):
            self.look()


def _history(folder: Folder) -> list[str]:
    return json.loads(folder.get(_HISTORY) or b"[]")


def _file(kind: str, digest: str) -> str:
    return f"{kind}-{digest}.arrow"


@lru_cache(maxsize=2 * len(KINDS))
def _layer(folder: str, kind: str, digest: str) -> Packed:
    """Once a process, however many shards it has."""
    if (packed := Folder(folder).get(_file(kind, digest))) is None:
        raise FileNotFoundError(_file(kind, digest))
    return KINDS[kind].unpacked(packed)
