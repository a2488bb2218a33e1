"""What a live job keeps beside its checkpoints, so that the same command resumes it and a wrong one is refused."""

import json
import uuid
from dataclasses import asdict
from typing import Any

from jobs.analysis import Analysis
from jobs.live.checkpoints import CHECKPOINTS, SAVEPOINTS, Checkpoint
from jobs.live.kafka_record import KafkaRecord
from pipeline.engine.upgrade import version_1
from pipeline.engine.upgrade.build import build_of
from pipeline.errors import UserError
from pipeline.output.folder import STATE, Folder
from pipeline.output.lease import lease
from pipeline.output.ledger import Ledger
from pipeline.output.written import Written
from pipeline.settings import option_name
from pipeline.state.migrations import STATE_VERSION
from pipeline.state.stored import check_version

_FILE = "job.json"
# What a resumed job cannot change besides `Analysis.fixed`, and why.
_FIXED = {
    "topic": "the saved offsets are that topic's",
    "out": "the state knows which files it has written there",
    "topic_prefix": "its readers would miss the rows to come",
}


class History:
    """Refuses a job that does not fit what `state` holds, and a new one whose `out` holds more than a backfill."""

    def __init__(self, state: Folder, out: Folder, analysis: Analysis, topic: str, topic_prefix: str) -> None:
        self.folder, self._out, self._analysis = state, out, analysis
        self.checkpoints, self.savepoints = state / CHECKPOINTS, state / SAVEPOINTS
        # A folder that holds its own state can be moved.
        place = "" if state.location.startswith(f"{out.location}/") else out.location
        self._fixed = {"topic": topic, "out": place, "topic_prefix": topic_prefix}
        self.backfill = Ledger.of(out)
        stored = state.get(_FILE)
        self.is_new = stored is None
        self._record: dict[str, Any] = {"id": _new_id(), "fixed": self._fixed}
        if stored is not None:
            self._load(stored)
        elif self.backfill and not (out / STATE).get(_FILE) and "updated" not in (out.summary() or {}):
            analysis.check_fit(self.backfill.fixed, out.location)
        else:
            out.refuse_if_used()
        self._fixed |= analysis.fixed
        self.kafka = KafkaRecord(**self._record.get("kafka", {}))
        self._places: list[str] = self._record.setdefault("places", [])

    def _load(self, stored: bytes) -> None:
        try:
            self._record = json.loads(stored)
        except ValueError as error:
            raise UserError(f"{self.folder.location}/{_FILE} is damaged: {error}") from error
        if elsewhere := self._record.get("state"):
            raise UserError(f"The job that writes to {self._out.location} was started with --state {elsewhere}.")
        check_version(self._record["format_version"])
        self._record = version_1.job_record(self._record)
        for name in ("topic", "out"):
            if self._fixed[name] != self._record["fixed"][name]:
                raise self._misfit(name)
        self._analysis.check_fit(self._record["fixed"], self.folder.location)

    @property
    def id(self) -> str:
        return self._record["id"]

    @property
    def name(self) -> str:
        """Of its consumer group, and the beginning of its transactions' names."""
        return f"wakeline-{self.id}"

    @property
    def upgrade(self) -> str:
        """Names the last change of the job's code, settings or models. It is empty until the first."""
        return self._record.get("upgrade", "")

    @property
    def topic_prefix(self) -> str:
        return self._record["fixed"]["topic_prefix"]

    @property
    def original(self) -> Folder | None:
        """Where the job last ran, if this folder is a copy of that one, or was moved from there."""
        return Folder(self._places[-1]) if self._places[-1:] not in ([], [self._out.location]) else None

    def newest(self) -> Checkpoint | None:
        return Checkpoint.newest(self.folder)

    def refuse_unless_resumable(self) -> None:
        has_rows = Written.of(self._out).before or (self._out.summary() and not self.backfill)
        if has_rows and not self.newest():
            raise UserError(
                f"{self._out.location} holds this job's rows, but {self.folder.location} holds no checkpoint to go on "
                f"from. Put its last savepoint into {self.savepoints.location}, or use a new --out folder."
            )

    def refuse_beside_original(self) -> None:
        """The two would abort each other's transactions."""
        original = self.original
        if original and original.is_local == self._out.is_local and original.names(".writers"):
            try:
                with lease(original, "wakeline stream"):
                    return
            except UserError as error:
                raise UserError(f"{error} To run this copy beside it, give it its own --topic-prefix.") from None

    def fork(self, is_prefix_taken: bool) -> None:
        """Take today's prefix and become a job of its own. Only a copy may, or a job that has lost its topics."""
        if not (is_prefix_taken or self.original or len(self._places) > 1):
            raise self._misfit("topic_prefix")
        self._record["id"] = _new_id()
        self._places.clear()

    def save(self) -> None:
        about = self._analysis.about
        build = build_of(self._analysis.config, about["model"], about["profile_models"])
        if not self.is_new and self._record.get("build") != build:
            self._record["upgrade"] = _new_id()
        self._record |= {"fixed": self._fixed, "build": build}
        self._places[:] = [*(place for place in self._places if place != self._out.location), self._out.location]
        self.store()
        if self.folder.location != (usual := self._out / STATE).location:
            usual.put(_FILE, json.dumps({"state": self.folder.location}).encode())  # the folder is a live job's

    def store(self) -> None:
        record = self._record | {"format_version": STATE_VERSION, "kafka": asdict(self.kafka)}
        self.folder.put(_FILE, json.dumps(record, indent=2).encode())

    def _misfit(self, name: str) -> UserError:
        return UserError(
            f"This does not fit the state in {self.folder.location}: {option_name(name)} was "
            f"{self._record['fixed'][name]}, not {self._fixed[name]}, and {_FIXED[name]}. "
            "Keep it, or use a new --out folder."
        )


def _new_id() -> str:
    return uuid.uuid4().hex[:12]
