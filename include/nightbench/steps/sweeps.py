"""The steps that sweeps confirmed, and where a night's subject stands among a sweep's revisions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from nightbench.model.experiment import Case, qualified, qualifier_of
from nightbench.model.history import History
from nightbench.model.step import SeriesStep, StepCause
from nightbench.model.sweep import ConfirmedStep, Sweep
from nightbench.report.sweep import revision_of

_SHORTEST_HASH = 7


@dataclass(frozen=True)
class SweptRange:
    sweep: Sweep
    history: History
    _places: dict[str, int | None] = field(default_factory=dict)

    def steps(self) -> Iterator[SeriesStep]:
        for step in self.sweep.steps:
            since, run = map(self.sweep.run_of, (step.before, step.after))
            series = self._series_in(run)
            for each in (each for each in step.comparisons if each.case in series and each.base != each.head):
                yield SeriesStep(
                    series=series[each.case],
                    since=since,
                    run=run,
                    before=each.base,
                    after=each.head,
                    cause=_cause(step),
                    evidence="experiment",
                    sweeps=(self.sweep.id,),
                )

    def overlaps(self, night: SeriesStep, swept: SeriesStep) -> bool:
        """Whether the two span some of the same revisions. Where the night's are not in the range, the dates tell."""
        old, new = (self.history.blocks.get((run, self.sweep.request.suite)) for run in (night.since, night.run))
        if not (old and new and self.history.code_changes(old.origin, new.origin)):
            return False
        first, last = self._place(old.origin.versions), self._place(new.origin.versions)
        if first is None and last is None:
            return overlap_in_time(night, swept)
        return (first is None or first < self._runs[swept.run]) and (last is None or last > self._runs[swept.since])

    def _series_in(self, run: str) -> dict[Case, str]:
        block = self.history.blocks.get((run, self.sweep.request.suite))
        measured = [self.history.series[f"{number:016x}"] for number in block.series.tolist()] if block else []
        return {
            (name, each.metric.name): each.id
            for each in measured
            for name in (each.benchmark, qualified(each.benchmark, qualifier_of(each)))
        }

    def _place(self, versions: str) -> int | None:
        if versions not in self._places:
            named = self.history.versions[versions]
            hashes = (word for each in named.values() for word in re.findall(rf"[0-9a-f]{{{_SHORTEST_HASH},}}", each))
            keys = [*(f"{name}=={each}" for name, each in named.items()), *(each[:_SHORTEST_HASH] for each in hashes)]
            self._places[versions] = next((self._keys[key] for key in keys if key in self._keys), None)
        return self._places[versions]

    @cached_property
    def _keys(self) -> dict[str, int]:
        revisions = enumerate(self.sweep.revisions)
        return {each.key[:_SHORTEST_HASH] if each.commit else each.key: place for place, each in revisions}

    @cached_property
    def _runs(self) -> dict[str, int]:
        sides = {each.key for step in self.sweep.steps for each in (step.before, step.after)}
        return {self.sweep.run_of(each): at for at, each in enumerate(self.sweep.revisions) if each.key in sides}


def overlap_in_time(one: SeriesStep, other: SeriesStep) -> bool:
    return one.since < other.run and other.since < one.run


def _cause(step: ConfirmedStep) -> StepCause:
    if step.among > 1:
        return StepCause(text=revision_of(step))
    return StepCause(text=revision_of(step), revision=step.after.key, link=step.after.commit and step.after.commit.link)
