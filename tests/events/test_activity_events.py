import pytest

from tests.events.voyages import CLASSES, Leg, all_versions, assert_spans, events_of, silence, voyage

MOORED, ANCHORED = Leg(3.2, 0, "moored"), Leg(3.2, 0.1, "anchored")
PASSAGE, TOW = Leg(2.1, 12, "underway"), Leg(3.1, 3, "fishing")
RIVER, ROADS, OFFSHORE = {"lat": 35.62, "lon": -89.9}, {"lat": 29.3, "lon": -94.6}, {"lat": 0, "lon": 0}
HARBOUR = {"lat": 57.5935, "lon": 9.9615}  # Hirtshals

SCENARIOS = {
    "berth to anchorage": (
        [MOORED, PASSAGE, ANCHORED],
        [("moored", 0, 3.2), ("underway", 3.2, 5.3), ("anchored", 5.3, 8.5)],
    ),
    "out to fish and back": (
        [PASSAGE, TOW, PASSAGE],
        [("underway", 0, 2.1), ("fishing", 2.1, 5.2), ("underway", 5.2, 7.3)],
    ),
    "a trawler's turn": ([TOW, Leg(0.5, 7, "underway", course=0), Leg(3, 3, "fishing", 270)], [("fishing", 0, 6.6)]),
    "a stop to haul": ([TOW, Leg(0.6, 0.2, "anchored"), TOW], [("fishing", 0, 6.8)]),
    "a stray label on passage": ([PASSAGE, Leg(0.5, 12, "fishing"), PASSAGE], [("underway", 0, 4.7)]),
    "hours of wrong labels at a berth": ([MOORED, Leg(2, 0, "underway"), MOORED], [("moored", 0, 8.4)]),
    "a stay is what most labels say": ([Leg(1.5, 0, "moored"), ANCHORED, Leg(1, 0, "moored")], [("anchored", 0, 5.7)]),
    "a ferry's call": ([PASSAGE, Leg(0.2, 0, "moored"), PASSAGE], [("underway", 0, 4.4)]),
    "a crossing that no label saw": (
        [MOORED, Leg(0.2, 12, "moored"), MOORED],
        [("moored", 0, 3.2), ("underway", 3.2, 3.4), ("moored", 3.4, 6.6)],
    ),
    "a shift of berth that is over before the next label": (
        [Leg(3.3, 0, "moored"), Leg(0.1, 6, "moored"), MOORED],
        [("moored", 0, 3.3), ("underway", 3.3, 3.4), ("moored", 3.4, 6.6)],
    ),
    "a short run home": (
        [TOW, Leg(0.7, 9, "underway"), MOORED],
        [("fishing", 0, 3.1), ("underway", 3.1, 3.8), ("moored", 3.8, 7)],
    ),
    "a silence": ([PASSAGE, silence(4, 12), PASSAGE], [("underway", 0, 2.1), ("underway", 6.1, 8.2)]),
    "a few unknown labels": ([PASSAGE, Leg(1, 12, None), PASSAGE], [("underway", 0, 5.2)]),
    "no labels": ([Leg(5, 12, None)], []),
    "a berth that the labels missed": (
        [PASSAGE, Leg(0.45, 0, "underway"), PASSAGE],
        [("underway", 0, 2.1), ("anchored", 2.1, 2.55), ("underway", 2.55, 4.65)],
    ),
    "a silence at a berth": ([MOORED, silence(9), MOORED], [("moored", 0, 3.2), ("moored", 3.2, 15.4)]),
    "drifting is no stay": ([PASSAGE, Leg(1.8, 1.3, "anchored"), PASSAGE], [("underway", 0, 6)]),
}


@pytest.mark.parametrize("every_s", [10, 60])
@pytest.mark.parametrize("name", SCENARIOS)
def test_events_start_and_end_when_the_vessel_changed(name, every_s):
    legs, expected = SCENARIOS[name]
    rows = events_of(voyage(*legs, every_s=every_s))
    assert_spans(rows[rows.type.isin(CLASSES)], expected)


@pytest.mark.parametrize("name", ["berth to anchorage", "out to fish and back"])
def test_late_labels_do_not_move_the_moment(name):
    legs, expected = SCENARIOS[name]
    assert_spans(events_of(voyage(*legs), lag_min=45), expected)


def test_sparse_reports_without_speed_are_timed_to_the_report():
    legs = Leg(2, 0, "moored"), Leg(2, 12, "underway"), Leg(3, 0, "moored")
    rows = events_of(voyage(*legs, every_s=600).drop(columns="sog"))
    assert_spans(rows, [("moored", 0, 2), ("underway", 2, 4), ("moored", 4, 7)])


