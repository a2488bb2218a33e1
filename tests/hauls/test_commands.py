import json

import geopandas as gpd
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from PIL import Image

from pipeline.engine.config import PipelineConfig
from pipeline.engine.outputs import result_tables
from pipeline.errors import UserError
from pipeline.output.folder import Folder
from pipeline.reports import REPORTS
from tests.activity.test_commands import run
from tests.engine.archives import archived
from tests.hauls.test_hauls import FISHING, OUT, sail, voyage

MILE = 1852 / 111_195


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """From 22:30 it tows 3 hours east across 180 degrees, at 3 knots, and 2 back. Its ends alone would mislead."""
    legs = OUT, sail(3, 3), sail(2, 3, 270), sail(1, 10, 0)
    track = voyage(*legs, mmsi=219000001, lat=0.05, lon=180 - 16 * MILE, start="2024-03-01 21:30", ship_type=FISHING)
    results = archived(REPORTS.conform(pa.Table.from_pandas(track)))
    out = Folder(str(tmp_path_factory.mktemp("results")))
    for table in result_tables(()):
        if table.name in ("hauls", "tracks", "vessels"):
            out.write(table, results.rows(table.name), "0")
    out.write_summary({"settings": PipelineConfig().settings()})
    return out.location


def test_effort_follows_the_track_by_cell_and_day(folder, tmp_path):
    assert "5.0 fishing hours" in run("effort", folder, "--cell-deg", 1, "--out", tmp_path / "e.parquet")
    rows = gpd.read_parquet(tmp_path / "e.parquet")
    hours = {(str(row.date), row.lon): row.fishing_h for row in rows.itertuples()}
    expected = {("2024-03-01", 179.5): 1.5, ("2024-03-02", 179.5): 1.5, ("2024-03-02", -179.5): 2}
    assert hours == pytest.approx(expected, abs=0.04)
    assert rows.geometry[0].bounds == (179, 0, 180, 1) and set(rows.flag) == {"DNK"} and set(rows.vessels) == {1}


def test_effort_by_zones_that_the_run_never_saw(folder, tmp_path):
    boxes = {"=east": shapely.box(-180, 0, -179, 1), "far": shapely.box(0, 0, 1, 1)}
    gpd.GeoDataFrame({"name": list(boxes)}, geometry=list(boxes.values()), crs=4326).to_file(tmp_path / "z.gpkg")
    for name in ("e.csv", "e.parquet", "e.png"):
        said = run("effort", folder, "--zones", tmp_path / "z.gpkg", "--out", tmp_path / name)
        assert name == "e.png" or "3.0 are in no zone" in said
    (row,) = pd.read_csv(tmp_path / "e.csv").itertuples()
    assert (row.zone, row.date, row.fishing_h) == ("'=east", "2024-03-02", pytest.approx(2, abs=0.04))
    assert gpd.read_parquet(tmp_path / "e.parquet").geometry.item().equals(boxes["=east"])
    assert len(Image.open(tmp_path / "e.png").getcolors(1 << 20)) > 100


@pytest.mark.parametrize("name", ["e.csv", "e.parquet"])
def test_a_period_without_fishing_gives_an_empty_table(folder, tmp_path, name):
    run("effort", folder, "--until", "2024-03-01", "--out", tmp_path / name)
    rows = (pd.read_csv if name == "e.csv" else gpd.read_parquet)(tmp_path / name)
    assert rows.empty and "fishing_h" in rows


@pytest.mark.parametrize(
    ("message", "name", "options"),
    [
        ("ends in", "e.xlsx", ()),
        ("--cell-deg must", "e.csv", ("--cell-deg", "nan")),
        ("no hauls to", "e.png", ("--since", "2025-01-01")),
    ],
)
def test_effort_refuses(folder, tmp_path, message, name, options):
    with pytest.raises(UserError, match=message):
        run("effort", folder, "--out", tmp_path / name, *options)
    assert not list(tmp_path.iterdir())


def test_hauls_agree_with_observers(shared, tmp_path):
    run("evaluate", "hauls", shared / "data/observed_fishing.parquet", "--out", tmp_path / "e")
    methods = json.loads((tmp_path / "e/scores.json").read_text())["rates"]["as reported"]
    assert methods["own-speed rule"]["balanced_accuracy"] == pytest.approx(0.83, abs=0.01)
    assert methods["hauls"]["balanced_accuracy"] >= 0.87
    assert sum(abs(each["hours_ratio"] - 1) <= 0.25 for each in methods["hauls"]["sources"].values()) >= 4
