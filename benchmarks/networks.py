"""What an image costs with each activity network, drawing included: `python -m benchmarks.networks [NETWORK...]`.

It runs where the jobs would: on a GPU if Keras has one. The paper's networks get random weights, which cost the same.
"""

import sys
import time
from collections.abc import Callable

from models.activity.backbones import paper_network
from models.activity.classifier import ActivityModel, has_enough
from models.activity.description import DEFAULT, NETWORKS
from models.activity.runtime import claim_gpu
from pipeline.engine.runner import windows_of
from pipeline.images.paper import paper_images
from pipeline.images.track import track_images
from pipeline.tracks.batches import Windows
from pipeline.tracks.settings import TrackSettings
from pipeline.traffic.simulator import fleet

_AT_LEAST_S = 2


def _say(title: str, work: Callable[[Windows], object], windows: Windows) -> None:
    work(windows)
    start_s, images = time.perf_counter(), 0
    while time.perf_counter() - start_s < _AT_LEAST_S:
        work(windows)
        images += len(windows)
    print(f"{title}, {len(windows)} at a time: {1000 * (time.perf_counter() - start_s) / images:.4f} ms an image")


def _paper(name: str) -> Callable[[Windows], object]:
    network = paper_network(name)
    return lambda windows: network.predict_on_batch(paper_images(windows))


def main(names: list[str]) -> None:
    device = "GPU" if claim_gpu() else "CPU"
    windows = next(windows_of(fleet(150, 12), TrackSettings()))
    windows = windows.select(has_enough(windows))
    for name in names or NETWORKS:
        if name != DEFAULT:
            _say(f"{name}, Keras on the {device}", _paper(name), windows.select(slice(16)))
            continue
        model = ActivityModel()
        _say("drawing alone", lambda part: track_images(part, TrackSettings().window_h), windows.select(slice(2048)))
        for size in (4, 2048):
            _say(f"{name}, {model.runtime.name}", model.predict, windows.select(slice(size)))


if __name__ == "__main__":
    main(sys.argv[1:])
