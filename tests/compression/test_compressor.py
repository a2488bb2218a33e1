import geopandas
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.compression import METHODS, CompressionSettings, Compressor, buffered
from pipeline.compression.error import synchronised_errors_m
from pipeline.errors import UserError
from pipeline.state.stored import from_bytes, to_bytes
from tests.compression.voyages import anywhere, compress, errors_m, lines, run, voyage, wander

methods = st.sampled_from(list(METHODS))


@given(anywhere, methods, st.sampled_from([0.01, 1.0, 24.0]))
def test_pieces_count_every_report_once_and_hold_real_reports(points, method, hours):
    tracks = compress(points, method=method, piece_h=hours, hold_h=hours)
    assert sum(tracks["input_points"].to_pylist()) == len(points)
    assert len(set(tracks["start"].to_pylist())) == len(tracks)
    counted = 0
    for (times, lons, lats), piece in zip(lines(tracks), tracks.to_pylist(), strict=True):
        index = counted - 1 + np.cumsum(piece["report_counts"])
        counted += piece["input_points"]
        assert points[index][["t", "lon", "lat"]].tolist() == list(zip(times, lons, lats, strict=True))
        assert piece["speeds"] == points["sog"][index].tolist()
        for before, after, mean_kn in zip(index[:-1], index[1:], piece["mean_speeds"][1:], strict=True):
            dropped = points["sog"][before + 1 : after]
            assert mean_kn == (pytest.approx(dropped.mean(), abs=0.051) if len(dropped) else None)


@settings(max_examples=30)
@given(st.lists(anywhere, min_size=2, max_size=3), methods, st.randoms(use_true_random=False))
def test_rows_do_not_depend_on_batches_slots_or_a_restore(voyages, method, random):
    chosen = CompressionSettings(method=method, hold_h=2, piece_h=2)
    expected = [Compressor(chosen).feed(run(points, mmsi=mmsi)) for mmsi, points in enumerate(voyages)]
    compressor, found, left = Compressor(chosen), [], dict(enumerate(voyages))
    while left:
        mmsi, size = random.choice(list(left)), random.choice([1, 7, 150])
        batch, left[mmsi] = left[mmsi][:size], left[mmsi][size:]
        found.append(compressor.feed(run(batch, ends=not len(batch), slot=9 - 4 * mmsi, mmsi=mmsi)))
        if not len(batch):
            del left[mmsi]
        state, compressor = to_bytes(compressor.state()), Compressor(chosen)
        compressor.load(from_bytes(state))
    assert pa.concat_tables(filter(None, found)).sort_by("mmsi").equals(pa.concat_tables(expected))


@pytest.mark.parametrize("method", METHODS)
def test_a_slot_is_clean_after_a_track_ends(method):
    compressor = Compressor(CompressionSettings(method=method))
    compressor.feed(run(wander(1)))
    assert compressor.feed(run(wander(2)[:0])) is None
    assert compressor.feed(run(wander(2))).equals(compress(wander(2), method=method))


@pytest.mark.parametrize("method", METHODS)
def test_geopandas_reads_lone_reports_and_no_line_spans_the_map(method, tmp_path):
    voyages = [voyage([0]), voyage(300 * np.arange(9), lon=179.985), voyage([0, 20, 0, 20], lon=179.9999, sog=0)]
    pq.write_table(pa.concat_tables(compress(points, method=method) for points in voyages), tmp_path / "t.parquet")
    frame = geopandas.read_parquet(tmp_path / "t.parquet")
    assert frame.crs == "OGC:CRS84" and frame.is_valid.all()
    assert set(frame.geom_type) == {"Point", "LineString"}
    assert (frame.bounds.maxx - frame.bounds.minx).max() < 1
    assert shapely.get_num_coordinates(frame.geometry).tolist() == frame.timestamps.map(len).tolist()


def test_an_offline_method_holds_a_limited_number_of_points(monkeypatch):
    monkeypatch.setattr(buffered, "MOST_POINTS", 100)
    assert compress(voyage(np.arange(250)), method="tr")["input_points"].to_pylist() == [100, 99, 51]


@pytest.mark.parametrize("count", [3, 4000, 4001, 7999, 9000])
def test_no_piece_is_too_large_for_a_message(count):
    zigzag = voyage(100 * np.arange(count), 500 * (np.arange(count) % 2), seconds=5 * np.arange(count))
    tracks = compress(zigzag, method="hd", threshold_deg=1)
    pieces = [times for times, _, _ in lines(tracks)]
    assert max(map(len, pieces)) == min(count, 4000) and sum(tracks["input_points"].to_pylist()) == count
    assert [pieces[0][0], *(t for times in pieces for t in times[1:])] == zigzag["t"].tolist()


@given(anywhere, methods)
def test_measured_errors_agree_with_pyproj(points, method):
    tracks = compress(points, method=method)
    assert synchronised_errors_m(run(points), tracks) == pytest.approx(errors_m(points, tracks), rel=0.007, abs=1e-6)


def test_a_threshold_of_another_method_is_refused():
    with pytest.raises(UserError, match="--method sp takes --threshold-kn, not --tolerance-m"):
        CompressionSettings(method="sp", tolerance_m=25)
