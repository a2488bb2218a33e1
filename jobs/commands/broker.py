"""`wakeline broker`: a Kafka broker for trials and tests."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from jobs.kafka.broker import Broker
from jobs.processes import interrupt_on_termination


def command(
    port: Annotated[int, typer.Option(help="On 127.0.0.1; 0 takes any free one.")] = 9092,
    data: Annotated[Path | None, typer.Option(help="Keep topics here. By default they go when it stops.")] = None,
) -> None:
    """Start one real Kafka broker on loopback, for trials and tests. Ctrl-C stops it."""
    interrupt_on_termination()
    with (
        tempfile.TemporaryDirectory(prefix="wakeline-broker-") as scratch,
        Broker((data or Path(scratch)).resolve(), port) as broker,
    ):
        print(f"Kafka is ready at {broker.address}. Its log is {broker.log}", flush=True)
        try:
            broker.wait()
        except KeyboardInterrupt:
            print("Stopping the broker.", flush=True)
