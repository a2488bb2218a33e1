import json
import pickle
import shutil
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

from pipeline.errors import UserError
from pipeline.places import features
from pipeline.places import zones as zones_module
from pipeline.places.closures import Closure
from pipeline.places.zones import Zones, load_zones
from tests.events.voyages import Leg, events_of, voyage


def ring(west, south, east, north):
    return [[west, south], [east, south], [east, north], [west, north], [west, south]]


def polygon(*rings):
    return {"type": "Polygon", "coordinates": list(rings)}


def feature(geometry=None, **properties):
    return {"type": "Feature", "properties": properties, "geometry": geometry or polygon(ring(0, 0, 1, 1))}


def collection(*members):
    return {"type": "FeatureCollection", "features": members}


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
        ({"closed_except_flags": ["no", "DNK"]}, Closure(except_flags=("DNK", "NOR"))),
        ({"closed_within_m": "5556"}, Closure(within_m=5556)),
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
        ([1], "must be GeoJSON"),
        (feature({"type": "Point", "coordinates": [0, 0]}, name="Buoy"), r"feature 1 \(Buoy\).*not Point"),
        ({"type": "Feature", "geometry": None}, "geometry is missing"),
        (polygon(ring(40, -125, 41, -124)), "in that order"),
        (polygon(ring(500_000, 10, 600_000, 20)), "WGS 84"),
        (polygon([0, 0, 1, 1]), "feature 1.*cannot be read"),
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
        (feature(closed_except_flags="NOR, EU"), "ISO 3166 codes.*'EU'"),
        (feature(closed_within_m=3), "metres from 250"),
        (feature(closed=True, closed_within_nm=3), "'closed_within_nm' is not known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_its_name_and_the_cause(load, document, cause):
    with pytest.raises(UserError, match=f"zones.geojson.*{cause}"):
        load(document)


def test_limits_and_a_missing_file(load, monkeypatch, tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        load_zones(tmp_path / "none.geojson")
    monkeypatch.setattr(features, "MOST_FEATURES", 2)
    assert len(load(collection(feature(), feature())).areas) == 2
    with pytest.raises(UserError, match="the limit is 2"):
        load(collection(feature(), feature(), feature()))
    monkeypatch.setattr(features, "MOST_BYTES", 10)
    with pytest.raises(UserError, match="at most"):
        load(feature())


def test_a_gear_that_no_model_gives_is_refused(load):
    load(feature(closed_gears="trawl")).check_gears(["trawl", "longline"])
    with pytest.raises(UserError, match="'trawling'; the gears are trawl, longline"):
        load(feature(closed_gears="trawling")).check_gears(["trawl", "longline"])


def test_the_documented_example(load):
    page = (Path(__file__).parents[2] / "docs" / "your-files.md").read_text()
    (area,) = load(page.split("```json")[1].split("```")[0].encode()).areas
    assert (area.shape.area, area.closure) == (2, Closure(1101, 215, ("trawl",)))


def test_properties_whose_types_differ_between_features(load):
    zones = load(
        collection(
            feature(closed=True, closed_gears=["trawl", "longline"], closed_from="2024-03-01") | {"id": 17},
            feature(closed="yes", closed_gears="trawl", closed_from="03-01", closed_to="04-01") | {"id": 4},
            feature(closed=0, Name="Bank"),
        )
    )
    assert [(area.name, area.closure) for area in zones.areas] == [
        ("17", Closure(2024_03_01, 9999_12_31, ("longline", "trawl"))),
        ("4", Closure(301, 401, ("trawl",))),
        ("Bank", None),
    ]


BANK = {"name": "Læsø bank", "closed_from": "11-01", "closed_to": "02-15", "closed_gears": "trawl, gillnet"}
BANK |= {"closed_except_flags": "DNK", "closed_within_m": 5556}


def saved(path, shape, crs):
    frame = geopandas.GeoDataFrame([BANK], geometry=[shape], crs=crs)
    if path.suffix == ".parquet":
        frame.to_parquet(path)
    elif path.suffix == ".zip":
        frame.to_file(path.with_suffix(".shp"))
        return Path(shutil.make_archive(path.parent, "zip", path.parent))
    else:
        frame.to_file(path)
    return path


@pytest.mark.filterwarnings("ignore:Column names longer", "ignore:Normalized/laundered")
@pytest.mark.parametrize("crs", [4326, 4258, 25832, 3035])
@pytest.mark.parametrize("suffix", ["geojson", "gpkg", "shp", "zip", "parquet"])
def test_any_format_in_any_projection(tmp_path, suffix, crs):
    box = shapely.box(10, 57, 11, 57.5)
    (shape,) = geopandas.GeoSeries([box.segmentize(0.01)], crs=4326).to_crs(crs)
    (area,) = load_zones(saved(tmp_path / f"zones.{suffix}", shape, crs)).areas
    assert (area.name, area.closure) == ("Læsø bank", Closure(1101, 215, ("gillnet", "trawl"), ("DNK",), 5556))
    assert area.shape.hausdorff_distance(box) < 1e-5


def test_an_edge_that_is_straight_in_its_projection_stays_so(tmp_path):
    """A square round the South Pole: its sides come 1,000 km from it, at 80.8° S, and its corners to 77° S."""
    (area,) = load_zones(saved(tmp_path / "zones.gpkg", shapely.box(-1e6, -1e6, 1e6, 1e6), 3031)).areas
    assert shapely.intersects_xy(area.shape, [(0, -81), (179.9, -81), (45, -78), (-100, -89.9)]).all()
    assert not shapely.intersects_xy(area.shape, [(0, -80.5), (-179.9, -80.5), (45, -76.5)]).any()


def test_of_several_layers_those_with_polygons_are_read(tmp_path):
    path = tmp_path / "eez.gpkg"
    for name, shape in {
        "borders": shapely.LineString([(0, 0), (1, 1)]),
        "north": shapely.box(0, 1, 1, 2),
        "south": shapely.box(0, 0, 1, 1),
    }.items():
        geopandas.GeoDataFrame({"GEONAME": [name]}, geometry=[shape], crs=4326).to_file(path, layer=name)
    assert [area.name for area in load_zones(path).areas] == ["north", "south"]


def test_a_table_without_shapes_is_refused(tmp_path):
    geopandas.pd.DataFrame({"name": ["Bank"]}).to_parquet(tmp_path / "zones.parquet")
    with pytest.raises(UserError, match=r"zones\.parquet.*no geometry column"):
        load_zones(tmp_path / "zones.parquet")


def test_zones_that_were_sent_as_a_file_are_pickled_as_its_name(load, tmp_path):
    zones = load(feature(shapely.geometry.mapping(shapely.Point(0, 0).buffer(1, 1000)), closed=True))
    (tmp_path / "sent").write_bytes(zones.packed())
    pickled = pickle.dumps(zones.found_at(tmp_path / "sent"))
    assert len(pickled) < 1000 < len(pickle.dumps(zones))
    assert pickle.loads(pickled) is pickle.loads(pickled)
    assert (pickle.loads(pickled), pickle.loads(pickled).digest) == (zones, zones.digest)
    assert zones.digest != load(feature(closed=True)).digest != load(feature()).digest
    assert Zones.unpacked(Zones().packed()) == Zones()


def test_detailed_zones_are_simplified_for_maps_only(load, monkeypatch):
    monkeypatch.setattr(zones_module, "MOST_DRAWN_POINTS", 200)
    lagoon = shapely.Point(0, 0).buffer(1, 1000) - shapely.Point(0, 0).buffer(0.5, 1000)
    zones = load(collection(feature(shapely.geometry.mapping(lagoon)), feature(polygon(ring(5, 5, 5.00001, 5.00001)))))
    drawn, speck = (area.shape for area in load(zones.geojson().encode()).areas)
    assert shapely.get_num_coordinates(drawn) < 220 < 8000 < shapely.get_num_coordinates(zones.areas[0].shape)
    assert (drawn.area, speck.area) == pytest.approx((lagoon.area, 1e-10), rel=0.01)


DANE, GERMAN, NO_FLAG = 219_000_001, 211_000_001, 1
JUTLAND = polygon(ring(7, 55, 9, 57))


@pytest.mark.parametrize(
    ("properties", "alerted"),
    [
        ({"closed": True}, {DANE, GERMAN, NO_FLAG}),
        ({"closed_except_flags": "DNK"}, {GERMAN, NO_FLAG}),
        ({"closed_within_m": 5556}, {DANE, NO_FLAG}),
        ({"closed_within_m": 5556, "closed_except_flags": "DNK"}, {NO_FLAG}),
    ],
)
def test_closed_by_flag_and_by_distance_from_shore(load, properties, alerted):
    """They trawl along the coast of Jutland, the German 14 km out and the others 2 to 4."""
    tow = Leg(3, 3, "fishing", course=0)
    fleet = [voyage(tow, mmsi=mmsi, lat=56.1, lon=lon) for mmsi, lon in ((DANE, 8.07), (GERMAN, 7.88), (NO_FLAG, 8.06))]
    rows = events_of(*fleet, zones=load(feature(JUTLAND, **properties)))
    assert set(rows[rows.type == "zone_fishing"].mmsi) == alerted


def test_the_closed_zone_near_a_position(load):
    zones = load(
        collection(
            feature(polygon(ring(170, 59, -170, 61)), name="open"),
            feature(polygon(ring(179, 59, 180, 61)), name="west", closed_except_flags="DNK"),
            feature(polygon(ring(-180, 59, -179.9, 61)), name="east", closed_from="03-01", closed_to="03-31"),
        )
    )
    lat, lon = [60] * 4, [178.85, 178.8, -179.95, -179.7]  # a tenth of a degree is 5.6 km
    assert zones.closed_within(lat, lon, 10_000) == ["west", None, "east", None]
    assert zones.closed_within(lat, lon, 10_000, t=np.zeros(4, int)) == ["west", None, "west", None]
    assert zones.closed_within(lat, lon, 10_000, mmsi=[DANE] * 4) == [None, None, "east", None]
    assert Zones().closed_within(lat, lon, 10_000) == [None] * 4
    assert zones.closed_within([], [], 10_000) == []
