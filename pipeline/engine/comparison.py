"""Scores compression methods on the same tracks: size, error, speed, and what is left of the activity labels."""

import io
import time
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.compression.compressor import Compressor
from pipeline.compression.error import synchronised_errors_m
from pipeline.compression.expand import expand
from pipeline.compression.settings import CompressionSettings
from pipeline.engine.runner import windows_of
from pipeline.tracks.batches import Settled, Windows
from pipeline.tracks.labels import Labels
from pipeline.tracks.settings import TrackSettings

Predict = Callable[[Windows], Labels]


@dataclass
class Score:
    settings: CompressionSettings
    pieces: list[pa.Table] = field(default_factory=list)
    reports: int = 0
    cpu_s: float = 0.0
    error_sum_m: float = 0.0
    largest_error_m: float = 0.0
    label_pairs: list[pd.DataFrame] = field(default_factory=list)

    def add(self, settled: Settled, labels: pd.DataFrame, predict: Predict, tracking: TrackSettings) -> None:
        """`settled` holds whole vessels, and `labels` are theirs before compression."""
        if not self.pieces:
            Compressor(self.settings).feed(settled)  # compiling is no part of the speed
        started = time.thread_time()
        tracks = Compressor(self.settings).feed(settled)
        self.cpu_s += time.thread_time() - started
        assert tracks is not None
        errors_m = synchronised_errors_m(settled, tracks)
        self.pieces.append(tracks)
        self.reports += len(errors_m)
        self.error_sum_m += float(errors_m.sum())
        self.largest_error_m = max(self.largest_error_m, float(errors_m.max()))
        after = pd.concat([labels[:0], *(labels_of(w, predict) for w in windows_of(expand(tracks), tracking))])
        self.label_pairs.append(paired(labels, after))

    def figures(self) -> dict[str, float | dict[str, float]]:
        tracks, pairs = pa.concat_tables(self.pieces), pd.concat(self.label_pairs)
        unchanged = pairs["activity"] == pairs["activity_after"]
        return {
            "points_kept": pc.sum(pc.list_value_length(tracks["timestamps"])).as_py() / self.reports,
            "bytes": bytes_on_disk(tracks),
            "mean_error_m": self.error_sum_m / self.reports,
            "largest_error_m": self.largest_error_m,
            "points_per_second": self.reports / self.cpu_s,
            "labels_unchanged": float(unchanged.mean()),
            "labels_unchanged_by_activity": unchanged.groupby(pairs["activity"].to_numpy()).mean().to_dict(),
        }


def labels_of(windows: Windows, predict: Predict) -> pd.DataFrame:
    rows = {"mmsi": windows.headers["mmsi"], "timestamp": windows.last_points["t"], "activity": predict(windows).names}
    return pd.DataFrame(rows)[windows.headers["first_new"] < windows.headers["stop"]]


def paired(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """Each label with its vessel's label nearest in time after compression. Resampling shifts when windows fire."""
    ordered = (labels.sort_values("timestamp") for labels in (before, after))
    return pd.merge_asof(*ordered, on="timestamp", by="mmsi", direction="nearest", suffixes=("", "_after"))


def bytes_on_disk(rows: pa.Table) -> int:
    """As Parquet, packed like the result tables."""
    content = io.BytesIO()
    texts = [column.name for column in rows.schema if column.type == pa.string()]
    pq.write_table(rows, content, compression="zstd", use_dictionary=texts)
    return content.tell()


def some_vessels(reports: pa.Table, count: int) -> pa.Table:
    """The same random choice in every run."""
    mmsis = np.random.default_rng(0).permutation(np.unique(reports["mmsi"]))[:count]
    return reports.filter(np.isin(reports["mmsi"], mmsis))
