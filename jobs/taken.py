"""Which input files a result folder has already taken, so that an append skips them."""

import hashlib
from typing import Any

import numpy as np

from pipeline.formats import Source

_SAMPLES, _SAMPLE_BYTES = 16, 256 << 10


class Taken:
    """A file is known by its content, wherever it lies. If its path, size and time are known, it is not opened."""

    def __init__(self, files: list[dict[str, Any]]) -> None:
        self.files = list(files)
        self._seen = {(file["path"], file["size_bytes"], file["modified_ns"]) for file in files}
        self._digests = {file["digest"] for file in files}

    def is_new(self, source: Source) -> bool:
        """It is then added to `files`."""
        about = {"path": source.path, "size_bytes": source.size_bytes, "modified_ns": source.modified_ns}
        if tuple(about.values()) in self._seen:
            return False
        self.files.append(about | {"digest": (digest := _digest(source))})
        return digest not in self._digests


def _digest(source: Source) -> str:
    """Of the size and 4 MB spread over the file, which is all of a small one. A large one is not read twice."""
    digest = hashlib.blake2b(b"%d" % source.size_bytes, digest_size=16)
    starts = np.linspace(0, max(source.size_bytes - _SAMPLE_BYTES, 0), _SAMPLES).astype(np.int64)
    with source.open_stored() as file:
        if source.size_bytes <= _SAMPLES * _SAMPLE_BYTES:
            digest.update(file.read())
        else:
            for start in starts.tolist():
                file.seek(start)
                digest.update(file.read(_SAMPLE_BYTES))
    return digest.hexdigest()
