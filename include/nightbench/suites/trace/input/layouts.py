"""Detects a trace file's format and columns from its content, never from its name."""

import codecs
import csv
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import BinaryIO, Literal, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from nightbench.model.errors import InputError
from nightbench.model.usage import Edition
from nightbench.suites.trace.definition import FIELDS, INTEGERS, REQUESTS, Storage
from nightbench.suites.trace.input.files import Files, TraceFile

_SAMPLE = 1 << 16
_CHEAPER_THAN_A_REQUEST = 1 << 19
_GZIP = b"\x1f\x8b"
_UNREADABLE = {
    b"PK\x03\x04": "is a zip archive or a workbook: unpack it, or export it as CSV",
    b"BZh": "is packed with bzip2: unpack it, or use gzip",
    b"\xfd7zXZ": "is packed with xz: unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "is packed with zstd: unpack it, or use gzip",
    _GZIP: "is gzipped twice: gunzip it once",
    b"PAR1": "is Parquet inside gzip: gunzip it",
    codecs.BOM_UTF16_LE: "is UTF-16 text: save it as UTF-8",
    codecs.BOM_UTF16_BE: "is UTF-16 text: save it as UTF-8",
    b"[": "is one JSON array: write one event a line, as `jq -c '.[]'` does",
}
_ALIASES = {
    "event_type": "type",
    "resource_request_cpus": "cpus",
    "resource_request_memory": "memory",
    "cpu": "cpus",
    "cpu_request": "cpus",
    "memory_request": "memory",
}
_NEEDED = ("time", "type", "collection_id", "instance_index", *REQUESTS)
_KAGGLE = {"instance_events_type", "collections_events_type"}
_PLACES_2011 = {"time": 0, "collection_id": 2, "instance_index": 3, "type": 5, "priority": 8, "cpus": 9, "memory": 10}
_WIDTH_2011 = 13


class Column(NamedTuple):
    field: str
    path: tuple[str, ...]
    """Its name, below those of the structures that hold it. A CSV column is named by its place: c0, c1 and so on."""
    storage: Storage
    parquet_type: str = ""
    """Spark can read together only files whose types are the same."""


@dataclass(frozen=True)
class Layout:
    format: Literal["json", "parquet", "csv"]
    columns: tuple[Column, ...]
    edition: Edition = "2019"
    gzipped: bool = False
    delimiter: str = ","
    width: int = 0
    header: bool = False

    @property
    def storage(self) -> dict[str, Storage]:
        return {column.field: column.storage for column in self.columns}


@dataclass(frozen=True)
class Source:
    file: TraceFile
    layout: Layout
    events: int
    """Exact for Parquet, and otherwise estimated from the file's start."""
    spans: tuple[tuple[int, int], ...] = ()
    """The starts and ends of the bytes that are needed, in the order of their use. Empty for the whole file."""


def examine(file: TraceFile, files: Files) -> Source | None:
    """Detect a file's layout and estimate its events. Return None for a valid but empty file."""
    with files.open(file) as stream:
        packed = stream.read(_SAMPLE)
        if packed.startswith(b"PAR1"):
            return _parquet(file, stream)
    gzipped = packed.startswith(_GZIP)
    if not packed and file.name.endswith((".gz", ".parquet")):
        raise InputError(f"{file.address} has no bytes, as after a download that failed: fetch it again")
    head = _unpacked(file, packed) if gzipped else packed
    start = head.removeprefix(codecs.BOM_UTF8).lstrip()
    for magic, problem in _UNREADABLE.items():
        if start.startswith(magic):
            raise InputError(f"{file.address} {problem}")
    if not start and len(packed) == file.size:
        return None
    events = max(1, head.count(b"\n")) * file.size // len(packed)
    if re.match(rb"\{\s*\n", start):
        raise InputError(f"{file.address} is indented JSON: write one event a line, as `jq -c` does")
    if start.startswith(b"{") or b'\n{"' in start:
        return Source(file, _json(head, gzipped), events)
    return Source(file, _csv(file, head.decode("utf-8-sig", errors="replace"), gzipped), events)


def _unpacked(file: TraceFile, packed: bytes) -> bytes:
    unpacker = zlib.decompressobj(wbits=31)
    try:
        head = unpacker.decompress(packed)
    except zlib.error as error:
        raise InputError(f"{file.address} is a damaged gzip file ({error}): fetch it again") from error
    if not unpacker.eof and len(packed) == file.size:
        raise InputError(f"{file.address} is a gzip file that is cut short: fetch it again")
    return head + (_unpacked(file, unpacker.unused_data) if not head and unpacker.unused_data else b"")


