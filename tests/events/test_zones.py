import json
import pickle
from pathlib import Path

import pytest
import shapely

from pipeline.errors import UserError
from pipeline.places import zones as zones_module
from pipeline.places.closures import Closure
from pipeline.places.zones import load_zones


def ring(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": list(rings)}


def feature(geometry=None, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry or polygon(ring(0, 0, 1, 1))}


@pytest.fixture
def load(tmp_path):
    def written(document):
        path = tmp_path / "zones.geojson"
        path.write_bytes(document if isinstance(document, bytes) else json.dumps(document).encode())
        return load_zones(path)

    return written


SHAPES = {
    "a hole": (polygon(ring(0, 0, 9, 9), ring(4, 4, 6, 6)), [(1, 1)], [(5, 5), (10, 5)]),
    "two parts": (
        {"type": "MultiPolygon", "coordinates": [[ring(0, 0, 1, 1)], [ring(5, 0, 6, 1)]]},
        [(0.5, 0.5), (5.5, 0.5)],
        [(3, 0.5)],
    ),
    "over the antimeridian": (polygon(ring(170, 0, -170, 9)), [(175, 5), (-175, 5), (180, 5)], [(0, 5), (-169, 5)]),
    "with a hole beyond it": (polygon(ring(170, 0, -170, 9), ring(-176, 4, -174, 6)), [(175, 5)], [(-175, 5)]),
    "longitudes to 360": (polygon(ring(170, 0, 190, 9)), [(175, 5), (-175, 5)], [(0, 5)]),
    "a band round the Earth": (polygon(ring(-180, -90, 180, -60)), [(0, -70), (179, -61)], [(0, -59)]),
    "a ring round the pole": (polygon([[0, 80], [120, 80], [-120, 80], [0, 80]]), [(60, 85), (-179, 81)], [(0, 79)]),
    "the same, cut at 180": (
        polygon([[-180, -60], [-60, -60], [60, -60], [180, -60], [180, -90], [-180, -90], [-180, -60]]),
        [(0, -70), (179, -61)],
        [(0, -59)],
    ),
    "a bow tie": (polygon([[0, 0], [2, 2], [2, 0], [0, 2], [0, 0]]), [(0.2, 1), (1.8, 1)], [(1, 0.2)]),
    "not closed, with heights": (polygon([[0, 0, 5], [2, 0, 5], [0, 2, 5]]), [(0.5, 0.5)], [(1.5, 1.5)]),
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes(load, name):
    geometry, inside, outside = SHAPES[name]
    zones = load(geometry)
    for (area,) in (zones.areas, load(zones.geojson().encode()).areas, pickle.loads(pickle.dumps(zones)).areas):
        assert shapely.intersects_xy(area.shape, inside).all()
        assert not shapely.intersects_xy(area.shape, outside).any()


@pytest.mark.parametrize(
    ("properties", "closure"),
    [
        ({}, None),
        ({"closed": None, "closed_from": ""}, None),
        ({"Closed": "Yes"}, Closure()),
        ({"closed": False, "closed_gears": ["trawl"]}, None),
        ({"closed_from": "11-01", "CLOSED_TO": "2-29"}, Closure(1101, 229)),
        ({"closed_from": "2024/03/01"}, Closure(2024_03_01, 9999_12_31)),
        ({"closed gears": "Trawl, purse seine"}, Closure(gears=("purse_seine", "trawl"))),
    ],
)
def test_closures(load, properties, closure):
    zones = load(feature(NAME="<b>Bank</b>", **properties))
    for (area,) in (zones.areas, load(b"\xef\xbb\xbf" + zones.geojson().encode()).areas):
        assert (area.name, area.closure) == ("<b>Bank</b>", closure)
    assert zones.describe().startswith(f"1 zone, {int(bool(closure))} closed")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        (b"name,wkt", "must be GeoJSON"),
        (b"[" * 5000 + b"]" * 5000, "must be GeoJSON"),
        ({"type": "FeatureCollection", "features": []}, "no features"),
        ([1], "not a GeoJSON feature"),
        (feature({"type": "Point", "coordinates": [0, 0]}, name="Buoy"), r"feature 1 \(Buoy\).*not Point"),
        ({"type": "Feature", "geometry": None}, "not empty"),
        (polygon(ring(40, -125, 41, -124)), "in that order"),
        (polygon(ring(500_000, 10, 600_000, 20)), "WGS 84"),
        (polygon([0, 0, 1, 1]), "list of"),
        (polygon([[0, 0], [1, 1], [2, 2]]), "no area"),
        (polygon([[n * 37 % 101 / 10, n * 53 % 103 / 10] for n in range(5000)]), "crosses itself"),
        (feature(name="x" * 301), "300 characters"),
        (feature(closed="maybe"), "true or false"),
        (feature(closed_from="03-01"), "needs both"),
        (feature(closed_from="01/03", closed_to="01/05"), "MM-DD"),
        (feature(closed_from="02-30", closed_to="05-01"), "MM-DD"),
        (feature(closed_from="2025-01-01", closed_to="2024-01-01"), "is after"),
        (feature(closed_from="2025-01-01", closed_to="05-01"), "or neither"),
        (feature(closed=True, closed_gear="trawl"), "'closed_gear' is not known"),
        (feature(closed=True, closed_season="spring"), "'closed_season' is not known"),
        (feature(closed_gears=7), "list of names"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_name_and_the_cause(load, document, cause):
    with pytest.raises(UserError, match=f"zones.geojson.*{cause}"):
        load(document)


def test_limits_and_a_missing_file(load, monkeypatch, tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        load_zones(tmp_path / "none.geojson")
    with pytest.raises(UserError, match="the limit is 20,000"):
        load({"features": [0] * 20_001})
    monkeypatch.setattr(zones_module, "MOST_BYTES", 10)
    with pytest.raises(UserError, match="at most"):
        load(feature())


def test_a_gear_that_no_model_gives_is_refused(load):
    load(feature(closed_gears="trawl")).check_gears(["trawl", "longline"])
    with pytest.raises(UserError, match="'trawling'; the gears are trawl, longline"):
        load(feature(closed_gears="trawling")).check_gears(["trawl", "longline"])


def test_the_documented_example(load):
    page = (Path(__file__).parents[2] / "docs" / "events.md").read_text()
    (area,) = load(page.split("```json")[1].split("```")[0].encode()).areas
    assert (area.shape.area, area.closure) == (2, Closure(1101, 215, ("trawl",)))
