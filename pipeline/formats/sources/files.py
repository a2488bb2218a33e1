"""Files as streams of bytes: on disk, on S3, and inside compressed files and archives."""

import bz2
import gzip
import io
import lzma
import os
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import IO, Any
from uuid import uuid4

import pyarrow as pa

from pipeline.errors import UserError
from pipeline.formats.records.fields import DamageError
from pipeline.formats.sources import map_tracks, workbooks
from pipeline.formats.sources.members import Forward, Member
from pipeline.formats.sources.text import narrowed, wide_encoding

# What reading a broken file can raise.
READ_ERRORS = (
    DamageError,
    OSError,
    EOFError,
    UnicodeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    tarfile.TarError,
    pa.ArrowException,
)

_CODECS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "zstd": (rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18", lambda stream: pa.CompressedInputStream(stream, "zstd")),
    "bzip2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}
_ZIP_MARK, _TAR_MARK, _TAR_MARK_AT, _OPENING_BYTES = b"PK\x03\x04", b"ustar", 257, 2048
_WORKBOOK = "workbook"
_NOT_DATA = re.compile(
    r"([._]|~\$).*|.*\.gpkg-(wal|shm|journal)|(readme|licen[cs]e|sha\d*sums|md5sums)(\..*)?|summary\.json|thumbs\.db|desktop\.ini"
    r"|.*\.(md|pdf|html?|xml|png|jpe?g|crc|md5|sha\d+|py|sh|ipynb|docx?)",
    re.IGNORECASE,
)
_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Source:
    """A file, or one member of an archive."""

    path: str
    size_bytes: int
    compression: str | None = None
    """Of the file: a codec, `zip`, or `tar` for one that is not compressed."""
    member: str | None = None
    modified_ns: int = 0
    span: tuple[int, int] | None = None
    """Where a member's bytes are in an unpacked tar archive."""
    member_compression: str | None = None
    encoding: str | None = None
    """Set for UTF-16 and UTF-32, which `chunks` gives as UTF-8."""
    converted_from: str | None = None
    """Set for a workbook, GPX, KML or a GeoPackage, which `chunks` gives as CSV."""
    part: str | None = None
    """Its sheet or layer."""
    listing: str = field(default="", compare=False)
    """The members of one listing of a tar archive share a reader."""

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.path, self.member, self.part))).encode(errors="replace").decode()

    @property
    def is_plain(self) -> bool:
        """It can be read from any byte on."""
        return not (self.compression or self.encoding or self.converted_from)

    def open_stored(self) -> Any:
        """The file as it is stored, with random access."""
        if self.path.startswith("s3://"):
            return s3().open_input_file(self.path.removeprefix("s3://"))
        return Path(self.path).open("rb")

    def chunks(self, start: int = 0, end: int | None = None, size: int = 1 << 20) -> Iterator[bytes]:
        """The content. A compressed file comes in small chunks, because the one in which it breaks is lost."""
        if self.converted_from:
            return self._as_csv()
        chunks = self._chunks(start, end, _CHUNK_BYTES if self.compression else size)
        return narrowed(chunks, self.encoding) if self.encoding else chunks

    def parts(self) -> list["Source"]:
        """Each sheet or layer, or else the file itself."""
        if self.converted_from == _WORKBOOK:
            with self._open() as stream:
                names = workbooks.sheet_names(stream)
        elif self.converted_from == map_tracks.GEOPACKAGE:
            names = map_tracks.point_layers(self._dataset())
        else:
            return [self]
        return [replace(self, part=name, size_bytes=self.size_bytes // len(names)) for name in names]

    def _as_csv(self) -> Iterator[bytes]:
        if self.converted_from == map_tracks.GEOPACKAGE:
            yield from map_tracks.layer_as_csv(self._dataset(), self.part or "")
        elif self.converted_from == map_tracks.GPX:
            yield from map_tracks.gpx_as_csv(self._dataset())
        else:
            with self._open() as stream:
                is_kml = self.converted_from == map_tracks.KML
                yield from map_tracks.kml_as_csv(stream) if is_kml else workbooks.sheet_as_csv(stream, self.part or "")

    def _dataset(self) -> str | bytes:
        """For GDAL, which reads a file on disk a piece at a time."""
        is_on_disk = not (self.compression or self.path.startswith("s3://"))
        return self.path if is_on_disk else b"".join(self._chunks(0, None, _CHUNK_BYTES))

    def _chunks(self, start: int, end: int | None, size: int) -> Iterator[bytes]:
        with self._open() as stream:
            if start:
                stream.seek(start)
            is_native = isinstance(stream, pa.NativeFile)
            read = stream.read1 if self.compression and not is_native else stream.read  # type: ignore[attr-defined]
            while chunk := read(size if end is None else min(size, end - start)):
                start += len(chunk)
                yield chunk

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            stream: Any
            if self.span:
                stream = io.BufferedReader(Member(_tar(self.path, self.compression, self.listing), *self.span))
            else:
                stream = stack.enter_context(self.open_stored())
            if self.compression == "zip":
                try:
                    stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member or ""))
                except (RuntimeError, ValueError) as error:  # A password, an unknown method or a wild offset.
                    raise DamageError(error) from error
            if codec := self.member_compression if self.member else self.compression:
                stream = stack.enter_context(closing(_CODECS[codec][1](stream)))
            yield stream


