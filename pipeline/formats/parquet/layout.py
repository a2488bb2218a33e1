"""Parquet: reports under any known names, GeoParquet, Hive partitions, and Wakeline's own tracks and rejects."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.errors import UserError
from pipeline.formats.json.objects import from_texts
from pipeline.formats.records.fields import MAX_RAW_CHARACTERS, DamageError, Locate, Records, Refusal
from pipeline.formats.sources.files import Source
from pipeline.formats.values.arrays import whole
from pipeline.formats.values.names import match, missing_from, place_of, unknown_columns
from pipeline.formats.values.numbers import numbers
from pipeline.formats.values.times import Calendar, times_ms
from pipeline.tables import FORMAT_VERSION, FORMAT_VERSION_KEY

BATCH_ROWS = 250_000
# A row of a tracks table stands for up to some thousands of reports.
_TRACKS_BATCH_ROWS = 500
_PARTITION = re.compile(r"/([^/=]+)=([^/]*)(?=/)")


@dataclass(frozen=True)
class ParquetLayout:
    table: str
    """`reports`, `tracks` or `rejects`."""
    names: tuple[str, ...] = ()
    """The file's columns, with those of structs as `parent.child`, and then the keys in its path."""
    columns: tuple[tuple[str, int], ...] = ()

    def records(
        self, source: Source, groups: range, locate: Locate, keep: Sequence[str] = (), batch_rows: int = BATCH_ROWS
    ) -> Iterator[Records]:
        places = dict(self.columns)
        kept = {name: place for name in keep if (place := place_of(name, self.names)) is not None}
        wanted = [self.names[place] for place in (*places.values(), *kept.values())]
        with source.open_stored() as stream:
            file = pq.ParquetFile(stream, page_checksum_verification=True, buffer_size=1 << 20)
            stored = [name for name in file.schema_arrow.names if any(f"{w}.".startswith(f"{name}.") for w in wanted)]
            row = 1 + sum(file.metadata.row_group(group).num_rows for group in range(groups.start))
            end = row + sum(file.metadata.row_group(group).num_rows for group in groups)
            size = min(batch_rows, _TRACKS_BATCH_ROWS) if self.table == "tracks" else batch_rows
            for batch in file.iter_batches(size, list(groups), stored or None, use_threads=False):
                batch.validate(full=True)
                record_numbers = row + np.arange(len(batch))
                row += len(batch)
                if self.table == "tracks":
                    yield _from_tracks(batch, record_numbers)
                elif self.table == "rejects":
                    yield _from_rejects(batch, record_numbers, locate)
                else:
                    arrays = _partitions(source, len(batch)) | _flat(pa.Table.from_batches([batch]))
                    fields = {field: arrays[self.names[place]] for field, place in places.items()}
                    extra = {name: arrays[self.names[place]] for name, place in kept.items()}
                    yield _records(fields, record_numbers, extra)
        if row != end:
            raise DamageError(f"{end - row:,} rows that its footer lists are missing")


def parquet_layout(
    source: Source, option: str | None, spared: Collection[str] = ()
) -> tuple[ParquetLayout, list[tuple[int, int]]]:
    """Also the rows and bytes of each row group."""
    with source.open_stored() as stream:
        try:
            file = pq.ParquetFile(stream)
        except (pa.ArrowException, OSError) as error:
            raise DamageError("the Parquet file is cut short or corrupt: its footer cannot be read") from error
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        sizes = [(group.num_rows, group.total_byte_size) for group in groups]
    names = tuple(dict.fromkeys([*_flat_names(schema), *_partitions(source, 0)]))
    columns = match(names, option)
    _check_metadata(source, schema.metadata or {}, "geometry" in columns)
    if {"geometry", "timestamps"} <= set(names):
        return ParquetLayout("tracks"), sizes
    if {"reason", "source", "raw"} <= set(names):
        return ParquetLayout("rejects"), sizes
    if missing := missing_from(columns, spared):
        raise unknown_columns(source.name, names, missing)
    return ParquetLayout("reports", names, tuple(columns.items())), sizes


