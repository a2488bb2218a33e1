"""The folder of a model that reads profiles."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from models.folder import fingerprint, read_manifest, write_manifest
from pipeline.errors import UserError
from pipeline.state.arrays import Arrays
from pipeline.vessels.features import LAYOUT

WEIGHTS = "weights.safetensors"


def write_folder(folder: Path, kind: str, arrays: Arrays, about: Mapping[str, Any]) -> None:
    (folder / WEIGHTS).write_bytes(save({key: np.ascontiguousarray(array) for key, array in arrays.items()}))
    write_manifest(folder, kind, {"features": LAYOUT, **about})


def open_folder(folder: Path, kind: str) -> tuple[dict[str, Any], Arrays, str]:
    """Its description, its arrays and the model's name."""
    manifest = read_manifest(folder, kind, needs=("features", "classes", "settings"))
    if manifest["features"] != LAYOUT:
        raise UserError(f"{folder} was trained on the profiles of another version of Wakeline. Train it again.")
    if WEIGHTS not in manifest["files"]:
        raise UserError(f"{folder} lacks its file {WEIGHTS}.")
    with checked(folder):
        return manifest, load_file(folder / WEIGHTS), f"{kind}-{fingerprint(manifest)}"


@contextmanager
def checked(folder: Path) -> Iterator[None]:
    """Around the building of a model from its folder: whatever does not fit is the folder's fault."""
    try:
        yield
    except KeyError as error:
        raise UserError(f"{folder} is not a whole model: it lacks {error}.") from error
    except (IndexError, TypeError, ValueError, SafetensorError, UserError) as error:
        raise UserError(f"{folder} does not hold a model that can be used: {error}") from error