@lru_cache(maxsize=1)
def _tar(path: str, compression: str | None, listing: str) -> Forward:
    whole = Source(path, 0, None if compression == "tar" else compression)
    return Forward(whole.chunks, can_seek=whole.is_plain)


def unpacked(file: Source) -> tuple[list[Source], Exception | None]:
    """What a file holds, and what kept the rest of it from being listed. Its bytes say what it is, not its name."""
    file = Source(file.path, file.size_bytes, modified_ns=file.modified_ns)
    if (opening := _opening(file)).startswith(_ZIP_MARK):
        return _in_zip(file), None
    if codec := _codec_of(opening):
        opening = _opening(file := replace(file, compression=codec))
    if opening.startswith(_TAR_MARK, _TAR_MARK_AT):
        return _tar_members(replace(file, compression=codec or "tar", listing=uuid4().hex))
    return [_recognised(file, opening)], None


def opened(source: Source) -> Source:
    """A member may be compressed once more. This looks, so take members in their order."""
    if not source.member:
        return source
    if codec := _codec_of(opening := _opening(source)):
        opening = _opening(source := replace(source, member_compression=codec))
    return _recognised(source, opening)


def _recognised(source: Source, opening: bytes) -> Source:
    if opening.startswith(workbooks.OLD_OFFICE_MARK) or (opening.startswith(_ZIP_MARK) and _holds_workbook(source)):
        return replace(source, converted_from=_WORKBOOK)
    return replace(source, converted_from=map_tracks.map_format(opening), encoding=wide_encoding(opening))


def _holds_workbook(source: Source) -> bool:
    """Of a zip file inside another archive."""
    if not source.name.lower().endswith((".xlsx", ".ods")):
        return False
    with source._open() as stream:
        return workbooks.is_workbook(zipfile.ZipFile(io.BytesIO(stream.read())))


def _opening(source: Source) -> bytes:
    opening = b""
    with suppress(*(READ_ERRORS if source.compression else ())):  # Its reader will say so, after what can be read.
        for chunk in source.chunks(end=_OPENING_BYTES):
            opening += chunk
    return opening


def _codec_of(opening: bytes) -> str | None:
    return next((codec for codec, (mark, _) in _CODECS.items() if re.match(mark, opening)), None)


def _in_zip(file: Source) -> list[Source]:
    try:
        with file.open_stored() as stream:
            members = (archive := zipfile.ZipFile(stream)).infolist()
            if workbooks.is_workbook(archive):
                return [replace(file, converted_from=_WORKBOOK)]
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise DamageError("the zip file is cut short or corrupt: its list of members cannot be read") from error
    if any(member.filename == "[Content_Types].xml" for member in members):
        raise UserError(f"{file.name}: this is a document. Save its table as CSV.")
    sizes = {member.filename: member.compress_size for member in members if is_data(member.filename)}
    if not sizes:
        raise DamageError("the zip file holds no data file")
    return [replace(file, size_bytes=sizes[name], compression="zip", member=name) for name in sorted(sizes)]


def _tar_members(file: Source) -> tuple[list[Source], Exception | None]:
    """In the archive's order, and of equal sizes, so that whoever sorts them by size still reads forwards."""
    spans, damage = {}, None
    whole = Member(_tar(file.path, file.compression, file.listing), 0, None)
    try:
        with tarfile.open(fileobj=whole, mode="r:") as archive:
            for entry in archive:
                if entry.isfile() and not entry.issparse() and is_data(entry.name):
                    spans[entry.name.removeprefix("./")] = entry.offset_data, entry.offset_data + entry.size
            # `tarfile` takes a broken header for the end. A codec checks its sum only when it has been read through.
            whole.seek(archive.offset)
            if whole.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise DamageError("the tar archive is cut short or corrupt")
            while whole.read(_CHUNK_BYTES):
                pass
    except READ_ERRORS as error:
        damage = error
    if not spans:
        raise damage or DamageError("the tar archive holds no data file")
    ordered, size_bytes = sorted(spans.items(), key=lambda item: item[1]), file.size_bytes // len(spans)
    return [replace(file, size_bytes=size_bytes, member=name, span=span) for name, span in ordered], damage


def is_data(relative: str) -> bool:
    *folders, name = relative.split("/")
    hidden = any(folder.startswith((".", "_")) and folder != "." for folder in folders)
    return bool(name) and not hidden and not _NOT_DATA.fullmatch(name)


def s3() -> Any:
    from pyarrow import fs

    return fs.S3FileSystem(endpoint_override=os.environ.get("AWS_ENDPOINT_URL"))
