"""Records a second on one core, from a file on disk to clean reports."""

from collections.abc import Callable
from functools import cache, reduce
from operator import xor
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyais.encode import encode_dict
from pytest_benchmark.fixture import BenchmarkFixture

from pipeline.formats import ReadSettings, plan, read
from pipeline.formats.messages import FeedUnits, NmeaStream, decode_messages

VESSELS = 3_000
# Each input is this many different records, repeated.
DISTINCT = 6_000


@cache
def fixes() -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    return [
        {
            "mmsi": 211_000_000 + 97 * (row % VESSELS),
            "timestamp": f"{np.datetime64('2024-03-05T00:00:00') + row // 60}Z",
            "lat": round(random.uniform(-60, 70), 5),
            "lon": round(random.uniform(-180, 180), 5),
            "sog": round(random.uniform(0, 20), 1),
            "cog": round(random.uniform(0, 359), 1),
            "heading": int(random.choice([511, random.integers(360)])),
            "nav_status": int(random.choice([0, 1, 5])),
        }
        for row in range(DISTINCT)
    ]


def noaa_csv() -> tuple[str, list[str]]:
    header = "MMSI,BaseDateTime,LAT,LON,SOG,COG,Heading,VesselName,IMO,CallSign,VesselType,Status,Length,Width,"
    header += "Draft,Cargo,TransceiverClass\n"
    return header, [
        f"{f['mmsi']},{f['timestamp'][:-1]},{f['lat']},{f['lon']},{f['sog']},{f['cog']},{f['heading']}.0,"
        f"VESSEL {f['mmsi'] % 10**6},IMO9307839,WDI9818,70,{f['nav_status']}.0,208.0,30.0,8.0,70.0,A"
        for f in fixes()
    ]


def flat_json() -> tuple[str, list[str]]:
    return "", [orjson.dumps(fix).decode() for fix in fixes()]


def aisstream_json() -> tuple[str, list[str]]:
    def message(f: dict[str, Any]) -> dict[str, Any]:
        when = f"{f['timestamp'][:10]} {f['timestamp'][11:-1]}.{f['mmsi']} +0000 UTC"
        meta = {"MMSI": f["mmsi"], "MMSI_String": f["mmsi"], "ShipName": f"VESSEL {f['mmsi'] % 10**6:<13}"}
        report = {"MessageID": 1, "RepeatIndicator": 0, "UserID": f["mmsi"], "Valid": True}
        report |= {"NavigationalStatus": f["nav_status"], "RateOfTurn": 0, "Sog": f["sog"], "PositionAccuracy": True}
        report |= {"Longitude": f["lon"], "Latitude": f["lat"], "Cog": f["cog"], "TrueHeading": f["heading"]}
        report |= {"Timestamp": 13, "SpecialManoeuvreIndicator": 0, "Spare": 0, "Raim": False, "CommunicationState": 0}
        meta |= {"latitude": f["lat"], "longitude": f["lon"], "time_utc": when}
        return {"MetaData": meta, "MessageType": "PositionReport", "Message": {"PositionReport": report}}

    return "", [orjson.dumps(message(fix)).decode() for fix in fixes()]


def tagged_nmea() -> tuple[str, list[str]]:
    """A coastal network of 50 stations: 75 % of messages class A, 15 % class B, 5 % each of types 24 and 5."""
    lines = []
    for row, fix in enumerate(fixes()):
        kind = (*[1] * 15, 18, 18, 18, 24, 5)[row % 20]
        fields = fix | {"type": kind, "speed": fix["sog"], "course": fix["cog"], "shipname": "A VESSEL", "partno": 0}
        tags = f"s:{2573000 + row * 7 % 50},c:{1709596800 + row // 60}"
        block = f"\\{tags}*{reduce(xor, tags.encode()):02X}\\"
        lines += [block + sentence for sentence in encode_dict(fields, sentence_type="VDM")]
    return "", lines


def measure(benchmark: BenchmarkFixture, work: Callable[[], int], reports: int, records: int, unit: str) -> None:
    assert benchmark.pedantic(work, rounds=3, warmup_rounds=1) == reports
    benchmark.extra_info.update(per_second=records / benchmark.stats["median"], unit=unit)


