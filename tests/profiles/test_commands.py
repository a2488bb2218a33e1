import json
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file
from typer.testing import CliRunner

import wakeline
from jobs.cli import build
from models.activity import description
from models.evaluation.rows import EVERY_TRACK, vessel_rows
from models.families.folder import WEIGHTS, write_folder
from models.gear.classifier import SHIPPED
from models.profiler import Profiler
from models.serving import ModelFolders, ServedModels
from pipeline.errors import UserError
from pipeline.traffic.simulator.demo import demo_fleet
from tests.profiles.voyages import evidence_of, sail, wander


def run(*arguments):
    words = list(map(str, arguments))
    return CliRunner().invoke(build(words), words, catch_exceptions=False).output


def scores_of(kind, reports, folder, *options):
    printed = run("evaluate", kind, reports, "--model", folder / "model", "--out", folder / "scores", *options)
    return json.loads((folder / "scores" / "scores.json").read_text()), printed


def write_fleet(path, differ_in):
    """Fast and slow vessels, or vessels alike but for where they are."""
    random, tracks = np.random.default_rng(0), []
    for number in range(48):
        kind = number % 2
        speed, lat = ((3, 50), (12, 50) if differ_in == "speed" else (3, 20))[kind]
        speeds, courses = speed + random.uniform(-1, 1, 110), np.cumsum(random.normal(0, 20, 110))
        track = sail(speeds, courses, 600, 200_000_000 + number, lat + random.random(), ship_type=(30, 70)[kind])
        tracks.append(track.append_column("gear", pa.array([("拖网", "Crab Pots")[kind]] * len(track))))
    pq.write_table(pa.concat_tables(tracks), path)
    return path


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_fleet(tmp_path_factory.mktemp("fleet") / "fleet.parquet", "speed")


def test_train_and_evaluate_vessel_type(reports, tmp_path):
    printed = run("train", "vessel-type", reports, "--out", tmp_path / "model", "--repeats", 1, "--paper-profile")
    assert all(name in printed for name in ("neighbours", "bayes", "shallow", "deep", "trees", "vote", "stack"))
    scores, _ = scores_of("vessel-type", reports, tmp_path)
    assert (scores["memberships"]["mean"], scores["six_way"]["accuracy"]) == (1, 1)
    assert scores["six_way"]["vessels"] < 20
    assert scores["mismatch"]["false_alarms"] == 0
    assert scores["mismatch"]["caught_by_true_and_declared_type"]["cargo"]["fishing"] == 1
    assert scores["mismatch"]["caught_by_true_and_declared_type"]["cargo"]["tug"] == 0  # a type that it never saw
    assert {path.name for path in (tmp_path / "scores").iterdir()} == {"scores.json", "confusion.png", "map.png"}
    assert {path.name for path in (tmp_path / "model").iterdir()} == {"model.json", WEIGHTS}


def test_train_and_evaluate_gear(reports, tmp_path):
    run("train", "gear", reports, "--out", tmp_path / "model")
    result, printed = scores_of("gear", reports, tmp_path)
    scores = result["scores"]
    assert scores["every_track"]["accuracy"] == 1
    assert scores["all"]["accuracy"] == scores["all"]["answered"] < 1  # the fast ones declare cargo
    assert "crab_pots" in printed
    assert "trawl" in printed

    unlike = [wander(seed, 900, mmsi=200_000_000 + seed) for seed in range(4)]
    rows = vessel_rows(pa.concat_tables(unlike), ServedModels(ModelFolders(gear=tmp_path / "model")), [EVERY_TRACK])[0]
    assert set(rows["gear"].dropna()) == {"other"}


def test_a_fisher_model_learns_the_users_own_fleet_and_is_served(reports, tmp_path):
    """Here the fishing vessels are the fast ones, which the shipped model would never say."""
    table = pq.read_table(reports).drop_columns("gear")
    swapped = table.set_column(table.column_names.index("ship_type"), "ship_type", pc.subtract(100, table["ship_type"]))
    pq.write_table(swapped, tmp_path / "fleet.parquet")
    assert "--fisher-model" in run("train", "fisher", tmp_path / "fleet.parquet", "--out", tmp_path / "model")
    results = wakeline.analyse(table.drop_columns("ship_type"), fisher_model=tmp_path / "model")
    assert (results.vessels.sort_values("mmsi").fisher_probability > 0.5).tolist() == [False, True] * 24


def test_the_demos_trawlers_are_fishing_vessels_with_a_trawl():
    reports = demo_fleet()
    reports = reports.filter(pc.match_substring_regex(reports["name"], "TRAWLER|POACHER"))
    last = vessel_rows(reports, ServedModels(ModelFolders()))[0].groupby("mmsi").last()
    assert len(last) == 9 and set(zip(last["vessel_type"], last["gear"], strict=True)) == {("fishing", "trawl")}


