"""The job graph that `backfill` and `stream` share, from packets of decoded rows on.

packets ─> track (by shard) ─> find close pairs (by map cell) ─> join encounters
             └─> activities, events, tracks, vessels, rejects          └─> events
"""

from pyflink.datastream import DataStream, KeyedProcessFunction

from jobs.flink.keying import by_key
from pipeline.engine.recipe import Recipe
from udfs.encounters import FindClosePairs, JoinEncounters
from udfs.outlets import Outlet
from udfs.records import Routing


def keyed_step(records: DataStream, name: str, function: KeyedProcessFunction, routing: Routing) -> DataStream:
    """The name is also the operator's id in savepoints, so it never changes."""
    return by_key(records, routing).process(function, routing.record_type).name(name).uid(name)


def analyse(
    packets: DataStream, track: KeyedProcessFunction, recipe: Recipe, routing: Routing, outlet: Outlet
) -> tuple[DataStream, DataStream]:
    """Returns the two operators that put rows into the outlet."""
    tracked = keyed_step(packets, "track", track, routing)
    pairs = keyed_step(tracked, "find close pairs", FindClosePairs(recipe, routing), routing)
    encounters = keyed_step(pairs, "join encounters", JoinEncounters(recipe, routing, outlet), routing)
    return tracked, encounters.set_parallelism(1)
