"""Paired rounds as they are stored: what each gave, and with which builds."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Literal

from pydantic import AwareDatetime

from nightbench.model.document import Document, Value
from nightbench.model.experiment import Case
from nightbench.model.result import Omission
from nightbench.model.subject import VersionChange

SideName = Literal["base", "head"]
SIDES: tuple[SideName, SideName] = ("base", "head")


class Builds(Value):
    """The builds of both sides."""

    id: str = ""
    are_alike: bool = True
    """Whether they are known to have been made at the same time, or hold nothing that was built here."""
    differ_in_toolchain: bool = False
    toolchain_changes: tuple[VersionChange, ...] = ()
    """What building them afresh has changed."""


class Obstacle(Value):
    """Why one side can give no rounds."""

    side: SideName
    reason: str
    is_in_the_build: bool = False


class LoggedRound(Value):
    """One without values only records that the sides were built afresh, or that one would not build."""

    time: AwareDatetime
    builds: Builds = Builds()
    values: tuple[tuple[Case, float | None, float | None], ...] = ()
    """Each case that was asked for, with the base's value and the head's."""
    omissions: tuple[tuple[Omission, ...], tuple[Omission, ...]] = ((), ())
    timed_out: tuple[SideName, ...] = ()
    disagreement: str | None = None
    """How the two sides' answers differ, if they do."""
    obstacle: Obstacle | None = None


def rounds_of(
    cases: Sequence[tuple[Case, Sequence[tuple[float, float]]]],
    time: datetime,
    builds: Builds,
    disagreement: str | None,
) -> list[LoggedRound]:
    """The rounds that an earlier format kept case by case."""
    return [
        LoggedRound(
            time=time + timedelta(microseconds=number),
            builds=builds,
            values=tuple((case, *pairs[number]) for case, pairs in cases if number < len(pairs)),
            disagreement=disagreement,
        )
        for number in range(max((len(pairs) for _, pairs in cases), default=0))
    ]


class StoredRounds(Document):
    format: int = 3
    rounds: tuple[LoggedRound, ...]
