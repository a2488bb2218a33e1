"""Who was where: the geometry against a plain reference, then the API and the commands on a fleet checked by eye."""

import io

import geopandas
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from PIL import Image

import wakeline
from jobs.effort.picture import picture
from jobs.effort.sums import FISHING, Effort
from pipeline.compression.expand import vertices_of
from pipeline.errors import UserError
from pipeline.geo import distance_m
from pipeline.whereabouts.areas import Circle, Polygon
from pipeline.whereabouts.positions import positions
from pipeline.whereabouts.tails import TailPublisher
from tests.activity.test_commands import run
from tests.compression.voyages import wander
from tests.console.scene import (
    CARGO_1,
    CARGO_10,
    CARGO_11,
    DARK,
    FERRY,
    TABLES,
    TANKER,
    TRAWLER,
    VOYAGES,
    at,
    pieces,
    where,
    write_scene,
)


def utc(hours):
    return pd.Timestamp(at(hours), unit="ms", tz="UTC")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The tanker's track is in the present only."""
    scene = write_scene(tmp_path_factory.mktemp("scene"))
    TailPublisher(scene, 0, lambda: pieces(VOYAGES[TANKER], TANKER)).flush(1)
    return scene.location


@pytest.mark.parametrize("lon", [-5.0, 179.99])
@pytest.mark.parametrize("shape", ["circle", "polygon"])
def test_visits_are_those_that_a_look_every_second_finds(shape, lon):
    tracks = pa.concat_tables(pieces(wander(seed, lon=lon), seed + 1) for seed in range(12))
    ring = [(50.01, lon - 0.05), (50.05, lon + 0.05), (50.01, lon), (49.95, lon + 0.04)]
    area = (
        Circle(50.01, lon, 3000) if shape == "circle" else Polygon(tuple((y, (x + 180) % 360 - 180) for y, x in ring))
    )
    first_ms, last_ms, expected, vertices = at(0.5), at(3), {}, vertices_of(tracks)
    for number, piece in enumerate(tracks.to_pylist()):
        own = {name: values[vertices["piece"] == number] for name, values in vertices.items()}
        goes_on = piece["end"] in tracks.filter(pa.compute.field("mmsi") == piece["mmsi"])["start"].to_pylist()
        t = np.arange(first_ms, last_ms + 1, 1000)
        t = t[(t >= own["timestamps"][0]) & (t <= own["timestamps"][-1] + 600_000 * (not goes_on))]
        lat, east = (np.interp(t, own["timestamps"], own[name]) for name in ("lat", "lon"))
        if shape == "circle":
            inside = np.vectorize(distance_m, [float])(lat, east, 50.01, lon) <= 3000
        else:
            inside = shapely.intersects_xy(shapely.Polygon(ring), lat, (east - lon + 180) % 360 - 180 + lon)
        if inside.any():
            expected.setdefault(piece["mmsi"], []).extend(t[inside])
    rows = positions(tracks, first_ms, last_ms, area)
    assert 2 < len(expected) < 12 and sorted(rows["mmsi"].to_pylist()) == sorted(expected)
    for mmsi, first in zip(rows["mmsi"].to_pylist(), rows["first"].cast("int64").to_pylist(), strict=True):
        assert first == pytest.approx(min(expected[mmsi]), abs=1500)


def test_at_gives_place_motion_and_activity(folder):
    results = wakeline.open(folder)
    then = results.at(utc(3.5)).set_index("mmsi")
    assert isinstance(then, geopandas.GeoDataFrame) and then.crs == 4326
    assert sorted(then.index) == [TRAWLER, TANKER, CARGO_1, CARGO_10, CARGO_11, FERRY]
    assert distance_m(*then.loc[TRAWLER, ["lat", "lon"]], *where(TRAWLER, 3.5).values()) < 25
    assert then.loc[[TRAWLER, TANKER, FERRY], "activity"].tolist() == ["fishing", "anchored", "underway"]
    assert then.loc[FERRY, ["sog", "cog", "unheard_s"]].tolist() == [10, 90, 1800] and not then["unheard_s"][TRAWLER]
    assert then["name"][CARGO_11] == "SIM CARGO 11"
    assert [DARK in set(results.at(utc(hours))["mmsi"]) for hours in (1, 1.15, 1.2)] == [True, True, False]
    for time in (
        "2023-11-15 01:43:20",
        "2023-11-15T02:43:20+01:00",
        "2023-11-15 01:43:20 utc",
        utc(3.5).to_datetime64(),
    ):
        assert results.at(time).set_index("mmsi").equals(then)
    assert results.at("2001-01-01").empty


