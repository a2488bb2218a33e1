"""The backfill and the demo on an embedded Flink."""

import json
import signal

import duckdb
import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.jobs.live import COMPARED
from tests.jobs.running import KEYS, Command, table, until, wakeline


def test_every_report_is_accounted_for(backfilled, reports):
    summary = json.loads((backfilled / "summary.json").read_text())
    assert summary["reports_read"] == len(reports)
    assert summary["rejected"] == {"duplicate": 1, "jump": 1}
    assert summary["reports_accepted"] == len(reports) - 2 == table(backfilled, "tracks")["input_points"].sum()
    (reject,) = table(backfilled, "rejects").itertuples()
    row = int(reject.source.rpartition(" ")[2])
    assert json.loads(reject.raw)["lat"] == reports["lat"][row - 1].as_py() == 10.0
    assert {path.name for path in backfilled.iterdir()} == {*KEYS, "summary.json", "zones.geojson", "_state"}


def test_tables_open_in_pandas_duckdb_and_geopandas(backfilled):
    for name, key in KEYS.items():
        rows = pd.read_parquet(backfilled / name)
        assert len(rows) and not rows.duplicated(key).any()
        query = "SELECT count(*), min(date) FROM read_parquet(?, hive_partitioning = true)"
        count, date = duckdb.execute(query, [f"{backfilled}/{name}/*/*.parquet"]).fetchone()
        assert (count, str(date)) == (len(rows), min(rows["date"]))
    tracks = geopandas.read_parquet(backfilled / "tracks")
    assert tracks.crs.is_geographic
    assert tracks.count_coordinates().tolist() == tracks["timestamps"].map(len).tolist()


def test_rows_depend_on_neither_parallelism_nor_the_order_or_split_of_files(tmp_path, reports, zones, backfilled):
    """Nor on a damaged file among them, which is named."""
    shuffled = reports.take(np.random.default_rng(0).permutation(len(reports)))
    (folder := tmp_path / "in put").mkdir()
    pq.write_table(shuffled[:20_000], folder / "a.parquet", row_group_size=3_000)
    pq.write_table(shuffled[20_000:20_007], tmp_path / "b.parquet")
    pq.write_table(shuffled[20_007:], folder / "c.parquet")
    (folder / "cut.parquet").write_bytes((folder / "c.parquet").read_bytes()[:5_000])
    out = tmp_path / "out put"
    with Command(
        tmp_path, "backfill", tmp_path / "b*.parquet", folder, "--out", out, "--zones", zones, "--parallelism", 2
    ) as job:
        job.until(lambda: len(job.workers()) >= 2, "a Python process for each worker")
        assert job.process.wait() == 3
        assert not job.processes()
    assert "could not read all of" in job.said and "cut.parquet" in job.said
    assert "Exception" not in job.said and "WARN" not in job.said
    for name in COMPARED:
        pd.testing.assert_frame_equal(table(out, name), table(backfilled, name), check_exact=True)


@pytest.mark.parametrize("fault", ["interrupt", "dead worker", "dead JVM"])
def test_a_run_that_does_not_finish_leaves_nothing(tmp_path, archive, fault):
    with Command(tmp_path, "backfill", archive, "--out", tmp_path / "out", "--parallelism", 1) as job:
        job.until(lambda: list(tmp_path.glob("out/.staging*/.progress/*read0.json")), "the first output")
        if fault == "interrupt":
            job.process.send_signal(signal.SIGTERM)
        elif fault == "dead JVM":
            next(process for process in job.processes() if process.name() == "java").kill()
        else:
            until(lambda: job.kill_workers() or job.process.poll() is not None, "the job's failure")
        assert job.process.wait() != 0
        assert not job.processes()
    assert not (tmp_path / "out").exists()
    assert "Traceback" not in job.said


def test_mistakes_get_one_message_before_flink_starts(tmp_path, archive, backfilled):
    (tmp_path / "odd.csv").write_text("a,b,c\n1,2,3\n")
    out, no_java = tmp_path / "out", {"JAVA_HOME": str(tmp_path)}
    for arguments, expected in {
        (tmp_path / "none.csv", "--out", out): "none.csv",
        (tmp_path / "odd.csv", "--out", out): "odd.csv",
        (archive, "--out", backfilled): "already holds results",
        (archive, "--out", archive): "is a file",
        (archive, "--out", out, "--step", 0): "--step must be at least 1",
        (archive, "--out", out, "--model", tmp_path): "not a model folder",
        (archive, "--out", out, "--cluster", "nowhere"): "HOST:PORT",
        (archive, "--out", out): "JAVA_HOME",
    }.items():
        said = wakeline("backfill", *arguments, status=1, env=no_java).stderr.splitlines()
        (line,) = (each for each in said if not each.startswith("Labels come from"))
        assert expected in line
        assert not out.exists()


def test_demo_says_that_it_is_simulated_and_shows_every_kind_of_event(tmp_path):
    said = wakeline("demo", "--out", tmp_path / "out").stdout
    assert "simulated" in said
    assert set(table(tmp_path / "out", "events")["type"]) == {
        *("anchored", "moored", "underway", "fishing"),
        *("gap", "loitering", "encounter", "zone_visit", "zone_fishing", "status_mismatch", "shared_mmsi"),
        *("type_mismatch", "slow_over_line", "listed_vessel"),
        *("drifting", "dragging", "sudden_stop", "close_pass", "distress"),
    }
    assert (tmp_path / "out" / "report.html").stat().st_size > 100_000


def test_live_demo_prints_events_and_cleans_up(tmp_path):
    with Command(tmp_path, "demo", "--live", "--out", tmp_path / "out") as demo:
        demo.until_it_says(r"The console is at http://127.0.0.1:\d+/")
        demo.until_it_says(r"\d\d:\d\d .* underway starts")
        assert demo.stop(signal.SIGINT) == 0
        assert not demo.processes()
    assert (tmp_path / "out" / "report.html").exists()


def test_an_archive_larger_than_the_jvms_heap_goes_through(tmp_path):
    vessel, second = np.divmod(np.arange(6_000_000), 60_000)
    reports = {"mmsi": 200_000_000 + vessel, "timestamp": 1_700_000_000 + second, "lat": vessel / 2, "lon": vessel / 2}
    pq.write_table(pa.table(reports), archive := tmp_path / "large.parquet")
    small_heap = {"JDK_JAVA_OPTIONS": "-Xmx300m"}
    with Command(tmp_path, "backfill", archive, "--out", tmp_path / "out", "--parallelism", 1, env=small_heap) as job:
        assert job.process.wait() == 0, job.said
    assert json.loads((tmp_path / "out" / "summary.json").read_text())["reports_read"] == len(vessel)
