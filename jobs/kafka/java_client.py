"""What Kafka's Java client, inside Flink's connector, needs besides the connector's jar."""

import re

from pyflink.datastream import StreamExecutionEnvironment
from pyflink.java_gateway import get_gateway

from jobs.flink.libraries import connector_jars
from jobs.kafka.access import KafkaAccess

SHADED = "org.apache.flink.kafka.shaded."


def client_properties(kafka: KafkaAccess) -> dict[str, str]:
    """The connector has its own copy of Kafka's classes, login modules among them, under another name."""
    unshaded = re.compile(r"(?<![^\s,;])(?=org\.apache\.kafka\.)")
    given = {key: unshaded.sub(SHADED, value) for key, value in kafka.properties.items()}
    return given | {"bootstrap.servers": kafka.address}


def add_connector(env: StreamExecutionEnvironment, kafka: KafkaAccess) -> None:
    env.add_jars(*(jar.as_uri() for jar in connector_jars()))
    # The client calls only the addresses that its JVM allows. This JVM is the user's own; a cluster's must be told.
    if endpoint := kafka.properties.get("sasl.oauthbearer.token.endpoint.url"):
        allowed = f"{SHADED}org.apache.kafka.sasl.oauthbearer.allowed.urls"
        get_gateway().jvm.java.lang.System.setProperty(allowed, endpoint.strip())
