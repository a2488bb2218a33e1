"""`wakeline stream`: live, from a Kafka topic to topics and tables."""

import os
import time
from collections.abc import Callable
from typing import Annotated

import typer

from jobs.analysis import Analysis, JobSettings
from jobs.flink.keying import shard_keys, side_output
from jobs.flink.running import RunningJob
from jobs.flink.session import Session, configuration_of, flink_session
from jobs.graph import analyse, keyed_step
from jobs.kafka.access import Address, KafkaAccess, PropertiesFile, check_topic_name
from jobs.kafka.connector import Connector, transaction_ms
from jobs.layers import sent
from jobs.live.history import History
from jobs.live.reloading import Reloader
from jobs.live.saying import say, say_timed
from jobs.live.settings import StreamSettings
from jobs.live.supervisor import WRITER, follow
from jobs.live.topics import Topics
from jobs.options import Chosen
from jobs.processes import interrupt_on_termination
from pipeline.engine.config import PipelineConfig
from pipeline.engine.live.editions import Editions, publish
from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.output.counts import Counts
from pipeline.output.folder import STATE, Folder
from pipeline.output.live_tables import LiveTables
from pipeline.output.publishing import sole_writer
from udfs.cross_shard_live import LiveFleet, LiveRegions
from udfs.decode_messages import DecodeMessages, JoinNmea
from udfs.outlets import RECEIPTS, StreamOutlet, message_tag, results_tag
from udfs.records import Routing
from udfs.track_live import TrackLive
from udfs.write_tables import WriteTables

_SETTINGS = {
    "execution.runtime-mode": "STREAMING",
    "execution.buffer-timeout.interval": "10 ms",
    # Else unnesting a batch would copy all of it for each of its items.
    "pipeline.object-reuse": "true",
    # A snapshot is read once, on restore. Cached, it would double the memory.
    "python.map-state.read-cache-size": "0",
    "python.map-state.iterate-response-batch-size": "4",
    "table.local-time-zone": "UTC",
    "state.backend.type": "rocksdb",
    "state.backend.rocksdb.compression.per.level": "NO_COMPRESSION",
    # A receipt must be on the same side of every checkpoint as its rows.
    "execution.checkpointing.mode": "EXACTLY_ONCE",
    "execution.checkpointing.unaligned.enabled": "false",
    "execution.checkpointing.incremental": "true",
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
    # A task that waits for a dead worker without noticing is restarted only when its checkpoints have timed out.
    "execution.checkpointing.timeout": "3 min",
    "execution.checkpointing.tolerable-failed-checkpoints": "3",
    "restart-strategy.type": "exponential-delay",
    "restart-strategy.exponential-delay.max-backoff": "30 s",
    "restart-strategy.exponential-delay.reset-backoff-threshold": "5 min",
}
# Kafka counts a batch's own bytes against its limit too.
_MESSAGE_FRAME_BYTES = 1024


