"""Where an operator's result rows go: straight to files in a backfill, on to Kafka and the writer when live."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyflink.common import Row, Types
from pyflink.datastream import OutputTag

from pipeline.output import results
from pipeline.output.counts import Counts
from udfs.records import KEYED

MESSAGES = Types.ROW_NAMED(["topic", "lines"], [Types.STRING(), Types.STRING()])


def message_tag() -> OutputTag:
    return OutputTag("messages", MESSAGES)


def results_tag() -> OutputTag:
    return OutputTag("results", KEYED)


@dataclass
class StreamOutlet:
    topic_prefix: str

    def open(self, worker: str) -> None:
        self._messages, self._results = message_tag(), results_tag()

    def put(self, tables: Mapping[str, list[pa.Table]], counts: Counts) -> Iterator[Any]:
        from pipeline.output.messages import message_lines

        whole = {name: parts[0] if len(parts) == 1 else pa.concat_tables(parts) for name, parts in tables.items()}
        for name, rows in whole.items():
            yield self._messages, Row(self.topic_prefix + name, message_lines(rows))
        if whole or counts.total():
            yield self._results, Row(0, results.pack(whole, counts))
