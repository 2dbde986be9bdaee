"""Confirms each apparent step in paired rounds, and narrows it to the revision that did it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from nightbench.analysis.steps import step_policy
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.search import search
from nightbench.experiments.sweep.interleaving import Claims
from nightbench.experiments.sweep.lab import SweepLab
from nightbench.model.experiment import Case, Comparison
from nightbench.model.subject import version_changes
from nightbench.model.sweep import ConfirmedStep
from nightbench.model.units import count
from nightbench.suites.contract import Selection

TRIAL = "trial"
"""The stage in which a revision between two others is first built and run."""

_MOST_SKIPPED = 8
"""Revisions that may fail in one range before its step is left among them."""


@dataclass
class Narrowing:
    lab: SweepLab
    notes: list[str] = field(default_factory=list)
    repeats: dict[tuple[int, Case], list[float]] = field(default_factory=dict)
    """By place and case: the values that the paired rounds gave."""
    claimed: int = 1
    """How many cases the whole sweep checks. They share its chance of a false step."""
    _counted: set[tuple[int, int, Case]] = field(default_factory=set)

    def steps(self, before: int, after: int, claims: Claims) -> Iterator[ConfirmedStep]:
        """Each search finds a case's first step in the range. What is left of the range is then checked again."""
        found: dict[tuple[int, int], dict[Case, Comparison]] = {}
        ranges = [(before, after, list(claims))]
        while ranges:
            start, end, cases = ranges.pop()
            compared = self.compared(start, end, claims, cases)
            changed = [case for case, each in compared.items() if each and each.is_change]
            while changed:
                span = search(_Revisions(self, start, claims), end - start, changed, _MOST_SKIPPED)
                good, bad = start + span.good, start + span.bad
                for case, each in self.compared(good, bad, claims, span.cases).items():
                    if each:
                        found.setdefault((good, bad), {})[case] = each
                ranges += [(bad, end, list(span.cases))] if bad < end else []
                ranges += [(start, good, list(span.cases[1:]))] if start < good and span.cases[1:] else []
                changed = [each for each in changed if each not in span.cases]
        return (self._step(*pair, found[pair]) for pair in sorted(found))

    def compared(
        self, before: int, after: int, claims: Claims, cases: Sequence[Case], traced: bool = False
    ) -> dict[Case, Comparison | None]:
        """Run two revisions side by side. Cases that the rounds could not decide are left out, and noted.

        If `traced`, those that run the same code get no rounds, and give None. An apparent step gets rounds regardless.
        """
        lab, pair = self.lab, (self.lab.sweep.revisions[before], self.lab.sweep.revisions[after])
        if not all(self._runs(place, claims) for place in (before, after)):
            return {}
        names, effect = " → ".join(each.name for each in pair), lab.bench.context.settings.analysis.minimum_effect
        asked = [
            PairedCase(case, claims[case].metric, step_policy(claims[case].change, effect, self.claimed))
            for case in cases
        ]
        pairing = lab.pairing(*pair)
        pairing.ask(asked)
        pairing.take_footprints(pairing.waiting if traced else ())
        if not pairing.is_finished:
            lab.tell(f"Checking {count(len(pairing.waiting), 'case')} of {names} in paired rounds")
        RoundDriver([pairing], before_each=lab.start_work).run()
        if obstacle := pairing.obstacle:
            lab.skip(pair[obstacle.side == "head"], obstacle.reason)
            return {}
        if pairing.disagreement:
            self._note(f"{names}: {pairing.disagreement}.")
            return {}
        for each in (each for each in asked if (before, after, each.case) not in self._counted):
            self._counted.add((before, after, each.case))
            for place, values in zip((before, after), zip(*each.pairs, strict=True), strict=False):
                self.repeats.setdefault((place, each.case), []).extend(values)
        decided = {each.case: pairing.comparison(each) for each in asked if each.judgement and each.judgement.is_answer}
        decided |= {each.case: None for each in asked if each.is_same_code}
        if undecided := [case for case in cases if case not in decided]:
            more = f" and {count(len(undecided) - 1, 'other case')}" if len(undecided) > 1 else ""
            self._note(f"{names}: can't tell whether {' '.join(undecided[0])}{more} changed.")
        return decided

    def _runs(self, place: int, claims: Claims) -> bool:
        lab, revision = self.lab, self.lab.sweep.revisions[place]
        if not lab.is_skipped(revision) and not lab.records.revision(revision):
            lab.start_work()
            lab.tell(f"Narrowing a step: trying {revision.name}")
            lab.measure(revision, TRIAL, Selection.of(claims))
        return not lab.is_skipped(revision)

    def _note(self, text: str) -> None:
        self.notes += [text] if text not in self.notes else []

    def _step(self, before: int, after: int, found: Mapping[Case, Comparison]) -> ConfirmedStep:
        old, new = self.lab.sweep.revisions[before], self.lab.sweep.revisions[after]
        versions = [each.subject.versions for each in map(self.lab.records.revision, (old, new)) if each]
        changes = version_changes(*versions)
        return ConfirmedStep(
            before=old,
            after=new,
            among=after - before,
            comparisons=tuple(sorted(found.values(), key=lambda each: -each.size)),
            other_changes=tuple(e for e in changes if e.package != new.package and new.name not in (e.head or "")),
        )


@dataclass
class _Revisions:
    """A sweep's revisions from `start` on. Any change counts, whichever way it goes."""

    narrowing: Narrowing
    start: int
    claims: Claims

    def brings(self, good: int, bad: int, cases: Sequence[Case]) -> Mapping[Case, bool]:
        found = self.narrowing.compared(self.start + good, self.start + bad, self.claims, cases, traced=True)
        return {case: bool(each and each.is_change) for case, each in found.items()}

    def explains(self, good: int, bad: int, case: Case) -> bool | None:
        return self.brings(good, bad, [case]).get(case)
