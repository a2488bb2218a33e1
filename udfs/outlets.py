"""Where an operator's result rows go: straight to files in a backfill, on to Kafka and the writer when live."""

import json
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
RECEIPTS = "receipts"
# Their topic is compacted, not aged, and their keys go round. So it keeps this many, however long the job is down.
_KEPT_RECEIPTS = 500_000


def message_tag() -> OutputTag:
    return OutputTag("messages", MESSAGES)


def results_tag() -> OutputTag:
    return OutputTag("results", KEYED)


@dataclass
class StreamOutlet:
    topic_prefix: str
    most_message_bytes: int

    def open(self, worker: str) -> None:
        self._messages, self._results = message_tag(), results_tag()

    def put(self, tables: Mapping[str, list[pa.Table]], counts: Counts) -> Iterator[Any]:
        whole = {name: parts[0] if len(parts) == 1 else pa.concat_tables(parts) for name, parts in tables.items()}
        whole = {name: rows for name, rows in whole.items() if len(rows)}
        yield from self.messages(whole)
        if whole or any(counts.values()):
            yield self._results, Row(0, results.pack(whole, counts))

    def messages(self, tables: Mapping[str, pa.Table]) -> Iterator[Any]:
        from pipeline.output.messages import message_lines

        for name, rows in tables.items():
            yield self._messages, Row(self.topic_prefix + name, message_lines(rows, self.most_message_bytes))

    def receipt(self, number: int, content: dict[str, Any]) -> Any:
        return self._messages, Row(self.topic_prefix + RECEIPTS, f"{number % _KEPT_RECEIPTS}\t{json.dumps(content)}")
