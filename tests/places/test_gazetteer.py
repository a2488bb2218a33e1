import numpy as np
import pytest
import shapely
from pytest import approx

from pipeline.places.building.shoreline import packed
from pipeline.places.gazetteer import Gazetteer
from pipeline.places.kinds import Kind
from pipeline.places.shipped import FOLDER, mapped
from pipeline.places.shore import shore_m
from pipeline.units import DEGREE_M
from tests.events.voyages import Leg, events_of, voyage

PLACES = {
    "a berth at Sinco": ((29.722, -95.245), "Houston", Kind.PORT),
    "the ship channel at Baytown": ((29.732, -95.054), "Houston", Kind.PORT),
    "a terminal at Good Hope": ((29.997, -90.436), "South Louisiana", Kind.PORT),
    "Valdez Marine Terminal": ((61.089, -146.394), "Valdez", Kind.PORT),
    "Port Everglades": ((26.092, -80.12), "Port Everglades", Kind.PORT),
    "the Maasvlakte": ((51.96, 4.04), "Rotterdam", Kind.PORT),
    "Houston's roads": ((29.12, -94.56), "31 km SE of Galveston", Kind.ANCHORAGE),
}


@pytest.mark.parametrize("name", PLACES)
def test_places_in_words(name):
    at, words, kind = PLACES[name]
    assert (Gazetteer().describe(*at), Gazetteer().locate(*at)["kind"].tolist()) == ([words], [kind])


def test_lakes_are_water_and_rivers_are_inland():
    superior, mississippi, no_fix, nowhere = Gazetteer().locate([47.7, 33.3, 0, np.nan], [-87.5, -91.16, 0, 0])
    assert superior["shore_m"] > 20_000 and superior["kind"] == no_fix["kind"] == Kind.SEA
    assert (mississippi["shore_m"], mississippi["kind"]) == (0, Kind.INLAND)
    assert np.isnan(nowhere["shore_m"]) and Gazetteer().describe(np.nan, 0) == [""]


def test_the_point_that_is_farthest_from_land():
    assert shore_m(-48.877, -123.393)[0] == approx(2_688_000, rel=0.02)


@pytest.mark.parametrize("lon", [10.0, 179.3])
def test_distance_agrees_with_plain_geometry(lon):
    """On the equator, where degrees are a flat map. The second island's waters cross the antimeridian."""
    random = np.random.default_rng(0)
    angle, radius = np.linspace(0, 2 * np.pi, 90, endpoint=False), random.uniform(0.4, 0.6, 90)
    island = shapely.Polygon(np.column_stack([lon + radius * np.cos(angle), radius * np.sin(angle)]))
    island = island.difference(shapely.Point(lon, 0).buffer(0.2))
    x, y = lon + random.uniform(-1, 1, 500), random.uniform(-1, 1, 500)
    found = shore_m(y, (x + 180) % 360 - 180, packed(np.array([island])))
    np.testing.assert_allclose(found, shapely.distance(island, shapely.points(x, y)) * DEGREE_M, rtol=0.02, atol=300)


def test_the_data_is_small_and_shared():
    files = list(FOLDER.glob("*.npy"))
    assert sum(file.stat().st_size for file in files) < 30e6
    assert all(isinstance(mapped(file.stem).base, np.memmap) for file in files)


def test_every_event_has_its_place_shore_and_flag():
    events = events_of(voyage(Leg(3, 0, "anchored"), Leg(2, 10, "underway"), mmsi=257_000_001, lat=29.12, lon=-94.56))
    assert len(events) == 2 and set(zip(events.place, events.flag, strict=True)) == {("31 km SE of Galveston", "NOR")}
    assert events.shore_m.between(20_000, 30_000).all()
