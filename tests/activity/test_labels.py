import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from models.activity.augment import augmented
from models.activity.examples import TEST, TRAIN, part_of, sample
from models.activity.labels import LabelledReports, LabelSettings
from models.activity.ranges import read_ranges
from models.activity.rules import ANCHORED, FISHING, MOORED, UNDERWAY
from models.activity.scores import calibration_error, class_scores
from pipeline.activity.images.track import track_images
from pipeline.errors import UserError
from pipeline.formats import ReadSettings
from pipeline.tracks.settings import TrackSettings
from tests.activity.voyages import START_MS, berthed, reports, steaming, swinging, then, trawling, windows

MMSI = 227000001
# The track, its columns, and its last window's label by status and by the rules.
SCENARIOS = {
    "status agrees": (swinging(status=1), {}, ANCHORED, ANCHORED),
    "left on underway at the berth": (berthed(status=0), {}, 0, MOORED),
    "left on moored at sea": (steaming(status=5), {}, 0, UNDERWAY),
    "left on fishing in port": (berthed(status=7), {}, 0, MOORED),
    "drifting": (steaming(kn=0.7, status=0), {}, UNDERWAY, UNDERWAY),
    "the bow points at the anchor": (swinging(compass=True), {}, 0, ANCHORED),
    "poor GPS, steady compass": (berthed(jitter_m=10, heading=12), {}, 0, MOORED),
    "poor GPS, no compass": (berthed(jitter_m=10), {}, 0, ANCHORED | MOORED),
    "slow fishing vessel": (trawling(), {"gear": "trawl"}, 0, FISHING),
    "slow tug": (trawling(), {"ship_type": 52}, 0, UNDERWAY),
    "slow vessel of no known type": (trawling(), {}, 0, UNDERWAY | FISHING),
    "fishing vessel leaves harbour": (then(berthed(), steaming(15, kn=3)), {"ship_type": 30}, 0, UNDERWAY),
    "the source says fishing": (steaming(kn=9), {"fishing": True}, 0, FISHING),
}


def loaded(tmp_path, table, **settings):
    pq.write_table(table, tmp_path / "reports.parquet")
    return LabelledReports([str(tmp_path / "reports.parquet")], ReadSettings(), LabelSettings(**settings))


def labels_of(labelled):
    return np.concatenate([batch.facts["label"] for batch in labelled.batches(TrackSettings())])


@pytest.mark.parametrize("name", SCENARIOS)
def test_status_and_rules(tmp_path, name):
    points, columns, *expected = SCENARIOS[name]
    table = reports(points, MMSI, **columns)
    assert [labels_of(loaded(tmp_path, table, labels=kind))[-1] for kind in ("status", "rules")] == expected


def test_a_column_gives_any_classes_in_any_spelling(tmp_path):
    spellings = ["Search and rescue", "search_and_rescue ", "Trawling", "", "unknown"]
    table = pa.concat_tables(reports(steaming(20), MMSI + i, task=text) for i, text in enumerate(spellings))
    labelled = loaded(tmp_path, table, label_column="task")
    assert labelled.classes == ("search_and_rescue", "trawling")
    assert labels_of(labelled).reshape(5, -1)[:, 0].tolist() == [1, 1, 2, 0, 0]


