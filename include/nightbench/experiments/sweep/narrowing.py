"""Confirms each apparent step in paired rounds, and narrows it to the revision that did it."""

import logging
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from nightbench.analysis.steps import settle
from nightbench.experiments.rounds import disagreement
from nightbench.experiments.sweep.interleaving import Claim, Claims
from nightbench.experiments.sweep.lab import SweepLab
from nightbench.model.experiment import Case, Comparison
from nightbench.model.subject import version_changes
from nightbench.model.sweep import ConfirmedStep
from nightbench.model.units import count
from nightbench.suites.contract import Selection

log = logging.getLogger(__name__)

TRIAL = "trial"
"""The stage in which a revision between two others is first built and run."""

_MOST_MISSES = 3
_MOST_SKIPPED = 8
"""Revisions that may fail in one range before its step is left among them."""


@dataclass
class Narrowing:
    lab: SweepLab
    notes: list[str] = field(default_factory=list)
    repeats: dict[tuple[int, Case], list[float]] = field(default_factory=dict)
    """By place and case: the values that the paired rounds gave."""

    def steps(self, before: int, after: int, claims: Claims) -> Iterator[ConfirmedStep]:
        return self._narrowed(before, after, claims, self._confirmed(before, after, claims))

    def _narrowed(
        self, before: int, after: int, claims: Claims, found: Mapping[Case, Comparison]
    ) -> Iterator[ConfirmedStep]:
        """What neither half of the range explains stays a step of the whole range."""
        claims = {case: Claim(claims[case].metric, _log_ratio(each)) for case, each in found.items()}
        left = dict(found)
        if found and (middle := self._middle(before, after, claims)) is not None:
            for half in ((before, middle), (middle, after)):
                in_half = self._confirmed(*half, claims)
                left = {case: each for case, each in left.items() if case not in in_half}
                yield from self._narrowed(*half, claims, in_half)
        if left:
            yield self._step(before, after, left)

    def _middle(self, before: int, after: int, claims: Claims) -> int | None:
        lab = self.lab
        for place in sorted(range(before + 1, after), key=lambda each: abs(2 * each - before - after))[:_MOST_SKIPPED]:
            revision = lab.sweep.revisions[place]
            if not lab.is_skipped(revision) and not lab.records.revision(revision):
                lab.start_work()
                log.info("Narrowing %s: trying %s", count(after - before, "revision"), revision.name)
                lab.measure(revision, TRIAL, Selection.of(claims))
            if not lab.is_skipped(revision):
                return place
        return None

    def _confirmed(self, before: int, after: int, claims: Claims) -> dict[Case, Comparison]:
        lab, pair = self.lab, (self.lab.sweep.revisions[before], self.lab.sweep.revisions[after])
        record, names = lab.records.pair(*pair), " → ".join(each.name for each in pair)
        values, is_announced = dict(record.values), False
        while True:
            verdicts = {case: self._verdict(case, claim, values.get(case, ())) for case, claim in claims.items()}
            waiting = [c for c, found in verdicts.items() if not found and values.get(c, ()).count(None) < _MOST_MISSES]
            if not waiting or record.disagreement or any(map(lab.is_skipped, pair)):
                break
            lab.start_work()
            if not is_announced:
                log.info("Checking %s of %s in paired rounds", count(len(waiting), "case"), names)
                is_announced = True
            if sides := lab.round(pair, Selection(exactly=frozenset(waiting))):
                old, new = (side.found for side in sides)
                for case in waiting:
                    both = (old[case].value, new[case].value) if case in old and case in new else None
                    values[case] = (*values.get(case, ()), both)
                record = record.but(values=tuple(values.items()), disagreement=disagreement(*sides))
                lab.records.keep_pair(*pair, record)
        for case in claims:
            for place, value in (
                each for both in values.get(case, ()) if both for each in zip((before, after), both, strict=True)
            ):
                self.repeats.setdefault((place, case), []).append(value)
        if record.disagreement:
            self.notes.append(f"{names}: {record.disagreement}.")
            return {}
        if undecided := [case for case, found in verdicts.items() if not found or found.verdict == "inconclusive"]:
            more = f" and {count(len(undecided) - 1, 'other case')}" if len(undecided) > 1 else ""
            self.notes.append(f"{names}: paired rounds could not decide {' '.join(undecided[0])}{more}.")
        return {case: found for case, found in verdicts.items() if found and found.is_change}

    def _verdict(self, case: Case, claim: Claim, rounds: tuple[tuple[float, float] | None, ...]) -> Comparison | None:
        effect = claim.metric.minimum_effect or self.lab.bench.context.settings.analysis.minimum_effect
        return settle(case[0], claim.metric, [each for each in rounds if each], claim.change, effect)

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


def _log_ratio(found: Comparison) -> float:
    return math.log(found.ratio) if found.ratio and found.ratio > 0 else math.copysign(1, found.head - found.base)
