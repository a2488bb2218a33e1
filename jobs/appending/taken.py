"""Which input files a result folder has taken: so that an append skips them, and a redo finds them again."""

import hashlib
from dataclasses import replace

import numpy as np

from pipeline.errors import UserError
from pipeline.formats import Source, find_files
from pipeline.output.ledger import TakenFile
from pipeline.output.samples import SAMPLES

_PIECES, _PIECE_BYTES = 16, 256 << 10


class Taken:
    """A file is known by its content, wherever it lies. If its path, size and time are known, it is not opened."""

    def __init__(self, files: list[TakenFile]) -> None:
        self.files = list(map(replace, files))
        self._in_tables = [file for file in self.files if file.run]
        self._seen = {(file.path, file.size_bytes, file.modified_ns) for file in files}
        self._digests = {file.digest for file in files}

    def add(self, source: Source) -> TakenFile | None:
        """Returns its record if it is new. A copy is noted too, as another place where that content lies."""
        if (about := (source.path, source.size_bytes, source.modified_ns)) in self._seen:
            return None
        self.files.append(file := TakenFile(*about, _digest(source)))
        return None if file.digest in self._digests else file

    def samples(self) -> np.ndarray:
        return np.array([key for file in self._in_tables for key in file.samples], np.uint64)

    def outgrown_by(self, source: Source, keys: set[int]) -> list[TakenFile]:
        """The files of which this one is a longer version. `keys` are the `samples` that are among its reports."""

        def is_held(file: TakenFile) -> bool:
            has_samples = bool(file.samples) and keys.issuperset(file.samples)
            if file.path != source.path:  # as when a log is rotated
                return has_samples and len(file.samples) == SAMPLES and not _found(file)
            beginning = replace(source, size_bytes=min(file.size_bytes, source.size_bytes))
            return has_samples or _digest(beginning) == file.digest

        return list(filter(is_held, self._in_tables))

    def after(self, run: int) -> list[TakenFile]:
        return [file for file in self._in_tables if file.run > run]

    def find(self, wanted: TakenFile) -> Source | None:
        places = (file for file in self.files if file.digest == wanted.digest)
        return next(filter(None, map(_found, places)), None)


def _found(file: TakenFile) -> Source | None:
    """If it still lies where it did, unchanged."""
    try:
        source = find_files([file.path])[0]
    except UserError:
        return None
    if (source.path, source.size_bytes) != (file.path, file.size_bytes):
        return None
    return source if source.modified_ns == file.modified_ns or _digest(source) == file.digest else None


def _digest(source: Source) -> str:
    """Of the size and 4 MB spread over the file, which is all of a small one. A large one is not read twice."""
    digest = hashlib.blake2b(b"%d" % source.size_bytes, digest_size=16)
    starts = np.linspace(0, max(source.size_bytes - _PIECE_BYTES, 0), _PIECES).astype(np.int64)
    with source.open_stored() as file:
        if source.size_bytes <= _PIECES * _PIECE_BYTES:
            digest.update(file.read(source.size_bytes))
        else:
            for start in starts.tolist():
                file.seek(start)
                digest.update(file.read(_PIECE_BYTES))
    return digest.hexdigest()
