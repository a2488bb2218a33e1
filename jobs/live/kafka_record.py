"""What a live job knows of Kafka beyond its checkpoints. It is part of job.json."""

from dataclasses import dataclass, field

# The operators whose state is about Kafka.
INPUT, OUTPUT, CONFIRMATIONS = "kafka in", "kafka out", "kafka receipts"


@dataclass
class KafkaRecord:
    start_offsets: dict[int, int] | None = None
    """With `--start latest`. Kept, so that a job killed before its first checkpoint starts at the same place again."""
    first_offsets: dict[int, int] | None = None
    """The oldest that the input had when the job began."""
    topic_ids: dict[str, str] = field(default_factory=dict)
    """Of the topics that the two sources read."""
    forgotten: dict[str, int] = field(default_factory=dict)
    """An operator's state in checkpoints up to this number no longer holds."""
    losses: dict[str, int] = field(default_factory=dict)
    """Messages that were deleted unread, by where they began. So a loss that is seen twice counts once."""

    def __post_init__(self) -> None:
        self.start_offsets, self.first_offsets = (
            offsets and {int(partition): offset for partition, offset in offsets.items()}
            for offsets in (self.start_offsets, self.first_offsets)
        )

    @property
    def lost(self) -> int:
        return sum(self.losses.values())

    def uid(self, operator: str) -> str:
        """Flink gives an operator the state that was stored under its uid."""
        return f"{operator} after {self.forgotten[operator]}" if operator in self.forgotten else operator
