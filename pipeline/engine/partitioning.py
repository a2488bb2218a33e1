"""Live: partitions decoded messages by shard, with the clocks of the Kafka partitions that they came from."""

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from pipeline.engine.clocks import RecentMedian
from pipeline.engine.packets import Packet, by_shard, names_in, rows_of
from pipeline.reports import Decoded
from pipeline.state.arrays import concatenated
from pipeline.state.stored import table_array
from pipeline.tracks.rows import NO_ROWS, STATIC, Names
from pipeline.units import MINUTE_MS

_TELL_ALL_MS = 5_000


class Partitioner:
    def __init__(self, shards: int) -> None:
        self._shards = shards
        self._medians: defaultdict[int, RecentMedian] = defaultdict(RecentMedian)
        self._told: dict[int, tuple[int, int]] = {}

    def packets(self, by_partition: dict[int, Decoded], arrival_ms: int, wall_ms: int) -> Iterator[tuple[int, bytes]]:
        """At most one packet a shard. Now and then all get one, or a shard whose vessels are silent would stop."""
        parts, clocks, tell_all = [NO_ROWS], [], False
        names: Names = {}
        for partition, decoded in by_partition.items():
            rows, more_names = rows_of(decoded, partition)
            if len(rows):
                parts.append(rows)
                names |= more_names
                clocks.append((partition, t := self._medians[partition].after(rows["t"][rows["flags"] & STATIC == 0])))
                moment = t // MINUTE_MS, wall_ms // _TELL_ALL_MS
                tell_all |= self._told.get(partition) != moment
                self._told[partition] = moment
        refused = [decoded.rejects for decoded in by_partition.values() if len(decoded.rejects)]
        for shard, rows in enumerate(by_shard(concatenated(parts), self._shards)):
            rejects = table_array(pa.concat_tables(refused)).tobytes() if refused and shard == 0 else b""
            if len(rows) or rejects or tell_all:
                yield shard, Packet(rows, names_in(rows, names), clocks, arrival_ms, rejects).to_bytes()
