"""Live: partitions decoded messages by shard, with how far the Kafka partitions that they came from have got."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import pyarrow as pa

from pipeline.engine.packets import Packet, by_shard, names_in, rows_of
from pipeline.event_time.alignment import Mixing, Progress
from pipeline.event_time.clocks import RecentMedian
from pipeline.event_time.times import NEVER
from pipeline.reports import Decoded
from pipeline.rows import NO_ROWS, STATIC, Names
from pipeline.state.arrays import concatenated
from pipeline.state.stored import table_array
from pipeline.units import MINUTE_MS

_TELL_ALL_MS = 5_000


class Read(NamedTuple):
    """A partition's share of a batch."""

    decoded: Decoded
    has_backlog: bool = False
    """The partition held more than this when the job started."""
    arrival_ms: int = 0
    """When the last message entered Kafka."""
    is_partial: bool = False
    """It also had NMEA, which reaches the shards later and tells them its progress then."""
    at_least_t: int = NEVER
    """For such NMEA: the partition's clock by the JSON of the same batch."""


class Partitioner:
    def __init__(self, shards: int) -> None:
        self._shards, self._mixing = shards, Mixing()
        self._medians: defaultdict[int, RecentMedian] = defaultdict(RecentMedian)
        self._told: dict[int, tuple[int, ...]] = {}

    def clock_t(self, partition: int) -> int:
        return self._medians[partition].t

    def packets(self, reads: Mapping[int, Read], arrival_ms: int, wall_ms: int) -> Iterator[tuple[int, bytes]]:
        """At most one packet a shard. Now and then all get one, or a shard whose vessels are silent would stop."""
        parts, clocks, progress, tell_all = [NO_ROWS], [], [], False
        names: Names = {}
        for partition, read in reads.items():
            rows, more_names = rows_of(read.decoded, partition)
            parts.append(rows)
            names |= more_names
            t = self._medians[partition].after(rows["t"][rows["flags"] & STATIC == 0])
            if t != NEVER and len(read.decoded.reports):
                clocks.append((partition, t))
            if not read.is_partial:
                progress.append(
                    Progress.of(partition, max(t, read.at_least_t), read.has_backlog, read.arrival_ms, wall_ms)
                )
            told = t // MINUTE_MS, wall_ms // _TELL_ALL_MS, read.has_backlog
            tell_all |= self._told.get(partition) != told and (len(rows) > 0 or not read.is_partial)
            self._told[partition] = told
        rows = concatenated(parts)
        if len(self._medians) > 1:
            self._mixing.note(rows)
        refused = [read.decoded.rejects for read in reads.values() if len(read.decoded.rejects)]
        for shard, own in enumerate(by_shard(rows, self._shards)):
            rejects = table_array(pa.concat_tables(refused)).tobytes() if refused and shard == 0 else b""
            if len(own) or rejects or tell_all:
                about = clocks, arrival_ms, rejects, progress, bool(self._mixing.is_mixed)
                yield shard, Packet(own, names_in(own, names), *about).to_bytes()
