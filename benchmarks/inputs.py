"""What the parts of `make bench` run on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import xor
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.watching import NOAA

DAY = NOAA.stem
Figures = Iterator[tuple[str, Any]]
"""What a part yields. Each is saved at once, so a later failure does not lose it."""
_TINY_REPORTS = 10_000
_MESSAGE_TYPES = (*[1] * 15, 18, 18, 18, 24, 5)


@dataclass(frozen=True)
class Inputs:
    scratch: Path
    """It lasts for the whole run, so that one part can use what another has made."""
    is_tiny: bool

    def names(self) -> list[str]:
        """The largest feed first."""
        files = sorted(NOAA.parent.glob("*.parquet"), key=lambda file: -file.stat().st_size) if NOAA.exists() else []
        return [file.stem for file in files if "timestamp" in pq.read_schema(file).names] or [DAY]

    def feed(self, name: str = DAY) -> Path:
        """Without the real feeds, a simulated fleet stands in for the day."""
        real, own = NOAA.with_stem(name), self.scratch / f"{name}.parquet"
        if real.exists() and not self.is_tiny:
            return real
        if not own.exists():
            reports = some_tracks(real, _TINY_REPORTS) if real.exists() else self._simulated()
            pq.write_table(reports, own)
        return own

    def _simulated(self) -> pa.Table:
        from pipeline.reports import REPORTS
        from pipeline.traffic.simulator import fleet

        reports = fleet(20 if self.is_tiny else 1_000, 24).select(REPORTS.schema.names)
        return reports.sort_by([("mmsi", "ascending"), ("timestamp", "ascending")])


def some_tracks(feed: Path, count: int) -> pa.Table:
    """The feeds are sorted by vessel, so these are a few whole tracks. The first vessels often have false MMSIs."""
    return pq.ParquetFile(feed).read_row_group(0)[-count:]


def earliest_reports(feed: Path, count: int) -> pa.Table:
    """In time order, as a live feed would bring them."""
    reports = pq.read_table(feed)
    return reports.take(pc.sort_indices(reports["timestamp"])[:count])


def tagged_nmea(reports: pa.Table) -> list[bytes]:
    """As from 50 stations: 75 % of the messages are of class A, 15 % of class B, and 5 % each of types 24 and 5."""
    from pyais.encode import encode_dict

    lines = []
    for row, report in enumerate(reports.to_pylist()):
        fields = {name: report[name] for name in ("mmsi", "lat", "lon")}
        fields |= {"speed": abs(report["sog"] or 0), "course": abs(report["cog"] or 0)}
        fields |= {"type": _MESSAGE_TYPES[row % len(_MESSAGE_TYPES)], "shipname": "A VESSEL", "partno": 0}
        tags = f"s:{2573000 + row * 7 % 50},c:{report['timestamp'].timestamp():.0f}"
        block = f"\\{tags}*{reduce(xor, tags.encode()):02X}\\"
        lines += [(block + sentence).encode() for sentence in encode_dict(fields, sentence_type="VDM")]
    return lines


def text_files(inputs: Inputs, copies: int) -> dict[str, Path]:
    """The same 5,000 reports of the day as NMEA, CSV and JSON lines, each repeated so many times."""
    reports = earliest_reports(inputs.feed(), 5_000).select(["mmsi", "timestamp", "lat", "lon", "sog", "cog"])
    frame = reports.to_pandas()
    frame = frame.assign(timestamp=np.datetime_as_string(reports["timestamp"].to_numpy(), "s", "UTC"))
    header, _, rows = frame.to_csv(index=False).encode().partition(b"\n")
    texts = {
        "nmea": b"\n".join([*tagged_nmea(reports), b""]) * copies,
        "csv": header + b"\n" + rows * copies,
        "jsonl": frame.to_json(orient="records", lines=True, double_precision=5).encode() * copies,
    }
    files = {form: inputs.scratch / f"text-{copies}.{form}" for form in texts}
    for form, file in files.items():
        file.write_bytes(texts[form])
    return files