def test_speeds_that_are_noise_do_not_prevent_a_stay():
    track = voyage(PASSAGE, MOORED)
    rows = events_of(track.assign(sog=track.sog + 0.8))
    assert_spans(rows, [("underway", 0, 2.1), ("moored", 2.1, 5.3)])


def test_classes_of_the_users_own():
    classes = ("idle", "trawling", "search")
    legs = Leg(2.2, 0, "idle"), Leg(3.2, 3, "trawling"), Leg(3, 15, "search")
    rows = events_of(voyage(*legs, gear="trawl"), classes=classes)
    rows = rows[rows.type.isin(classes)]
    assert_spans(rows, [("idle", 0, 2.2), ("trawling", 2.2, 5.4), ("search", 5.4, 8.4)])
    assert list(rows.gear) == [None, "trawl", None]


def test_an_event_does_not_outlast_its_labels_by_long():
    rows = events_of(voyage(PASSAGE, Leg(6, 12, None)))
    assert_spans(rows, [("underway", 0, 2.1)], within_min=30)


def test_what_an_event_carries():
    rows = all_versions(voyage(TOW, PASSAGE, gear="trawl", lon=179.9))
    assert list(zip(rows.type, rows.version, rows.is_closed, rows.gear, strict=True)) == [
        ("fishing", 1, False, "trawl"),
        ("fishing", 2, True, "trawl"),
        ("underway", 1, False, None),
        ("underway", 2, True, None),
    ]
    opened, closed = rows.iloc[0], rows.iloc[1]
    assert opened.event_id == closed.event_id != rows.event_id[2]
    assert opened[["end", "end_lat", "duration_h", "distance_m", "cut_short"]].isna().all()
    measured = closed[["duration_h", "distance_m", "mean_speed_kn", "confidence"]]
    assert list(measured) == pytest.approx([3.1, 3.1 * 3 * 1852, 3, 0.9], rel=0.01)
    assert (closed["name"], closed.cut_short, rows.cut_short[3]) == ("ALBA", False, True)


@pytest.mark.parametrize(
    "place, ship_type, leg, stay",
    [
        (RIVER, 31, Leg(2, 0.05, "anchored"), "moored"),
        (HARBOUR, 37, Leg(2, 0, "anchored"), "moored"),
        (RIVER, 70, Leg(2, 0.05, "anchored"), "anchored"),
        (RIVER, 70, Leg(2, 0, "moored", status=1), "anchored"),
        (RIVER, 70, Leg(2, 0, "anchored", status=5), "moored"),
        (ROADS, 80, Leg(2, 0.05, "moored"), "anchored"),
        (ROADS, 80, Leg(2, 0.05, "moored", status=5), "moored"),
        (OFFSHORE, 90, Leg(2, 0, "moored"), "moored"),
    ],
)
def test_the_place_settles_the_kind_of_a_stay(place, ship_type, leg, stay):
    rows = events_of(voyage(leg, ship_type=ship_type, **place))
    assert list(rows.type) == [stay] and rows.confidence.item() >= 0.89


def test_a_boat_that_switches_off_as_it_berths_has_a_stay_until_it_leaves():
    legs = (
        Leg(1, 6, "underway", 180),
        Leg(0.05, 0, "underway"),
        silence(12),
        Leg(0.05, 0, None),
        Leg(1, 6, "underway", 0),
    )
    rows = events_of(voyage(*legs, lat=HARBOUR["lat"] + 0.1, lon=HARBOUR["lon"]))
    expected = [("underway", 0, 1), ("moored", 1, 1.05), ("moored", 1.05, 13.1), ("underway", 13.1, 14.1)]
    assert_spans(rows[rows.type.isin(CLASSES)], expected)


def test_what_was_going_on_when_the_vessel_was_first_heard_began_before():
    rows = events_of(voyage(MOORED, silence(4), MOORED, PASSAGE, MOORED))
    assert list(rows.began_before) == [True, True, False, False]
    assert list(events_of(voyage(PASSAGE, MOORED)).began_before) == [True, False]


def test_a_stray_fix_at_a_berth_is_no_distance():
    track = voyage(MOORED, silence(0.9), MOORED)
    track.loc[track.index[192], "lat"] += 0.1
    rows = events_of(track.drop(track.index[193:230]))
    assert list(zip(rows.type, rows.distance_m, strict=True)) == [("moored", 0)]


@pytest.mark.parametrize("every_s", [10, 60])
def test_a_ferry_on_a_crossing_shorter_than_a_departure_is_under_way(every_s):
    crossings = [leg for n in range(12) for leg in (Leg(0.05, 4.7, "moored", 90 + 180 * n), Leg(0.15, 0, "moored"))]
    rows = events_of(voyage(MOORED, *crossings, MOORED, every_s=every_s, **RIVER))
    assert_spans(rows, [("moored", 0, 3.2), ("underway", 3.2, 5.45), ("moored", 5.45, 8.8)], within_min=25)
