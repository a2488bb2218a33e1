import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given

from pipeline.compression import TRACKS
from pipeline.compression.expand import expand
from pipeline.errors import UserError
from pipeline.reports import REPORTS
from pipeline.rows import COARSE
from pipeline.units import MINUTE_MS
from tests.compression.voyages import anywhere, compress, voyage


def times_of(reports):
    return reports["timestamp"].cast(pa.int64()).to_numpy()


def test_an_evenly_reported_run_comes_back_as_it_was():
    points = voyage(300 * np.arange(5), heading=[350, 355, 0, 5, 10], nav_status=0, ship_type=52, flags=COARSE)
    reports = expand(compress(points))
    assert reports.schema == REPORTS.schema and times_of(reports).tolist() == points["t"].tolist()
    for name in ("lat", "lon", "sog", "cog", "heading", "nav_status", "ship_type"):
        assert reports[name].to_pylist() == pytest.approx(points[name].tolist())
    assert all(reports["coarse"].to_pylist())


def test_unknown_stays_null():
    reports = expand(compress(voyage([0, 300, 600], sog=[np.nan, 10, 10])))
    assert reports["sog"].to_pylist() == [None, 10, 10]
    assert reports["heading"].null_count == reports["nav_status"].null_count == reports["ship_type"].null_count == 3


def test_a_noisy_speed_at_a_vertex_does_not_spread():
    speeds = expand(compress(voyage(np.zeros(5), sog=[0.5, 0, 0, 0, 0.5])))["sog"].to_pylist()
    assert speeds == [0.5, 0, 0, 0, 0.5]


@given(anywhere)
def test_as_many_reports_come_back_and_none_inside_a_pause(points):
    tracks = compress(points, piece_h=1)
    reports = expand(tracks)
    times = times_of(reports)
    assert len(times) == len(points) and np.all(np.diff(times) >= 1000)
    for pause in np.flatnonzero(np.diff(points["t"]) > 30 * MINUTE_MS):
        assert not np.any((points["t"][pause] < times) & (times < points["t"][pause + 1]))
    assert pa.concat_tables(expand(tracks.slice(row, 2)) for row in range(0, len(tracks), 2)).equals(reports)


def test_no_rows_give_no_reports():
    assert len(expand(TRACKS.schema.empty_table())) == 0


DAMAGE = {
    "a short list": ("speeds", [[1.0]], "speeds does not have one item"),
    "no geometry": ("geometry", [b"junk"], "does not have one item"),
    "an impossible count": ("report_counts", [[1, 2_000_000_000]], "report_counts does not fit"),
}


@pytest.mark.parametrize(("name", "values", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_table_is_refused(name, values, message):
    tracks = compress(voyage([0, 300, 600]))
    with pytest.raises(UserError, match=message):
        expand(tracks.drop_columns(name).append_column(name, pa.array(values)))
    with pytest.raises(UserError, match=f"lacks the columns {name}"):
        expand(tracks.drop_columns(name))
