"""The shoreline, ports and towns that ship with Wakeline. `pipeline.places.building` derives them."""

from functools import cache
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent


@cache
def mapped(name: str) -> np.ndarray:
    """Read-only and memory-mapped, so that all workers on a machine share one copy."""
    return np.asarray(np.load(FOLDER / f"{name}.npy", mmap_mode="r"))


def map_all() -> None:
    """Call it before threads begin. NumPy parses a file's header as Python, which two threads cannot safely do at once
    before Python 3.11.8."""
    for file in FOLDER.glob("*.npy"):
        mapped(file.stem)
