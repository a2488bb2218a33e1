"""The paper's design: its image and VGG16 at 224 px on all cores, one image in 30 reports. Prints reports a second."""

import sys
import time

import pyarrow.parquet as pq

from models.activity.backbones import paper_network
from pipeline.activity.images.paper import paper_images
from pipeline.engine.runner import windows_of
from pipeline.tracks.settings import TrackSettings

REPORTS_AN_IMAGE = 30
_IMAGES = 64


def reports_per_second(archive: str) -> float:
    """At the better of two batch sizes, with no start-up, reading or streaming counted against it."""
    windows = next(windows_of(pq.ParquetFile(archive).read_row_group(0), TrackSettings()))
    network, rates = paper_network("vgg16"), []
    for batch in (1, 16):
        network.predict_on_batch(paper_images(windows.select(slice(batch))))
        start_s = time.perf_counter()
        for first in range(0, _IMAGES, batch):
            network.predict_on_batch(paper_images(windows.select(slice(first, first + batch))))
        rates.append(_IMAGES / (time.perf_counter() - start_s))
    return REPORTS_AN_IMAGE * max(rates)


if __name__ == "__main__":
    print(reports_per_second(sys.argv[1]))
