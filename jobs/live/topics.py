"""Before a live job starts: whose its topics are, and what has become of them since its checkpoint."""

import json
from contextlib import suppress
from dataclasses import dataclass

from jobs.kafka.admin import Admin, Topic
from jobs.live.checkpoints import Checkpoint
from jobs.live.history import History
from jobs.live.kafka_record import CONFIRMATIONS, INPUT, OUTPUT
from jobs.live.saying import say
from pipeline.errors import UserError
from udfs.outlets import RECEIPTS


@dataclass(frozen=True)
class Topics:
    input: str
    prefix: str
    outputs: list[str]
    history: History

    @property
    def receipts(self) -> str:
        return self.prefix + RECEIPTS

    def refuse_if_taken(self, admin: Admin) -> None:
        """The first message among the receipts names the job that owns the prefix."""
        history, existing = self.history, admin.names()
        if is_changed := (earlier := history.topic_prefix) != self.prefix:
            owner = _owner(admin, earlier + RECEIPTS) if earlier + RECEIPTS in existing else None
            history.fork(is_prefix_taken=owner not in (None, history.id))
            self._forget(OUTPUT)
        owner = _owner(admin, self.receipts) if self.receipts in existing else None
        used = [name for name in self.outputs if name in existing]
        is_newcomer = owner is None and (history.is_new or is_changed)
        if owner not in (None, history.id) or (is_newcomer and not all(admin.describe(name).is_empty for name in used)):
            raise self._taken(used)

    def check_group(self, admin: Admin, group: str) -> None:
        if not admin.may_commit(group, self.input):
            raise UserError(
                f"This Kafka account may not use the consumer group {group}. Give it Read on the groups whose names "
                "begin with wakeline-, or set group.id in --kafka-properties to a group that it may read."
            )

    def claim(self, admin: Admin) -> None:
        """Creates what is missing."""
        missing = {self.input, *self.outputs} - admin.names()
        if self.input in missing:
            say(f"The topic {self.input} did not exist, so it is created, empty.")
        admin.create(sorted(missing - {self.receipts}))
        admin.create(sorted(missing & {self.receipts}), 1, {"cleanup.policy": "compact"})
        if admin.first_message(self.receipts) is None:
            admin.send(self.receipts, "owner", json.dumps({"job": self.history.id}))
        if _owner(admin, self.receipts) != self.history.id:
            raise self._taken(self.outputs)

    def prepare_start(self, admin: Admin, group: str, from_latest: bool) -> tuple[dict[int, int], dict[int, int]]:
        """Updates the history's record. Returns each partition's next offset, and its end if it has a backlog."""
        record, topic = self.history.kafka, admin.describe(self.input)
        ids = {INPUT: topic.id, CONFIRMATIONS: admin.describe(self.receipts).id}
        is_new = {source: record.topic_ids.get(source, ids[source]) != ids[source] for source in ids}
        record.topic_ids = ids
        # A job that was running when its topic was created again has gone to the start by itself.
        is_past_the_end = any(offset > topic.end.get(each, 0) for each, offset in self._offsets().items())
        if is_past_the_end or (is_new[INPUT] and not admin.has_read(group, self.input)):
            say(f"The topic {self.input} was created again, so it is read from its start.")
            self._forget(INPUT)
            record.start_offsets, record.first_offsets = {}, {}
        if is_new[CONFIRMATIONS]:
            self._forget(CONFIRMATIONS)
        # Flink would try for ever to commit them. Their receipts tell whether they were.
        if (stored := self._checkpoint(OUTPUT)) and admin.has_forgotten(stored.transactions(self.history.name)):
            self._forget(OUTPUT)
        if record.start_offsets is None:
            record.start_offsets = topic.end if from_latest else {}
        if record.first_offsets is None:
            record.first_offsets = topic.first
        self._count_loss(topic)
        resumed = record.start_offsets | self._offsets()
        starts = {each: max(resumed.get(each, 0), first) for each, first in topic.first.items()}
        return starts, {each: end for each, end in topic.end.items() if end > starts[each]}

    def tell_writer(self, admin: Admin) -> None:
        """It also wakes a resumed writer whose feed is silent."""
        admin.send(self.receipts, "lost", json.dumps({"job": self.history.id, "lost": self.history.kafka.lost}))

    def _count_loss(self, topic: Topic) -> None:
        """While the job was down. What Kafka deletes from now on, the job counts itself."""
        record = self.history.kafka
        offsets = (record.first_offsets or {}) | (record.start_offsets or {}) | self._offsets()
        for partition, first in topic.first.items():
            offset = offsets.get(partition, 0)
            if (more := first - offset - record.losses.get(place := f"{topic.id}/{partition}@{offset}", 0)) > 0:
                record.losses[place] = first - offset
                where = f"{self.input}/{partition}, offsets {first - more} to {first - 1}"
                say(f"Kafka has deleted {more:,} messages that the job had not read ({where}). They count as lost.")

    def _forget(self, operator: str) -> None:
        if newest := self.history.newest():
            self.history.kafka.forgotten[operator] = newest.number

    def _offsets(self) -> dict[int, int]:
        return checkpoint.offsets(self.input) if (checkpoint := self._checkpoint(INPUT)) else {}

    def _checkpoint(self, operator: str) -> Checkpoint | None:
        """The newest, unless that operator is to forget what it holds."""
        newest = self.history.newest()
        return newest if newest and newest.number > self.history.kafka.forgotten.get(operator, 0) else None

    def _taken(self, topics: list[str]) -> UserError:
        return UserError(
            f"The topics {self.prefix}* belong to another job. Give this one its own --topic-prefix, or resume the "
            f"other with its --out. If that job is gone for good, delete its topics: {', '.join(topics)}."
        )


def _owner(admin: Admin, receipts: str) -> str | None:
    if (message := admin.first_message(receipts)) is None:
        return None
    with suppress(ValueError, LookupError, TypeError):
        return json.loads(message)["job"]
    return "some other program"
