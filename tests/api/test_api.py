"""The Python API. That its rows are a backfill's is tested with the backfill."""

import subprocess
import sys

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import wakeline

START = pd.Timestamp("2024-03-05", tz="UTC")


@pytest.fixture(scope="module")
def frame():
    """Four hours at a berth, then three under way; the second row has no position."""
    minutes = np.arange(420)
    sailed = np.maximum(minutes - 240, 0)
    columns = {"MMSI": 227000001, "Time": START + pd.to_timedelta(minutes, "min"), "Lat": 48.38, "Lon": -4.48}
    frame = pd.DataFrame(columns).assign(Lon=-4.48 - sailed / 200, SOG=np.where(sailed, 12.0, 0.0))
    frame.loc[1, "Lat"] = 91
    return frame


@pytest.fixture(scope="module")
def results(frame):
    return wakeline.analyse(frame)


def test_a_frame_gives_tables_of_latest_versions(results):
    assert results.events["type"].tolist()[1:] == ["underway"] and results.events["is_closed"].all()
    assert len(results.vessels) == 1 and results.vessels["timestamp"][0] == START + pd.Timedelta(minutes=419)
    assert results.rejects[["reason", "source"]].values.tolist() == [["bad_position", "the frame, row 2"]]
    assert results.summary["reports_accepted"] == results.tracks["input_points"].sum() == 419


def in_mercator(frame):
    points = geopandas.points_from_xy(frame["Lon"], frame["Lat"].clip(upper=80), crs=4326).to_crs(3857)
    return geopandas.GeoDataFrame(frame.drop(columns=["Lat", "Lon"]), geometry=points).drop(index=1)


@pytest.mark.parametrize(
    "form",
    [
        pa.table,
        in_mercator,
        lambda frame: frame.set_index("Time"),
        lambda frame: frame.set_index("Time").rename_axis(None),
        lambda frame: frame.astype({"MMSI": "category", "Time": str}).sample(frac=1, random_state=1),
        lambda frame: frame.assign(SOG=[str(speed) if row % 2 else speed for row, speed in enumerate(frame["SOG"])]),
    ],
    ids=["Arrow", "GeoPandas", "time as index", "unnamed index", "shuffled text", "mixed types"],
)
def test_any_form_of_table_gives_the_same(frame, results, form):
    columns = ["event_id", "type", "start", "end"]
    assert wakeline.analyse(form(frame)).events[columns].equals(results.events[columns])


def test_paths_and_settings(tmp_path, frame, results):
    frame.to_csv(tmp_path / "day.csv", index=False)
    assert wakeline.analyse(tmp_path).activities.equals(results.activities)
    assert len(wakeline.analyse([tmp_path / "day.csv"], step=5).activities) > 4 * len(results.activities)


def test_label_keeps_the_rows_and_their_order(frame, results):
    given = pd.concat([frame, frame[300:301]]).sample(frac=1, random_state=2)
    labelled = wakeline.label(given)
    assert labelled.drop(columns=["track_id", "activity"]).equals(given)
    assert labelled.loc[1, ["track_id", "activity"]].isna().all()
    assert set(labelled["track_id"].drop(1)) == set(results.events["track_id"])
    assert set(labelled.loc[labelled.index > 241, "activity"]) == {"underway"}
    assert set(labelled.loc[labelled.index < 239, "activity"].drop(1)) == {results.events["type"][0]}
    assert wakeline.label(pa.table(frame))["activity"].to_pylist() == wakeline.label(frame)["activity"].tolist()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda frame: wakeline.analyse(frame.drop(columns="Lat")), wakeline.UserError, "^the frame: "),
        (lambda frame: wakeline.analyse(frame[1:2]), wakeline.UserError, "bad_position"),
        (lambda frame: wakeline.analyse(frame[:0]), wakeline.UserError, "no position report"),
        (lambda frame: wakeline.analyse(frame, step=0), wakeline.UserError, "step must be at least 1"),
        (lambda frame: wakeline.analyse(frame, step="5"), wakeline.UserError, "step must be a whole number"),
        (lambda frame: wakeline.analyse(frame, gap=6), TypeError, "no setting gap"),
        (lambda frame: wakeline.analyse("nowhere.csv"), wakeline.UserError, "nowhere.csv"),
        (lambda frame: wakeline.analyse([{"mmsi": 1}]), TypeError, "Give a pandas"),
        (lambda frame: wakeline.open("nowhere"), wakeline.UserError, "not a result folder"),
    ],
)
def test_mistakes_raise_and_print_nothing(frame, capsys, call, error, message):
    with pytest.raises(error, match=message):
        call(frame)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("own", ["pipeline.py", "models/__init__.py"])
def test_a_file_that_shadows_the_api_is_named_and_not_run(tmp_path, own):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("print('ran')")
    done = subprocess.run([sys.executable, "-c", "import wakeline"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and not done.stdout
    assert f"ImportError: {tmp_path / own} hides" in done.stderr
