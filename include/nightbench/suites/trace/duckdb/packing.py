"""Packs events into rows of about 13 bytes, where their columns take 41.

Each field takes as few bits as its largest value needs. A collection or a request is replaced by its number in a short
list of the common values. Number 0 means that the value is a rare one, which is kept whole beside the rows.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from nightbench.suites.trace.duckdb.events import MOMENT_BITS, Events, Words

PADDING = 8
"""Bytes that must follow the rows in memory, since they are read in whole words."""

_SAMPLE = 1 << 16
_MOST_COMMON = (1 << 14) - 1
_SLOT_BITS = 18
_TIER_BITS = 3

Widths = tuple[int, ...]
"""The bits of the moment, the tier, the index, and the number of each listed field."""


def listed_fields(events: Events) -> list[Words]:
    return [each.view(np.uint64) for each in (events.collection_id, events.cpus, events.memory)]


def row_bytes(widths: Widths) -> int:
    return -(-sum(widths) // 8)


class CommonValues:
    """The values that recur in a sample of a column."""

    def __init__(self, column: Words) -> None:
        values, counts = np.unique(column[:: len(column) // _SAMPLE + 1], return_counts=True)
        commonest = np.argsort(counts)[-_MOST_COMMON:]
        self.values = np.concatenate([values[:1], values[commonest[counts[commonest] > 1]]])
        # Of two values with one slot, the less common is treated as rare.
        self._slots = np.zeros(1 << _SLOT_BITS, np.uint16)
        self._slots[_slot(self.values)] = np.arange(len(self.values))

    def numbers(self, column: Words) -> NDArray[np.uint16]:
        found = self._slots.take(_slot(column))
        found *= self.values.take(found) == column
        return found


def _slot(values: Words) -> NDArray[np.int64]:
    mixed = values >> np.uint64(32)  # the requests that people write differ only in their upper bits
    mixed ^= values
    mixed *= np.uint64(0x9E3779B97F4A7C15)
    mixed >>= np.uint64(64 - _SLOT_BITS)
    return mixed.view(np.int64)


def widths_for(events: Events, common: Sequence[CommonValues]) -> Widths:
    largest = (events.instance_index.view(np.uint64).max(), *(len(each.values) - 1 for each in common))
    return MOMENT_BITS, _TIER_BITS, *(max(1, int(each).bit_length()) for each in largest)


def _places(widths: Widths) -> Iterator[tuple[int, int, bool]]:
    """For each field: its word, its first bit there, and whether it runs on into the next word."""
    for place, width in enumerate(widths):
        word, shift = divmod(sum(widths[:place]), 64)
        yield word, shift, shift + width > 64


def pack(
    events: Events, numbers: Sequence[NDArray[np.uint16]], widths: Widths, order: NDArray[np.intp]
) -> NDArray[np.void]:
    """The rows, in that order."""
    words = np.zeros((-(-sum(widths) // 64), events.rows), np.uint64)
    fields: list[NDArray[np.integer]] = [events.moment, events.tier, events.instance_index, *numbers]
    for field, (word, shift, runs_on) in zip(fields, _places(widths), strict=True):
        value = field.astype(np.uint64)
        if runs_on:
            words[word + 1] |= value >> np.uint64(64 - shift)
        value <<= np.uint64(shift)
        words[word] |= value
    whole = np.stack([each.take(order) for each in words], axis=1)
    return np.ndarray(events.rows, f"V{row_bytes(widths)}", whole, strides=whole.strides[:1]).copy()


def unpack(packed: NDArray[np.uint8], widths: Widths) -> Iterator[Words]:
    """Each field in the order of the widths."""
    size = row_bytes(widths)
    rows = (len(packed) - PADDING) // size
    words = [np.ndarray(rows, np.uint64, packed, start, (size,)).copy() for start in range(0, size, 8)]
    for width, (word, shift, runs_on) in zip(widths, _places(widths), strict=True):
        value = words[word] >> np.uint64(shift)
        if runs_on:
            value |= words[word + 1] << np.uint64(64 - shift)
        value &= np.uint64((1 << width) - 1)
        yield value
