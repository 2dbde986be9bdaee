"""Estimates the scratch space that staging takes, which depends on how often the input's values recur."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from nightbench.suites.trace.duckdb import staging
from nightbench.suites.trace.duckdb.judging import connect, judge
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.input.layouts import Source

_SAMPLES = 8
_ENOUGH_ROWS = 1 << 18


def scratch_needed(sources: Sequence[Source], files: Files, segment_rows: int) -> int:
    """Bytes, by packing the start of a few files that are spread evenly over the events."""
    ends = np.cumsum([each.events for each in sources])
    share = int(ends[-1]) / _SAMPLES
    chosen = Counter(np.searchsorted(ends, (np.arange(_SAMPLES) + 0.5) * share).tolist())
    return math.ceil(sum(n * share * _bytes_an_event(sources[at], files, segment_rows) for at, n in chosen.items()))


def _bytes_an_event(source: Source, files: Files, segment_rows: int) -> float:
    judged, rows = [], 0
    with connect(threads="1") as database:
        for table in judge(source, files, database, skip_bad_rows=True):
            judged.append(table)
            if (rows := rows + len(table)) >= _ENOUGH_ROWS:
                break
    return staging.packed_size(judged, segment_rows) / max(1, rows)
