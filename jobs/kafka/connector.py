"""Flink's Kafka connector: the topics, the source with its decoder, and the transactional sink."""

import re
from typing import Any

from py4j.protocol import Py4JJavaError
from pyflink.common import Configuration
from pyflink.datastream import DataStream, StreamExecutionEnvironment
from pyflink.java_gateway import get_gateway
from pyflink.table import DataTypes, Schema, StreamTableEnvironment, TableDescriptor
from pyflink.table.udf import udf
from pyflink.util.exceptions import JavaException

from jobs.flink.rest import cause_in
from jobs.java import jars
from jobs.kafka.access import REACH_MS, KafkaAccess
from udfs.decode_messages import DecodeMessages
from udfs.records import KEYED, Routing

CONNECTOR = "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2"
_SHADED = "org.apache.flink.kafka.shaded."
# The most that a broker allows by default. A transaction that is not committed within it is lost.
_TRANSACTION_MS = 900_000
# A batch is what arrives in this time, up to this size. Large batches are what makes Python fast enough.
_DECODER = {
    "python.fn-execution.bundle.time": "150",
    "python.fn-execution.bundle.size": "80000",
    "python.fn-execution.arrow.batch.size": "80000",
}
# The later operators only pass those batches on, and each adds one or two of these to the latency.
_LATER_BUNDLE_MS = "40"
_PLAIN_NAMES = {
    "feed": "kafka in",
    "PythonCalc": "decode",
    "Correlate": "unpack",
    "Calc": "select",
    "topics": "kafka out",
}


class Connector:
    def __init__(self, env: StreamExecutionEnvironment, kafka: KafkaAccess) -> None:
        env.add_jars(jars(CONNECTOR)[0].as_uri())
        self._env, self._kafka = env, kafka
        # The connector has its own copy of Kafka's classes, login modules among them, under another name.
        given = {
            key: value.replace("org.apache.kafka.", _SHADED + "org.apache.kafka.")
            for key, value in kafka.properties.items()
        }
        self._properties = given | {"bootstrap.servers": kafka.address}

    def prepare(self, topic: str, outputs: list[str]) -> dict[int, tuple[int, int]]:
        """Create the missing topics, and return the first and the next offset of each partition of `topic`."""
        try:
            return self._prepare(topic, outputs)
        except (Py4JJavaError, JavaException) as error:
            raise self._kafka.unreachable(cause_in(str(error))) from None

    def _prepare(self, topic: str, outputs: list[str]) -> dict[int, tuple[int, int]]:
        jvm, timeouts = (
            get_gateway().jvm,
            {"request.timeout.ms": str(REACH_MS), "default.api.timeout.ms": str(REACH_MS)},
        )
        kafka, nothing = jvm.org.apache.flink.kafka.shaded.org.apache.kafka, jvm.java.util.Optional.empty()
        admin = kafka.clients.admin.AdminClient.create(self._properties | timeouts)
        try:
            missing = sorted({topic, *outputs} - set(admin.listTopics().names().get()))
            if topic in missing:
                print(f"The topic {topic} did not exist, so it is created, empty.", flush=True)
            admin.createTopics([kafka.clients.admin.NewTopic(name, nothing, nothing) for name in missing]).all().get()
            if topic in missing:
                return {}
            count = admin.describeTopics([topic]).allTopicNames().get()[topic].partitions().size()
            partitions = [kafka.common.TopicPartition(topic, number) for number in range(count)]
            first, last = (
                admin.listOffsets(dict.fromkeys(partitions, end)).all().get()
                for end in (kafka.clients.admin.OffsetSpec.earliest(), kafka.clients.admin.OffsetSpec.latest())
            )
            return {number: (first[each].offset(), last[each].offset()) for number, each in enumerate(partitions)}
        finally:
            admin.close(jvm.java.time.Duration.ZERO)

    def read(
        self, topic: str, offsets: dict[int, int], group: str, decode: DecodeMessages, routing: Routing
    ) -> tuple[DataStream, DataStream]:
        """Packets for the shards, and batches of NMEA. Without `offsets` it starts at the earliest."""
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
            "scan.startup.mode": "specific-offsets" if offsets else "earliest-offset",
            "scan.topic-partition-discovery.interval": "1 min",
            "properties.group.id": self._properties.get("group.id", group),
            "properties.isolation.level": "read_committed",
            "properties.max.poll.records": "5000",
        }
        if offsets:
            options["scan.startup.specific-offsets"] = ";".join(f"partition:{p},offset:{o}" for p, o in offsets.items())
        tables.create_temporary_table("feed", self._descriptor(columns, options))
        packet_list = DataTypes.ARRAY(DataTypes.BYTES())
        tables.create_temporary_function("decode_batch", udf(decode, result_type=packet_list, func_type="pandas"))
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

    def write(self, messages: DataStream, topics: list[str], transaction_prefix: str) -> None:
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
            "sink.delivery-guarantee": "exactly-once",
            "sink.transactional-id-prefix": transaction_prefix,
            "properties.transaction.timeout.ms": self._properties.get("transaction.timeout.ms", str(_TRANSACTION_MS)),
            "properties.linger.ms": "20",
        }
        self._tables.create_temporary_table("topics", self._descriptor(columns, options))
        inserts = self._tables.create_statement_set()
        self._tables.create_temporary_view("batches", self._tables.from_data_stream(messages))
        inserts.add_insert_sql("""
            INSERT INTO topics SELECT topic, NULLIF(SPLIT_INDEX(line, CHR(9), 0), ''), SPLIT_INDEX(line, CHR(9), 1)
            FROM batches CROSS JOIN UNNEST(SPLIT(lines, CHR(10))) AS batch (line)
        """)
        inserts.attach_as_datastream()
        # Only now: planning copies the decoder's settings to the whole job.
        self._env.configure(Configuration().set_string("python.fn-execution.bundle.time", _LATER_BUNDLE_MS))
        _name_operators(self._env._j_stream_execution_environment.getTransformations())

    def _descriptor(self, columns: Schema.Builder, options: dict[str, str]) -> TableDescriptor:
        descriptor = TableDescriptor.for_connector("kafka").schema(columns.build())
        for key, value in ({f"properties.{key}": value for key, value in self._properties.items()} | options).items():
            descriptor.option(key, value)
        return descriptor.build()


def _name_operators(ends: Any) -> None:
    """The planner's names mean nothing to a user, and it gives no ids that a savepoint could rely on."""
    for transformation in (each for end in ends for each in end.getTransitivePredecessors()):
        if planned := re.fullmatch(r"(.+)\[\d+\]", transformation.getName()):
            transformation.setName(name := _PLAIN_NAMES.get(planned[1], "convert"))
            if name.startswith("kafka"):
                transformation.setUid(name)