def _check_metadata(source: Source, metadata: dict[bytes, bytes], uses_geometry: bool) -> None:
    version = metadata.get(FORMAT_VERSION_KEY, b"")
    if version.isdigit() and int(version) > FORMAT_VERSION:
        raise UserError(f"{source.name}: it has format version {int(version)}; this Wakeline reads {FORMAT_VERSION}.")
    with suppress(ValueError, LookupError, TypeError):  # No CRS means longitude and latitude.
        geo = orjson.loads(metadata[b"geo"])
        crs = geo["columns"][geo["primary_column"]]["crs"]
        if crs["type"] == "ProjectedCRS" and uses_geometry:
            raise UserError(f"{source.name}: its geometry is in {crs['name']}. Reproject it to EPSG:4326.")


def _flat_names(fields: Any) -> list[str]:
    return [name for f in fields for name in (_flat_names(f.flatten()) if pa.types.is_struct(f.type) else [f.name])]


def _flat(table: pa.Table) -> dict[str, pa.Array]:
    while any(pa.types.is_struct(kind) for kind in table.schema.types):
        table = table.flatten()
    arrays = map(whole, table.columns)
    return {
        name: array.storage if isinstance(array, pa.ExtensionArray) else array
        for name, array in zip(table.column_names, arrays, strict=True)
    }


def _partitions(source: Source, count: int) -> dict[str, pa.Array]:
    """Hive leaves a partition's column out of the file, and writes `key=value` in its path."""
    pairs = _PARTITION.findall(source.name)
    return {unquote(key): pa.repeat(unquote(value), count) for key, value in pairs}


def _records(fields: dict[str, pa.Array], record_numbers: np.ndarray, kept: dict[str, pa.Array]) -> Records:
    def raw(rows: np.ndarray) -> list[str]:
        columns = {field.removesuffix("_signed"): _for_json(values.take(rows)) for field, values in fields.items()}
        rows_values = zip(*columns.values(), strict=True)
        return [orjson.dumps(dict(zip(columns, values, strict=True)), default=str).decode() for values in rows_values]

    return Records(fields, record_numbers, raw, kept=kept)


def _for_json(values: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(values.type):
        found = times_ms(values, Calendar())
        texts = np.datetime_as_string(np.nan_to_num(found).astype("datetime64[ms]"), timezone="UTC")
        return np.where(np.isnan(found), values.view(pa.int64()).to_pylist(), texts).tolist()
    if values.type == pa.float32():
        return numbers(values.cast(pa.string())).tolist()
    return (values.cast(pa.string()) if pa.types.is_temporal(values.type) else values).to_pylist()


def _from_tracks(batch: pa.RecordBatch, record_numbers: np.ndarray) -> Records:
    from pipeline.compression.expand import expand  # It brings in Numba and Shapely.

    tracks = pa.Table.from_batches([batch])
    try:
        reports = expand(tracks)
    except UserError as error:
        raise DamageError(str(error)) from error
    return _records(_flat(reports), np.full(len(reports), record_numbers[0]), {})


def _from_rejects(batch: pa.RecordBatch, record_numbers: np.ndarray, locate: Locate) -> Records:
    """Reports that came too late for a live job are read. Other rejects stay what they were."""
    reasons, raws = (batch[name].cast(pa.string()).fill_null("").to_pylist() for name in ("reason", "raw"))
    late = [row for row, reason in enumerate(reasons) if reason == "late"]
    records = from_texts([raws[row].encode() for row in late], record_numbers[late], locate, None)
    records.refusals.extend(
        Refusal(reason or "malformed", locate(number), raw[:MAX_RAW_CHARACTERS])
        for reason, number, raw in zip(reasons, record_numbers.tolist(), raws, strict=True)
        if reason != "late"
    )
    return records
