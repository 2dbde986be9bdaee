"""A change in one series' level. Every page of the site draws the same list of them."""

import math
from typing import Literal

from nightbench.model.document import Document, Value
from nightbench.model.measurement import factor


class StepCause(Value):
    text: str
    revision: str | None = None
    """The one commit or release that brought the step, as `DatedRevision.key` spells it."""
    link: str | None = None
    """That commit's page."""


class SeriesStep(Value):
    series: str
    since: str
    """The last run that is known to be at the old level."""
    run: str
    """The first run at the new level, which dates the step."""
    before: float
    after: float
    cause: StepCause | None = None
    """None until it has its place in the history, whose versions then say what changed."""
    evidence: Literal["experiment", "history"]
    is_settled: bool = True
    is_recovery: bool = False
    finding: str | None = None
    nights: tuple[str, ...] = ()
    """The first night at the new level, and the one that confirmed it."""
    sweeps: tuple[str, ...] = ()
    """The ids of those that confirmed it."""
    again: tuple[str, ...] = ()
    """Other runs at which the points take this step: a sweep places a revision at its own date, not at the night's."""

    @property
    def rises(self) -> bool:
        return self.after > self.before

    @property
    def height(self) -> float:
        """The logarithm of its factor, negative if it falls. A step from or to zero counts as a thousandfold."""
        size = math.log(min(factor(self.before, self.after), 1000))
        return size if self.rises else -size


class TracedStep(Value):
    """The end of a search for the cause of an earlier night's step."""

    series: str
    finding: str
    now_in: str
    """The finding that holds the series from then on."""
    cause: StepCause


class NightSteps(Value):
    """What one night established."""

    tries: str
    """A digest of the results that it was read for."""
    steps: tuple[SeriesStep, ...] = ()
    traced: tuple[TracedStep, ...] = ()


class StepArchive(Document):
    """A cache of the nights' evidence, so that a report need not read every night."""

    nights: dict[str, NightSteps] = {}
