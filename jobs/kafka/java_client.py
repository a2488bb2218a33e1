"""What Kafka's Java client, inside Flink's connector, needs besides the connector's jar."""

from pyflink.datastream import StreamExecutionEnvironment
from pyflink.java_gateway import get_gateway

from jobs.flink.libraries import connector_jars
from jobs.kafka.access import KafkaAccess

SHADED = "org.apache.flink.kafka.shaded."


def add_connector(env: StreamExecutionEnvironment, kafka: KafkaAccess) -> None:
    env.add_jars(*(jar.as_uri() for jar in connector_jars()))
    # The client calls only the addresses that its JVM allows. This JVM is the user's own; a cluster's must be told.
    if endpoint := kafka.properties.get("sasl.oauthbearer.token.endpoint.url"):
        allowed = f"{SHADED}org.apache.kafka.sasl.oauthbearer.allowed.urls"
        get_gateway().jvm.java.lang.System.setProperty(allowed, endpoint.strip())
