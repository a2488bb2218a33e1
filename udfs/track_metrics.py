"""What the web UI and Prometheus show of the track operator."""

from collections.abc import Callable

from pyflink.metrics import Counter, MetricGroup

from models.serving import ServedModels
from pipeline.output.counts import ACCEPTED, REJECTED, WINDOWS, Counts


class TrackMetrics:
    def __init__(self, group: MetricGroup, models: ServedModels, vessels: Callable[[], int]) -> None:
        self.lag_ms = 0
        self._group, self._reports_in = group, group.counter("reports_in")
        self.packets_replayed = group.counter("packets_replayed")
        self._counters: dict[str, Counter] = {
            ACCEPTED: group.counter("reports_accepted"),
            WINDOWS: group.counter("windows_classified"),
        }
        group.gauge("vessels_tracked", vessels)
        group.gauge("batch_size", lambda: models.last_batch_windows)
        group.gauge("inference_time_us", lambda: int(models.last_batch_s * 1e6))
        group.gauge("lag_ms", lambda: self.lag_ms)

    def count(self, counts: Counts) -> None:
        for name, count in counts.items():
            if name.startswith(REJECTED) and name not in self._counters:
                self._counters[name] = self._group.counter("rejected_" + name.removeprefix(REJECTED))
            if count and name in self._counters:
                self._counters[name].inc(count)
                if name != WINDOWS:
                    self._reports_in.inc(count)