CLEAN = f"""mmsi,start,end,label
{MMSI},2023-11-14T22:14:00Z,2023-11-14T23:14:00Z,a
{MMSI},2023-11-15 00:14,2023-11-15 01:14,b"""
SAVED_AS = {
    "clean": CLEAN,
    "by a spreadsheet": "\ufeffPatrol log;;;\r\n\r\nLabel;MMSI;Start;End\r\n;;;\r\n"
    f"B;{MMSI};15.11.2023 00:14;15.11.2023 01:14\r\na;{MMSI}.0;14/11/2023 22:14;14/11/2023 23:14\r\n",
    "with zones and epochs": f"mmsi\tstart\tend\tlabel\n{MMSI}\t{START_MS}\t2023-11-15T00:14+01:00\ta\n"
    f"{MMSI}\t{START_MS // 1000 + 7200}\t{START_MS // 1000 + 10800}\tb\n",
    "with a range inside another": f"{CLEAN}\n{MMSI},2023-11-14 22:20,2023-11-14 22:21,A",
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_ranges_label_the_windows_that_end_in_them(tmp_path, name):
    (tmp_path / "ranges.csv").write_text(SAVED_AS[name])
    labelled = loaded(tmp_path, reports(steaming(), MMSI), label_ranges=str(tmp_path / "ranges.csv"))
    (batch,) = labelled.batches(TrackSettings())
    minute = (batch.windows.last_points["t"] - START_MS) / 60_000
    assert (
        batch.facts["label"].tolist() == np.select([minute <= 60, (minute >= 120) & (minute <= 180)], [1, 2]).tolist()
    )


BAD_RANGES = {
    "needs a header": "1,2024-01-01 10:00,2024-01-01 11:00,a",
    "has no labelled range": "mmsi,start,end,label\n",
    "line 4: the start 'noon' is not a date": f"{CLEAN}\n1,noon,2024-01-01 11:00,a",
    "line 4: the mmsi 'Anna'": f"{CLEAN}\nAnna,2024-01-01 10:00,2024-01-01 11:00,a",
    "is before the start": f"{CLEAN}\n1,2024-01-01 10:00,2024-01-01 09:00,a",
    "line 4: it has too few fields": f"{CLEAN}\n1,2024-01-01 10:00",
    "lines 2 and 4 give one vessel two labels": f"{CLEAN}\n{MMSI},2023-11-14 23:00,2023-11-14 23:30,b",
    "--date-order": "mmsi,start,end,label\n1,05/03/2024 10:00,05/03/2024 11:00,a",
}


@pytest.mark.parametrize("message", BAD_RANGES)
def test_bad_ranges_are_refused(tmp_path, message):
    (tmp_path / "ranges.csv").write_text(BAD_RANGES[message])
    with pytest.raises(UserError, match=f"ranges.csv.*{message}"):
        read_ranges(tmp_path / "ranges.csv")


def test_each_vessel_is_tested_in_exactly_one_fold():
    parts = np.array([part_of(np.arange(MMSI, MMSI + 5000), fold) for fold in range(5)])
    assert ((parts == TEST).sum(axis=0) == 1).all()
    np.testing.assert_allclose((parts == TRAIN).mean(axis=1), 0.65, atol=0.03)


def test_the_sample_is_bounded_and_keeps_each_window_with_its_label(tmp_path):
    tracks = [steaming(status=0), berthed(status=5)] * 10
    labelled = loaded(tmp_path, pa.concat_tables(reports(points, MMSI + i) for i, points in enumerate(tracks)))
    batches = (batch for mmsi in labelled.vessels() for batch in labelled.batches(TrackSettings(), np.array([mmsi])))
    examples = sample(batches, labelled, per_stratum=12, seed=0)
    assert (examples.classes, np.bincount(examples.truth).tolist()) == (("moored", "underway"), [12, 12])
    assert ((examples.windows.last_points["sog"] > 1) == examples.truth).all()


def test_augmentation_keeps_each_windows_place_and_last_speed():
    batch = windows(*(steaming(30 + kn, kn=kn) for kn in range(100)))
    changed = augmented(batch, np.random.default_rng(0))
    assert changed.last_points["sog"].tolist() == list(range(100))
    assert len(changed.points) < 0.9 * len(batch.points)
    assert all(np.isfinite(images).all() for images in track_images(changed, 4.0))


def test_scores_by_hand():
    scores = class_scores(np.array([0, 0, 1, 1]), np.array([0, 1, 1, -1]), ("a", "b", "c"))
    assert scores["f1"] == pytest.approx((2 / 3 + 1 / 2) / 2)
    assert calibration_error(np.array([0, 1]), np.array([[0.9, 0.1], [0.9, 0.1]])) == pytest.approx(0.4)
