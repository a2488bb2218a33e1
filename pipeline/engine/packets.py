"""What crosses Flink from decode to a shard: a batch of rows as one record. These bytes are never stored."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import orjson

from pipeline.event_time.alignment import Progress
from pipeline.reports import Decoded
from pipeline.rows import NO_ROWS, ROW, Names, take, to_rows
from pipeline.state.arrays import concatenated

ARCHIVE_ROWS = 4096
_SIZES = struct.Struct("<II")
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Packet:
    rows: np.ndarray = field(default_factory=lambda: NO_ROWS)
    names: Names = field(default_factory=dict)
    clocks: list[tuple[int, int]] = field(default_factory=list)
    """Live: partitions, and how far their reports' times have got."""
    arrival_ms: int = 0
    """Live: when the batch's oldest message entered Kafka."""
    rejects: bytes = b""
    """Live: what decode refused, for the shard to pass on."""
    progress: list[Progress] = field(default_factory=list)
    is_mixed: bool = False
    """Live: a vessel has been seen in two partitions."""

    def to_bytes(self) -> bytes:
        about = orjson.dumps(
            [list(self.names.items()), self.clocks, self.arrival_ms, list(map(tuple, self.progress)), self.is_mixed]
        )
        return b"".join([_SIZES.pack(len(about), len(self.rejects)), about, self.rejects, self.rows.tobytes()])

    @classmethod
    def from_bytes(cls, packed: bytes) -> "Packet":
        about_size, rejects_size = _SIZES.unpack_from(packed)
        rejects_at, rows_at = _SIZES.size + about_size, _SIZES.size + about_size + rejects_size
        names, clocks, arrival_ms, progress, is_mixed = orjson.loads(packed[_SIZES.size : rejects_at])
        rows = np.frombuffer(packed, ROW, offset=rows_at)
        return cls(
            rows,
            dict(names),
            clocks,
            arrival_ms,
            packed[rejects_at:rows_at],
            list(map(Progress._make, progress)),
            is_mixed,
        )


def rows_of(decoded: Decoded, source: int) -> tuple[np.ndarray, Names]:
    rows, names = to_rows(decoded.reports, source)
    if not len(decoded.statics):
        return rows, names
    statics, more_names = to_rows(decoded.statics, source)
    return concatenated([statics, rows]), names | more_names


def shards_of(mmsis: np.ndarray, shards: int) -> np.ndarray:
    """MMSIs often end in zeros, so their remainders alone would crowd a few shards."""
    return ((mmsis.astype(np.uint64) * _GOLDEN >> np.uint64(40)) % np.uint64(shards)).astype(np.int16)


def by_shard(rows: np.ndarray, shards: int) -> list[np.ndarray]:
    """Each shard's rows, in their order."""
    shard_of = shards_of(rows["mmsi"], shards)
    rows = take(rows, np.argsort(shard_of, kind="stable"))
    return [rows[start:stop] for start, stop in pairwise([0, *np.bincount(shard_of, minlength=shards).cumsum()])]


def names_in(rows: np.ndarray, names: Names) -> Names:
    return {key: names[key] for key in set(rows["name"].tolist()) if key} if names else {}


def archive_packets(rows: np.ndarray, names: Names, shards: int) -> Iterator[tuple[int, int, bytes]]:
    """Shard, first time and packet, for runs of rows in time order. Sorted by first time, they can be merged."""
    for shard, own in enumerate(by_shard(rows, shards)):
        order = np.argsort(own["t"])
        for start in range(0, len(own), ARCHIVE_ROWS):
            run = take(own, order[start : start + ARCHIVE_ROWS])
            yield shard, int(run["t"][0]), Packet(run, names_in(run, names)).to_bytes()
