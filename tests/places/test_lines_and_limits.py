"""Lines and speed limits among the zones, and map files as people really have them."""

import json
import shutil
import struct
from pathlib import Path

import geopandas
import numpy as np
import pyarrow as pa
import pyogrio
import pytest
import shapely

from pipeline.errors import UserError
from pipeline.places.speed_limits import SpeedLimit
from pipeline.places.zones import Zones, load_zones
from tests.events.test_zones import collection, feature, polygon, ring


def line(*points):
    return {"type": "LineString", "coordinates": points}


@pytest.fixture
def load(tmp_path):
    def written(document, *options):
        (path := tmp_path / "zones.geojson").write_text(document if isinstance(document, str) else json.dumps(document))
        return load_zones(path, *options)

    return written


def test_lines_and_limits_survive_packing_and_the_results_file(load):
    zones = load(
        collection(
            feature(line([5, 5], [6, 5], [6, 7]), name="Link", kind="Power cable"),
            feature(max_speed_kn="7,5 kn", speed_from="11-01", speed_to="04-30", min_length_m=19.8),
            feature(line([9, 0], [8, 0]), owner="X"),
            feature(line([9, 1], [8, 1]), man_made="pipeline"),
        )
    )
    for each in (zones, Zones.unpacked(zones.packed()), load(zones.geojson())):
        assert [(area.name, area.speed_limit) for area in each.areas] == [
            ("zone 1", SpeedLimit(1101, 430, max_speed_kn=7.5, min_length_m=19.8))
        ]
        assert [(one.name, one.kind) for one in each.lines] == [
            ("Link", "cable"),
            ("line 2", "gate"),
            ("line 3", "pipeline"),
        ]
        assert each.digest == zones.digest
    assert "1 with a speed limit; 3 lines, 2 marked as a cable or pipeline" in zones.describe()
    assert (zones.unused, len(zones.shapes)) == (("owner",), 1)
    ends, lines, tree = zones.lines.segments
    (crossed,) = tree.query(shapely.LineString([(5.5, 6), (6.5, 6)]), "intersects")
    assert (ends[crossed].tolist(), lines[crossed]) == ([[6, 5], [6, 7]], 0)
    assert len(Zones().lines.segments.ends) == 0


@pytest.mark.parametrize("beyond", [-179, 181])
def test_a_line_goes_the_short_way_round(load, beyond):
    ends = load(line([179, 0], [beyond, 2])).lines.segments.ends
    assert ends.tolist() == [[[179, 0], [180, 1]], [[-180, 1], [-179, 2]]]


def test_whom_a_limit_binds():
    times = np.array(["2024-01-05", "2024-01-05", "2024-01-05", "2024-06-01"], "M8[ms]").astype(np.int64)
    lengths = np.array([19.8, 12, np.nan, 200], np.float32)
    assert SpeedLimit(1101, 430, max_speed_kn=10, min_length_m=19.8).applies(times, lengths).tolist() == [1, 0, 0, 0]
    assert SpeedLimit(max_speed_kn=10).applies(times, lengths).all()


def test_columns_are_mapped_and_properties_set(load):
    document = collection(feature(Label="Bay", M1=11, D1=1.0, M2=4, D2=30, gid=3), feature(line([0, 0], [1, 1])))
    zones = load(
        document, "name=label, speed_from=M1+D1,speed_to=m2+d2", "max_speed_kn=10,closed_gears=trawl,pots,kind=cable"
    )
    (area,) = zones.areas
    assert (area.name, area.speed_limit) == ("Bay", SpeedLimit(1101, 430, max_speed_kn=10))
    assert (area.closure.gears, zones.lines[0].kind, zones.unused) == (("pots", "trawl"), "cable", ("gid",))


@pytest.mark.parametrize(
    ("document", "options", "cause"),
    [
        (feature(max_speed_kn="slow"), (), "number of knots"),
        (feature(max_speed_kn=5, speed_from="03-01"), (), "both speed_from and speed_to"),
        (feature(line([0, 0], [1, 1]), closed=True), (), "as a polygon"),
        (line([1, 1], [1, 1]), (), "no length"),
        (feature(a=1), ("name=b",), "names 'b'.*columns are 'a'"),
        (feature(), (None, "speed=10"), "PROPERTY=VALUE"),
        (collection(feature(), None), (), "cannot be read"),
        (collection(feature(), {"properties": {"name": "Bank"}}), (), r"feature 2 \(Bank\)"),
    ],
)
def test_refusals(load, document, options, cause):
    with pytest.raises(UserError, match=cause):
        load(document, *options)


def test_no_feature_vanishes_for_its_type(load):
    box = polygon(ring(0, 0, 1, 1))
    members = [feature() | {"type": "feature"}, {"geometry": box}, {"Type": "FEATURE", "Geometry": box}, box, feature()]
    assert len(load(collection(*members)).areas) == len(load({"features": members}).areas) == 5
    assert len(load("\n".join(map(json.dumps, members))).areas) == 5


@pytest.mark.parametrize("stated", [None, "UTF-8"])
def test_a_shapefile_in_windows_1252_in_a_subfolder_of_a_zip(tmp_path, stated):
    (folder := tmp_path / "top" / "maps" / "2024").mkdir(parents=True)
    frame = geopandas.GeoDataFrame(
        [{"name": "Læsø", "max_speed_": 5, "år": 1}], geometry=[shapely.box(0, 0, 1, 1)], crs=4326
    )
    frame.to_file(folder / "a.shp", encoding="cp1252")
    (folder / "._a.shp").write_bytes(b"junk")
    (folder / "a.cpg").write_text(stated) if stated else (folder / "a.cpg").unlink()
    for path in (folder / "a.shp", Path(shutil.make_archive(tmp_path / "zones", "zip", tmp_path / "top"))):
        assert [(area.name, area.speed_limit.max_speed_kn) for area in load_zones(path).areas] == [("Læsø", 5)]


@pytest.mark.filterwarnings("ignore")
def test_curves_become_edges(tmp_path):
    circle = struct.pack("<BIIBII10d", 1, 10, 1, 1, 8, 5, 1, 0, 0, 1, -1, 0, 0, -1, 1, 0)
    rows = pa.table({"name": ["Round"], "geom": [circle]})
    pyogrio.write_arrow(rows, tmp_path / "a.gpkg", geometry_name="geom", geometry_type="Unknown", crs="EPSG:4326")
    assert load_zones(tmp_path / "a.gpkg").areas[0].shape.area == pytest.approx(np.pi, rel=1e-4)


def test_zones_that_release_0_2_packed():
    zones = Zones.unpacked(Path(__file__).with_name("zones-0.2.arrow").read_bytes())
    assert [(area.name, bool(area.closure)) for area in zones.areas] == [("Spawning bank", True), ("Wind park", False)]
    assert (zones.digest, len(zones.lines)) == ("be5efa2bbe73a0b8", 0)


def test_publishers_files(shared):
    options = "speed_from=st_mo+st_day,speed_to=end_mo+end_day", "max_speed_kn=10,min_length_m=19.8"
    areas = {area.name: area for area in load_zones(shared / "formats/right-whale-areas.gpkg", *options).areas}
    assert (len(areas), areas["Southeast"].speed_limit) == (
        10,
        SpeedLimit(1115, 415, max_speed_kn=10, min_length_m=19.8),
    )
    assert [each.kind for each in load_zones(shared / "formats/baltic-cables.geojson").lines] == ["cable"] * 610
