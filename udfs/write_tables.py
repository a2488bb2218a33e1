"""Live: the outbox in Flink's state. It takes results and their committed receipts, and writes the tables."""

import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import orjson
from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ListStateDescriptor, MapStateDescriptor, ValueStateDescriptor

from pipeline.engine.upgrade import version_1
from pipeline.engine.upgrade.inventory import Inventory
from pipeline.errors import UserError
from pipeline.output import results
from pipeline.output.counts import Counts
from pipeline.output.last_rows import leave_last_rows
from pipeline.output.live_tables import DELETED, LOST, LiveTables
from pipeline.output.outbox import OVERTAKEN, Kind, Outbox
from pipeline.output.written import Written
from pipeline.state.stored import is_ipc
from udfs.outlets import StreamOutlet
from udfs.records import BYTES

_CUT_BYTES, _MOST_HELD_BYTES = 32 << 20, 128 << 20
_TICK_MS, _PROBE_MS, _SUMMARY_MS = 500, 5_000, 30_000


class WriteTables(KeyedProcessFunction):
    """It has one key, which makes few and large files. The world's feed gives under a thousand rows a second.

    Files are written in a thread, or a slow S3 would hold up the labels.
    """

    def __init__(self, tables: LiveTables, every_s: float, job: str, outlet: StreamOutlet, upgrade: str) -> None:
        self._tables, self._every_ms, self._job, self._outlet = tables, int(every_s * 1000), job, outlet
        self._upgrade, self._is_restored, self._lost, self._deleted = upgrade, False, 0, 0

    def open(self, runtime_context: RuntimeContext) -> None:
        self._outlet.open("write")
        self._attempt = runtime_context.get_attempt_number()
        self._entries = runtime_context.get_map_state(MapStateDescriptor("outbox", Types.LONG(), BYTES))
        self._confirmed = runtime_context.get_state(ValueStateDescriptor("confirmed", Types.LONG()))
        self._version_1 = runtime_context.get_state(ValueStateDescriptor(version_1.WRITER_STATE, BYTES))
        self._version_1_results = runtime_context.get_list_state(ListStateDescriptor(version_1.WRITER_RESULTS, BYTES))
        runtime_context.get_metrics_group().gauge("messages_lost", lambda: self._lost + self._deleted)
        self._thread, self._writing = ThreadPoolExecutor(1), Future[Written]()
        self._tick_ms = self._cut_ms = self._receipt_ms = self._summary_ms = 0

    def process_element(self, record: bytes, context: KeyedProcessFunction.Context) -> Iterator[Any]:
        self._keep_ticking(context)
        if is_ipc(record):
            yield from self._add(Kind.RESULT if results.has_rows(record) else Kind.UNSENT, record)
        else:
            yield from self._hear(record)
        if self._outbox.uncut_bytes > _CUT_BYTES:
            yield from self._add(Kind.CUT)
        if self._outbox.held_bytes > _MOST_HELD_BYTES:
            wait([self._writing])  # the feed waits for the files

    def on_timer(self, timestamp: int, context: KeyedProcessFunction.OnTimerContext) -> Iterator[Any]:
        self._keep_ticking(context)
        if self._outbox.uncut_bytes and _now_ms() >= self._cut_ms:
            yield from self._add(Kind.CUT)
        elif _now_ms() - self._receipt_ms > _PROBE_MS and self._outbox.awaits_receipt:
            yield from self._add(Kind.PROBE)
        if self._writing.done():
            written = self._writing.result()
            self._deleted = written.counts.get(DELETED, 0)
            self._outbox.forget(written.before)
            # With no rows too, so that the summary tells a silent feed from a job that is down.
            if (cuts := self._outbox.cuts(written.before)) or written.to_merge or _now_ms() >= self._summary_ms:
                self._summary_ms = _now_ms() + _SUMMARY_MS
                self._writing = self._thread.submit(self._tables.write, cuts)

    def close(self) -> None:
        """No receipt can come back after a stop's savepoint. The command that asked for it writes what is left."""
        if self._is_restored and not self._tables.is_replaced():
            wait([self._writing])
            leave_last_rows(self._tables.folder, self._attempt, self._outbox)

    def _keep_ticking(self, context: KeyedProcessFunction.Context) -> None:
        if not self._is_restored:
            self._restore()
        if self._tick_ms <= (now_ms := _now_ms()):
            self._tick_ms = now_ms + min(_TICK_MS, self._every_ms)
            context.timer_service().register_processing_time_timer(self._tick_ms)

    def _add(self, kind: Kind, packed: bytes = b"") -> Iterator[Any]:
        if not self._outbox.uncut_bytes:
            self._cut_ms = _now_ms() + self._every_ms
        number = self._outbox.add(kind, packed)
        if kind != Kind.UNSENT:
            self._receipt_ms = _now_ms()
            yield self._outlet.receipt(number, {"job": self._job, "run": self._outbox.run, "number": number})

    def _hear(self, message: bytes) -> Iterator[Any]:
        match _parsed(message):
            case {"job": self._job, "run": int(run), "number": int(number)}:
                for packed in self._outbox.confirm(number, run):
                    yield from self._outlet.messages(results.unpack(packed, self._tables.tables)[1])
                    yield from self._add(Kind.RESENT, packed)
                self._confirmed.update(self._outbox.confirmed)
            case {"job": self._job, "lost": int(lost)} if lost > self._lost:
                self._lost = lost
                yield from self._add(Kind.UNSENT, results.pack({}, Counts({LOST: lost})))

    def _restore(self) -> None:
        entries, written = self._entries, Written.of(self._tables.folder)
        stored = version_1.outbox_entries(list(entries.items()), self._tables)
        self._outbox = outbox = Outbox(stored, self._confirmed.value() or 0, entries.put, entries.remove)
        if self._upgrade and not outbox.next_number:
            for packed in version_1.first_results(self._version_1.value(), self._version_1_results.get(), self._tables):
                outbox.add(Kind.UNSENT, packed)
            self._version_1.clear()
            self._version_1_results.clear()
        outbox.cover_all()
        if written.before > outbox.next_number:
            raise UserError(f"{OVERTAKEN}: its tables hold later rows.")
        if self._upgrade and not Inventory.is_published(folder := self._tables.folder, self._upgrade):
            written = self._tables.write(outbox.cuts(written.before))
            Inventory.of(folder, self._tables.tables.values(), Counts(written.counts)).publish(folder, self._upgrade)
        self._writing.set_result(written)
        self._is_restored, self._lost = True, written.counts.get(LOST, 0)


def _parsed(message: bytes) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(message)


def _now_ms() -> int:
    return int(time.time() * 1000)
