"""The jars that Flink needs and does not bring."""

from pathlib import Path

from jobs.flink.patches.kafka_client import interceptors_jar
from jobs.java import jars

S3_PLUGIN = "org.apache.flink:flink-s3-fs-presto:2.2.0"
_CONNECTOR = "org.apache.flink:flink-sql-connector-kafka:5.0.0-2.2"
# Its Kafka client comes without these. Flink itself has LZ4 and Snappy.
_ZSTD = "com.github.luben:zstd-jni:1.5.6-10"
_OAUTH = (
    "com.fasterxml.jackson.core:jackson-databind:2.19.0",
    "com.fasterxml.jackson.core:jackson-core:2.19.0",
    "com.fasterxml.jackson.core:jackson-annotations:2.19.0",
    "org.bitbucket.b_c:jose4j:0.9.6",
)


def connector_jars() -> list[Path]:
    (connector,) = jars(_CONNECTOR)
    return [connector, interceptors_jar(connector), *jars(_ZSTD), *jars(*_OAUTH)]
