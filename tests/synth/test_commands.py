import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from jobs.cli import build
from models.synth import evaluation, scores
from models.synth.model import SynthModel
from models.synth.settings import DESIGNS, NOISE
from pipeline.engine.runner import tracked_of
from pipeline.errors import UserError
from pipeline.formats import ReadSettings, load_reports
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import START_MS
from pipeline.traffic.simulator.traffic import itineraries
from pipeline.traffic.simulator.transponder import transmit
from pipeline.traffic.synth.days import FEATURES
from pipeline.traffic.synth.waters import land_shapes


def wakeline(*words):
    words = [str(word) for word in words]
    result = CliRunner().invoke(build(words), words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("synth") / "fleet.parquet"
    pq.write_table(transmit(itineraries(250, 16, 0), 16 * 3600, 0, START_MS, every_s=300), path)
    return path


@pytest.fixture(scope="module")
def model(source):
    said = wakeline("synth", "fit", source, "--out", source.parent / "model", "--steps", 300, "--min-days", 25)
    assert "Too few to learn" in said and "tug" in said.split("Too few to learn")[1]
    return source.parent / "model"


def test_the_papers_design_trains_and_a_seed_gives_the_same_model(source, tmp_path):
    for name in "ab":
        wakeline("synth", "fit", source, "--out", tmp_path / name, "--steps", 20, "--design", "paper")
    assert (tmp_path / "a/model.json").read_text() == (tmp_path / "b/model.json").read_text()
    fitted = SynthModel.load(tmp_path / "a")
    assert [len(bias) for bias in fitted.weights[1::2]] == [28, 140, 26, 5]
    assert fitted.sample("cargo", 5, np.random.default_rng(0))["start_lat"].between(47, 49).all()


def test_sampling_runs_the_network_that_keras_trained(model):
    from models.synth.network import build

    fitted, random = SynthModel.load(model), np.random.default_rng(0)
    shape = fitted.area_days.shape
    generator = build(DESIGNS["areas"].generator, (NOISE, len(fitted.encoding.powers)), shape, "generator")
    generator.set_weights(fitted.weights)
    inputs = [random.standard_normal((9, NOISE), np.float32), *(random.integers(0, size, 9) for size in shape)]
    np.testing.assert_allclose(fitted.generate(*inputs), generator(inputs), atol=1e-4)


def test_days_are_seeded_and_follow_their_type(model, tmp_path):
    for name, kind in (("a", "Pleasure craft"), ("b", "pleasure"), ("c", "fishing")):
        wakeline("synth", "days", model, "--type", kind, "--count", 300, "--out", tmp_path / f"{name}.parquet")
    yachts, again, fishing = (pd.read_parquet(tmp_path / f"{name}.parquet") for name in "abc")
    assert list(yachts) == ["vessel_type", *FEATURES] and len(yachts) == 300 and yachts.equals(again)
    assert fishing["start_lon"].median() < -124.5 < -123.6 < yachts["start_lon"].median()


def test_tracks_are_clean_reports_on_the_water(model, tmp_path):
    out = tmp_path / "tracks.parquet"
    wakeline("synth", "tracks", model, "--count", 30, "--date", "2021-03-04", "--every-s", 60, "--out", out)
    written, reports = pd.read_parquet(out), load_reports([str(out)], ReadSettings())
    assert sum(batch.accepted for batch in tracked_of(reports, TrackSettings())) == len(written)
    assert written["mmsi"].nunique() == 30 and set(written["timestamp"].dt.date.astype(str)) == {"2021-03-04"}
    assert set(written["activity"]) == {"moored", "anchored", "underway", "fishing"}
    assert land_shapes()(written["lat"].to_numpy(), written["lon"].to_numpy()).mean() < 0.01


def test_evaluation_scores_and_draws(model, source, tmp_path, monkeypatch):
    for name, value in {"DRAWS": 1, "SAMPLED_DAYS": 200, "TRACKS_PER_TYPE": 3}.items():
        monkeypatch.setattr(evaluation, name, value)
    monkeypatch.setattr(scores, "NEW_ROW_SAMPLE", 5)
    wakeline("evaluate", "synth", source, "--model", model, "--type", "cargo,fishing", "--out", tmp_path / "out")
    result = json.loads((tmp_path / "out/scores.json").read_text())
    assert result["likeness"]["cargo"]["GAN"]["column shapes"] > 0.7
    assert result["f1"]["GAN"]["random forest"]["macro"] > 0.6
    assert result["land"]["fishing"]["GAN"]["track points on land"] < 0.01
    assert {path.stem for path in (tmp_path / "out").glob("*.png")} == {"losses", "distributions", "map"}


def test_the_scores_notice_copies_and_nonsense(monkeypatch):
    monkeypatch.setattr(scores, "NEW_ROW_SAMPLE", 5)
    real = pd.DataFrame(np.random.default_rng(0).uniform(10, 11, (20, 5)), columns=FEATURES)
    copies = scores.likeness(real.copy(), real, real)
    nonsense = scores.likeness(real.assign(avg_sog=0.0, end_lat=real["end_lat"] + 20), real, real)
    assert (copies["copied rows"], copies["new rows, at 1 % tolerance"], copies["column shapes"]) == (20, 0, 1)
    assert (nonsense["copied rows"], nonsense["end within reach of start"]) == (0, 0)
    assert nonsense["column shapes"] == nonsense["boundary adherence"] == pytest.approx(0.6)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("synth days {model} --type tug --out {new}.parquet", r"not seen vessel type 'tug'.* \d+ cargo"),
        ("synth tracks {model} --type warship --out {new}.parquet", r"not seen vessel type 'warship'"),
        ("synth days {model} --type cargo --out {source}", "exists"),
        ("synth days {model} --type cargo --out {new}.csv", "Parquet"),
        ("synth days {new} --type cargo --out {new}.parquet", "not a model folder"),
        ("synth fit {source} --out {new} --min-days 500", r"needs 500.* \d+ cargo, \d+ tanker"),
        ("synth fit {source} --out {model}", "in use"),
        ("evaluate synth {source} --model {model} --type tug --out {new}", "not seen"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(model, source, tmp_path, words, message):
    with pytest.raises(UserError, match=message):
        wakeline(*(word.format(model=model, source=source, new=tmp_path / "new") for word in words.split()))
    assert not list(tmp_path.iterdir())
