"""Flink's Kafka connector: the topics, the source with its decoder, and the transactional sink."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pyflink.common import Configuration
from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.table import DataTypes, Schema, StreamTableEnvironment, TableDescriptor
from pyflink.table.udf import udf

from jobs.flink.patches.kafka_client import INTERCEPTORS, keeping_to_first_partition, noticing_deletions
from jobs.flink.patches.real_print import with_real_print
from jobs.kafka.access import KafkaAccess
from jobs.kafka.admin import Admin, admin_of
from jobs.kafka.java_client import add_connector, client_properties
from pipeline.errors import UserError
from udfs.decode_messages import DecodeMessages
from udfs.records import KEYED, Routing

# The most that a broker allows by default. The rows of a transaction that outlasts it have to be sent again.
_TRANSACTION_MS = 900_000
# A batch is what arrives in this time, up to this size. It costs each shard a few milliseconds however small it is,
# and all shards together must stay well within this time.
_DECODER = {
    "python.fn-execution.bundle.time": "250",
    "python.fn-execution.bundle.size": "80000",
    "python.fn-execution.arrow.batch.size": "80000",
}
# The later operators only pass those batches on, and each adds one or two of these to the latency.
_LATER_BUNDLE_MS = "20"
_PLAIN_NAMES = {
    "feed": "kafka in",
    "receipts": "kafka receipts",
    "PythonCalc": "decode",
    "Correlate": "unpack",
    "Calc": "select",
    "topics": "kafka out",
}


def transaction_ms(kafka: KafkaAccess) -> int:
    if not (given := kafka.properties.get("transaction.timeout.ms", str(_TRANSACTION_MS)).strip()).isdecimal():
        raise UserError(f"transaction.timeout.ms in --kafka-properties must be a whole number, not {given!r}.")
    return int(given)


class Connector:
    def __init__(self, env: StreamExecutionEnvironment, kafka: KafkaAccess) -> None:
        add_connector(env, kafka)
        self._env, self._kafka, self._properties = env, kafka, client_properties(kafka)

    def admin(self) -> AbstractContextManager[Admin]:
        return admin_of(self._kafka, self._properties)

    def group(self, default: str) -> str:
        return self._properties.get("group.id", default)

    def read(
        self, topic: str, offsets: dict[int, int], group: str, decode: DecodeMessages, routing: Routing
    ) -> tuple[DataStream, DataStream]:
        """Packets for the shards, and batches of NMEA. A partition with no checkpoint begins at its `offsets`."""
        self._tables = tables = StreamTableEnvironment.create(self._env)
        for key, value in _DECODER.items():
            tables.get_config().set(key, value)
        columns = (
            Schema.new_builder()
            .column("message", DataTypes.BYTES())
            .column_by_metadata("part", DataTypes.INT(), "partition", True)
            .column_by_metadata("position", DataTypes.BIGINT(), "offset", True)
            .column_by_metadata("arrival", DataTypes.TIMESTAMP_LTZ(3), "timestamp", True)
        )
        options = {
            "topic": topic,
            "format": "raw",
            "scan.startup.mode": "specific-offsets",
            "scan.startup.specific-offsets": ";".join(f"partition:{p},offset:{o}" for p, o in offsets.items()),
            "scan.topic-partition-discovery.interval": "1 min",
            "properties.group.id": group,
            "properties.auto.offset.reset": "earliest",
            "properties.isolation.level": "read_committed",
            "properties.max.poll.records": "5000",
        }
        tables.create_temporary_table(
            "feed", self._descriptor(columns, options | self._own(noticing_deletions(offsets)))
        )
        packet_list = DataTypes.ARRAY(DataTypes.BYTES())
        decode_batch = udf(with_real_print(decode), result_type=packet_list, func_type="pandas")
        tables.create_temporary_function("decode_batch", decode_batch)
        destinations = ", ".join(map(str, [*routing.keys, -1]))
        packets = tables.sql_query(f"""
            SELECT ARRAY[{destinations}][place] AS destination, packet
            FROM (SELECT decode_batch(message, part, `position`, CAST(arrival AS TIMESTAMP(3))) AS packets FROM feed)
            CROSS JOIN UNNEST(packets) WITH ORDINALITY AS dealt (packet, place)
            WHERE packet <> x''
        """)
        # Through a stream, or the planner would read and decode the topic once for each branch.
        stream = tables.to_append_stream(packets, KEYED)
        tables.create_temporary_view("dealt", stream)
        for_shards, nmea = (
            tables.to_append_stream(tables.sql_query(f"SELECT * FROM dealt WHERE f0 {test} -1"), KEYED)
            for test in ("<>", "=")
        )
        return for_shards, nmea

    def read_receipts(self, topic: str) -> DataStream:
        """The committed ones, for the writer. They are all in one partition, so they stay in order."""
        options = {
            "topic": topic,
            "format": "raw",
            "scan.startup.mode": "earliest-offset",
            "properties.auto.offset.reset": "earliest",
            "properties.isolation.level": "read_committed",
            "properties.commit.offsets.on.checkpoint": "false",
        }
        columns = Schema.new_builder().column("message", DataTypes.BYTES())
        self._tables.create_temporary_table("receipts", self._descriptor(columns, options))
        receipts = self._tables.sql_query("SELECT 0, message FROM receipts WHERE message IS NOT NULL")
        return self._tables.to_append_stream(receipts, KEYED)

    def write(
        self, messages: DataStream, topics: list[str], receipts: str, transaction_prefix: str, uid: Callable[[str], str]
    ) -> None:
        """In one task, so that all rows between two checkpoints share a transaction with their receipts."""
        columns = (
            Schema.new_builder()
            .column_by_metadata("topic", DataTypes.STRING())
            .column("message_key", DataTypes.STRING())
            .column("message", DataTypes.STRING())
        )
        options = {
            "topic": ";".join(topics),
            "key.format": "raw",
            "key.fields": "message_key",
            "value.format": "raw",
            "value.fields-include": "EXCEPT_KEY",
            "sink.parallelism": "1",
            "sink.delivery-guarantee": "exactly-once",
            "sink.transactional-id-prefix": transaction_prefix,
            "properties.transaction.timeout.ms": str(transaction_ms(self._kafka)),
            "properties.linger.ms": "10",
        } | self._own(keeping_to_first_partition(receipts))
        self._tables.create_temporary_table("topics", self._descriptor(columns, options))
        inserts = self._tables.create_statement_set()
        assert messages._j_data_stream.getParallelism() == 1, "the steps up to the sink take this parallelism"
        self._tables.create_temporary_view("batches", self._tables.from_data_stream(messages))
        inserts.add_insert_sql("""
            INSERT INTO topics SELECT topic, NULLIF(SPLIT_INDEX(line, CHR(9), 0), ''), SPLIT_INDEX(line, CHR(9), 1)
            FROM batches CROSS JOIN UNNEST(SPLIT(lines, CHR(10))) AS batch (line)
        """)
        inserts.attach_as_datastream()
        # Only now: planning copies the decoder's settings to the whole job.
        self._env.configure(Configuration().set_string("python.fn-execution.bundle.time", _LATER_BUNDLE_MS))
        _name_operators(self._env._j_stream_execution_environment.getTransformations(), uid)

    def _own(self, settings: dict[str, str]) -> dict[str, str]:
        """An interceptor's settings as options of a table. It comes after any interceptors of the user's."""
        chain = ",".join(each[INTERCEPTORS] for each in (self._properties, settings) if each.get(INTERCEPTORS))
        return {f"properties.{key}": value for key, value in (settings | {INTERCEPTORS: chain}).items()}

    def _descriptor(self, columns: Schema.Builder, options: dict[str, str]) -> TableDescriptor:
        descriptor = TableDescriptor.for_connector("kafka").schema(columns.build())
        for key, value in ({f"properties.{key}": value for key, value in self._properties.items()} | options).items():
            descriptor.option(key, value)
        return descriptor.build()


def _name_operators(ends: Any, uid: Callable[[str], str]) -> None:
    """The planner's names mean nothing to a user, and it gives no ids that a savepoint could rely on."""
    for transformation in (each for end in ends for each in end.getTransitivePredecessors()):
        if planned := re.fullmatch(r"(.+)\[\d+\]", transformation.getName()):
            transformation.setName(name := _PLAIN_NAMES.get(planned[1], "convert"))
            if name.startswith("kafka"):
                transformation.setUid(uid(name))
