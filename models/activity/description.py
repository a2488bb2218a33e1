"""What an activity model's folder says about it. Reading it imports no inference library."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from models.folder import MANIFEST, fingerprint, read_manifest, write_manifest
from pipeline.activity.images.display import displayed
from pipeline.activity.images.paper import PAPER_SIZE_PX, paper_images
from pipeline.activity.images.track import COLUMNS, MAP_PX, track_images
from pipeline.errors import UserError
from pipeline.tracks.batches import Windows
from pipeline.tracks.labels import UNKNOWN
from pipeline.tracks.settings import TrackSettings

KIND = "activity"
LITE_BATCH = 4
"""Windows that the LiteRT form of a network takes at once."""
SHIPPED = Path(__file__).parent / "shipped"
WEIGHTS, LITE_NETWORK = "weights.safetensors", "network.tflite"
DEFAULT = "default"
BACKBONES = ("vgg16", "inception_v3", "densenet201", "nasnet_large")
NETWORKS = (DEFAULT, *BACKBONES)
CLASS_NAME = re.compile(r"\w{1,40}")
MAX_CLASSES = 32
SPENT = "test_vessels_learnt"
"""In `training`: the MMSIs that would be kept for testing, had they not been corrected."""

# Weights fit one way of drawing: raise the version with any change to what an image shows.
_TRACK_IMAGE = {"kind": "track", "version": 1, "map_px": MAP_PX, "strip_columns": COLUMNS}
_PAPER_IMAGE = {"kind": "paper", "version": 1, "size_px": PAPER_SIZE_PX}


@dataclass(frozen=True)
class Description:
    classes: tuple[str, ...]
    window_h: float
    network: str = DEFAULT
    training: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    files: tuple[str, ...] = ()

    @property
    def image(self) -> dict[str, Any]:
        return _TRACK_IMAGE if self.network == DEFAULT else _PAPER_IMAGE

    def inputs(self, windows: Windows) -> tuple[np.ndarray, ...]:
        """What the network takes."""
        return track_images(windows, self.window_h) if self.network == DEFAULT else (paper_images(windows),)

    def pictures(self, windows: Windows) -> np.ndarray:
        inputs = self.inputs(windows)
        return displayed(*inputs) if self.network == DEFAULT else inputs[0]

    def write(self, folder: Path) -> None:
        about = ("network", "classes", "window_h", "image", "training")
        write_manifest(folder, KIND, {key: getattr(self, key) for key in about})


def describe(folder: Path | None = None) -> Description:
    """Of the shipped model by default. Refuses a folder that this Wakeline could not serve."""
    folder = Path(folder or SHIPPED)
    stored = read_manifest(folder, KIND, needs=("network", "classes", "window_h", "image", "training"))
    try:
        description = Description(
            tuple(stored["classes"]),
            TrackSettings(window_h=float(stored["window_h"])).window_h,
            stored["network"],
            dict(stored["training"]),
            f"activity-{stored['network']}-{fingerprint(stored)}",
            tuple(stored["files"]),
        )
        check_classes(description.classes)
    except (AttributeError, TypeError, ValueError, OverflowError, UserError) as error:
        raise UserError(f"{folder / MANIFEST} is not a valid description: {error}") from error
    if description.network not in NETWORKS:
        raise UserError(f"{folder} holds the network {description.network!r}; Wakeline has {', '.join(NETWORKS)}.")
    if stored["image"] != description.image:
        raise UserError(f"{folder} was trained on the image {stored['image']}; Wakeline draws {description.image}.")
    if WEIGHTS not in description.files:
        raise UserError(f"{folder} lacks its file {WEIGHTS}.")
    return description


def check_classes(classes: tuple[str, ...], least: int = 2) -> None:
    """Class names become column names and event types."""
    if not least <= len(set(classes)) == len(classes) <= MAX_CLASSES:
        shown = ", ".join(classes[:8]) or "none"
        raise UserError(f"A model needs 2 to {MAX_CLASSES} different classes, not {len(classes)} ({shown}).")
    for name in classes:
        if name == UNKNOWN or not CLASS_NAME.fullmatch(name):
            raise UserError(f"{name[:60]!r} cannot be a class. Use up to 40 letters, digits and _, and not 'unknown'.")
