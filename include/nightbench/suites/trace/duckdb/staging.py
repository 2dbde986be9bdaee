"""The columns that the job needs of its input, kept on disk in buckets that each hold whole tasks.

A staged file is a series of segments, and then their description. A segment is some millions of events, as one block
for each bucket: its packed rows, and then the rare values of each listed field. A bucket is one read of each segment.
"""

import io
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from nightbench.suites.trace.definition import RowVerdict
from nightbench.suites.trace.duckdb import packing
from nightbench.suites.trace.duckdb.events import Events, Integers, Words

BYTES_AN_EVENT = 45
"""At most: a row of 20, three rare values of 8, and the description. With few requests and large jobs it is 13."""
MEMORY_AN_EVENT = 120
"""While a segment is gathered and packed."""

_EVENTS_A_BUCKET = 2_000_000
_MOST_BUCKETS = 1 << 14
_ROWS_AT_ONCE = 1 << 18
"""Few enough for the CPU's cache."""


def bucket_count(events: int) -> int:
    """The number of buckets. It is a power of two, so that fixing one file rarely invalidates the staged others."""
    return min(_MOST_BUCKETS, 1 << (events // _EVENTS_A_BUCKET).bit_length())


@dataclass(frozen=True)
class _Segment:
    path: Path
    widths: packing.Widths
    common: Sequence[Words]
    starts: Integers
    """Of each bucket's block."""
    counts: Integers
    """For each bucket: its rows, and the rare values of each listed field."""


def write(path: Path, judged: Iterable[pa.Table], buckets: int, segment_rows: int = 1 << 22) -> None:
    with path.open("wb") as sink:
        arrays = [each for events in _kept(judged, segment_rows) for each in _write_segment(sink, events, buckets)]
        start = sink.tell()
        for array in (np.array(len(arrays)), *arrays):
            np.save(sink, array)
        sink.write(start.to_bytes(8))
        sink.flush()
        os.fsync(sink.fileno())


def packed_size(judged: Iterable[pa.Table], segment_rows: int) -> int:
    """The bytes that these rows would take in a staged file, less its description."""
    sink = io.BytesIO()
    for events in _kept(judged, segment_rows):
        _write_segment(sink, events, 1)
    return sink.tell()


def _kept(judged: Iterable[pa.Table], rows: int) -> Iterator[Events]:
    """The kept events, so many at a time. They are views of one buffer, which the next overwrite."""
    held, filled = Events.empty(rows), 0
    for batch in (batch for table in judged for batch in table.to_batches(_ROWS_AT_ONCE)):
        events, kept = Events.of(batch), np.flatnonzero(batch["verdict"].to_numpy() == RowVerdict.KEPT.value)
        while len(kept):
            now, kept = kept[: rows - filled], kept[rows - filled :]
            for column, room in zip(events.columns, held.part(filled, filled + len(now)).columns, strict=True):
                column.take(now, out=room, mode="clip")  # the default mode copies twice
            if (filled := filled + len(now)) == rows:
                yield held
                filled = 0
    if filled:
        yield held.part(0, filled)


def _write_segment(sink: BinaryIO, events: Events, buckets: int) -> list[NDArray[np.generic]]:
    """Return what describes it."""
    common = [packing.CommonValues(column) for column in packing.listed_fields(events)]
    widths = packing.widths_for(events, common)
    parts = [
        _by_bucket(events.part(start, start + _ROWS_AT_ONCE), common, widths, buckets)
        for start in range(0, events.rows, _ROWS_AT_ONCE)
    ]
    columns = [column for same_kind in zip(*parts, strict=True) for column in same_kind]
    slices = [(values.view(np.uint8).data, [0, *(np.cumsum(n) * values.itemsize).tolist()]) for values, n in columns]
    starts = []
    for bucket in range(buckets):
        starts.append(sink.tell())
        sink.write(b"".join([content[ends[bucket] : ends[bucket + 1]] for content, ends in slices]))
    counts = np.sum([[counts for _, counts in part] for part in parts], axis=0).T
    return [np.array(widths), np.array(starts), counts, *(each.values for each in common)]


def _by_bucket(
    events: Events, common: Sequence[packing.CommonValues], widths: packing.Widths, buckets: int
) -> list[tuple[NDArray[np.generic], Integers]]:
    """The packed rows, and then each field's rare values: in the order of the buckets, with each bucket's count."""
    bucket = (events.task_hashes(0) >> np.uint64(48)).astype(np.uint16) & np.uint16(buckets - 1)
    fields = packing.listed_fields(events)
    numbers = [values.numbers(field) for values, field in zip(common, fields, strict=True)]
    rows = packing.pack(events, numbers, widths, np.argsort(bucket, kind="stable"))
    found: list[tuple[NDArray[np.generic], Integers]] = [(rows, np.bincount(bucket, minlength=buckets))]
    for field, number in zip(fields, numbers, strict=True):
        rare = np.flatnonzero(number == 0)
        found.append((field[rare[np.argsort(bucket[rare], kind="stable")]], np.bincount(bucket[rare], None, buckets)))
    return found


def _segments(path: Path) -> Iterator[_Segment]:
    with path.open("rb") as file:
        file.seek(-8, os.SEEK_END)
        file.seek(int.from_bytes(file.read(8)))
        arrays = [np.load(file) for _ in range(np.load(file))]
    while arrays:
        (widths, starts, counts, *common), arrays = arrays[:6], arrays[6:]
        yield _Segment(path, tuple(widths.tolist()), common, starts, counts)


class _Alike:
    """Segments with the same widths. Their blocks are unpacked as one, since a block alone is too small to be quick."""

    def __init__(self, segments: Sequence[_Segment]) -> None:
        self._segments, self._widths = segments, segments[0].widths
        self._counts = np.stack([each.counts for each in segments], axis=1)
        lists = list(zip(*(each.common for each in segments), strict=True))
        self._common = [np.concatenate(each) for each in lists]
        self._firsts = [np.cumsum([0, *map(len, each[:-1])]) for each in lists]

    def rows(self, bucket: int) -> int:
        return int(self._counts[bucket, :, 0].sum())

    def read(self, bucket: int, into: Events) -> None:
        sizes = self._counts[bucket] * [packing.row_bytes(self._widths), 8, 8, 8]
        packed, *rare = buffers = [np.empty(size + packing.PADDING, np.uint8) for size in sizes.sum(axis=0)]
        for segment, lengths, ends in zip(self._segments, sizes.tolist(), sizes.cumsum(axis=0).tolist(), strict=True):
            rooms = [each.data[end - length : end] for each, length, end in zip(buffers, lengths, ends, strict=True)]
            with segment.path.open("rb", buffering=0) as file:
                if os.preadv(file.fileno(), rooms, segment.starts[bucket]) != sum(lengths):
                    raise OSError(f"{segment.path.name} was cut short while the job ran")
        fields = packing.unpack(packed, self._widths)
        for plain in (into.moment, into.tier, into.instance_index):
            plain[:] = next(fields).view(np.int64)
        for column, field, values, firsts, whole in zip(
            packing.listed_fields(into), fields, self._common, self._firsts, rare, strict=True
        ):
            numbers = field.view(np.int64)
            places = np.flatnonzero(numbers == 0)
            numbers += np.repeat(firsts, self._counts[bucket, :, 0])
            values.take(numbers, out=column, mode="clip")
            column[places] = whole[: -packing.PADDING].view(np.uint64)


class Staged:
    """Staged files, read a bucket at a time."""

    def __init__(self, paths: Sequence[Path], buckets: int) -> None:
        groups: dict[packing.Widths, list[list[_Segment]]] = defaultdict(lambda: [[]])
        for segment in (segment for path in paths for segment in _segments(path)):
            same = groups[segment.widths]
            if sum(each.counts[:, 0].sum() for each in same[-1]) >= _ROWS_AT_ONCE * buckets // 2:
                same.append([])
            same[-1].append(segment)
        self._parts = [_Alike(segments) for same in groups.values() for segments in same]

    def rows(self, bucket: int) -> int:
        return sum(part.rows(bucket) for part in self._parts)

    def whole(self, bucket: int) -> Events:
        events, start = Events.empty(self.rows(bucket)), 0
        for part in self._parts:
            part.read(bucket, events.part(start, start := start + part.rows(bucket)))
        return events

    def tables(self, bucket: int) -> Iterator[pa.Table]:
        """The bucket in parts, for one that does not fit in memory."""
        for part in self._parts:
            part.read(bucket, events := Events.empty(part.rows(bucket)))
            yield events.table()


def read(paths: Sequence[Path], bucket: int, buckets: int) -> Iterator[pa.Table]:
    return Staged(paths, buckets).tables(bucket)
