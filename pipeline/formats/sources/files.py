"""Files as open streams: on disk, on S3, and inside compressed files."""

import gzip
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.records.fields import DamageError

# What reading a broken file can raise.
READ_ERRORS = (
    DamageError,
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd", b"\x50\x2a\x4d\x18": "zstd", b"PK\x03\x04": "zip"}
_NOT_DATA = re.compile(
    r"[._].*|(readme|licen[cs]e|sha\d*sums|md5sums)(\..*)?|summary\.json|thumbs\.db|desktop\.ini"
    r"|.*\.(md|pdf|html?|xml|png|jpe?g|crc|md5|sha\d+|py|sh|ipynb|docx?)",
    re.IGNORECASE,
)
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    """A file, or one member of a zip file."""

    path: str
    size_bytes: int
    compression: str | None = None
    member: str | None = None
    modified_ns: int = 0

    @property
    def name(self) -> str:
        name = f"{self.path}/{self.member}" if self.member else self.path
        return name.encode(errors="replace").decode()

    def open_stored(self) -> Any:
        """The file as it is stored, with random access."""
        if self.path.startswith("s3://"):
            return s3().open_input_file(self.path.removeprefix("s3://"))
        return Path(self.path).open("rb")

    def chunks(self, start: int = 0, end: int | None = None, size: int = 1 << 20) -> Iterator[bytes]:
        """The content. A compressed file comes in small chunks, because the one in which it breaks is lost."""
        with self._open() as stream:
            if start:
                stream.seek(start)
            read = stream.read1 if self.compression in ("gzip", "zip") else stream.read  # type: ignore[attr-defined]
            size = _CHUNK_BYTES if self.compression else size
            while chunk := read(size if end is None else min(size, end - start)):
                start += len(chunk)
                yield chunk

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            stream = stack.enter_context(self.open_stored())
            if self.compression == "gzip":
                stream = stack.enter_context(gzip.open(stream))
            elif self.compression == "zstd":
                stream = stack.enter_context(pa.CompressedInputStream(stream, "zstd"))
            elif self.member is not None:
                try:
                    stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
                except (RuntimeError, ValueError) as error:  # A password, an unknown method or a wild offset.
                    raise DamageError(error) from error
            yield stream


def unpacked(file: Source) -> list[Source]:
    """What a file holds. Its first bytes say how it is compressed, whatever its name."""
    magic = next(file.chunks(end=4), b"")
    compression = next((name for start, name in _COMPRESSIONS.items() if magic.startswith(start)), None)
    if compression != "zip":
        return [replace(file, compression=compression)]
    try:
        with file.open_stored() as stream:
            members = zipfile.ZipFile(stream).infolist()
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise DamageError("the zip file is cut short or corrupt: its list of members cannot be read") from error
    if any(member.filename == "[Content_Types].xml" for member in members):
        raise UserError(f"{file.name}: this is a spreadsheet or document. Save it as CSV.")
    sizes = {member.filename: member.compress_size for member in members if is_data(member.filename)}
    if not sizes:
        raise DamageError("the zip file holds no data file")
    return [replace(file, size_bytes=sizes[name], compression="zip", member=name) for name in sorted(sizes)]


def is_data(relative: str) -> bool:
    *folders, name = relative.split("/")
    hidden = any(folder.startswith((".", "_")) and folder != "." for folder in folders)
    return bool(name) and not hidden and not _NOT_DATA.fullmatch(name)


def s3() -> Any:
    from pyarrow import fs

    return fs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))