def _json(head: bytes, gzipped: bool) -> Layout:
    requests: Storage = "text" if re.search(rb'"(cpus|memory)": *"', head) else "float"
    columns = [Column(name, (name,), "text") for name in INTEGERS]
    columns += [Column(name, ("resource_request", name), requests) for name in REQUESTS]
    return Layout("json", tuple(columns), gzipped=gzipped)


def _field(name: str) -> str:
    plain = re.sub(r"[\W_]+", "_", name.lower()).strip("_")
    return _ALIASES.get(plain, plain)


def _csv(file: TraceFile, text: str, gzipped: bool) -> Layout:
    first = re.split(r"[\r\n]", text, maxsplit=1)[0].replace("\0", "")
    delimiter = max(",;\t|", key=first.count)
    cells = next(csv.reader([first[:_SAMPLE]], delimiter=delimiter), [])
    if len(cells) == _WIDTH_2011 and cells[0].strip().isdigit():
        columns = tuple(Column(name, (f"c{place}",), "text") for name, place in _PLACES_2011.items())
        return Layout("csv", columns, "2011", gzipped, delimiter, _WIDTH_2011)
    _check_names(file, cells, rounded=bool(re.search(r"\d\.\d+E\+\d", text)))
    named = (Column(_field(cell), (f"c{place}",), "text") for place, cell in enumerate(cells))
    columns = tuple(column for column in named if column.field in FIELDS)
    return Layout("csv", columns, "2019", gzipped, delimiter, len(cells), header=True)


def _parquet(file: TraceFile, stream: BinaryIO) -> Source:
    try:
        parquet = pq.ParquetFile(stream)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.address} is a Parquet file that is cut short or damaged: fetch it again") from error
    leaves: dict[tuple[str, ...], pa.DataType] = {}
    for top in parquet.schema_arrow:
        inner = top.type if pa.types.is_struct(top.type) else ()
        leaves |= {(top.name, each.name): each.type for each in inner} or {(top.name,): top.type}
    _check_names(file, [".".join(path) for path in leaves])
    columns = tuple(
        Column(name, path, _storage(file, name, kind), str(kind))
        for path, kind in leaves.items()
        if (name := _field(".".join(path))) in FIELDS and not pa.types.is_null(kind)
    )
    spans = _spans(file, parquet.metadata, {".".join(column.path) for column in columns})
    return Source(file, Layout("parquet", columns), parquet.metadata.num_rows, spans)


def _spans(file: TraceFile, metadata: pq.FileMetaData, wanted: set[str]) -> tuple[tuple[int, int], ...]:
    """The end of the file, which Arrow reads first, and then each row group's wanted columns."""
    spans = [(max(0, file.size - _SAMPLE), file.size)]
    for group in map(metadata.row_group, range(metadata.num_row_groups if file.scheme != "file" else 0)):
        chunks = (group.column(place) for place in range(group.num_columns))
        for number, chunk in enumerate(each for each in chunks if each.path_in_schema in wanted):
            start = chunk.dictionary_page_offset or chunk.data_page_offset
            end = min(start + chunk.total_compressed_size, file.size)
            is_near = number and 0 <= start - spans[-1][1] < _CHEAPER_THAN_A_REQUEST
            spans.append((spans.pop()[0] if is_near else start, end))
    return tuple(spans)


def _storage(file: TraceFile, name: str, kind: pa.DataType) -> Storage:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    if pa.types.is_integer(kind):
        return "integer"
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "float"
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        return "text"
    raise InputError(f"{file.address} holds {name} as {kind}: export it as the number that the trace has")


def _check_names(file: TraceFile, names: Sequence[str], rounded: bool = False) -> None:
    fields = [_field(name) for name in names]
    if _KAGGLE & set(fields):
        damage = " A spreadsheet has also rounded this copy's ids and times (as in 1.68846E+11)." if rounded else ""
        raise InputError(
            f"{file.address} is the Kaggle sample of the 2019 trace. It is a join of sampled rows, in which almost no "
            f"task has both its start and its end, so running time can't be told from it.{damage} "
            "Use a cluster's whole instance_events table, such as gs://clusterdata_2019_a"
        )
    if absent := [name for name in _NEEDED if name not in fields]:
        raise InputError(
            f"{file.address} has no column for {', '.join(absent)}; it starts with {', '.join(names)[:120]!r}. "
            f"Give instance_events as JSON lines, Parquet, or CSV with the header on its first line, "
            f"or the {_WIDTH_2011} columns of the 2011 task_events with no header"
        )
    if twice := [name for name in FIELDS if fields.count(name) > 1]:
        raise InputError(f"{file.address} has two columns for {twice[0]}: remove or rename one")
