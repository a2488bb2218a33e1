"""Settings of a live job."""

from dataclasses import dataclass

from pipeline.settings import Settings, setting


@dataclass(frozen=True)
class StreamSettings(Settings):
    start: str = setting(
        "earliest", "Where a new job starts in its topic. A resumed one goes on.", choices=("earliest", "latest")
    )
    topic_prefix: str = setting("wakeline.", "Output topics are this and a table's name.")
    checkpoint_s: float = setting(
        10.0, "Between checkpoints. Committed messages and Parquet files wait for the next one.", low=0.2, high=300
    )
    write_every_s: float = setting(
        30.0, "Between Parquet files of a table. Longer gives fewer and larger files.", low=0.2, high=86_400
    )
    state: str | None = setting(None, "Where checkpoints and savepoints go: local, or s3://. By default DIR/_state.")
