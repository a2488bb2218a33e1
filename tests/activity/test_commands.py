import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from jobs.cli import build
from models.activity.classifier import ActivityModel
from models.activity.description import SPENT
from models.activity.examples import TEST, part_of
from pipeline.errors import UserError
from tests.activity.voyages import berthed, reports, steaming, swinging, trawling, windows

TASKS = {"Transit": steaming(status=0), "moored": berthed(status=5), "Search and rescue": trawling()}
MMSIS = range(227000001, 227000031)


def run(*words):
    words = list(map(str, words))
    return CliRunner().invoke(build(words), words, catch_exceptions=False).output


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    """The test vessels have one more task, which training must never come to know."""
    tables = [
        reports(points, mmsi, task=task) for mmsi, (task, points) in zip(MMSIS, [*TASKS.items()] * 10, strict=True)
    ]
    others = np.arange(228000000, 228000100)
    tables.append(reports(swinging(status=1), others[part_of(others) == TEST][0], task="secret"))
    path = tmp_path_factory.mktemp("log") / "log.parquet"
    pq.write_table(pa.concat_tables(tables), path)
    return path


def test_fine_tune_on_own_classes_then_serve_and_evaluate(log, tmp_path):
    labels, folder = ("--label-column", "task"), tmp_path / "model"
    short = ("--epochs", 2, "--windows-per-epoch", 2000)
    said = run("train", "activity", log, *labels, *short, "--fine-tune", "shipped", "--window-h", 3, "--out", folder)
    assert "Epoch 2 of 2" in said
    model = ActivityModel(folder)
    assert (model.classes, model.window_h) == (("moored", "search_and_rescue", "transit"), 3)
    assert model.predict(windows(*TASKS.values())).index.tolist() == [2, 0, 1]
    assert sorted(path.name for path in folder.iterdir()) == ["model.json", "network.tflite", "weights.safetensors"]

    run("evaluate", "activity", log, *labels, "--model", folder, "--out", tmp_path / "scores")
    methods = json.loads((tmp_path / "scores/scores.json").read_text())["methods"]
    assert methods["model"]["classes"]["secret"]["recall"] == 0
    assert methods["model"]["classes"]["transit"]["recall"] == 1
    assert {"random forest", "SVM", "thinned to one report in 10 minutes"} < set(methods)
    assert {path.stem for path in (tmp_path / "scores").glob("*.png")} == {
        "confusion",
        "roc",
        "calibration",
        "mistakes",
    }


def test_a_few_corrections_change_what_they_name_and_little_else(log, tmp_path):
    """One is of a test vessel, and no range says anchored or moored."""
    frame = pq.read_table(log).to_pandas()
    spans = frame[frame.task == "Search and rescue"].groupby("mmsi").timestamp.agg(start="min", end="max")
    spans.assign(label="Search and rescue").to_csv(tmp_path / "ranges.csv")
    options = "--label-ranges", tmp_path / "ranges.csv", "--fine-tune", "shipped", "--epochs", 8
    said = run("train", "activity", log, *options, "--out", tmp_path / "model")
    model, tracks = ActivityModel(tmp_path / "model"), windows(swinging(), berthed(), steaming(), trawling())
    assert model.classes == (*ActivityModel().classes, "search_and_rescue")
    assert model.predict(tracks).index.tolist() == [0, 1, 2, 4]
    assert re.search(r"search_and_rescue: 0 of (\d+) before, \1 now", said) and "Elsewhere, 0 of" in said
    assert model.description.training[SPENT] == spans.index[part_of(spans.index) == TEST].tolist() != []


REFUSALS = {
    "no column 'job'": ("train", "--label-column", "job"),
    "only one of": ("train", "--label-column", "task", "--labels", "rules"),
    "names rowing": ("train", "--classes", "moored,rowing"),
    "needs 2 to 32 different classes": ("train", "--classes", "moored"),
    "--class-weights has": ("train", "--class-weights", "moored=much"),
    "for the default network": ("train", "--fine-tune", "shipped", "--network", "vgg16"),
    "trained on the vessels of": ("train", "--fine-tune", "shipped", "--test-fold", 2),
    "not a model folder": ("evaluate", "--model", "nowhere"),
    "No window of these vessels has a label": ("evaluate", "--classes", "fishing"),
    "only with --cross-validate": ("evaluate", "--epochs", 3),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_refusal_names_its_cause_and_leaves_nothing(log, tmp_path, message):
    verb, *options = REFUSALS[message]
    with pytest.raises(UserError, match=message):
        run(verb, "activity", log, *options, "--out", tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("verb", ["train", "evaluate"])
def test_a_used_folder_is_left_alone(log, verb):
    with pytest.raises(UserError, match="in use"):
        run(verb, "activity", log, "--out", log.parent)


def test_the_shipped_model_on_real_unseen_vessels(shared, tmp_path):
    table = pq.read_table(shared / "data/brest.parquet")
    pq.write_table(table.filter(part_of(table["mmsi"].to_numpy()) == TEST), tmp_path / "port.parquet")
    run(
        "evaluate",
        "activity",
        tmp_path / "port.parquet",
        "--classes",
        "anchored,moored,underway",
        "--out",
        tmp_path / "e",
    )
    scores = json.loads((tmp_path / "e/scores.json").read_text())
    assert scores["methods"]["model"]["f1"] >= 0.95
    assert scores["methods"]["as the jobs serve it"]["f1"] >= 0.95
    assert scores["calibration_error"] < 0.05