def test_near_gives_what_at_does(folder, tmp_path):
    place = "--at", "33°44.4'N 118°15'W", "--within-m", 12_000
    assert "5 vessels were within" in run("near", folder, *place, "--time", utc(1), "--out", tmp_path / "n.csv")
    saved, asked = pd.read_csv(tmp_path / "n.csv"), wakeline.open(folder).at(utc(1), (33.74, -118.25), 12_000)
    assert saved["mmsi"].tolist() == asked["mmsi"].tolist() == [CARGO_11, FERRY, CARGO_1, CARGO_10, TANKER]
    assert saved["distance_m"].tolist() == asked["distance_m"].tolist()
    assert saved["name"].iloc[-1] == '\'=HYPERLINK("x";"y");\'=1+1'

    run("near", folder, "--at", "33.74,-118.25", "--within-m", 900, "--since", utc(0), "--out", tmp_path / "p.csv")
    ferry = pd.read_csv(tmp_path / "p.csv", parse_dates=["first", "timestamp", "last"]).set_index("mmsi").loc[FERRY]
    assert [round((ferry[name] - utc(1)).total_seconds() / 60) for name in ("first", "timestamp", "last")] == [-3, 0, 3]
    assert "tracks from 2023-11-14" in run("near", folder, *place, "--time", "2001-01-01", "--out", tmp_path / "0.csv")
    assert list(pd.read_csv(tmp_path / "0.csv")) == list(saved)


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("Give either", ("--at", "1,2")),
        ("--time must be a time", ("--at", "1,2", "--time", "05/03/2024")),
        ("--at must be", ("--at", "33,7 118,2", "--time", "2024-03-05")),
        ("no position", ("--at", "-118.2,33.7", "--time", "2024-03-05")),
        ("must be over 0", ("--at", "1,2", "--time", "2024-03-05", "--within-m", "nan")),
        ("--since must be earlier", ("--at", "1,2", "--since", "2024-03-05", "--until", "2024-03-04")),
    ],
)
def test_near_refuses(folder, message, options):
    with pytest.raises(UserError, match=message):
        run("near", folder, *options)


def test_open_selects_vessels_and_a_period(folder):
    results = wakeline.open(folder, mmsi=[TRAWLER, DARK, CARGO_11], since=utc(5.25), until=utc(6.5))
    assert sorted(results.events["type"]) == ["encounter", "fishing", "gap", "zone_visit", "zone_visit"]
    assert results.activities["timestamp"].unique().tolist() == [utc(5.5), utc(6)]
    assert results.vessels["mmsi"].tolist() == [TRAWLER, CARGO_11] == results.at(utc(6))["mmsi"].tolist()
    assert results.usual.empty and len(wakeline.open(folder, mmsi=1, until=utc(1)).usual) == 3
    assert wakeline.open(folder, since=utc(8.5)).events["is_closed"].tolist() == [False] * 3
    with pytest.raises(UserError, match="outside what was opened"):
        results.at(utc(1))


def test_positions_are_shapes_and_the_tables_keep_their_columns(folder):
    results = wakeline.open(folder, mmsi=TRAWLER)
    assert results.hauls.geometry.x.tolist() == results.hauls["lon"].tolist()
    assert type(plain := results.table("hauls")) is pd.DataFrame and [*plain, "geometry"] == list(results.hauls)
    assert results.lines().geometry.equals(geopandas.GeoSeries.from_wkb(results.tracks.geometry, crs=4326))
    [trajectory] = results.trajectories()
    there = trajectory.get_position_at(utc(3.5).tz_localize(None))
    assert distance_m(there.y, there.x, *where(TRAWLER, 3.5).values()) < 25
    assert not len(wakeline.open(folder, mmsi=1).trajectories())


def test_geopandas_hides_no_column(folder):
    results = wakeline.open(folder)
    for table in TABLES:
        rows = pd.concat([getattr(results, table)] * 2).query("index >= 0").sort_index()
        for name in set(rows.columns) - set(dir(pd.DataFrame)):
            assert getattr(rows, name).equals(rows[name]), name


def test_effort_counts_hauls_under_the_newest_gear_and_all_traffic_while_it_is_heard(folder, tmp_path):
    run("effort", folder, "--out", tmp_path / "e.csv")
    hours = pd.read_csv(tmp_path / "e.csv").groupby("gear")["fishing_h"].sum()
    assert hours.to_dict() == pytest.approx({"trawl": 4, "longline": 1}, abs=0.01)
    said = run("effort", folder, "--all-traffic", "--cell-deg", 1, "--out", tmp_path / "t.parquet")
    assert f"{5 * 8 + 1 + 3 - 58 / 60:.1f} vessel hours" in said
    cells = geopandas.read_parquet(tmp_path / "t.parquet").groupby(["lat", "lon"])["vessel_h"].sum()
    assert cells[-29.5, 179.5] == pytest.approx(0.3 * 96_297 / 18_000, abs=0.02)


def test_a_map_that_is_centred_on_the_pacific_has_africa():
    lon = [120.5, 175.5, -130.5, -80.5, -30.5, 10.5, 50.5]
    rows = pd.DataFrame({"date": "2024-03-05", "lat": [-50.5, *[0.5] * 5, 60.5], "lon": lon, "fishing_h": 1.0})
    shown = np.asarray(
        Image.open(io.BytesIO(picture(Effort(FISHING, rows, 1, None, 7, 0), None, "png"))).convert("RGB")
    )
    is_land = (shown == (0xD9, 0xD6, 0xCC)).all(axis=2)
    assert is_land[:, shown.shape[1] * 2 // 3 :].sum() > is_land.sum() / 4
