"""Units that a file or feed does not state are found from its positions."""

import gzip
import json
import math

import numpy as np
import pytest

from pipeline.formats import ReadSettings, corrections_of, plan
from pipeline.formats.messages import FeedUnits, decode_messages
from tests.formats.samples import EPOCH, read_all, result_of, written
from tests.formats.test_faults import as_csv, as_json


def fleet(vessels=12, minutes=12):
    """In time order. Each sails straight, and reports its speed with a little noise."""
    chance, rows = np.random.default_rng(0), []
    for minute in range(minutes):
        for vessel in range(vessels):
            sog, cog = 3 + 0.25 * vessel, 20 + 27 * vessel
            lat = 40 + sog * minute / 3600 * math.cos(math.radians(cog))
            lon = -70 + sog * minute / 3600 * math.sin(math.radians(cog)) / math.cos(math.radians(40))
            row = {"mmsi": 367000000 + vessel, "time": EPOCH + 60 * minute, "lat": round(lat, 6), "lon": round(lon, 6)}
            rows.append(row | {"sog": round(sog + chance.normal(0, 0.05), 1), "cog": cog})
    return rows


def scaled(rows, **factors):
    return [row | {field: round(row[field] * factor, 6) for field, factor in factors.items()} for row in rows]


TRUE = fleet()
STORED = {
    "tenths of a knot": scaled(TRUE, sog=10),
    "metres a second": scaled(TRUE, sog=1852 / 3600),
    "kilometres an hour": scaled(TRUE, sog=1.852),
    "courses prove to be in radians": scaled(TRUE, cog=math.pi / 180),
    "positions prove to be in radians": [row | {x: math.radians(row[x]) for x in ("lat", "lon")} for row in TRUE],
    "1/600,000 degree": scaled(TRUE, lat=6e5, lon=6e5, sog=10, cog=10),
    "from 0 to 360": [row | {"lon": row["lon"] + 360} for row in TRUE],
}


def said_of(path, **settings):
    return " ".join(corrections_of(plan([str(path)], ReadSettings(**settings))))


def assert_true_to(result, rows):
    for field in ("lat", "lon", "sog", "cog"):
        assert result.column(field)[-len(rows) :] == pytest.approx([row[field] for row in rows], abs=1e-5)


@pytest.mark.parametrize("write", [as_csv, as_json])
@pytest.mark.parametrize("words", STORED)
def test_a_file_is_corrected_and_that_is_said(tmp_path, write, words):
    path = written(tmp_path / "a", "\n".join(write(STORED[words])))
    assert_true_to(read_all(path), TRUE)
    assert said_of(path).startswith(f"{path}: its ")
    assert words in said_of(path)


def test_one_vessel_with_a_faulty_log_changes_nothing(tmp_path):
    rows = TRUE + [row | {"mmsi": 7, "sog": row["sog"] * 10} for row in fleet(1, 500)]
    assert said_of(written(tmp_path / "a", "\n".join(as_csv(rows)))) == ""


def test_speeds_that_fit_no_unit_are_left_to_be_derived(tmp_path):
    path = written(tmp_path / "a", "\n".join(as_csv(scaled(TRUE, sog=3.3))))
    assert set(read_all(path).column("sog")) == {None}
    assert "its speeds fit its positions in no known unit" in said_of(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_longitudes_that_pass_180_only_late_in_a_file(tmp_path, pack):
    east = [row | {"mmsi": row["mmsi"] + 50, "lon": row["lon"] + 90} for row in fleet(12, 800)]
    wild = east[-1] | {"lon": 200}
    path = written(tmp_path / "a", pack("\n".join(as_csv(east + STORED["from 0 to 360"] * 30)).encode()))
    assert_true_to(read_all(path), TRUE)
    assert pack is gzip.compress or "from 0 to 360" in said_of(path)
    assert read_all(written(path, pack("\n".join(as_csv([*east, wild])).encode()))).reasons == {"bad_position": 1}


def test_a_stated_unit_is_believed(tmp_path):
    path = written(tmp_path / "a", "\n".join(as_csv(scaled(TRUE, sog=10))))
    assert read_all(path, columns="sog_knots=sog").column("sog")[0] == 10 * TRUE[0]["sog"]
    assert said_of(path, columns="sog_knots=sog") == ""


def test_each_file_has_its_own_units_and_a_snapshot_takes_those_of_its_like(tmp_path):
    for name, rows in {"a": scaled(TRUE, sog=1.852), "b": TRUE}.items():
        written(tmp_path / "two" / name, "\n".join(as_csv(rows)))
    assert read_all(tmp_path / "two").column("sog") == pytest.approx([row["sog"] for row in TRUE] * 2)
    for minute in range(12):
        written(tmp_path / "many" / f"{minute:02}", "\n".join(as_csv(STORED["metres a second"][12 * minute :][:12])))
    assert_true_to(read_all(tmp_path / "many"), TRUE)


def fed(rows, units, size):
    values, offsets = [json.dumps(row).encode() for row in rows], np.arange(len(rows))
    parts = (slice(start, start + size) for start in range(0, len(rows), size))
    return result_of(decode_messages(values[at], offsets[at], "ais/0", ReadSettings(), None, units)[0] for at in parts)


@pytest.mark.parametrize("words", STORED)
def test_a_feed_is_corrected_within_minutes_whatever_its_batches(words):
    changes = []
    units = FeedUnits(None, changed=lambda: changes.append(units.corrections))
    result = fed(STORED[words], units, 7)
    assert_true_to(result, TRUE[4 * 12 :])
    assert words in " ".join(changes[-1])
    assert fed(STORED[words], FeedUnits(None), 1000) == result
    assert_true_to(fed(STORED[words][:12], FeedUnits(None, units.to_bytes()), 5), TRUE[:12])


def test_two_producers_on_one_feed_are_judged_apart():
    others = [{key.upper(): value for key, value in row.items()} | {"MMSI": row["mmsi"] + 50} for row in TRUE]
    rows = [row for pair in zip(STORED["kilometres an hour"], others, strict=True) for row in pair]
    assert_true_to(fed(rows, FeedUnits(None), 50), [row for row in TRUE[4 * 12 :] for _ in range(2)])
