"""Reads a file as Arrow tables for DuckDB. Gzip is unpacked here, because DuckDB does not notice truncation."""

import codecs
import gzip
import io
from collections.abc import Callable, Iterator
from typing import BinaryIO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
from isal import igzip, isal_zlib

from nightbench.model.errors import InputError
from nightbench.suites.trace.definition import FIELDS
from nightbench.suites.trace.input.files import Opener
from nightbench.suites.trace.input.layouts import Layout, Source

_gunzip: Callable[[BinaryIO], BinaryIO] = igzip.open  # ISA-L takes half the time of zlib
_GzipError = cast(type[Exception], isal_zlib.error)

_JSON_PIECE = 1 << 26
_JSON_STEP = 1 << 18
_CSV_BYTES = 1 << 23
_PARQUET_ROWS = 1 << 20


def pieces(source: Source, files: Opener) -> Iterator[pa.Table]:
    """Yield the file as tables: `line` for JSON, else `corrupt` and the `raw_` fields. `origin` numbers rows from 1."""
    read = {"json": _json, "csv": _csv, "parquet": _parquet}[source.layout.format]
    address = source.file.address
    try:
        with files.open(source.file) as stream:
            unpacked = _gunzip(stream) if source.layout.gzipped else stream
            yield from read(unpacked, source.layout)
    except EOFError as error:
        raise InputError(f"{address} is a gzip file that is cut short: fetch it again") from error
    except (gzip.BadGzipFile, _GzipError) as error:
        raise InputError(f"{address} is a damaged gzip file ({error}): fetch it again") from error
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{address} is damaged ({' '.join(str(error).split())[:200]}): fetch it again") from error


def _json(stream: BinaryIO, _: Layout) -> Iterator[pa.Table]:
    """Yield tables of lines. They are views of one buffer, which the next table overwrites."""
    # A GzipFile's own readinto copies what it reads. The reader inside it unpacks straight into the buffer.
    read_into = cast(io.BufferedReader, getattr(stream, "_buffer", stream)).readinto
    buffer = np.empty(_JSON_PIECE, np.uint8)
    filled, first, ended = 0, 1, False
    while not ended:
        bounds = [np.zeros(1, np.int64)]
        # Each step fits the CPU cache, so the search for newlines does not go back to main memory.
        while filled < _JSON_PIECE and not ended:
            step = buffer[filled : filled + _JSON_STEP]
            taken = read_into(step.data)
            if ended := not taken:
                step[0], taken = ord("\n"), 1
            bounds.append(np.flatnonzero(step[:taken] == ord("\n")) + (filled + 1))
            filled += taken
        offsets = np.concatenate(bounds).astype(np.int32)
        if len(offsets) == 1:
            raise OSError(f"line {first:,} never ends")
        if first == 1 and buffer[:filled][:3].tobytes() == codecs.BOM_UTF8:
            offsets[0] = len(codecs.BOM_UTF8)
        lines = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, buffer))])
        yield _without_blanks(pa.table({"origin": np.arange(first, first + len(lines)), "line": _text(lines)}))
        first += len(lines)
        filled -= int(offsets[-1])
        buffer[:filled] = buffer[offsets[-1] : offsets[-1] + filled].copy()


def _text(values: pa.Array) -> pa.Array:
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([value.decode(errors="replace") for value in values.to_pylist()], pa.string())


def _without_blanks(piece: pa.Table) -> pa.Table:
    blank = pc.ascii_is_space(piece["line"]).to_numpy()
    if blank[:-1].any():
        return piece.filter(pa.array(~blank))
    return piece.slice(0, len(piece) - int(blank[-1]))  # the usual case, which needs no copy


def _raw(columns: dict[str, pa.Array], origin: range, corrupt: bool = False) -> pa.Table:
    return pa.table(
        {f"raw_{name}": columns[name] if name in columns else pa.nulls(len(origin), pa.string()) for name in FIELDS}
        | {"corrupt": pa.repeat(corrupt, len(origin)), "origin": np.arange(origin.start, origin.stop)}
    )


def _csv(stream: BinaryIO, layout: Layout) -> Iterator[pa.Table]:
    ragged: list[int] = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip():
            ragged.append(row.number)
        return "skip"

    wanted = {column.field: column.path[0] for column in layout.columns}
    names = [f"c{place}" for place in range(layout.width)]
    reader = pyarrow.csv.open_csv(
        stream,
        pyarrow.csv.ReadOptions(use_threads=False, block_size=_CSV_BYTES, column_names=names),
        pyarrow.csv.ParseOptions(
            delimiter=layout.delimiter, newlines_in_values=layout.header, invalid_row_handler=note
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary()), include_columns=[*wanted.values()]),
    )
    first = 1
    for batch in reader:
        while ragged:
            number = ragged.pop(0)
            yield _raw({}, range(number, number + 1), corrupt=True)
        columns = {name: _or_null(_text(batch[place])) for name, place in wanted.items()}
        piece = _raw(columns, range(first, first + len(batch)))
        yield piece.slice(1) if layout.header and first == 1 else piece
        first += len(batch)
    yield from (_raw({}, range(number, number + 1), corrupt=True) for number in ragged)


def _or_null(cells: pa.Array) -> pa.Array:
    trimmed = pc.ascii_trim(cells, " ")
    return pc.if_else(pc.equal(trimmed, ""), None, trimmed)


def _parquet(stream: BinaryIO, layout: Layout) -> Iterator[pa.Table]:
    parquet = pq.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
    names = {column.field: ".".join(column.path) for column in layout.columns}
    first = 1
    for batch in parquet.iter_batches(_PARQUET_ROWS, columns=[*names.values()], use_threads=False):
        flat = pa.Table.from_batches([batch]).flatten()
        yield _raw({field: flat[name] for field, name in names.items()}, range(first, first + len(batch)))
        first += len(batch)
