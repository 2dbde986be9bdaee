"""Classifies the rows of one file with events.sql on DuckDB, and builds the error for a bad row."""

import re
from collections.abc import Iterator
from contextlib import suppress

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from nightbench.model.errors import InputError
from nightbench.suites.trace.definition import BAD, INTEGERS, RowVerdict, Storage, events_sql, statement
from nightbench.suites.trace.input.files import Opener
from nightbench.suites.trace.input.layouts import Source
from nightbench.suites.trace.input.pieces import pieces

Database = duckdb.DuckDBPyConnection

_SHOWN = 300


def connect(**config: str) -> Database:
    """A DuckDB connection that never downloads extensions, since workers may be offline."""
    offline = {"autoinstall_known_extensions": "false", "autoload_known_extensions": "false"}
    database = duckdb.connect(config={**offline, **config})
    database.execute("SET enable_progress_bar = false")
    return database


def query(database: Database, sql: str, **tables: pa.Table) -> pa.Table:
    for name, table in tables.items():
        database.register(name, table)
    answer = database.sql(sql).to_arrow_table()
    for name in tables:
        database.unregister(name)
    return answer


def _with_plain_integers(raw: pa.Table, storage: dict[str, Storage]) -> tuple[pa.Table, dict[str, Storage]]:
    """Cast text columns to integers in Arrow, which is faster. A column with an odd value is left to events.sql."""
    for name in (name for name in INTEGERS if storage.get(name) == "text"):
        place = raw.schema.get_field_index(f"raw_{name}")
        with suppress(pa.ArrowInvalid):
            raw = raw.set_column(place, f"raw_{name}", raw.column(place).cast(pa.int64()))
            storage = storage | {name: "integer"}
    return raw, storage


def judge(source: Source, files: Opener, database: Database, skip_bad_rows: bool) -> Iterator[pa.Table]:
    layout = source.layout
    for piece in pieces(source, files):
        raw = query(database, statement("json_lines_duckdb"), piece=piece) if layout.format == "json" else piece
        raw, storage = _with_plain_integers(raw, layout.storage)
        judged = query(database, events_sql("duckdb", layout.edition, storage), raw=raw)
        if not skip_bad_rows and (pc.max(judged["verdict"]).as_py() or 0) >= min(BAD):
            bad = judged.filter(pc.greater_equal(judged["verdict"], min(BAD).value)).sort_by("origin")
            raise _refusal(source, piece, bad["origin"][0].as_py(), RowVerdict(bad["verdict"][0].as_py()))
        yield judged


def find_fault(source: Source, files: Opener, skip_bad_rows: bool) -> None:
    """Read the whole file, and raise the error for its first bad row or damaged part."""
    with connect(threads="1") as database:
        for _ in judge(source, files, database, skip_bad_rows):
            pass


def _refusal(source: Source, piece: pa.Table, origin: int, verdict: RowVerdict) -> InputError:
    row = piece.filter(pc.equal(piece["origin"], origin)).to_pylist()[0]
    values = (f"{name[4:]}={value}" for name, value in row.items() if name.startswith("raw_") and value is not None)
    shown = row["line"].strip() if "line" in row else " ".join(values)
    cause = BAD[verdict]
    if source.layout.format == "csv" and verdict == RowVerdict.CORRUPT:
        cause += f": it does not have the file's {source.layout.width} columns"
    if verdict == RowVerdict.NOT_AN_INTEGER and re.search(r"\dE\+\d", shown):
        cause += "; a spreadsheet seems to have rounded the long ones, so export the data again"
    if re.search(r"=\d+,\d", shown):
        cause += "; write decimals with a point, and no separator between thousands"
    place = "line" if source.layout.format == "json" else "row"
    excerpt = f": {shown[:_SHOWN]!r}{'…' * (len(shown) > _SHOWN)}" if shown else ""
    return InputError(
        f"{source.file.address}, {place} {origin:,}: {cause}{excerpt}. "
        "Fix the file, or skip and count bad rows with --skip-bad-rows (`skip_bad_rows` in the settings)"
    )
