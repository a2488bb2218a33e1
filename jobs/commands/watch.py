"""`wakeline watch`: from a receiver or a feed to the live console, with a broker of its own."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from jobs.analysis import Analysis, JobSettings
from jobs.commands.report import Tiles
from jobs.commands.stream import stream
from jobs.console.server import PORT, serving
from jobs.kafka.access import KafkaAccess
from jobs.kafka.broker import Broker
from jobs.kafka.feeder import Feeder
from jobs.live.relay import relaying
from jobs.live.saying import say, say_timed
from jobs.live.settings import StreamSettings
from jobs.options import Chosen
from jobs.processes import interrupt_on_termination, port_or_any
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.feeds.receiving import receive
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.source import ADDRESS_VARIABLE
from pipeline.formats import ReadSettings
from pipeline.output.folder import Folder
from pipeline.output.lease import lease

_TOPIC, _BROKER = "ais", "_broker"
_BROKER_SETTINGS = {
    # One partition keeps the feed's order, which the fragments of a message need.
    "num.partitions": "1",
    # With no second copy, a message must be on the disk before a checkpoint can rely on it.
    "log.flush.interval.messages": "1",
    # Limited by size and not by age, so that what was unread at a stop is still there, however long the stop.
    "log.retention.ms": "-1",
    "log.retention.bytes": str(512 << 20),
    "log.segment.bytes": str(64 << 20),
}


def command(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE",
            envvar=ADDRESS_VARIABLE,
            help="tcp://HOST:PORT, udp://:PORT, ws(s)://HOST/PATH, mqtt(s)://HOST/TOPIC, or - for standard input.",
        ),
    ],
    out: Annotated[str, typer.Option(metavar="DIR", help="A local folder for the tables. A used one goes on.")],
    feed: FeedSettings,
    job: JobSettings,
    live: StreamSettings,
    read: ReadSettings,
    config: PipelineConfig,
    chosen: Chosen,
    port: Annotated[int | None, typer.Option(help=f"The console's. By default {PORT}, or any free one.")] = None,
    tiles: Tiles = None,
) -> None:
    """Follow a receiver or a feed on a live map. It starts its own broker, the job and the console.

    An API key or a password goes into WAKELINE_FEED_KEY. Ctrl-C stops everything, and the same command resumes.
    """
    name, chunks = receive(source, feed, say_timed)
    if not (folder := Folder(out)).is_local:
        raise UserError("--out must be a local folder, since the broker's files are in it. For S3, use `stream`.")
    folder.refuse_if_file()
    analysis, own = Analysis(job, config, chosen), folder / _BROKER
    interrupt_on_termination()
    with (
        suppress(KeyboardInterrupt),
        lease(own, "wakeline watch"),
        serving(folder, port=port_or_any(PORT) if port is None else port, tiles=tiles, with_job=True) as address,
    ):
        print(f"The console is at {address}", flush=True)
        say(f"Starting a broker and the job for {name}. Ships appear about a minute after their first reports.")
        with Broker(Path(own.location), settings=_BROKER_SETTINGS) as broker:
            kafka = KafkaAccess(broker.address)
            with relaying(chunks, Feeder(kafka, _TOPIC)):
                stream(kafka, _TOPIC, folder, analysis, live, read, lambda: _keep_running(broker))


def _keep_running(broker: Broker) -> None:
    time.sleep(1)
    if not broker.is_running:
        say_timed("The broker has died. Starting it again.")
        broker.start()
