"""The channels between a JVM and its Python workers. The two Java files say what is wrong with PyFlink's own."""

from pathlib import Path

from jobs.flink.janino import compiled_jar, pyflink_jar

SOURCES = [Path(__file__).with_name(f"{name}.java") for name in ("GuardedHandlers", "ServerFactory")]


def channels_jar() -> Path:
    """It takes effect wherever it comes before PyFlink's jar."""
    return compiled_jar("channels", SOURCES, pyflink_jar())