def reports_in(path: Path) -> int:
    return sum(len(batch.reports) for split in plan([str(path)], ReadSettings()) for batch in read(split))


@pytest.mark.parametrize(
    ("layout", "copies", "share", "unit"),
    [
        (noaa_csv, 100, 1.0, "CSV rows"),
        (flat_json, 40, 1.0, "JSON lines"),
        (aisstream_json, 15, 1.0, "JSON lines"),
        (tagged_nmea, 10, 0.9, "NMEA sentences"),
    ],
    ids=["NOAA CSV", "flat JSON", "aisstream.io JSON", "tagged NMEA"],
)
def test_read_text(
    benchmark: BenchmarkFixture,
    tmp_path: Path,
    layout: Callable[[], tuple[str, list[str]]],
    copies: int,
    share: float,
    unit: str,
) -> None:
    header, lines = layout()
    path = tmp_path / "input"
    path.write_text(header + "".join(f"{line}\n" for line in lines) * copies)
    measure(benchmark, lambda: reports_in(path), round(DISTINCT * copies * share), len(lines) * copies, unit)


def test_read_a_large_compressed_file(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    """Compressed, because such a file is one split however long it is."""
    header, lines = noaa_csv()
    text, path = "".join(f"{line}\n" for line in lines).encode(), tmp_path / "input.csv.zst"
    copies = 3 * 10**9 // len(text)
    frame = pa.compress(text * 10, "zstd", asbytes=True)
    path.write_bytes(pa.compress(header.encode(), "zstd", asbytes=True) + frame * (copies // 10))
    process, resident_mb = psutil.Process(), []

    def work() -> int:
        count = 0
        for batch in read(plan([str(path)], ReadSettings())[0]):
            count += len(batch.reports)
            resident_mb.append(process.memory_info().rss / 1e6)
        return count

    rows = benchmark.pedantic(work, rounds=1)
    early_mb, peak_mb = max(resident_mb[: len(resident_mb) // 10]), max(resident_mb)
    assert rows == DISTINCT * (copies // 10) * 10
    assert peak_mb < early_mb + 100
    benchmark.extra_info.update(per_second=rows / benchmark.stats["median"], unit="CSV rows")
    benchmark.extra_info.update(peak_mb_in_first_tenth=round(early_mb), peak_mb=round(peak_mb))


def test_read_parquet(benchmark: BenchmarkFixture, tmp_path: Path) -> None:
    table, path = pa.Table.from_pylist(fixes()), tmp_path / "input.parquet"
    table = table.set_column(1, "timestamp", table["timestamp"].cast(pa.timestamp("ms", "UTC")))
    pq.write_table(pa.concat_tables([table] * 300), path)
    measure(benchmark, lambda: reports_in(path), DISTINCT * 300, DISTINCT * 300, "Parquet rows")


@pytest.mark.parametrize("size", [1, 2_000], ids=["1 at a time", "2,000 at a time"])
def test_decode_kafka_messages(benchmark: BenchmarkFixture, size: int) -> None:
    values, offsets, calls = [line.encode() for line in flat_json()[1][:size]], np.arange(size), 30
    settings, units = ReadSettings(), FeedUnits(None)

    def work() -> int:
        return sum(
            len(decode_messages(values, offsets, "ais/0", settings, None, units)[0].reports) for _ in range(calls)
        )

    measure(benchmark, work, size * calls, size * calls, "messages")


def test_decode_kafka_nmea(benchmark: BenchmarkFixture) -> None:
    """2,100 sentences at a time, which are 2,000 messages."""
    values, offsets, calls = [line.encode() for line in tagged_nmea()[1][:2_100]], np.arange(2_100), 30
    settings, stream = ReadSettings(), NmeaStream()

    def work() -> int:
        reports = 0
        for _ in range(calls):
            is_nmea = decode_messages(values, offsets, "ais/0", settings)[1]
            reports += len(stream.feed(values, offsets[is_nmea], offsets[is_nmea], "ais/0").reports)
        return reports

    measure(benchmark, work, 1_800 * calls, len(values) * calls, "NMEA sentences")
