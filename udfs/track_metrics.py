"""What the web UI and Prometheus show of the track operator."""

from collections.abc import Callable

from pyflink.metrics import MetricGroup

from models.serving import ServedModels
from pipeline.output.counts import ACCEPTED, REJECTED, WINDOWS, Counts


class TrackMetrics:
    """Totals are gauges too, because PyFlink drops what a timer adds to a counter."""

    def __init__(self, group: MetricGroup, models: ServedModels, vessels: Callable[[], int]) -> None:
        self.lag_ms = self.packets_replayed = 0
        self._group, self._totals = group, dict[str, int]()
        self._show(ACCEPTED, "reports_accepted")
        self._show(WINDOWS, "windows_classified")
        group.gauge("reports_in", lambda: sum(self._totals.values()) - self._totals[WINDOWS])
        group.gauge("packets_replayed", lambda: self.packets_replayed)
        group.gauge("vessels_tracked", vessels)
        group.gauge("batch_size", lambda: models.last_batch_windows)
        group.gauge("inference_time_us", lambda: int(models.last_batch_s * 1e6))
        group.gauge("lag_ms", lambda: self.lag_ms)

    def count(self, counts: Counts) -> None:
        for name, count in counts.items():
            if name.startswith(REJECTED) and name not in self._totals:
                self._show(name, "rejected_" + name.removeprefix(REJECTED))
            if name in self._totals:
                self._totals[name] += int(count)

    def _show(self, total: str, metric: str) -> None:
        self._totals[total] = 0
        self._group.gauge(metric, lambda: self._totals[total])
