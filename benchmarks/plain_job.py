"""A plain PyFlink job: a record and a Python call for each report, with each vessel's window in list state.

It labels with Wakeline's model and does nothing else. Prints reports a second, without start-up.
"""

import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from pyflink.common import Types, WatermarkStrategy
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.connectors.file_system import FileSource, StreamFormat
from pyflink.datastream.state import ListStateDescriptor, ValueStateDescriptor

from jobs.flink.patches.real_print import with_real_print
from jobs.flink.session import flink_session
from pipeline.tracks.batches import POINT, WINDOW, Windows
from pipeline.units import HOUR_MS

_VESSELS, _STEP = 200, 30


def _report_type() -> Any:
    return Types.TUPLE([Types.LONG(), Types.LONG(), Types.DOUBLE(), Types.DOUBLE(), Types.DOUBLE()])


class LabelEachVessel(KeyedProcessFunction):
    def open(self, runtime_context: RuntimeContext) -> None:
        from models.activity.classifier import ActivityModel

        self._model = ActivityModel()
        self._window = runtime_context.get_list_state(ListStateDescriptor("window", _report_type()))
        self._count = runtime_context.get_state(ValueStateDescriptor("count", Types.INT()))

    def process_element(self, report: Any, context: KeyedProcessFunction.Context) -> Iterator[float]:
        self._window.add(report)
        self._count.update(count := (self._count.value() or 0) + 1)
        if count % _STEP == 0:
            self._window.update(kept := [each for each in self._window.get() if each[1] > report[1] - 4 * HOUR_MS])
            headers, points = np.zeros(1, WINDOW), np.zeros(len(kept), POINT)
            headers["stop"], (_, points["t"], points["lat"], points["lon"], points["sog"]) = (
                len(kept),
                zip(*kept, strict=True),
            )
            self._model.predict(Windows(headers, points))
            yield time.time()


def _parse(line: str) -> tuple[float, ...]:
    mmsi, t, *values = line.split(",")
    return int(mmsi), int(t), *map(float, values)


def reports_per_second(archive: str) -> float:
    """On the first few vessels, whose state all fits in the worker's cache."""
    reports = pq.ParquetFile(archive).read_row_group(0, ["mmsi", "timestamp", "lat", "lon", "sog"]).to_pandas()
    reports = reports[reports["mmsi"].isin(reports["mmsi"].unique()[:_VESSELS])].dropna().sort_values("timestamp")
    with flink_session("plain", None, {}) as session:
        lines = Path(session.scratch, "reports.csv")
        reports.assign(timestamp=reports["timestamp"].astype("int64")).to_csv(lines, header=False, index=False)
        env = session.env.set_parallelism(len(os.sched_getaffinity(0)))
        source = FileSource.for_record_stream_format(StreamFormat.text_line_format(), str(lines)).build()
        parsed = env.from_source(source, WatermarkStrategy.no_watermarks(), "lines").map(_parse, _report_type())
        by_vessel = parsed.key_by(lambda report: report[0], Types.LONG())
        labelled = by_vessel.process(with_real_print(LabelEachVessel()), Types.DOUBLE())
        with labelled.execute_and_collect() as results:
            times = sorted(results)
    return len(reports) / (times[-1] - times[0])


if __name__ == "__main__":
    print(reports_per_second(sys.argv[1]))
