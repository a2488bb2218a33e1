"""`wakeline stream`: live, from a Kafka topic to topics and tables."""

import sys
import time
from collections.abc import Callable
from typing import Annotated

import typer

from jobs.analysis import Analysis, JobSettings
from jobs.flink.keying import shard_keys, side_output
from jobs.flink.running import RunningJob
from jobs.flink.session import Session, flink_session
from jobs.graph import analyse, keyed_step
from jobs.kafka.access import Address, KafkaAccess, PropertiesFile, check_topic_name
from jobs.kafka.connector import Connector
from jobs.live.history import History
from jobs.live.settings import StreamSettings
from jobs.processes import interrupt_on_termination
from pipeline.compression.settings import CompressionSettings
from pipeline.engine.recipe import Recipe
from pipeline.errors import UserError
from pipeline.events.activity.settings import EventSettings
from pipeline.events.alerts.settings import AlertSettings
from pipeline.formats import ReadSettings
from pipeline.output.folder import STATE, Folder
from pipeline.output.live_tables import LiveTables
from pipeline.profiles.settings import ProfileSettings
from pipeline.tracks.settings import TrackSettings
from udfs.across_live import LiveFleet, LiveRegions
from udfs.decode_messages import DecodeMessages, JoinNmea
from udfs.outlets import StreamOutlet, message_tag, results_tag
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
    "execution.checkpointing.incremental": "true",
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
    # A task that waits for a dead worker without noticing is restarted only when its checkpoints have timed out.
    "execution.checkpointing.timeout": "3 min",
    "execution.checkpointing.tolerable-failed-checkpoints": "3",
    "restart-strategy.type": "exponential-delay",
    "restart-strategy.exponential-delay.max-backoff": "30 s",
    "restart-strategy.exponential-delay.reset-backoff-threshold": "5 min",
}


def command(
    kafka: Address,
    topic: Annotated[str, typer.Option(metavar="NAME", help="AIS messages: JSON or NMEA.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="For the tables: local, or s3://. A used one is resumed.")],
    job: JobSettings,
    live: StreamSettings,
    read: ReadSettings,
    track: TrackSettings,
    compression: CompressionSettings,
    events: EventSettings,
    alerts: AlertSettings,
    profiles: ProfileSettings,
    kafka_properties: PropertiesFile = None,
) -> None:
    """Run live, from a Kafka topic to `wakeline.<table>` topics and Parquet tables.

    Ctrl-C or SIGTERM stops it with a savepoint. The same command resumes from that, or from the last checkpoint.
    """
    analysis = Analysis(job, Recipe(track, compression, events, alerts, profiles))
    stream(KafkaAccess(kafka, kafka_properties), topic, Folder(out), analysis, live, read)


def stream(
    kafka: KafkaAccess,
    topic: str,
    out: Folder,
    analysis: Analysis,
    live: StreamSettings,
    read: ReadSettings,
    meanwhile: Callable[[], None] = lambda: time.sleep(1),
) -> None:
    """`meanwhile` is called over and over while the job runs. A `KeyboardInterrupt` stops the job."""
    topics = [live.topic_prefix + table.name for table in analysis.tables]
    for name in (topic, *topics):
        check_topic_name(name)
    if topic in topics:
        raise UserError(f"{topic} is one of the job's own output topics.")
    history = History(Folder(live.state) if live.state else out / STATE, out, analysis, topic, live.topic_prefix)
    resumed_from, restoring = history.restore_settings()
    checkpoints = {
        "execution.checkpointing.interval": f"{int(live.checkpoint_s * 1000)} ms",
        "execution.checkpointing.dir": history.checkpoints.uri,
    }
    interrupt_on_termination()
    settings, on_s3 = _SETTINGS | checkpoints | restoring, not history.folder.is_local
    with history.alone(), flink_session("stream", analysis.job.cluster, settings, state_on_s3=on_s3) as session:
        name = f"wakeline stream {topic} {history.id}"
        if running := RunningJob.find(session, name):
            _say("This job is on the cluster already, with the settings that it was started with. Following it.")
        else:
            _build(session, kafka, topic, topics, out, analysis, live, read, history)
            running = RunningJob.submit(session, name)
            _say(
                f"Resuming from {resumed_from.location}"
                if resumed_from
                else f"Reading {topic} from its {live.start} message."
            )
        if not session.is_detached:
            _follow(running, session, history, meanwhile)


def _build(
    session: Session,
    kafka: KafkaAccess,
    topic: str,
    topics: list[str],
    out: Folder,
    analysis: Analysis,
    live: StreamSettings,
    read: ReadSettings,
    history: History,
) -> None:
    env, job = session.env, analysis.job
    env.set_parallelism(job.parallelism or 1).set_max_parallelism(job.shards)
    connector = Connector(env, kafka)
    bounds = connector.prepare(topic, topics)
    offsets = history.start_offsets({each: end for each, (_, end) in bounds.items()} if live.start == "latest" else {})
    awaited = tuple(each for each, (first, end) in bounds.items() if end > offsets.get(each, first))
    recipes = history.save(session.scratch)
    analysis.write_zones(out)
    routing, outlet = Routing(shard_keys(job.shards), is_live=True), StreamOutlet(live.topic_prefix)
    track = TrackLive(recipes, analysis.send_models(session), topic, awaited, routing, outlet)
    write = WriteTables(LiveTables(out, analysis.tables, analysis.about), live.write_every_s)

    packets, nmea = connector.read(
        topic, offsets, f"wakeline-{history.id}", DecodeMessages(topic, read, job.shards), routing
    )
    joined = keyed_step(nmea, "join NMEA", JoinNmea(topic, read, routing), routing).set_parallelism(1)
    regions, fleet = LiveRegions(analysis.recipe, routing, None), LiveFleet(analysis.recipe, routing, None, outlet)
    tracked, encounters = analyse(packets.union(joined), track, regions, fleet, routing)
    keyed_step(side_output(results_tag(), tracked, encounters), "write tables", write, routing).set_parallelism(1)
    connector.write(side_output(message_tag(), tracked, encounters), topics, f"wakeline-{history.id}")


def _follow(running: RunningJob, session: Session, history: History, meanwhile: Callable[[], None]) -> None:
    try:
        _say(f"Flink web UI: {running.page}\nLog: {session.log}\nCtrl-C stops it with a savepoint.")
        while not running.has_finished():
            meanwhile()
            for cause in running.new_failures():
                _say(f"{time.strftime('%H:%M:%S')} Restarting from the last checkpoint, because: {cause}")
    except KeyboardInterrupt:
        _say("Stopping with a savepoint. Ctrl-C again stops at once.")
        try:
            running.stop_with_savepoint(history.savepoints.uri)
        except (UserError, OSError, KeyboardInterrupt) as error:
            running.cancel()
            _say(f"No savepoint ({str(error) or 'interrupted'}). The same command resumes from the last checkpoint.")
            return
    _say(f"Stopped. The same command resumes from {(history.restore_settings()[0] or history.folder).location}")


def _say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
