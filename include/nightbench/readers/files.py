"""Bytes and text, however they were saved."""

import codecs
import gzip
import io
import zlib
from pathlib import Path
from typing import IO

from nightbench.readers.reading import Unreadable

LARGEST_FILE = 512 * 2**20
ENDINGS = (".json", ".js", ".csv", ".tsv", ".parquet")

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def files_in(path: Path) -> list[Path]:
    """The path itself or, for a folder, whatever below it is named like a result file."""
    if not path.is_dir():
        return [path]
    named = (each for each in path.rglob("*") if each.name.lower().removesuffix(".gz").endswith(ENDINGS))
    return sorted(each for each in named if each.is_file() and not each.name.startswith("."))


def too_large() -> Unreadable:
    return Unreadable(f"it holds more than the limit of {LARGEST_FILE / 2**20:g} MiB: split it")


def content_of(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise too_large()
        with path.open("rb") as stream:
            content = _within_limit(stream)
    except OSError as error:
        raise Unreadable(f"it can't be read: {error.strerror}") from None
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (OSError, EOFError, zlib.error) as error:
        raise Unreadable(f"its gzip compression is damaged: {error}") from None


def _within_limit(stream: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(2**20):
        content.write(chunk)
        if content.tell() > LARGEST_FILE:
            raise too_large()
    return content.getvalue()


def text_of(content: bytes) -> str:
    if content.startswith(_WORKBOOKS):
        raise Unreadable("it is a workbook or a zip archive: save the sheet as CSV, or unpack it")
    encoding = next((name for mark, name in _MARKS if content.startswith(mark)), None) or _unmarked(content)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        raise Unreadable(f"it is not text: byte {error.start:,} is not valid {encoding}") from None
    if "\0" in text:
        raise Unreadable("it is not text")
    if not (text := text.lstrip("\ufeff").rstrip("\x1a")).strip():
        raise Unreadable("it is empty")
    return text


def _unmarked(content: bytes) -> str:
    """Every format starts in ASCII, so the place of a zero byte gives UTF-16 away. Excel on Windows writes cp1252."""
    if b"\0" in content[:2]:
        return "utf-16-le" if content[0] else "utf-16-be"
    try:
        content.decode()
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"
