"""Live: result rows wait in list state, and a timer writes them as Parquet."""

import time

from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ListStateDescriptor, ValueStateDescriptor

from pipeline.output.live_tables import LiveTables
from pipeline.state.stored import from_bytes, to_bytes
from udfs.records import BYTES

_MOST_WAITING_BYTES = 32 << 20


class WriteTables(KeyedProcessFunction):
    """It has one key, which makes few and large files. The world's feed gives under a thousand rows a second."""

    def __init__(self, tables: LiveTables, every_s: float) -> None:
        self._tables, self._every_ms = tables, int(every_s * 1000)

    def open(self, runtime_context: RuntimeContext) -> None:
        self._stored = runtime_context.get_state(ValueStateDescriptor("tables", BYTES))
        self._stored_results = runtime_context.get_list_state(ListStateDescriptor("parcels", BYTES))
        self._results: list[bytes] = []
        self._is_restored, self._has_timer, self._waiting_bytes = False, False, 0

    def process_element(self, result: bytes, context: KeyedProcessFunction.Context) -> None:
        self._restore()
        if not self._has_timer:  # restored results may have none: it can be firing as the checkpoint is taken
            context.timer_service().register_processing_time_timer(_now_ms() + self._every_ms)
            self._has_timer = True
        self._stored_results.add(result)
        self._results.append(result)
        self._waiting_bytes += len(result)
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            self._write()

    def on_timer(self, timestamp: int, context: KeyedProcessFunction.OnTimerContext) -> list[None]:
        self._restore()
        self._has_timer = False
        if self._results:
            self._write()
        return []

    def close(self) -> None:
        """A stopped job's tables should be whole. Its state still lists these rows, and a resumed job skips them."""
        if getattr(self, "_results", None):
            self._tables.write(self._results, _now_ms())

    def _restore(self) -> None:
        if not self._is_restored:
            if stored := self._stored.value():
                self._tables.load(from_bytes(stored))
            self._tables.recover(_now_ms())
            self._stored.update(to_bytes(self._tables.state()))
            self._results, self._is_restored = list(self._stored_results.get()), True

    def _write(self) -> None:
        results, self._results, self._waiting_bytes = self._results, [], 0
        self._tables.write(results, _now_ms())
        self._stored.update(to_bytes(self._tables.state()))
        self._stored_results.clear()


def _now_ms() -> int:
    return int(time.time() * 1000)
