"""The job graph that `backfill` and `stream` share, from packets of decoded rows on.

packets ─> track (by shard) ─> find close pairs (by map cell) ─> join encounters
             └─> activities, events, tracks, vessels, rejects          └─> events
"""

from pyflink.datastream import DataStream, KeyedProcessFunction

from jobs.flink.keying import by_key
from jobs.flink.patches.real_print import with_real_print
from udfs.records import Routing


def keyed_step(records: DataStream, name: str, function: KeyedProcessFunction, routing: Routing) -> DataStream:
    """The name is also the operator's id in savepoints, so it never changes."""
    return by_key(records, routing).process(with_real_print(function), routing.record_type).name(name).uid(name)


def analyse(
    packets: DataStream,
    track: KeyedProcessFunction,
    regions: KeyedProcessFunction,
    fleet: KeyedProcessFunction,
    routing: Routing,
) -> tuple[DataStream, DataStream]:
    """Returns the two operators that put out rows."""
    tracked = keyed_step(packets, "track", track, routing)
    found = keyed_step(tracked, "find close pairs", regions, routing)
    return tracked, keyed_step(found, "join encounters", fleet, routing).set_parallelism(1)