def command(
    kafka: Address,
    topic: Annotated[str, typer.Option(metavar="NAME", help="AIS messages: JSON or NMEA.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="For the tables: local, or s3://. A used one goes on.")],
    job: JobSettings,
    live: StreamSettings,
    read: ReadSettings,
    config: PipelineConfig,
    chosen: Chosen,
    kafka_properties: PropertiesFile = None,
) -> None:
    """Run live, from a Kafka topic to `wakeline.<table>` topics and Parquet tables.

    Ctrl-C or SIGTERM stops it with a savepoint. The same command resumes from that, or from the last checkpoint.
    """
    analysis = Analysis(job, config, chosen)
    stream(KafkaAccess(kafka, kafka_properties), topic, Folder(out), analysis, live, read)


def stream(
    kafka: KafkaAccess,
    topic: str,
    out: Folder,
    analysis: Analysis,
    live: StreamSettings,
    read: ReadSettings,
    meanwhile: Callable[[], None] = lambda: time.sleep(1),
    is_resumable: bool = True,
) -> None:
    """`meanwhile` is called over and over while the job runs. A `KeyboardInterrupt` stops the job.

    A caller that will delete the state says that it is not `is_resumable`.
    """
    outputs = [live.topic_prefix + name for name in (*(table.name for table in analysis.tables), RECEIPTS)]
    for name in (topic, *outputs):
        check_topic_name(name)
    if topic in outputs:
        raise UserError(f"{topic} is one of the job's own output topics.")
    interrupt_on_termination()
    reloader = Reloader(analysis, out, say_timed)

    def between_looks() -> None:
        meanwhile()
        reloader.look()

    with sole_writer(out, "wakeline stream"):
        history = History(Folder(live.state) if live.state else out / STATE, out, analysis, topic, live.topic_prefix)
        history.refuse_unless_resumable()
        topics = Topics(topic, live.topic_prefix, outputs, history)
        tables = LiveTables(out, analysis.tables, analysis.about)
        settings, on_s3 = _SETTINGS | _checkpointing(history, live, kafka), not history.folder.is_local
        with flink_session("stream", analysis.job.cluster, settings, state_on_s3=on_s3) as session:
            connector = Connector(session.env, kafka)
            with connector.admin() as admin:
                topics.refuse_if_taken(admin)
                topics.check_group(admin, connector.group(history.name))
            history.refuse_beside_original()
            if running := RunningJob.find(session, name := f"wakeline stream {topic} {history.id}"):
                if history.original:
                    raise UserError(f"This job is on the cluster already, and writes to {history.original.location}.")
                say("This job is on the cluster already, with the settings that it was started with. Following it.")
                publish(out, analysis.config.layers(), keeps_others=True)
            else:
                _build(session, connector, topics, tables, analysis, live, read)
                beginning = _restore(session, history) or f"Reading {topic} from its {live.start} message."
                running = RunningJob.submit(session, name)
                say(beginning)
            if not session.is_detached:
                follow(running, session, history, tables, between_looks, is_resumable)


def _checkpointing(history: History, live: StreamSettings, kafka: KafkaAccess) -> dict[str, str]:
    interval_ms = min(int(live.checkpoint_s * 1000), transaction_ms(kafka) // 2)
    if interval_ms < int(live.checkpoint_s * 1000):
        say(f"Checkpoints are {interval_ms / 1000:g} s apart, so that each commits within transaction.timeout.ms.")
    return {
        "execution.checkpointing.interval": f"{interval_ms} ms",
        "execution.checkpointing.dir": history.checkpoints.uri,
    }


def _restore(session: Session, history: History) -> str | None:
    if (newest := history.newest()) is None:
        return None
    newest.point_at(history.folder)
    forgetting = {"execution.state-recovery.ignore-unclaimed-state": str(bool(history.kafka.forgotten)).lower()}
    session.env.configure(configuration_of(newest.restore_settings() | forgetting))
    return f"Resuming from {newest.folder.location}"


def _build(
    session: Session,
    connector: Connector,
    topics: Topics,
    tables: LiveTables,
    analysis: Analysis,
    live: StreamSettings,
    read: ReadSettings,
) -> None:
    job, topic, history = analysis.job, topics.input, topics.history
    # By default only the shards get a second worker. A second reader would send each of them twice as many packets.
    workers = job.parallelism or (min(2, len(os.sched_getaffinity(0)), analysis.shards) if session.is_embedded else 1)
    session.env.set_parallelism(job.parallelism or 1).set_max_parallelism(analysis.shards)
    session.make_room_for(workers)
    history.save()
    group = connector.group(history.name)
    with connector.admin() as admin:
        topics.claim(admin)
        offsets, ends = topics.prepare_start(admin, group, from_latest=live.start == "latest")
        history.store()
        topics.tell_writer(admin)
        outlet = StreamOutlet(live.topic_prefix, admin.most_message_bytes(topics.outputs) - _MESSAGE_FRAME_BYTES)
    tables.claim()
    analysis.write_zones(tables.folder)
    if history.backfill and tables.carry_on(Counts(history.backfill.counts), history.backfill.open_files):
        say(f"Carrying on from the backfill in {tables.folder.location}.")
    tables.folder.write_columns(analysis.tables)
    backfilled = history.backfill.snapshots(tables.folder) if history.backfill else None
    routing, config = Routing(shard_keys(analysis.shards), is_live=True), sent(session, analysis.config)
    models = analysis.send_models(session)
    editions = Editions(tables.folder, config, publish(tables.folder, analysis.config.layers(), keeps_others=False))
    track = TrackLive(editions, models, topic, tuple(ends), routing, outlet, tables.folder, history.upgrade, backfilled)
    write = WriteTables(tables, live.write_every_s, history.id, outlet, history.upgrade)

    decode = DecodeMessages(topic, read, analysis.shards, ends, tables.corrections)
    packets, nmea = connector.read(topic, offsets, group, decode, routing)
    joined = keyed_step(nmea, "join NMEA", JoinNmea(topic, read, routing), routing).set_parallelism(1)
    regions = LiveRegions(config, routing, backfilled)
    fleet = LiveFleet(config, editions, routing, backfilled, outlet, tables.folder, history.upgrade)
    tracked, encounters = analyse(packets.union(joined), track, regions, fleet, routing)
    tracked.set_parallelism(workers)
    results = side_output(results_tag(), tracked, encounters, joined).union(connector.read_receipts(topics.receipts))
    writer = keyed_step(results, WRITER, write, routing).set_parallelism(1)
    messages = side_output(message_tag(), writer, tracked, encounters)
    connector.write(messages, topics.outputs, topics.receipts, history.name, history.kafka.uid)