def test_an_explicit_window_outranks_a_models_own(tmp_path):
    folder = shutil.copytree(description.SHIPPED, tmp_path / "model")
    about = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(about | {"window_h": 8}))
    for settings, window_h in (({}, 8), ({"window_h": 4}, 4)):
        assert wakeline.analyse(sail([9] * 30), model=folder, **settings).summary["settings"]["window_h"] == window_h


@pytest.mark.parametrize(
    "options", [(), ("--family", "cnn-indrnn", "--slices", 8, "--epochs", 25)], ids=["trees", "keras"]
)
def test_a_gear_model_with_position_learns_its_region_and_is_served(tmp_path, options):
    reports = write_fleet(tmp_path / "fleet.parquet", "place")
    run("train", "gear", reports, "--out", tmp_path / "model", "--position", *options)
    models, table = ServedModels(ModelFolders(gear=tmp_path / "model")), pq.read_table(reports)
    profiler = models.profiler
    last = vessel_rows(table.drop_columns("gear"), models, [EVERY_TRACK])[0].groupby("mmsi")["gear"].last()
    assert last.tolist() == ["trawl", "crab_pots"] * 24
    evidence = evidence_of(wander(0), trace_steps=profiler.gear.trace_steps)
    assert profiler.score(evidence)[-1].tobytes() == profiler.score(evidence[-1:]).tobytes()


def test_the_network_has_the_parameters_of_the_papers_table():
    from models.gear.network import IndRNN, build

    table_1 = [2688, 128, 16512, 128, 16512, 256, 24640, 128, 24704, 12352, 579]
    assert sum(np.prod(weight.shape) for weight in build("cnn-indrnn", 8, 3, 1).trainable_weights) == sum(table_1)
    assert [build(family, 8, 3).output_shape for family in ("cnn", "indrnn", "lstm")] == [(None, 3)] * 3
    layer, inputs = IndRNN(), np.array([[[1, 1], [1, -3], [0, 2]]], "f4")
    layer.build(inputs.shape)
    layer.set_weights([np.array([0.5, 1])])
    assert np.asarray(layer(inputs)).tolist() == [[[1, 1], [1.5, 0], [0.75, 2]]]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train gear --label-column nets", "no column 'nets'"),
        ("train gear --label-column name", "usable label"),
        ("train gear --classes trawl", "2 to 32 different classes"),
        ("train gear --classes trawl,dredge", "'dredge'"),
        ("train vessel-type --classes cargo", "two vessel types"),
        ("evaluate gear --vessels some", "test or all"),
        ("evaluate vessel-type --model nowhere", "not a model folder"),
    ],
)
def test_mistakes_are_explained_and_leave_nothing(reports, tmp_path, words, message):
    with pytest.raises(UserError, match=message):
        run(*words.split(), reports, "--out", tmp_path / "out")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["gear", "vessel-type", "fisher"])
def test_too_few_vessels_are_refused(reports, tmp_path, kind):
    pq.write_table(pq.read_table(reports).slice(0, 500), tmp_path / "few.parquet")
    with pytest.raises(UserError, match=r"few\.parquet, each class needs 8 vessels"):
        run("train", kind, tmp_path / "few.parquet", "--out", tmp_path / "out")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda arrays, about: about.update(features="older"), "another version"),
        (lambda arrays, about: about.update(classes=["a", "b"]), "a number for each class"),
        (lambda arrays, about: about.update(settings={"position": True}), "cannot|can be used"),
        (lambda arrays, about: arrays.pop("mean"), "lacks 'mean'"),
        (lambda arrays, about: arrays.update({"trees.links": arrays["trees.links"] + 10**6}), "points outside"),
    ],
)
def test_a_folder_that_does_not_fit_is_refused(tmp_path, spoil, message):
    about, arrays = json.loads((SHIPPED / "model.json").read_text()), load_file(SHIPPED / WEIGHTS)
    spoil(arrays, about)
    write_folder(tmp_path, "gear", arrays, about)
    with pytest.raises(UserError, match=message):
        Profiler(gear=tmp_path)


def test_a_folder_of_the_other_kind_is_refused(tmp_path):
    with pytest.raises(UserError, match="needs 'vessel-type'"):
        Profiler(vessel_type=shutil.copytree(SHIPPED, tmp_path / "gear"))


def test_the_shipped_models_need_no_training_library():
    code = (
        "import sys, models.profiler as p; p.Profiler(); print({'tensorflow', 'sklearn', 'lightgbm'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
