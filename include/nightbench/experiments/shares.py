"""Shares a suite's screening among several workers."""

from collections.abc import Iterable
from typing import NamedTuple


class Share(NamedTuple):
    """One of so many, numbered from 0."""

    number: int = 0
    among: int = 1

    def of(self, benchmarks: Iterable[str]) -> set[str]:
        """Neighbours by name tend to cost alike and to slow down together, so they are dealt out like cards."""
        return set(sorted(set(benchmarks))[self.number :: self.among])

    @property
    def name(self) -> tuple[int, ...]:
        """What tells its stored rounds and outcomes from the others'."""
        return self if self.among > 1 else ()


WHOLE = Share()
