"""Two interceptors for the connector's Kafka client, with their settings. The Java files say why each is needed."""

from collections.abc import Mapping
from pathlib import Path

from jobs.flink.janino import compiled_jar

_SOURCES = [Path(__file__).with_name(f"{name}.java") for name in ("DeletedUnread", "FirstPartition")]
INTERCEPTORS = "interceptor.classes"


def interceptors_jar(connector: Path) -> Path:
    return compiled_jar("interceptors", _SOURCES, connector)


def noticing_deletions(offsets: Mapping[int, int]) -> dict[str, str]:
    """A consumer's settings. `offsets` are where the job means to begin in each partition."""
    beginnings = {f"wakeline.offset.{partition}": str(offset) for partition, offset in offsets.items()}
    return {INTERCEPTORS: "wakeline.DeletedUnread"} | beginnings


def keeping_to_first_partition(topic: str) -> dict[str, str]:
    """A producer's settings."""
    return {INTERCEPTORS: "wakeline.FirstPartition", "wakeline.first.partition.topic": topic}
