"""What an image costs with each activity network: `python -m benchmarks.networks [INPUT] [NETWORK...]`.

Drawing and transfer are included. With a GPU, each network runs on both devices, and their labels are compared. The
paper's networks get random weights, which cost the same. Without INPUT the windows are simulated.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import keras
import numpy as np

from models.activity.backbones import paper_network
from models.activity.classifier import ActivityModel, has_enough
from models.activity.description import DEFAULT, NETWORKS, SHIPPED, Description, describe
from models.activity.network import save_network
from models.devices import CPU, GPU, claim_gpu
from models.gear.network import build
from models.gear.settings import GearSettings
from pipeline.engine.runner import windows_of
from pipeline.formats import ReadSettings, load_reports
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet
from pipeline.vessels.slices import STATISTICS

_AT_LEAST_S = 1.5
_GEAR_NETWORK = "cnn-indrnn"


def _say(title: str, work: Callable[[Windows], object], windows: Windows) -> None:
    work(windows)
    start_s, images = time.perf_counter(), 0
    while time.perf_counter() - start_s < _AT_LEAST_S:
        work(windows)
        images += len(windows)
    print(f"{title}, {len(windows)} at a time: {1000 * (time.perf_counter() - start_s) / images:.4f} ms an image")


def _compare(name: str, folder: Path, devices: list[str], batches: list[Windows]) -> None:
    many, answers = (2048 if name == DEFAULT else 16), []
    for device in devices:
        model = ActivityModel(folder, device)
        for size in (2, many):
            _say(f"{name}, {model.runtime.name}", model.predict, batches[0].select(slice(size)))
        compared = batches if name == DEFAULT else [batches[0].select(slice(many))]
        answers.append(np.concatenate([model.predict(batch).probabilities for batch in compared]))
        alone = [model.predict(compared[0].select(slice(at, at + 1))).probabilities[0] for at in range(16)]
        print(f"  the same bits alone as in a batch: {np.array_equal(alone, answers[-1][:16])}")
    if name == DEFAULT:
        _say("drawing alone", model.description.inputs, batches[0].select(slice(64)))
    _say_agreement(answers)


def _compare_gear(devices: list[str]) -> None:
    """It reads slices of a track and no image, one vessel at a time. The weights and the slices are random."""
    slices = np.random.default_rng(0).normal(size=(256, 1, GearSettings().slices, STATISTICS)).astype(np.float32)
    answers = []
    for device in devices:
        with keras.device(f"{device}:0"):
            keras.utils.set_random_seed(0)
            network = build(_GEAR_NETWORK, slices.shape[2], 3)
            network.predict_on_batch(slices[0])
            start_s = time.perf_counter()
            answers.append(np.concatenate([network.predict_on_batch(one) for one in slices]))
        each_ms = 1000 * (time.perf_counter() - start_s) / len(slices)
        print(f"{_GEAR_NETWORK}, Keras on the {device.upper()}: {each_ms:.4f} ms a vessel")
    _say_agreement(answers)


def _say_agreement(answers: list[np.ndarray]) -> None:
    if len(answers) > 1:
        same, apart = answers[0].argmax(axis=1) == answers[1].argmax(axis=1), np.abs(answers[0] - answers[1]).max()
        print(f"  {same.sum():,} of {len(same):,} labels agree; probabilities differ by {apart:.1e} at most")


def main(arguments: list[str]) -> None:
    devices, inputs = [CPU, GPU] if claim_gpu() else [CPU], [each for each in arguments if each not in NETWORKS]
    reports = load_reports(inputs, ReadSettings()) if inputs else fleet(150, 12)
    batches = [windows.select(has_enough(windows)) for windows in windows_of(reports, TrackSettings())]
    for name in [each for each in arguments if each in NETWORKS] or NETWORKS:
        with TemporaryDirectory() as scratch:
            if name != DEFAULT:
                classes = describe().classes
                save_network(paper_network(name, len(classes)), Description(classes, 4.0, name), Path(scratch))
            _compare(name, SHIPPED if name == DEFAULT else Path(scratch), devices, batches)
    _compare_gear(devices)


if __name__ == "__main__":
    main(sys.argv[1:])
