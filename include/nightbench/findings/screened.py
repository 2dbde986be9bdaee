"""Applies the screening's outcomes. They override the history."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.findings.environment import environment_rulings
from nightbench.findings.references import Background
from nightbench.findings.rulings import Ruling, explained_by, refutes
from nightbench.findings.suspects import Suspect
from nightbench.model.experiment import Experiment, Screened
from nightbench.model.finding import Coverage, FollowUp, Kind, Ledger, Shift
from nightbench.model.history import History, Origin
from nightbench.model.series import Series

Basis = Literal["history", "unchanged", "same_code", "undecided", "cleared", "changed"]

_BASES: dict[str, Basis] = {
    "no base": "history",
    "same code": "same_code",
    "worse": "changed",
    "better": "changed",
    "cleared": "cleared",
}
"""By outcome."""
_NIGHTS_UNTIL_LOST = 3


def _may_come_back(screened: Screened) -> bool:
    return (screened.nights_without_a_base or _NIGHTS_UNTIL_LOST) < _NIGHTS_UNTIL_LOST


@dataclass(frozen=True)
class Screenings:
    """Tonight's screenings, by series."""

    background: Background
    against_reference: dict[str, tuple[Screened, Experiment]]
    of_recovery: dict[str, Screened]
    is_off: bool
    """Without a budget no experiment will ever run, so the history decides."""

    @classmethod
    def of(
        cls,
        background: Background,
        experiments: Sequence[Experiment],
        is_off: bool = False,
        effect: float = MINIMUM_EFFECT,
    ) -> Self:
        experiments = [each.without_loose_clearings(background.history.series, effect) for each in experiments]
        tries = {(each.suite, each.attempt) for each in background.history.origins if each.run == background.run}
        tonight = [
            (each, found) for found in experiments if (found.suite, found.attempt) in tries for each in found.screened
        ]
        # A reference that fails keeps its place for some nights, or a passing fault would excuse all that came since.
        waiting = {each.series for each, found in tonight if _may_come_back(each) and not found.checks_recovery}
        tonight = [
            (each.but(outcome="undecided") if _may_come_back(each) else each, found)
            for each, found in tonight
            if each.series not in waiting or _may_come_back(each) or each.outcome == "worse"
        ]
        # One whose reference was lost may have been screened against a later subject too.
        tonight.sort(key=lambda pair: (pair[0].outcome != "no base", pair[1].reference or ""))
        return cls(
            background,
            {each.series: (each, found) for each, found in tonight if not found.checks_recovery},
            {each.series: each for each, found in tonight if found.checks_recovery},
            is_off,
        )

    def reference(self, series: Series) -> Origin | None:
        """Its reference or, if that was lost tonight, the later subject that it was screened against."""
        own, (_, experiment) = (
            self.background.references.get(series.id),
            self.against_reference.get(series.id, (0, None)),
        )
        used = self.background.origin(experiment.reference or "", series) if experiment else None
        return used if own and used and not self.background.same_code(own, used) else own

    def basis(self, series: Series) -> Basis:
        """What tonight's verdict on the series rests on."""
        if not (reference := self.reference(series)):
            return "history"
        if self.background.same_code(reference, self.background.tonight(series)):
            return "unchanged"
        if not (found := self.found(series)):
            return "history" if self.is_off else "undecided"
        return _BASES.get(found.outcome, "undecided")

    def found(self, series: Series) -> Screened | None:
        return self.against_reference[series.id][0] if series.id in self.against_reference else None

    def rests_on_history(self, suspect: Suspect) -> bool:
        """Whether no experiment can speak for the suspect's change: it is then repeated, and settled by the history."""
        background, good, tonight = self.background, suspect.good, suspect.tonight
        series = suspect.shift.series
        if self.basis(series) == "history" or not (reference := self.reference(series)):
            return True
        old, new = good.circumstances.benchmarks, tonight.circumstances.benchmarks
        if background.same_code(good, tonight):
            return self.basis(series) != "changed" and (new is None or old not in (None, new))
        if reference == background.references[series.id]:  # what lies before a stand-in has been cleared
            reference = background.held_to[series.id]
        is_untested = reference.run > good.run and not background.same_code(reference, good)
        return is_untested or (new is None and self.basis(series) in ("cleared", "same_code", "unchanged"))

    def rules_out(self, shift: Shift, effect: float) -> bool:
        """Whether the subject is known not to have caused a change of that size."""
        found, claimed = self.found(shift.series), shift.level / shift.baseline if shift.baseline else None
        if self.basis(shift.series) in ("unchanged", "same_code"):
            return True
        if not found or not found.comparison:
            return False
        return refutes(found.comparison, claimed, effect) or (claimed is None and found.outcome == "cleared")

    def on_suspects(self, suspects: Sequence[Suspect], effect: float) -> Iterator[Ruling]:
        """For suspects that an experiment speaks for: an environment finding, a suspicion that waits, or nothing."""
        not_the_code = set()
        for suspect in suspects:
            series = suspect.shift.series
            if self.basis(series) == "changed" or ((found := self.found(series)) and found.with_old_builds):
                continue
            is_same_code = self.background.same_code(suspect.good, suspect.tonight)
            if is_same_code or self.rules_out(suspect.shift, series.metric.minimum_effect or effect):
                not_the_code.add(series.id)
            elif self.basis(series) == "undecided":
                _, experiment = self.against_reference.get(series.id, (None, None))
                notes = experiment.warnings if experiment else ()
                yield Ruling(suspect, "none", " ".join(["Its experiment goes on next night.", *notes]), quiet=True)
        yield from environment_rulings(self.background, suspects, not_the_code)

    def changes(self) -> Iterator[Ruling]:
        """The slowdowns and improvements that fresh rounds have repeated."""
        background = self.background
        for series in self._judged():
            if self.basis(series) != "changed" or not (reference := self.reference(series)):
                continue
            found, experiment = self.against_reference[series.id]
            assert found.comparison
            base, ratio = found.comparison.base, found.comparison.ratio
            kind: Kind = "regression" if found.outcome == "worse" else "improvement"
            if earlier := background.proven.get(series.id):
                if kind == "improvement":
                    continue  # it is a recovery
                base = earlier.eased or earlier.level
            level = found.comparison.head if ratio is None else base * ratio
            yield explained_by(self._moved(series, kind, reference, base, level), experiment, found.comparison)

    def changes_of_the_toolchain(self, effect: float) -> Iterator[Ruling]:
        """The changes that went away when both sides were built afresh."""
        for series in self._judged():
            found, reference = self.found(series), self.reference(series)
            if not (found and reference and (old := found.with_old_builds) and found.comparison):
                continue
            if refutes(found.comparison, old.ratio, series.metric.minimum_effect or effect):
                changes = self.against_reference[series.id][1].toolchain_changes
                suspect = self._moved(series, "environment", reference, old.base, old.head)
                remark = "The change went away when the reference was built afresh, so it comes from how it is built."
                yield Ruling(suspect, "experiment", remark, old.interval, changes=changes)

    def _moved(self, series: Series, kind: Kind, reference: Origin, baseline: float, level: float) -> Suspect:
        """A change that an experiment measured. It dates from the first run of tonight's subject."""
        background = self.background
        first = tonight = background.tonight(series)
        for origin in background.history.tracks[series.id].origins[::-1]:
            if not background.same_code(origin, tonight):
                break
            first = origin
        before, after = (background.point(each, series) for each in (reference, first))
        shift = Shift(
            series=series,
            baseline=baseline,
            level=level,
            latest=level,
            good_run=reference.run,
            first_run=first.run,
            qualifier=background.qualifiers[series.id],
            points=None if before is None or after is None else (before, after),
        )
        return Suspect(shift, kind, reference, first, tonight, True)

    def follow_up(self, finding: str, shift: Shift) -> FollowUp | None:
        """For a slowdown that an experiment showed. A faster machine must not pass for its recovery."""
        background, series = self.background, shift.series
        before, found, recovery = (
            background.origin(shift.good_run, series),
            self.found(series),
            self.of_recovery.get(series.id),
        )
        if before and background.same_code(before, background.tonight(series)):
            return FollowUp(finding=finding, series=series.id, latest=shift.baseline, recovered=True)
        if not (found and found.outcome == "better" and found.comparison and self._is_settled(series)):
            return None
        level = (shift.eased or shift.level) * (found.comparison.ratio or 0)
        if recovery and recovery.outcome == "same code":
            level = shift.baseline
        elif recovery and recovery.comparison and recovery.comparison.ratio is not None:
            level = shift.baseline * recovery.comparison.ratio
        if recovery and recovery.outcome != "no base":
            is_back = recovery.outcome != "worse"
        else:
            is_back = abs(level - shift.baseline) < abs(shift.level - shift.baseline) / 4
        seen = FollowUp(finding=finding, series=series.id, latest=level)
        return seen.but(recovered=True) if is_back else seen.but(eased=(background.run, level))

    def moved_references(self) -> dict[str, str]:
        """A reference moves to tonight's subject once a change has been found, and past a subject that is lost."""
        background, moved = self.background, {}
        for series in self._judged():
            if not (reference := self.reference(series)):
                continue
            found = self.found(series)
            if (self.basis(series) == "changed" and self._is_settled(series)) or (found and found.outcome == "no base"):
                moved[series.id] = background.run
            elif reference != background.references[series.id]:
                moved[series.id] = reference.run
            elif series.id in background.proven:
                moved[series.id] = background.held_to[series.id].run
        return moved

    def turns(self) -> tuple[list[str], list[str]]:
        """Where references take turns: the series that were cleared, and those that were screened against their own."""
        background, cleared, own = self.background, [], []
        for series in (each for each in self._judged() if each.suite in background.takes_turns):
            if (found := self.found(series)) and (found.comparison or found.outcome == "same code"):
                is_same = not found.comparison or found.comparison.verdict == "same"
                # The improvement of an open slowdown must not be passed over either.
                is_passed = is_same or (found.outcome == "cleared" and series.id not in background.proven)
                cleared += [series.id] if is_passed else []
                own += [series.id] if self.reference(series) == background.held_to.get(series.id) else []
        return cleared, own

    def coverage(self, effect: float) -> dict[str, Coverage]:
        by_suite: dict[str, list[Series]] = {}
        for series in self._judged():
            by_suite.setdefault(series.suite, []).append(series)
        coverage = {}
        for suite, judged in by_suite.items():
            cleared = [each for series in judged if self.basis(series) == "cleared" and (each := self.found(series))]
            by_share = [each for each in cleared if not (each.comparison and each.comparison.resolution)]
            bounds = [each.bound or effect for each in by_share] or ([effect] if cleared else [])
            waiting = [each for series in judged if self.basis(series) == "undecided" and (each := self.found(series))]
            counts, bounded = Counter[str](map(self.basis, judged)), sum(each.outcome == "bounded" for each in waiting)
            counts["undecided"] -= bounded
            coverage[suite] = Coverage(
                **counts,
                bounded=bounded,
                too_noisy=sum(bool(each.comparison and each.comparison.is_too_noisy) for each in waiting),
                precision=statistics.median_high(bounds) if bounds else None,
                worst_precision=max(bounds, default=None),
                at_resolution=len(cleared) - len(by_share),
            )
        return coverage

    def _is_settled(self, series: Series) -> bool:
        """An improvement of an open slowdown is dealt with only once it is known whether all of that is gone."""
        found, recovery = self.found(series), self.of_recovery.get(series.id)
        is_recovering = found and found.outcome == "better" and series.id in self.background.proven
        return not is_recovering or bool(recovery and recovery.outcome not in ("undecided", "bounded"))

    def _judged(self) -> list[Series]:
        measured = map(self.background.history.series.__getitem__, self.background.qualifiers)
        return [series for series in measured if series.metric.alerts]


def without_loose_clearings(
    ledger: Ledger, experiments: Sequence[Experiment], history: History, effect: float
) -> Ledger:
    """A ledger from before format 3 counts series as cleared that were too noisy to tell. Count them as undecided."""
    for experiment in (
        each for each in experiments if ledger.format < 3 and ledger.analysed.get(each.suite) == each.attempt
    ):
        strict = experiment.without_loose_clearings(history.series, effect).screened
        loose = [new.series for old, new in zip(experiment.screened, strict, strict=True) if old != new]
        if loose and not experiment.checks_recovery and (old := ledger.coverage.get(experiment.suite)):
            counts = {"cleared": old.cleared - len(loose), "undecided": old.undecided + len(loose)}
            coverage = old.but(**counts, precision=effect, worst_precision=effect)
            ledger = ledger.but(
                coverage=ledger.coverage | {experiment.suite: coverage}, undecided=(*ledger.undecided, *loose)
            )
    return ledger
