import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from models.activity import runtime
from models.activity.augment import rebuilt, thinned, without
from models.activity.classifier import ActivityModel, describe
from models.activity.description import SHIPPED
from pipeline.errors import UserError
from pipeline.units import MINUTE_MS
from tests.activity.voyages import berthed, steaming, swinging, then, trawling, windows

SCENARIOS = {
    "in transit": (steaming(), "underway"),
    "at a berth": (berthed(), "moored"),
    "at a berth, with poor GPS and a steady compass": (berthed(jitter_m=6, heading=74), "moored"),
    "at anchor": (swinging(), "anchored"),
    "at anchor on the antimeridian": (swinging(lon=180, compass=True), "anchored"),
    "trawling": (trawling(), "fishing"),
    "trawling in the far north": (trawling(lat=84), "fishing"),
    "left the berth 20 minutes ago": (then(berthed(220), steaming(20)), "underway"),
    "anchored an hour ago": (then(steaming(180), swinging(60)), "anchored"),
    "stopped trawling 40 minutes ago": (then(trawling(200), steaming(40)), "underway"),
    "first seen 20 minutes ago": (steaming(21), "underway"),
}
FEEDS = {
    "as reported": lambda batch: batch,
    "every 10 minutes": lambda batch: thinned(batch, 10 * MINUTE_MS),
    "positions only": lambda batch: without(batch, speed=True, heading=True),
    "compressed": rebuilt,
}
BATCH = windows(*(points for points, _ in SCENARIOS.values()))


@pytest.fixture(scope="module")
def model():
    return ActivityModel()


@pytest.mark.parametrize("feed", FEEDS)
def test_the_label_is_what_the_vessel_does_at_the_end(model, feed):
    said = [model.classes[index] for index in model.predict(FEEDS[feed](BATCH)).index]
    wrong = {name for (name, (_, label)), answer in zip(SCENARIOS.items(), said, strict=True) if answer != label}
    # A known failure, in the model card: with neither speed nor compass, poor GPS at a berth can pass for a swing.
    assert wrong <= ({"at a berth, with poor GPS and a steady compass"} if feed == "positions only" else set())


def test_too_little_data_gives_unknown(model):
    batch = windows(steaming(0), steaming(2, every_min=20), steaming(9), steaming(), steaming(11))
    batch.headers["first_new"][3] = batch.headers["stop"][3]
    assert (model.predict(batch).index < 0).tolist() == [True, True, True, True, False]
    assert model.predict(windows()).probabilities.shape == (0, 4)


def test_a_windows_probabilities_do_not_depend_on_its_batch(model):
    alone = np.concatenate([model.predict(BATCH.select([index])).probabilities for index in range(len(BATCH))])
    order = np.random.default_rng(0).integers(len(BATCH), size=333)
    np.testing.assert_array_equal(model.predict(BATCH.select(order)).probabilities, alone[order])


def test_the_status_and_the_type_are_ignored(model):
    plain = model.predict(windows(trawling())).probabilities
    np.testing.assert_array_equal(model.predict(windows(trawling(status=5))).probabilities, plain)
    np.testing.assert_array_equal(model.predict(windows(trawling(), ship_type=80)).probabilities, plain)


def test_keras_which_serves_on_a_gpu_agrees_with_litert(model):
    on_keras = runtime.KerasRuntime(SHIPPED, model.description, gpu=False)
    np.testing.assert_allclose(on_keras(BATCH), model.runtime(BATCH), atol=1e-4)


def test_without_a_gpu_tensorflow_is_not_imported(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = "import sys, models.activity.classifier as c; c.ActivityModel(); sys.exit('tensorflow' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, cwd=SHIPPED.parents[2])
    assert (done.returncode, done.stderr) == (0, b"")


def test_pictures_are_rgb(model):
    pictures = model.draw(BATCH)
    assert (pictures.dtype, len(pictures), pictures.shape[-1]) == (np.uint8, len(BATCH), 3)
    assert len({picture.tobytes() for picture in pictures[:4]}) == 4


def changed(**values):
    def change(folder):
        path = folder / "model.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | values))

    return change


FAULTS = {
    "no model.json": lambda folder: (folder / "model.json").unlink(),
    "not valid JSON": lambda folder: (folder / "model.json").write_text("{"),
    "lacks its file network.tflite": lambda folder: (folder / "network.tflite").unlink(),
    "weights.safetensors is damaged": lambda folder: (folder / "weights.safetensors").write_bytes(b"cut"),
    "format version 2": changed(format_version=2),
    "kind 'gear'": changed(kind="gear"),
    "holds the network 'resnet'": changed(network="resnet"),
    "trained on the image": changed(image={"kind": "track", "version": 0}),
    "cannot be a class": changed(classes=["a", "b/c"]),
    "not a valid description": changed(window_h="long"),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_folder_is_refused(tmp_path, message):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    FAULTS[message](folder)
    with pytest.raises(UserError, match=message):
        describe(folder)
