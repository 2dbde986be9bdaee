"""The kept rows of events.sql, as NumPy arrays."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

SCHEMA = pa.schema(
    {
        "task": pa.int64(),
        "instance_index": pa.int64(),
        "moment": pa.int64(),
        "tier": pa.int8(),
        "cpus": pa.float64(),
        "memory": pa.float64(),
    }
)
ABSENT = -1.0
"""Stands for a request that is not given. A kept one is never negative, so this sorts first, as in the SQL."""
MOMENT_BITS = 49
"""A year in µs takes 45, and the rank 4."""

Integers = NDArray[np.int64]
Words = NDArray[np.uint64]


class Events(NamedTuple):
    collection_id: Integers
    instance_index: Integers
    moment: Integers
    tier: NDArray[np.int8]
    cpus: NDArray[np.float64]
    memory: NDArray[np.float64]

    @classmethod
    def empty(cls, rows: int) -> "Events":
        return cls._make(np.empty(rows, field.type.to_pandas_dtype()) for field in SCHEMA)

    @classmethod
    def of(cls, judged: pa.RecordBatch) -> "Events":
        """All of its rows. Those that were not kept hold nothing of use."""
        task, index, *others = (pc.fill_null(judged[name], int(ABSENT)).to_numpy() for name in SCHEMA.names)
        return cls(_spread(task, index), index, *others)

    @property
    def rows(self) -> int:
        return len(self.moment)

    @property
    def columns(self) -> tuple[NDArray[Any], ...]:
        return tuple(self)

    def part(self, start: int, end: int) -> "Events":
        return Events._make(column[start:end] for column in self.columns)

    def table(self) -> pa.Table:
        task = _spread(self.collection_id, self.instance_index)
        requests = (pa.array(each, mask=each == ABSENT) for each in (self.cpus, self.memory))
        return pa.table([task, self.instance_index, self.moment, self.tier, *requests], schema=SCHEMA)

    def task_hashes(self, salt: int) -> Words:
        """Equal for the events of one task. The upper bits are the well-mixed ones."""
        mixed = self.collection_id.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15 + 2 * salt)
        mixed += self.instance_index.view(np.uint64)
        mixed ^= mixed >> np.uint64(32)
        mixed *= np.uint64(0xBF58476D1CE4E5B9 + (salt << 33))
        return mixed


def _spread(ids: Integers, index: Integers) -> Integers:
    """From a collection to events.sql's `task`, and back."""
    return ids ^ ((index & 1048575) << 40)
