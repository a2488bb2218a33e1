"""A few reports of each input file, by which an append knows the file again when it has grown or been packed anew."""

import json
from collections import defaultdict

import numpy as np

from pipeline.output.folder import Folder

SAMPLED = ".sampled"
SAMPLES = 16
_MIX = np.uint64(0x9E3779B97F4A7C15)


def keys_of(mmsi: np.ndarray, t: np.ndarray) -> np.ndarray:
    keys = (mmsi.astype(np.uint64) * _MIX ^ t.astype(np.uint64)) * _MIX
    return (keys ^ keys >> np.uint64(32)) * _MIX


class Samples:
    """Each file's lowest keys, which are the same however it was cut into splits."""

    def __init__(self) -> None:
        self.by_path: defaultdict[str, list[int]] = defaultdict(list)

    @classmethod
    def reported(cls, staging: Folder) -> "Samples":
        samples = cls()
        for name in staging.names(SAMPLED):
            for path, keys in json.loads(staging.get(name) or b"").items():
                samples.add(path, np.array(keys, np.uint64))
        return samples

    def add(self, path: str, keys: np.ndarray) -> None:
        lowest = np.partition(keys, SAMPLES)[:SAMPLES] if len(keys) > SAMPLES else keys
        self.by_path[path] = sorted({*self.by_path[path], *lowest.tolist()})[:SAMPLES]

    def report(self, staging: Folder, worker: int) -> None:
        staging.put(f"{SAMPLED}/{worker}.json", json.dumps(self.by_path).encode())
