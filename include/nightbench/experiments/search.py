"""The one search: it narrows packages, releases or commits to the step that brought a change.

It keeps no state. Its rounds are logged, so a search that is started again gets as far as before without measuring.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from nightbench.analysis.bisection import narrow
from nightbench.model.errors import TimedOut
from nightbench.model.experiment import Case


class Steps(Protocol):
    """Subjects in a row, numbered from 0."""

    def brings(self, good: int, bad: int, cases: Sequence[Case]) -> Mapping[Case, bool]:
        """Whether going from one to the other brings each case's change. Those that it can't tell of are left out."""

    def explains(self, good: int, bad: int, case: Case) -> bool | None:
        """Whether the step that the search has ended on is enough alone. None if it can't tell."""


@dataclass(frozen=True)
class Span:
    """The steps after `good`, up to `bad`, and the cases whose change is known to lie there."""

    good: int
    bad: int
    cases: tuple[Case, ...]
    state: Literal["found", "gradual", "unclear", "unfinished"] = "found"
    """A `gradual` change has no single step, and an `unclear` one has none that could be confirmed."""


def search(steps: Steps, last: int, cases: Sequence[Case], most_skipped: int | None = None, recent: int = 0) -> Span:
    """Narrow the first case's change, which lies between 0 and `last`. Then try the other cases on the step found.

    `recent` is a step that the change is likely to lie after.
    """
    first, others = cases[0], cases[1:]
    if last == 1:
        return Span(0, 1, tuple(cases))
    start, good, bad = 0, 0, last

    def is_bad(step: int) -> bool | None:
        return steps.brings(good, start + step, [first]).get(first)

    try:
        if 0 < recent < last and steps.brings(recent, last, [first]).get(first):
            start = recent
        for span in narrow(last - start, is_bad, most_skipped):
            good, bad = start + span[0], start + span[1]
        if (good, bad) != (0, last) and not (is_enough := steps.explains(good, bad, first)):
            return Span(0, last, (first,), "unclear" if is_enough is None else "gradual")
        brought = steps.brings(good, bad, others) if others else {}
    except TimedOut:
        # A single step that has not been tried alone may yet turn out to be only a part.
        return Span(good, bad, (first,), "unfinished") if bad - good > 1 else Span(0, last, (first,), "unfinished")
    return Span(good, bad, (first, *(each for each in others if brought.get(each))))
