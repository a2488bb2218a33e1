"""`wakeline replay`: files or a live feed into a Kafka topic."""

import math
import signal
import sys
from collections.abc import Iterator
from typing import Annotated

import pyarrow as pa
import typer

from jobs.commands.convert import read_with_progress
from jobs.kafka.access import Address, KafkaAccess, PropertiesFile
from jobs.kafka.feeder import Feeder
from jobs.live.saying import say_timed
from pipeline.errors import UserError
from pipeline.feeds.settings import FeedSettings
from pipeline.feeds.source import ADDRESS_VARIABLE, is_feed
from pipeline.formats import ReadSettings, Tally, plan
from pipeline.formats.declared import Declared
from pipeline.formats.feeds import read_feed
from pipeline.formats.ordering import in_time_order

_USUAL_FEED = FeedSettings()


def command(
    inputs: Annotated[
        list[str],
        typer.Argument(
            metavar="INPUT...",
            envvar=ADDRESS_VARIABLE,
            help="Files, folders or globs; or one feed: tcp://, udp://, ws(s)://, mqtt(s)://, or - for standard input.",
        ),
    ],
    kafka: Address,
    topic: Annotated[str, typer.Option(metavar="NAME", help="The topic to write to. It is created if missing.")],
    reading: ReadSettings,
    feed: FeedSettings = _USUAL_FEED,
    rate: Annotated[float | None, typer.Option(metavar="N", help="Reports a second. Without it, flat out.")] = None,
    kafka_properties: PropertiesFile = None,
) -> None:
    """Send reports to a Kafka topic as JSON, keyed by MMSI: files in time order, a feed as it arrives.

    A feed's messages are stamped on arrival unless they have a time, and a lost connection is made again.
    Its API key or password goes into WAKELINE_FEED_KEY.
    Exits with status 3 if a file was damaged; what could be read of it is sent.
    """
    if rate is not None and not 0 < rate < math.inf:
        raise UserError(f"--rate must be above 0, not {rate:g}.")
    live, tally = any(map(is_feed, inputs)), Tally()
    if live and len(inputs) > 1:
        raise UserError("A feed is the only input. Run one `wakeline replay` for each.")
    tables = (
        _from_feed(inputs[0], reading, feed, tally)
        if live
        else in_time_order(tally.count(read_with_progress(plan(inputs, reading))))
    )
    feeder, interrupted = Feeder(KafkaAccess(kafka, kafka_properties), topic, rate), False
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for table in tables:
            feeder.send(table)
    except KeyboardInterrupt:
        interrupted = True
    feeder.close()
    print(f"{tally.summary()}\nSent {feeder.sent:,} reports to {topic}.")
    if interrupted and not live:
        sys.exit(128 + signal.SIGINT)
    tally.exit_if_damaged()


def _from_feed(given: str, reading: ReadSettings, feed: FeedSettings, tally: Tally) -> Iterator[pa.Table]:
    batches, declared = read_feed(given, reading, say_timed, feed), Declared()
    return (declared.fill(batch.reports, batch.statics) for batch in tally.count(batches))
