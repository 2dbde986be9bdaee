"""`[[suites.<name>.rules]]`: how some of a suite's benchmarks are judged."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from nightbench.model.measurement import Direction, Measurement
from nightbench.model.section import Section
from nightbench.readers.units import unit_of

_TAIL = re.compile(
    r"(?<![a-z0-9])(?:(?:p|pct|percentile)[ _.(-]?(?:0\.)?9\d{1,3}(?:\.\d+)?(?![a-z0-9])"
    r"|9\d(?:\.\d+)?(?:th|%)?[ _-]?(?:percentile|pct|%?ile))",
    re.IGNORECASE,
)


class Limit(NamedTuple):
    value: float
    unit: str | None
    """None for a plain number, which is in the metric's own unit."""


def _limit(given: object) -> object:
    if isinstance(given, int | float) and not isinstance(given, bool):
        return Limit(given, None)
    if isinstance(given, Limit):
        return given
    parts = re.fullmatch(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([^\d\s,.].*?)?\s*", str(given)[:100])
    if not parts:
        raise ValueError(
            f'{given!r} is not a limit: write a number with a decimal point and its unit, such as "2.5 ms"'
        )
    if not parts[2]:
        return Limit(float(parts[1]), None)
    unit = unit_of(parts[2])
    return Limit(unit.convert(float(parts[1])), unit.name)


class Rule(Section):
    match: str = Field(min_length=1)
    """A glob on the benchmark."""
    metric: str | None = None
    minimum_effect: float | None = Field(default=None, gt=0, lt=1)
    limit: Annotated[Limit, BeforeValidator(_limit)] | None = None
    better: Direction | None = None
    ignore: bool | None = None
    was: str | None = Field(default=None, min_length=1)
    """The benchmark's earlier name. If both end with `*`, that stands for the same text in both."""

    @model_validator(mode="after")
    def _renames_one_to_one(self) -> Self:
        if self.was and (self.was.endswith("*") != self.match.endswith("*") or self.was == self.match):
            raise ValueError("`match` and `was` must be two whole names, or two beginnings that each end with *")
        return self

    def earlier_name(self, benchmark: str) -> str | None:
        if self.was and self.was.endswith("*") and benchmark.startswith(self.match[:-1]):
            return self.was[:-1] + benchmark.removeprefix(self.match[:-1])
        return self.was if benchmark == self.match else None

    def matches(self, found: Measurement) -> bool:
        is_named = found.benchmark == self.match or fnmatchcase(found.benchmark, self.match)
        is_named = is_named or bool(self.earlier_name(found.benchmark))  # there, brackets are no glob
        return is_named and (self.metric or found.metric.name).lower() == found.metric.name.lower()

    def limit_for(self, unit: str) -> float | None:
        """A limit in seconds says nothing about the same benchmark's memory."""
        if self.limit and (self.limit.unit, unit) == ("%", "ratio"):
            return self.limit.value / 100
        return self.limit.value if self.limit and self.limit.unit in (None, unit) else None


def ruled(found: Measurement, rules: Sequence[Rule], *, hide_tails: bool) -> Measurement:
    """With the metric as the rules have it. A later rule wins."""
    is_tail = hide_tails and _TAIL.search(f"{found.benchmark} {found.metric.name}")
    metric = found.metric.but(alerts=False) if is_tail else found.metric
    for rule in (each for each in rules if each.matches(found)):
        changes = {"minimum_effect": rule.minimum_effect, "limit": rule.limit_for(metric.unit), "better": rule.better}
        if metric.role == "failure":  # a limit on a benchmark's time must not excuse a quicker failure
            changes = {}
        metric = metric.but(**{key: value for key, value in changes.items() if value is not None})
        if rule.ignore:
            metric = metric.but(alerts=False, limit=None)
        elif rule.ignore is False or (is_tail and _TAIL.search(f"{rule.match} {rule.metric}")):
            metric = metric.but(alerts=True)
    return found if metric is found.metric else found.but(metric=metric)


def earlier_names(benchmark: str, rules: Sequence[Rule]) -> list[str]:
    """The latest first. One that was renamed twice has a rule for each time."""
    names = [benchmark]
    for rule in reversed(rules):
        names += filter(None, [rule.earlier_name(names[-1])])
    return names[1:]


def idle_rules(suite: str, rules: Sequence[Rule], measurements: Sequence[Measurement]) -> Iterator[str]:
    """A warning for each rule that does nothing."""
    for number, rule in enumerate(rules, 1):
        name = f"Rule {number} of {suite} ({rule.match!r}{f', {rule.metric}' if rule.metric else ''})"
        if not (matched := [each for each in measurements if rule.matches(each)]):
            if not any(rule.match == other.was for other in rules):
                yield f"{name} matches nothing that was measured"
        elif rule.limit and all(rule.limit_for(each.metric.unit) is None for each in matched):
            units = ", ".join(sorted({each.metric.unit or "no unit" for each in matched}))
            yield f"{name} has a limit in {rule.limit.unit}, but what it matches is in {units}"
