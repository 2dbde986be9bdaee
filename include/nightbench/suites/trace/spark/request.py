"""Builds the request for app.py: how to read each batch of files, and which SQL to run on them."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from nightbench.model.document import digest
from nightbench.suites.trace import definition, resuming
from nightbench.suites.trace.definition import BAD, FIELDS, INTEGERS
from nightbench.suites.trace.input.layouts import Layout, Source
from nightbench.suites.trace.plan import Question, TracePlan

EVENTS_A_THREAD = 16_000_000
"""Events in a batch for each thread. An interruption loses at most one batch."""
SUMMED_A_THREAD = 32_000_000
"""Events in a slice for each thread. A slice holds whole tasks, and an interruption loses at most one slice's sums."""

_CORRUPT = "_corrupt_record"


@dataclass(frozen=True)
class Batch:
    layout: Layout
    sources: tuple[Source, ...]

    def name(self, question: Question, slices: int = 1) -> str:
        files = [vars(source.file) for source in self.sources]
        return digest(resuming.CODE, definition.fingerprint(), question.skip_bad_rows, slices, files, length=20)


def slice_count(plan: TracePlan, threads: int) -> int:
    return max(1, math.ceil(plan.events / (threads * SUMMED_A_THREAD))) if threads else 1


def is_staged(layout: Layout, plan: TracePlan, threads: int) -> bool:
    """Parquet is as quick to read again as its staged copy, unless that would be once for each slice."""
    return bool(threads) and (layout.format != "parquet" or slice_count(plan, threads) > 1)


def batches(plan: TracePlan, threads: int) -> Iterator[Batch]:
    """With no `threads`, nothing is kept for a resume."""
    alike: dict[Layout, list[Source]] = defaultdict(list)
    for source in plan.sources:
        alike[source.layout].append(source)
    for layout, sources in alike.items():
        events = max(1, sum(source.events for source in sources) // len(sources))
        size = threads * max(1, EVENTS_A_THREAD // events) if is_staged(layout, plan, threads) else len(sources)
        yield from (Batch(layout, tuple(sources[start : start + size])) for start in range(0, len(sources), size))


def _reader(layout: Layout) -> dict[str, object]:
    if layout.format == "parquet":
        return {"options": {}, "schema": None}
    if layout.format == "json":
        # Spark takes a quoted number only as a string, and is slow to make a string of a bare one.
        number = "STRING" if layout.storage["cpus"] == "text" else "DOUBLE"
        integers = ", ".join(f"{name} STRING" for name in INTEGERS)
        event = f"STRUCT<{integers}, resource_request STRUCT<cpus {number}, memory {number}>>"
        return {"options": {"allowSingleQuotes": False}, "schema": f"event {event}, {_CORRUPT} STRING"}
    options = {"sep": layout.delimiter, "header": layout.header, "multiLine": layout.header, "escape": '"'}
    cells = ", ".join(f"c{place} STRING" for place in range(layout.width))
    return {"options": options, "schema": f"{cells}, {_CORRUPT} STRING"}


def _raw_sql(layout: Layout) -> str:
    """The query that turns the table `file` into the columns that events.sql takes."""
    form, corrupt = {
        "parquet": ("{}", "false"),
        "csv": ("nullif(trim({}), '')", f"{_CORRUPT} IS NOT NULL"),
        "json": ("event.{}", f"{_CORRUPT} IS NOT NULL OR event IS NULL"),
    }[layout.format]
    quoted = {each.field: ".".join(f"`{part.replace('`', '``')}`" for part in each.path) for each in layout.columns}
    values = {name: form.format(quoted[name]) if name in quoted else "CAST(NULL AS STRING)" for name in FIELDS}
    columns = ", ".join(f"{value} AS raw_{name}" for name, value in values.items())
    return f"SELECT {columns}, {corrupt} AS corrupt, _origin AS origin FROM file"


def describe(batch: Batch, addresses: Mapping[str, str], staged: str | None) -> dict[str, object]:
    return _reader(batch.layout) | {
        "format": batch.layout.format,
        "lines_sql": definition.statement("json_lines_spark") if batch.layout.format == "json" else None,
        "paths": [addresses[source.file.address] for source in batch.sources],
        "raw_sql": _raw_sql(batch.layout),
        "events_sql": definition.events_sql("spark", batch.layout.edition, batch.layout.storage),
        "staged": staged,
    }


def request(
    question: Question, described: Sequence[object], rounds: int, kept: Sequence[str] = ()
) -> dict[str, object]:
    """`kept` are the files on the driver's disk that keep the survey, and then each slice's sums."""
    refusal = f"CASE WHEN verdict < {min(BAD)} THEN verdict ELSE raise_error(concat('A bad row in ', origin)) END"
    return {
        "batches": described,
        "refusal": "verdict" if question.skip_bad_rows else f"{refusal} AS verdict",
        "survey_sql": definition.statement("survey"),
        "usage_sql": definition.usage_sql("spark"),
        "window_opens": definition.WINDOW_OPENS,
        "window_end": question.window_end,
        "rounds": rounds,
        "kept": kept or [None, None],
    }
