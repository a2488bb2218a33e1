import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from jobs.cli import build
from pipeline.compression import METHODS
from pipeline.engine import spill
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports
from pipeline.output.folder import Folder
from pipeline.traffic.simulator import fleet


def wakeline(*arguments):
    words = list(map(str, arguments))
    result = CliRunner().invoke(build(words), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def reports():
    return fleet(vessels=12, hours=5, seed=1)


@pytest.fixture
def archive(reports, tmp_path):
    pq.write_table(reports, tmp_path / "reports.parquet")
    return tmp_path / "reports.parquet"


def tracks_in(folder):
    return Folder(str(folder)).read("tracks").sort_by([("track_id", "ascending"), ("start", "ascending")])


def test_compress_accounts_for_every_report(tmp_path):
    good = [f"1,2024-03-05T10:{minute:02}:00Z,50,{minute / 500}" for minute in range(30)]
    faults = [good[3], "1,2024-03-05T10:10:30Z,10,10", "1,2024-03-05T10:11:30Z,91,181"]
    (tmp_path / "in.csv").write_text("\n".join(["mmsi,timestamp,lat,lon", *good, *faults]))
    assert "33 reports: 30 accepted" in wakeline("compress", tmp_path / "in.csv", "--out", tmp_path / "out")
    folder = Folder(str(tmp_path / "out"))
    summary = folder.summary()
    assert (summary["reports_read"], summary["reports_accepted"], summary["vertices"]) == (33, 30, 2)
    assert summary["rejected"] == {"duplicate": 1, "jump": 1, "bad_position": 1}
    assert sorted(source[-7:] for source in folder.read("rejects")["source"].to_pylist()) == ["line 33", "line 34"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["rejects", "summary.json", "tracks"]
    with pytest.raises(UserError, match="already holds results"):
        wakeline("compress", tmp_path / "in.csv", "--out", tmp_path / "out")


@pytest.mark.parametrize("method", METHODS)
def test_tracks_are_valid_input(method, archive, tmp_path):
    wakeline("compress", archive, "--method", method, "--out", tmp_path / "out")
    accepted = Folder(str(tmp_path / "out")).summary()["reports_accepted"]
    assert len(load_reports([str(tmp_path / "out" / "tracks")], ReadSettings())) == accepted > 1000


def test_rows_do_not_depend_on_the_order_of_the_input_or_on_memory(reports, archive, tmp_path, monkeypatch):
    wakeline("compress", archive, "--out", tmp_path / "whole")
    monkeypatch.setattr(spill, "ROWS_AT_ONCE", 500)
    (tmp_path / "parts").mkdir()
    for index, rows in enumerate(np.array_split(np.random.default_rng(0).permutation(len(reports)), 3)):
        pq.write_table(reports.take(pa.array(rows)), tmp_path / "parts" / f"{index}.parquet")
    wakeline("compress", tmp_path / "parts", "--out", tmp_path / "spilled")
    assert tracks_in(tmp_path / "spilled").equals(tracks_in(tmp_path / "whole"))


def test_evaluate_scores_each_method(archive, tmp_path):
    printed = wakeline("evaluate", "compression", archive, "--out", tmp_path / "scores")
    scores = json.loads((tmp_path / "scores" / "summary.json").read_text())["methods"]
    assert list(scores) == ["bounded 25 m", "dp", "dp 25 m", "tr", "tr 25 m", "sp", "hd", "sp-hd"]
    bounded, dp = scores["bounded 25 m"], scores["dp"]
    assert 0 < bounded["mean_error_m"] < bounded["largest_error_m"] <= 25 < dp["largest_error_m"]
    assert bounded["labels_unchanged"] > dp["labels_unchanged"] and f"{bounded['labels_unchanged']:.1%}" in printed
    assert (tmp_path / "scores" / "compression.png").read_bytes().startswith(b"\x89PNG")
    wakeline("compress", archive, "--out", tmp_path / "out")
    summary = Folder(str(tmp_path / "out")).summary()
    assert bounded["points_kept"] == summary["vertices"] / summary["reports_accepted"]
