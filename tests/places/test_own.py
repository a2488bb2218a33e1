"""The user's places, and `wakeline places learn`."""

import json
import pickle
from types import SimpleNamespace
from zipfile import ZipFile

import geopandas
import numpy as np
import pandas as pd
import pytest

import wakeline
from jobs.commands.places import command as learn
from jobs.layers import sent
from pipeline.engine.config import PipelineConfig
from pipeline.errors import UserError
from pipeline.events.table import EVENTS
from pipeline.output.folder import Folder
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.places.learning import learn_places
from pipeline.places.own import load_places
from pipeline.places.zones import load_zones
from pipeline.units import DAY_MS
from tests.jobs.feed import write_zones
from tests.places.routes import (
    FISHER,
    GALVESTON,
    HOUSTON_ROADS,
    SINCO,
    TANKER,
    THE_GULF,
    TUG,
    UNNAMED_COVE,
    YACHT,
    Route,
    calls_of,
)


def write_places(path, *places):
    features = [
        {"type": "Feature", "properties": properties, "geometry": {"type": "Point", "coordinates": at[::-1]}}
        for at, properties in places
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


@pytest.fixture
def own(tmp_path):
    return write_places(
        tmp_path / "places.geojson",
        (GALVESTON, {"name": "The Strand", "country": "us", "unlocode": "US XYZ"}),
        (SINCO, {"name": "Dock 9", "kind": "Berth"}),
        (THE_GULF, {"name": "Outer roads", "kind": "anchorage", "port": "The Strand"}),
        (HOUSTON_ROADS, {"name": "Platform A", "kind": "platform"}),
    )


def test_own_places_outrank_the_shipped(own):
    places = load_places(own)
    assert Gazetteer(places).describe(*np.transpose([GALVESTON, SINCO, (26.092, -80.12)])) == [
        "The Strand", "Dock 9", "Port Everglades"
    ]  # fmt: skip
    route = Route(THE_GULF).stay(3, "anchored").sail(HOUSTON_ROADS).stay(3, "anchored").sail(SINCO).stay(2)
    calls = calls_of(route, places)
    assert list(zip(calls.port, calls.unlocode, calls.anchored_h.round(), strict=True)) == [
        ("The Strand", "USXYZ", 3), ("Houston", "USHOU", 0)
    ]  # fmt: skip


def test_the_api_takes_places(own):
    results = wakeline.analyse(Route(GALVESTON).stay(3).reports(), places=own)
    assert (results.events.place.tolist(), results.port_calls.port.tolist()) == (["The Strand"], ["The Strand"])


@pytest.mark.parametrize(
    ("properties", "cause"), [({"kind": "pub"}, "kind must be one of"), ({"radius_m": "far"}, "radius_m must be")]
)
def test_a_bad_place_is_named_with_the_cause(tmp_path, properties, cause):
    with pytest.raises(UserError, match=f"bad.geojson: feature 1 .*{cause}"):
        load_places(write_places(tmp_path / "bad.geojson", (SINCO, properties)))


def test_layers_travel_as_files(own, tmp_path, monkeypatch):
    config = PipelineConfig(zones=load_zones(write_zones(tmp_path / "zones.geojson")), places=load_places(own))
    env = SimpleNamespace(add_python_archive=lambda archive, name: ZipFile(archive).extractall(tmp_path / name))
    pickled = pickle.dumps(sent(SimpleNamespace(scratch=tmp_path, env=env), config))
    monkeypatch.chdir(tmp_path)
    assert b"Strand" not in pickled and pickle.loads(pickled) == config


MARINA, PLATFORM, LIGHTERING, FIJI = (29.289, -94.875), (27.9, -92.0), (27.0, -95.0), (-14.0, 179.999)
# Where, the type of stay and of ship, and how many vessels on how many days.
STAYS = [
    (SINCO, "moored", TANKER, 4, 1),
    (UNNAMED_COVE, "moored", FISHER, 1, 3),
    (MARINA, "moored", YACHT, 5, 1),
    (HOUSTON_ROADS, "anchored", TANKER, 6, 1),
    (FIJI, "anchored", TANKER, 3, 1),
    (PLATFORM, "anchored", TUG, 2, 1),
    (LIGHTERING, "anchored", TANKER, 2, 5),
    (THE_GULF, "anchored", FISHER, 9, 1),
    (GALVESTON, "moored", TANKER, 1, 1),
]


def write_results(path, stays):
    rows = [
        {"event_id": f"{at}-{vessel}-{day}", "version": version, "mmsi": 10 * number + vessel, "type": kind}
        | {"ship_type": ship_type, "start": day * DAY_MS, "lat": at[0] + vessel / 2000, "lon": at[1], "duration_h": 1}
        for number, (at, kind, ship_type, vessels, days) in enumerate(stays)
        for vessel, day, version in np.ndindex(vessels, days, 2)
    ]
    (folder := Folder(str(path))).write(EVENTS, EVENTS.schema.empty_table().from_pylist(rows, EVENTS.schema), "part")
    folder.write_summary({})
    return str(path)


@pytest.mark.parametrize("suffix", [".geojson", ".gpkg", ".shp", ".parquet"])
def test_learnt_places_can_be_given_back(tmp_path, suffix):
    learn([write_results(tmp_path / "results", STAYS)] * 2, out := tmp_path / f"places{suffix}")
    learnt = (geopandas.read_parquet if suffix == ".parquet" else geopandas.read_file)(out)
    assert learnt[["kind", "vessels", "stays"]].to_numpy().tolist() == [
        ["anchorage", 6, 6], ["marina", 5, 5], ["berth", 4, 4], ["anchorage", 3, 3], ["work_site", 2, 2],
        ["berth", 1, 3],
    ]  # fmt: skip
    gazetteer, at = Gazetteer(load_places(out)), np.transpose([SINCO, PLATFORM, LIGHTERING, (-14, -179.999)])
    assert gazetteer.locate(*at)["kind"].tolist() == [Kind.PORT, Kind.WORK_SITE, Kind.SEA, Kind.ANCHORAGE]
    assert gazetteer.describe(*SINCO) == ["Houston berth"]


def test_a_learnt_anchorage_belongs_to_the_port_where_its_ships_berth_next():
    def learnt(*spots):
        start = pd.Timestamp("2024-03-01")
        stays = [
            (mmsi, TANKER, step > 0, *at, start + pd.Timedelta(hours=15 * step), 10)
            for mmsi in range(3)
            for step, at in enumerate(spots)
        ]
        stays = pd.DataFrame(stays, columns=["mmsi", "ship_type", "moored", "lat", "lon", "start", "hours"])
        return [place["port"] for place, _ in learn_places(stays) if place["kind"] == "anchorage"]

    assert learnt(HOUSTON_ROADS) == ["Houston"] and learnt(HOUSTON_ROADS, GALVESTON, SINCO) == ["Galveston"]
    assert learnt((-20.135, 118.523), SINCO) == ["Port Hedland"] and learnt(THE_GULF) == [None]


def test_a_renamed_harbour_names_its_calls(tmp_path):
    learn([write_results(tmp_path / "results", STAYS[:2])], out := tmp_path / "places.gpkg")
    geopandas.read_file(out).assign(name=["Dock 9", "Shrimp Cove"]).to_file(out)
    ports = [calls_of(Route(at, FISHER).stay(2), load_places(out)).port[0] for at in (SINCO, UNNAMED_COVE)]
    assert ports == ["Houston", "Shrimp Cove"]


def test_learning_says_what_is_wrong(tmp_path, own):
    results = write_results(tmp_path / "results", STAYS[-1:])
    for folder, out, cause in [
        (results, own, "already exists"),
        (results, tmp_path / "a.csv", "must end in"),
        (results, tmp_path / "a.gpkg", "No place shows in 1 stays"),
        (str(tmp_path), tmp_path / "a.gpkg", "not a result folder"),
    ]:
        with pytest.raises(UserError, match=cause):
            learn([folder], out)
