"""Bytes as text. Beautiful Soup does the decoding; it is slow to import, and most inputs are ASCII."""

import codecs
from collections.abc import Iterable, Iterator

# Left to statistics, a table of numbers with a few Danish names is taken for Thai or Chinese.
_ENCODINGS = ["utf-8", "windows-1252", "iso-8859-1"]


def text_of(data: bytes) -> str:
    """A file as people save it: UTF-8, UTF-16 or Windows-1252. A byte-order mark is dropped."""
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""


def as_utf8(lines: bytes) -> bytes:
    # Files that were joined have byte-order marks in the middle too.
    # The space keeps a line of noise from being taken for a mark.
    return lines if lines.isascii() else text_of(b" " + lines.replace(codecs.BOM_UTF8, b""))[1:].encode()


def wide_encoding(opening: bytes) -> str | None:
    """UTF-16 or UTF-32. In those even a line end is not one byte, so they are decoded before lines are cut."""
    if opening.isascii():
        return None
    from bs4.dammit import EncodingDetector

    encoding = EncodingDetector.strip_byte_order_mark(opening)[1]
    return None if encoding == "utf-8" else encoding


def narrowed(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    return map(str.encode, codecs.iterdecode(chunks, encoding, "replace"))
