"""A series of backfills as Flink's operators run them, with their state going through bytes in between."""

from collections import defaultdict
from functools import cache

import numpy as np
import pyarrow as pa

from models.serving import ModelFolders, ServedModels
from pipeline.engine.archive.shard import FIRST_SOURCE, ArchiveShard
from pipeline.engine.config import PipelineConfig
from pipeline.engine.cross_shard.stages import Fleet, Region, by_region
from pipeline.engine.outputs import result_tables
from pipeline.engine.packets import Packet, archive_packets, rows_of
from pipeline.event_time.gathering import Delivery
from pipeline.event_time.timeline import hours_of
from pipeline.event_time.times import END_T
from pipeline.output.counts import Counts, summary_of
from pipeline.reports import REJECTS, REPORTS, STATICS, Decoded
from pipeline.state.stored import from_bytes, to_bytes

models = cache(lambda: ServedModels(ModelFolders()))


def decoded(reports, first=0):
    reports = REPORTS.conform(reports).append_column("record_number", pa.array(first + np.arange(len(reports))))
    return Decoded(reports, STATICS.schema.empty_table(), REJECTS.schema.empty_table())


class Results:
    def __init__(self):
        self.tables, self.counts = defaultdict(list), Counts()

    def add(self, outputs):
        self.counts.update(outputs.counts)
        for name, parts in outputs.tables.items():
            self.tables[name] += parts
        return outputs

    def rows(self, name):
        (table,) = (each for each in result_tables(models().classes) if each.name == name)
        rows = pa.concat_tables([table.schema.empty_table(), *self.tables[name]])
        return rows.sort_by([(column, "ascending") for column in table.key])

    def last_versions(self, name):
        rows = self.rows(name)
        return rows.filter(rows["is_closed"]) if "is_closed" in rows.column_names else rows

    def closed(self):
        return {event["mmsi"] for event in self.rows("events").to_pylist() if event["is_closed"]}

    @property
    def rejected(self):
        return summary_of(self.counts)["rejected"]


class Archive:
    def __init__(self, config=None, shards=1):
        self.config, self.shards = config or PipelineConfig(), shards
        self.final, self.open, self.stored, self.taken = Results(), Results(), {}, 0

    def append(self, reports):
        (rows, names), sources = rows_of(decoded(reports, self.taken), FIRST_SOURCE), {FIRST_SOURCE: "row "}
        packets, self.open, final, later = sorted(archive_packets(rows, names, self.shards)), Results(), [], []
        self.taken += len(reports)
        for number in range(self.shards):
            shard = self._restored(f"shard-{number}", ArchiveShard(self.config, models(), sources))
            shard.expect(hours_of(rows))
            for packet in (packet for own, _, packet in packets if own == number):
                final += self.final.add(shard.add(Packet.from_bytes(packet))).sightings
            final += self.final.add(shard.pause()).sightings
            self.stored[f"shard-{number}"] = to_bytes(shard.state())
            later += self.open.add(shard.finish()).sightings
        region, fleet = self._restored("region", Region(self.config, 1)), self._restored("fleet", Fleet(self.config, 1))
        for sightings, until_t, results in ((final, shard.watermark_t, self.final), (later, END_T, self.open)):
            region.add(Delivery(0, shard.watermark_t, next(by_region(sightings, 1))[1]))
            fleet.add(Delivery(0, shard.watermark_t, region.advance(until_t)))
            results.add(fleet.advance(until_t))
            if until_t != END_T:
                self.stored |= {"region": to_bytes(region.state()), "fleet": to_bytes(fleet.state())}
        return self

    @property
    def results(self):
        both = Results()
        both.add(self.final)
        both.add(self.open)
        return both

    def _restored(self, name, stage):
        if name in self.stored:
            stage.load(from_bytes(self.stored[name]))
        return stage


def archived(reports, config=None):
    return Archive(config).append(reports).results
