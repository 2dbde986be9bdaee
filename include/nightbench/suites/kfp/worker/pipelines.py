"""The pipelines that are compiled. Each function defines one afresh, since the SDK does most of its work then.

The SDK reads the annotations below as types, so they must not be postponed.
"""

from collections.abc import Callable
from typing import Any

from kfp import dsl

_IMAGE = "python:3.11"
"""Named, because the default differs between releases."""


def _add(left: int, right: int) -> int:
    return left + right


def small() -> Any:
    add = dsl.component(_add, base_image=_IMAGE)

    def small(start: int = 1) -> None:
        add(left=add(left=start, right=1).output, right=2)

    return dsl.pipeline(small)


def two_hundred_tasks() -> Any:
    """Twenty chains of ten."""
    add = dsl.component(_add, base_image=_IMAGE)

    def two_hundred_tasks(start: int = 1) -> None:
        for chain in range(20):
            total = start
            for _ in range(10):
                total = add(left=total, right=chain).output

    return dsl.pipeline(two_hundred_tasks)


def nested() -> Any:
    """Three pipelines deep. Each calls the one below it twice: in a loop, and under a condition."""
    add = dsl.component(_add, base_image=_IMAGE)
    condition = getattr(dsl, "If", None) or dsl.Condition

    def around(inner: Any, name: str) -> Any:
        def outer(start: int = 1) -> None:
            total = add(left=start, right=1).output
            with dsl.ParallelFor([1, 2, 3]) as item:
                inner(start=item)
            with condition(total > 2):
                inner(start=total)

        return dsl.pipeline(outer, name=name)

    return around(around(small(), "middle"), "nested")


BUILT_IN: dict[str, Callable[[], Any]] = {"small": small, "200-tasks": two_hundred_tasks, "nested": nested}
