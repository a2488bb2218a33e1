"""`wakeline demo --live`: a broker, the live job and a feed in one process, printing events as they come."""

import json
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa
from kafka import KafkaConsumer

from jobs.analysis import Analysis
from jobs.commands.stream import stream
from jobs.kafka.access import KafkaAccess
from jobs.kafka.broker import Broker
from jobs.kafka.feeder import Feeder
from jobs.live.settings import StreamSettings
from jobs.processes import interrupt_on_termination
from pipeline.formats import ReadSettings
from pipeline.output.folder import STATE, Folder

_TOPIC = "ais"
_FEED_S = 60


def run_live(reports: pa.Table, out: Folder, analysis: Analysis, scratch: Path) -> None:
    interrupt_on_termination()
    live = StreamSettings(write_every_s=5, state=str(scratch / "state"))
    with Broker(scratch / "broker") as broker:
        print(f"Starting the job. Kafka is at {broker.address}. The feed then takes a minute.", flush=True)
        kafka = KafkaAccess(broker.address)
        kafka.ensure_topics([events_topic := live.topic_prefix + "events"])
        with (
            closing(Feeder(kafka, _TOPIC, None)) as feeder,
            closing(kafka.consumer(auto_offset_reset="earliest")) as events,
        ):
            events.subscribe([events_topic])
            show = _Show(reports, feeder, events)
            stream(kafka, _TOPIC, out, analysis, live, ReadSettings(), show.next_second, is_resumable=False)
    (out / STATE).remove()  # it leads to the job's state in `scratch`, which is about to go


class _Show:
    def __init__(self, reports: pa.Table, feeder: Feeder, events: KafkaConsumer) -> None:
        self._left, self._feeder, self._events = reports, feeder, events
        self._a_second, self._seconds, self._has_events = len(reports) // _FEED_S + 1, 0, False

    def next_second(self) -> None:
        end_s = time.monotonic() + 1
        # The first few seconds' worth brings the first event, which shows that the job is up.
        if len(self._left) and (self._has_events or self._seconds < _FEED_S // 10):
            self._feeder.send(self._left[: self._a_second])
            self._left, self._seconds = self._left[self._a_second :], self._seconds + 1
            if not len(self._left):
                print("The feed has ended. Ctrl-C stops the job and writes the report.", flush=True)
        while time.monotonic() < end_s:
            for messages in self._events.poll(timeout_ms=200).values():
                self._has_events = True
                print("\n".join(_line(json.loads(message.value)) for message in messages), flush=True)


def _line(event: dict[str, Any]) -> str:
    moment, change = (event["end"], "ends") if event["is_closed"] else (event["start"], "starts")
    detail = event["zone"] or event["other_name"] or event["gear"]
    return f"{moment[11:16]}  {event['name'] or event['mmsi']:<22} {event['type']} {change}" + f" ({detail})" * bool(
        detail
    )
