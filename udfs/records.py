"""The records between operators: a key and a batch as bytes."""

from dataclasses import dataclass
from typing import Any

from pyflink.common import Row, Types
from pyflink.common.typeinfo import TypeInformation

from pipeline.engine.cross_shard.stages import region_count
from pipeline.event_time.times import END_T, NEVER

BYTES = Types.PRIMITIVE_ARRAY(Types.BYTE())
KEYED = Types.ROW([Types.INT(), BYTES])
# Flink sorts a backfill's records by these, so they come before all of a key's rows, or after them and before the end.
START_T, CUT_T, AFTER_CUT_T = NEVER, END_T - 2, END_T - 1


@dataclass(frozen=True)
class Routing:
    keys: tuple[int, ...]
    """One for each shard, the nth in Flink's nth key group, so that shards spread evenly at any parallelism."""
    is_live: bool

    @property
    def shards(self) -> int:
        return len(self.keys)

    @property
    def regions(self) -> int:
        """Groups of map cells, for encounters."""
        return region_count(self.shards)

    @property
    def record_type(self) -> TypeInformation:
        return KEYED if self.is_live else Types.TUPLE([KEYED, Types.LONG()])

    def to_shard(self, shard: int, t: int, payload: bytes) -> Any:
        """A backfill sorts a key's records by `t`."""
        keyed = Row(self.keys[shard], payload)
        return keyed if self.is_live else (keyed, t)

    def to_region(self, region: int, t: int, payload: bytes) -> Any:
        return self.to_shard(region * self.shards // self.regions, t, payload)

    def to_worker(self, subtask: int, parallelism: int) -> Any:
        """An empty record for the first shard of that worker."""
        return self.to_shard(-(-subtask * self.shards // parallelism), 0, b"")

    def region_of(self, key: int) -> int:
        return -(-self.keys.index(key) * self.regions // self.shards)

    def shards_of(self, subtask: int, parallelism: int) -> int:
        return sum(shard * parallelism // self.shards == subtask for shard in range(self.shards))
