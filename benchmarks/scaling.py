"""What limits a large cluster: each step's processor time and the bytes sent to it, measured in one process.

Flink cannot say what an operator costs, since a slot's operators are threads of one process. So the jobs' steps are
called here in the jobs' order. What the JVM adds is left out.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.inputs import Figures, Inputs, earliest_reports, some_tracks, tagged_nmea
from jobs.analysis import SHARDS
from models.serving import ModelFolders, ServedModels
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region, region_count
from pipeline.engine.live.nmea_runs import Run, begin_decoding, finish_decoding
from pipeline.engine.live.partitioning import Partitioner, Read
from pipeline.engine.live.shard import LiveShard
from pipeline.engine.outputs import result_tables
from pipeline.engine.runner import Intake, run_shards
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.times import END_T, NEVER
from pipeline.formats import ReadSettings, plan
from pipeline.formats.nmea.stream import NmeaStream
from pipeline.formats.values.times import Calendar
from pipeline.output import results
from pipeline.output.collector import Collector
from pipeline.output.counts import READ
from pipeline.output.folder import Folder
from pipeline.output.live_tables import LiveTables
from pipeline.output.messages import message_lines
from pipeline.output.outbox import Entry, Kind
from pipeline.reports import REJECTS, REPORTS, STATICS, Decoded
from pipeline.rows import ROW
from pipeline.stage.outputs import Outputs
from pipeline.state.stored import from_bytes, to_bytes

_SERIAL = ("join NMEA", "fleet", "write")
_REGIONS = region_count(SHARDS)
_LIVE_REPORTS, _BATCH, _MESSAGE_BYTES = 960_000, 80_000, 1_000_000
_CORES = (32, 256)
_LINK_BYTES_A_SECOND, _CORES_A_LINK = 10e9 / 8, 8


class Costs:
    """By step. Each region is a step of its own, since the busiest one sets the pace."""

    def __init__(self) -> None:
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.received = Counter[str]()

    @contextmanager
    def of(self, step: str, received_bytes: int = 0) -> Iterator[None]:
        start_s = time.process_time()
        yield
        self.seconds[step] += time.process_time() - start_s
        self.received[step] += received_bytes

    def figures(self, reports: int, is_live: bool) -> dict[str, Any]:
        """A backfill sorts each step's input, so its steps take turns. A live job's steps all run at once."""
        seconds = {step: value / reports for step, value in self.seconds.items()}
        sizes = {step: value / reports for step, value in self.received.items()}
        regions = [step for step in seconds if step.startswith("region")]
        busiest, total = max(seconds[step] for step in regions), sum(seconds.values())
        for each in (seconds, sizes):
            each["regions"] = sum(each.pop(step) for step in regions)
        serial, serial_bytes = (sum(each.get(step, 0) for step in _SERIAL) for each in (seconds, sizes))
        spread, slowest = total - serial - seconds["regions"], max(busiest, *(seconds.get(step, 0) for step in _SERIAL))
        limits = {
            cores: {
                "work": 1 / (max(total / cores, slowest) if is_live else spread / cores + busiest + serial),
                "network": _LINK_BYTES_A_SECOND / max(sum(sizes.values()) * _CORES_A_LINK / cores, serial_bytes),
            }
            for cores in _CORES
        }
        return {
            "reports": reports,
            "steps": {step: {"ns": seconds.get(step, 0) * 1e9, "bytes": sizes[step]} for step in sizes},
            "serial_share": serial / total,
            "busiest_region_ns": busiest * 1e9,
            "bytes": sum(sizes.values()),
            "limits": limits,
            "most": 1 / (slowest if is_live else busiest + serial),
        }


def measure(inputs: Inputs) -> Figures:
    """Each job is first run on a few vessels, which loads its kernels."""
    models, folder = ServedModels(ModelFolders()), Path(mkdtemp(dir=inputs.scratch))
    pq.write_table(some_tracks(inputs.feed(), 20_000), few := folder / "few.parquet")
    _backfill(few, models, folder / "first-backfill")
    yield "backfill", _backfill(inputs.feed(), models, folder / "backfill")
    lines = tagged_nmea(earliest_reports(inputs.feed(), 5_000))
    _live(earliest_reports(few, 20_000), lines, models, folder / "first-live")
    yield "live", _live(earliest_reports(inputs.feed(), _LIVE_REPORTS), lines, models, folder / "live")


def _backfill(archive: Path, models: ServedModels, folder: Path) -> dict[str, Any]:
    folder.mkdir()
    costs, config = Costs(), PipelineConfig()
    collector = Collector(Folder(str(folder / "out")), "all", result_tables(models.classes))

    def put(out: Outputs) -> None:
        collector.add(out.tables, out.counts, [])

    with costs.of("read"):
        intake = Intake(dict(enumerate(plan([str(archive)], ReadSettings()))), folder / "rows", put)
    with costs.of("track", collector.counts[READ] * ROW.itemsize):
        routed = list(by_region(run_shards([intake], config, models, put), _REGIONS))
        collector.flush()
    fleet = Fleet(config, SHARDS)
    for number, notices in routed:
        region = Region(config, 1)
        with costs.of(f"region {number}", notices.nbytes):
            region.add(Delivery(0, END_T, notices))
            findings = region.advance(END_T)
        with costs.of("fleet", findings.nbytes):
            fleet.add(Delivery(number, END_T, findings))
    with costs.of("fleet"):
        put(fleet.advance(END_T))
        collector.flush()
    return costs.figures(collector.counts[READ], is_live=False)


def _live(reports: pa.Table, lines: list[bytes], models: ServedModels, folder: Path) -> dict[str, Any]:
    """Encoding each report would take minutes. So `lines` are decoded, over and over, and `reports` are passed on."""
    job, calendar = _LiveSteps(models, folder), Calendar()
    costs, stream, partitioner = job.costs, NmeaStream(calendar), Partitioner(SHARDS)
    missing = {field.name: pa.nulls(len(reports), field.type) for field in REPORTS.schema}
    reports = pa.table(missing | dict(zip(reports.column_names, reports.columns, strict=True))).select(list(missing))
    reports = reports.cast(REPORTS.schema).append_column("record_number", pa.array(np.arange(len(reports))))
    for start in range(0, len(reports), _BATCH):
        batch = Decoded(reports.slice(start, _BATCH), STATICS.schema.empty_table(), REJECTS.schema.empty_table())
        numbers, wall_ms = np.arange(len(batch.reports)), batch.reports["timestamp"][-1].value
        values = [lines[number % len(lines)] for number in range(len(numbers))]
        with costs.of("read", sum(map(len, values))):
            begun = to_bytes(begin_decoding(Run(values, start + numbers, 0 * numbers + wall_ms), "ais/0", calendar))
        with costs.of("join NMEA", len(begun)):
            finish_decoding(from_bytes(begun), "ais/0", stream)
            packets = list(partitioner.packets({0: Read(batch)}, wall_ms, wall_ms))
        for shard, packet in packets:
            job.track(shard, packet, wall_ms)
        job.hurry()
    with costs.of("write", sum(len(entry.packed) for entry in job.outbox)):
        job.tables.write({1: job.outbox}, is_last=True)
    return costs.figures(len(reports), is_live=True)


class _LiveSteps:
    def __init__(self, models: ServedModels, folder: Path) -> None:
        config, self.costs, self.outbox = PipelineConfig(), Costs(), list[Entry]()
        self.tables = LiveTables(Folder(str(folder)), result_tables(models.classes), {})
        self._shards = [LiveShard(config, models, "{}@{}".format) for _ in range(SHARDS)]
        self._regions = [Region(config, SHARDS, live=True) for _ in range(_REGIONS)]
        self._fleet = Fleet(config, SHARDS, live=True)

    def track(self, shard: int, packet: bytes, wall_ms: int) -> None:
        with self.costs.of("track", len(packet)):
            handled = self._shards[shard].handle(packet, wall_ms)
            self._put(handled.outputs)
            routed = list(by_region(handled.outputs.sightings, _REGIONS))
        if handled.watermark_t is not None:
            for number, notices in routed:
                delivery = Delivery(shard, handled.watermark_t, notices)
                until_t, findings = self._deliver(f"region {number}", self._regions[number], delivery)
                if findings is not None:
                    self._to_fleet(Delivery(number, until_t, findings))

    def hurry(self) -> None:
        """The job does it every two seconds, in which a large cluster takes many batches."""
        for number, region in enumerate(self._regions):
            with self.costs.of(f"region {number}"):
                findings = region.hurry()
            self._to_fleet(Delivery(number, NEVER, findings))
        with self.costs.of("fleet"):
            self._put(self._fleet.hurry())

    def _to_fleet(self, delivery: Delivery) -> None:
        out = self._deliver("fleet", self._fleet, delivery)[1]
        with self.costs.of("fleet"):
            self._put(out or Outputs())

    def _deliver(self, step: str, stage: Region | Fleet, delivery: Delivery) -> tuple[int, Any]:
        with self.costs.of(step, delivery.rows.nbytes):
            stage.add(delivery)
            if (until_t := stage.gathering.watermark_t) > stage.gathering.released_t:
                found = stage.advance(until_t)
                to_bytes(stage.state())  # the job stores it after each advance
                return until_t, found
            return NEVER, None

    def _put(self, out: Outputs) -> None:
        whole = {name: rows for name, parts in out.tables.items() if len(rows := pa.concat_tables(parts))}
        self.costs.received["Kafka"] += sum(len(message_lines(rows, _MESSAGE_BYTES)) for rows in whole.values())
        if whole or any(out.counts.values()):
            self.outbox.append(Entry(Kind.RESULT, 0, results.pack(whole, out.counts)))
