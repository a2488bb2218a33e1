"""A user's file once it has been read and checked: how it is stored, and how it travels to a job's workers."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import orjson
import pyarrow as pa


@dataclass(frozen=True)
class Packed(ABC):
    _file: Path | None = field(default=None, kw_only=True, compare=False)

    @abstractmethod
    def to_table(self) -> pa.Table: ...

    @classmethod
    @abstractmethod
    def of_table(cls, rows: pa.Table) -> Self: ...

    def packed(self) -> bytes:
        """As Arrow IPC. Unlike the user's file, it needs no checks or repairs when it is read."""
        rows = self.to_table()
        with pa.ipc.new_stream(sink := pa.BufferOutputStream(), rows.schema) as writer:
            writer.write(rows)
        return sink.getvalue().to_pybytes()

    @classmethod
    def unpacked(cls, packed: bytes | pa.NativeFile) -> Self:
        return cls.of_table(pa.ipc.open_stream(packed).read_all())

    @cached_property
    def digest(self) -> str:
        """Of the values, since Arrow's bytes for them may change from one version to the next."""
        return hashlib.sha256(orjson.dumps(self.to_table().to_pydict())).hexdigest()[:16]

    def found_at(self, file: Path) -> Self:
        """The same, but pickled as no more than `file`, where the workers will find what `packed` gave."""
        return replace(self, _file=file)

    def __reduce__(self) -> tuple[Any, ...]:
        return (_read, (type(self), self._file)) if self._file else (type(self).unpacked, (self.packed(),))


@cache
def _read(kind: type[Packed], file: Path) -> Packed:
    """Once a process, however many shards and configs it has."""
    with pa.memory_map(str(file)) as packed:
        return kind.unpacked(packed)
