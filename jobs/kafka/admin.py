"""Asks Kafka about topics and transactions through the connector's own Java client, which can use any login."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.java_gateway import get_gateway
from pyflink.util.exceptions import JavaException

from jobs.flink.rest import cause_in
from jobs.kafka.access import REACH_MS, KafkaAccess

_JAVA_ERRORS = (Py4JJavaError, JavaException)
_TIMEOUTS = dict.fromkeys(("request.timeout.ms", "default.api.timeout.ms", "max.block.ms"), str(REACH_MS))
_DEFAULT_MESSAGE_BYTES = 1 << 20
_NO_SUCH_PARTITION = 2**31 - 1


@dataclass(frozen=True)
class Topic:
    id: str
    """A topic that is created again gets another."""
    first: dict[int, int]
    """Each partition's oldest offset."""
    end: dict[int, int]

    @property
    def is_empty(self) -> bool:
        return self.first == self.end


class Admin:
    def __init__(self, properties: dict[str, str]) -> None:
        self._properties, self._java = properties | _TIMEOUTS, get_gateway().jvm.java
        self._kafka = get_gateway().jvm.org.apache.flink.kafka.shaded.org.apache.kafka
        self._admin = self._kafka.clients.admin.AdminClient.create(self._properties)

    def close(self) -> None:
        self._admin.close(self._java.time.Duration.ZERO)

    def names(self) -> set[str]:
        return set(self._admin.listTopics().names().get())

    def create(self, names: list[str], partitions: int | None = None, settings: dict[str, str] | None = None) -> None:
        optional, new_topic = self._java.util.Optional, self._kafka.clients.admin.NewTopic
        new = [new_topic(name, optional.ofNullable(partitions), optional.empty()).configs(settings) for name in names]
        self._admin.createTopics(new).all().get()

    def describe(self, name: str) -> Topic:
        deadline = time.monotonic() + REACH_MS / 1000
        while True:
            try:
                return self._describe(name)
            except _JAVA_ERRORS as error:  # brokers hear of a new topic a moment after it is created
                if "UnknownTopicOrPartition" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    def _describe(self, name: str) -> Topic:
        described = self._admin.describeTopics([name]).allTopicNames().get()[name]
        partitions = [self._kafka.common.TopicPartition(name, each) for each in range(described.partitions().size())]

        def offsets(which: Any) -> dict[int, int]:
            found = self._admin.listOffsets(dict.fromkeys(partitions, which)).all().get()
            return {number: found[each].offset() for number, each in enumerate(partitions)}

        spec = self._kafka.clients.admin.OffsetSpec
        return Topic(described.topicId().toString(), offsets(spec.earliest()), offsets(spec.latest()))

    def most_message_bytes(self, names: list[str]) -> int:
        """What the producer and all of these topics take."""
        limits = [int(self._properties.get("max.request.size", _DEFAULT_MESSAGE_BYTES))]
        resource = self._kafka.common.config.ConfigResource
        with suppress(*_JAVA_ERRORS):  # an account need not be allowed to ask
            configs = self._admin.describeConfigs([resource(resource.Type.TOPIC, name) for name in names]).all().get()
            limits += [int(config.get("max.message.bytes").value()) for config in configs.values()]
        return min(limits)

    def has_read(self, group: str, name: str) -> bool:
        """Kafka deletes a group's offsets with their topic."""
        with suppress(*_JAVA_ERRORS):
            offsets = self._admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get()
            return any(partition.topic() == name for partition in offsets)
        return False

    def may_commit(self, group: str, name: str) -> bool:
        """Tried on a partition that does not exist, so that it changes nothing. Kafka checks the rights first."""
        nowhere = self._kafka.common.TopicPartition(name, _NO_SUCH_PARTITION)
        offsets = {nowhere: self._kafka.clients.consumer.OffsetAndMetadata(0)}
        try:
            self._admin.alterConsumerGroupOffsets(group, offsets).partitionResult(nowhere).get()
        except _JAVA_ERRORS as error:
            return "GroupAuthorization" not in str(error)
        return True

    def has_forgotten(self, transactions: list[str]) -> bool:
        """After a week, by default."""
        try:
            self._admin.describeTransactions(transactions).all().get()
        except _JAVA_ERRORS as error:
            return "TransactionalIdNotFound" in str(error)
        return False

    def first_message(self, name: str) -> bytes | None:
        """Of the topic's first partition."""
        if (topic := self.describe(name)).first[0] == topic.end[0]:
            return None
        raw = self._kafka.common.serialization.ByteArrayDeserializer()
        options = self._properties | {"enable.auto.commit": "false", "isolation.level": "read_uncommitted"}
        consumer = self._kafka.clients.consumer.KafkaConsumer(options | {"max.poll.records": "1"}, raw, raw)
        try:
            consumer.assign(partitions := [self._kafka.common.TopicPartition(name, 0)])
            consumer.seekToBeginning(partitions)
            return consumer.poll(self._java.time.Duration.ofMillis(REACH_MS)).iterator().next().value()
        finally:
            consumer.close()

    def send(self, name: str, key: str, message: str) -> None:
        """To the topic's first partition."""
        text, producers = self._kafka.common.serialization.StringSerializer(), self._kafka.clients.producer
        producer = producers.KafkaProducer(self._properties, text, text)
        try:
            producer.send(producers.ProducerRecord(name, 0, key, message)).get()
        finally:
            producer.close(self._java.time.Duration.ZERO)


@contextmanager
def admin_of(kafka: KafkaAccess, properties: dict[str, str]) -> Iterator[Admin]:
    try:
        with closing(Admin(properties)) as admin:
            yield admin
    except _JAVA_ERRORS as error:
        raise kafka.unreachable(cause_in(str(error))) from None
