"""What a live job keeps beside its checkpoints, so that the same command resumes it and a wrong one is refused."""

import fcntl
import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jobs.analysis import Analysis
from jobs.java import cache_folder
from pipeline.engine.recipe import Recipe
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.places.zones import load_zones
from pipeline.settings import option_name
from pipeline.state.migrations import STATE_VERSION
from pipeline.state.stored import check_version

_FILE = "job.json"
_KEPT_RECIPES = 4
_SHAPES_STATE = "the saved tracks were built with it"
# What a resumed job cannot change, and why. Every other setting takes effect from the resume on.
_FIXED = {
    "topic": "the saved offsets are that topic's",
    "out": "the state knows which files it has written there",
    "topic_prefix": "unfinished transactions belong to those topics",
    "shards": "it decides which state holds which vessel",
    "window_h": _SHAPES_STATE,
    "lateness_min": _SHAPES_STATE,
}
_FIXED_MODELS = {"classes": ("--model", "open events"), "gear_state": ("--gear-model", "running profiles")}


class History:
    """Refuses a job that does not fit what `state` holds, and a new one whose `out` is in use."""

    def __init__(self, state: Folder, out: Folder, analysis: Analysis, topic: str, topic_prefix: str) -> None:
        self.folder, self._analysis = state, analysis
        self.checkpoints, self.savepoints = state / "checkpoints", state / "savepoints"
        # A folder that holds its own state can be moved.
        place = "" if state.location.startswith(f"{out.location}/") else out.location
        given = {"topic": topic, "out": place, "topic_prefix": topic_prefix, "shards": analysis.job.shards}
        models = {"classes": analysis.about["classes"], "gear_state": analysis.gear_state}
        fixed = {name: value for name, value in (given | analysis.recipe.settings()).items() if name in _FIXED}
        self._fixed = fixed | asdict(analysis.recipe.compression) | models
        stored = state.get(_FILE)
        self._record: dict[str, Any] = {"format_version": STATE_VERSION, "id": uuid.uuid4().hex[:12], "recipes": {}}
        if stored is None:
            out.refuse_if_used()
            return
        try:
            self._record = json.loads(stored)
        except ValueError as error:
            raise UserError(f"{state.location}/{_FILE} is damaged: {error}") from error
        check_version(self._record["format_version"])
        for name, was in self._record["fixed"].items():
            if self._fixed[name] != was:
                raise UserError(f"This does not fit the state in {state.location}: {self._misfit(name, was)}")

    @property
    def id(self) -> str:
        return self._record["id"]

    def start_offsets(self, if_new: dict[int, int]) -> dict[int, int]:
        """Kept, so that a job killed before its first checkpoint starts at the same place again."""
        stored = self._record.setdefault("start_offsets", if_new)
        return {int(partition): offset for partition, offset in stored.items()}

    def restore_settings(self) -> tuple[Folder | None, dict[str, str]]:
        """The newest savepoint or checkpoint, and the settings that make Flink start from it."""
        newest = self.folder.newest("_metadata")
        if newest is None:
            return None, {}
        # Flink deletes a claimed checkpoint once it has a newer one. A savepoint stays the user's.
        mode = "CLAIM" if newest.location.startswith(self.checkpoints.location) else "NO_CLAIM"
        return newest, {"execution.state-recovery.path": newest.uri, "execution.state-recovery.claim-mode": mode}

    def save(self, scratch: Path) -> dict[str, Recipe]:
        """Returns the last few recipes by fingerprint, today's last."""
        recipe, recipes = self._analysis.recipe, {}
        fingerprint = recipe.fingerprint()
        earlier = [item for item in self._record["recipes"].items() if item[0] != fingerprint][-_KEPT_RECIPES:]
        for name, settings in earlier:
            recipes[name] = replace(recipe.with_settings(settings), zones=None)
            if zones := self.folder.get(f"zones/{name}.geojson"):
                (scratch / "zones.geojson").write_bytes(zones)
                recipes[name] = replace(recipes[name], zones=load_zones(scratch / "zones.geojson"))
        if recipe.zones is not None:
            self.folder.put(f"zones/{fingerprint}.geojson", recipe.zones.geojson().encode())
        self._record |= {"fixed": self._fixed, "recipes": dict([*earlier, (fingerprint, recipe.settings())])}
        self.folder.put(_FILE, json.dumps(self._record, indent=2).encode())
        return recipes | {fingerprint: recipe}

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Two jobs on one state would fence each other's transactions. The lock goes with this process."""
        locks = cache_folder() / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        with (locks / hashlib.sha256(self.folder.location.encode()).hexdigest()[:16]).open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"Another `wakeline stream` here is using {self.folder.location}.") from None
            yield

    def _misfit(self, name: str, was: Any) -> str:
        if name in _FIXED_MODELS:
            option, what = _FIXED_MODELS[name]
            return f"its {what} need a {option} like the last one ({was}). Use such a model, or a new --out folder."
        why = _FIXED.get(name, "the unfinished track pieces were compressed with it")
        return f"{option_name(name)} was {was}, not {self._fixed[name]}, and {why}. Keep it, or use a new --out folder."
