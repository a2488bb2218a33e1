"""The queries of docs/queries.md, on a folder that the first release began and this one carried on."""

import re
from pathlib import Path

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import wakeline
from pipeline.engine.outputs import result_tables
from pipeline.output.folder import Folder
from pipeline.tables import FORMAT_VERSION_KEY
from pipeline.units import DAY_MS, HOUR_MS
from tests.engine.archives import models

PAGE = (Path(__file__).parents[2] / "docs" / "queries.md").read_text()
QUERIES = dict(re.findall(r"^## ([^\n]+)\n.*?```sql\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
START_MS = 20_000 * DAY_MS


def row(mmsi, start_h, end_h=None, **more):
    start, end = START_MS + start_h * HOUR_MS, end_h and START_MS + end_h * HOUR_MS
    known = {"mmsi": mmsi, "track_id": f"{mmsi}-0", "start": start, "timestamp": start, "end": end}
    return known | {"version": 2 if end else 1, "duration_h": end_h and end_h - start_h} | more


def event(mmsi, kind, start_h, end_h=None, **more):
    return row(mmsi, start_h, end_h, event_id=f"{mmsi}-{kind}-{start_h}", type=kind, **more)


def call(mmsi, start_h, end_h=None, **more):
    known = {"call_id": f"{mmsi}-{start_h}", "port_id": "wpi-1", "port": "Houston", "ship_type": 80, "berths": 1}
    known |= {"began_before": False, "cut_short": end_h and False, "berthed": START_MS + start_h * HOUR_MS}
    return row(mmsi, start_h, end_h, **known | more)


DARK = {"previous_activity": "fishing", "distance_m": 18_520}
FORMAT_1 = {"events": [event(7, "gap", -30, -20, **DARK)], "vessels": [row(1, -5, gear="longline")]}
NOT_IN_FORMAT_1 = {"severity", "reason", "place", "shore_m", "flag", "began_before", "ship_type", "imo"}
ROWS = {
    "activities": [row(1, 1, activity="underway"), row(1, 8, activity="fishing"), row(2, 3, activity="moored")],
    "events": [
        event(1, "fishing", 2, 8),
        event(1, "zone_visit", 0, 5, zone="Bank", severity="info"),
        event(1, "zone_fishing", 2, zone="Bank", severity="high"),
        event(1, "zone_fishing", 2, 5, zone="Bank", severity="high"),
        event(2, "zone_fishing", 2, 5, zone="Bank", severity="info"),
        event(1, "gap", 8, 15, severity="low", **DARK),
        event(2, "gap", 8, 20, severity="info", **DARK),
        event(1, "type_mismatch", 3, severity="high"),
        event(2, "type_mismatch", 3, severity="low"),
        event(2, "type_mismatch", 3, 9, severity="info"),
        event(4, "zone_visit", 0, 1, zone="Slow zone", severity="info", distance_m=18_520),
        event(4, "speeding", 0, 1, zone="Slow zone", severity="low", distance_m=4_630),
    ],
    "crossings": [
        row(mmsi, hour, line="Cable A", direction="left_to_right", ship_type=80)
        for mmsi, hour in ((3, 1), (4, 5), (4, 8))
    ],
    "hauls": [row(1, 2, 3), row(1, 4, 7)],
    "port_calls": [
        call(3, 0, 20, began_before=True, waited_h=0, moored_h=20),
        call(4, 1, berths=0, moored_h=0),
        call(4, 1, 30, waited_h=10, moored_h=12, previous_port="Freeport", previous_port_id="wpi-2"),
        call(5, 2, waited_h=0, moored_h=1),
        call(6, 3, 9, waited_h=0, moored_h=6, cut_short=True, ship_type=30, port="Galveston", port_id="wpi-3"),
    ],
    "voyages": [
        row(1, 0, 9, from_port="Galveston", fishing_h=4, distance_m=92_600),
        row(4, 0, 1, from_port="Freeport", fishing_h=0, ship_type=80),
    ],
    "vessels": [row(1, 8, gear="trawl")],
    "tracks": [row(1, 0, 8, input_points=40, timestamps=[0, 1])],
    "rejects": [row(1, 0, reason="jump", source="a.csv, line 2")],
}
EXPECTED = {
    "A port's calls": [{"mmsi": 3, "moored_h": 20}, {"mmsi": 4, "moored_h": 12}, {"mmsi": 5, "moored_h": 1}],
    "Waiting time by port": [{"port": "Houston", "calls": 2, "waited": 1, "mean_wait_h": 5, "longest_wait_h": 10}],
    "Time at berth by port": [{"port": "Houston", "calls": 1, "median_h": 12}],
    "Where a port's ships come from": [{"origin": "unknown", "calls": 2}, {"origin": "Freeport", "calls": 1}],
    "A fishing vessel's trips": [{"from_port": "Galveston", "hours": 9, "fishing_h": 4, "nautical_miles": 50}],
    "Fishing hours by zone": [{"zone": "Bank", "gear": "trawl", "vessels": 1, "hours": 2}],
    "Fishing in closed zones": [{"zone": "Bank", "mmsi": 1, "alerts": 1, "hours": 3}],
    "Vessels that went dark while fishing": [
        {"mmsi": 7, "hours": 10, "nautical_miles": 10},
        {"mmsi": 1, "hours": 7, "nautical_miles": 10},
    ],
    "Vessels that are not what they declare": [{"mmsi": 1, "severity": "high"}],
    "What each vessel was last doing": [{"mmsi": 1, "activity": "fishing"}, {"mmsi": 2, "activity": "moored"}],
    "Transits of a gate": [{"line": "Cable A", "kind": "tanker", "transits": 3, "vessels": 2}],
    "Who crossed a cable near the time of its fault": [
        {"mmsi": mmsi, "minutes_from_fault": minutes} for mmsi, minutes in ((4, 60), (4, 120), (3, 300))
    ],
    "Share of distance within a speed limit": [{"mmsi": 4, "nautical_miles": 10, "share_within": 0.75}],
    "Share of points kept": [{"reports": 40, "percent": 5}],
    "Rejects by reason": [{"reason": "jump", "inputs": 1, "example": "a.csv, line 2"}],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder, tables = Folder(str(path := tmp_path_factory.mktemp("results"))), result_tables(models().classes)
    for table in tables:
        folder.write(table, pa.Table.from_pylist(ROWS.get(table.name, []), table.schema), "part")
        if old := FORMAT_1.get(table.name):
            schema = pa.schema([each for each in table.schema if each.name not in NOT_IN_FORMAT_1])
            (day := path / table.name / "date=2024-10-02").mkdir()
            pq.write_table(
                pa.Table.from_pylist(old, schema.with_metadata({FORMAT_VERSION_KEY: b"1"})), day / "a.parquet"
            )
    folder.write_columns(tables)
    folder.write_summary({"classes": models().classes})
    return path


@pytest.mark.parametrize("heading", [heading for heading in QUERIES if heading != "Set up"])
def test_documented_query(heading, results, monkeypatch):
    monkeypatch.chdir(results)
    with duckdb.connect() as database:
        database.execute(QUERIES["Set up"])
        found = database.execute(QUERIES[heading]).df()
    assert found[list(EXPECTED[heading][0])].to_dict("records") == EXPECTED[heading]


def test_files_of_both_formats_are_one_table_in_pandas_and_the_api(results):
    for events in (pd.read_parquet(results / "events"), wakeline.open(results).events):
        gaps = events[events["type"] == "gap"].sort_values("mmsi")
        assert list(zip(gaps.mmsi, gaps.severity, strict=True)) == [(1, "low"), (2, "info"), (7, None)]
    assert wakeline.open(results).port_calls.moored_h.tolist() == [20, 12, 1, 6]
