"""Screens one suite: each judged series against its reference, the likeliest first, for as long as the time lasts."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Protocol

import numpy as np

from nightbench.analysis.changepoints import Floats
from nightbench.analysis.odds import SIZES, carried_over
from nightbench.analysis.rule import Policy
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.guards import SHARE_FOR_CHECKS, Guard, checks_in_rotation, is_reached
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.priors import fits_of_the_points
from nightbench.experiments.shares import WHOLE, Share
from nightbench.findings.references import Background
from nightbench.model.experiment import Comparison, Experiment, Outcome, Screened, qualified
from nightbench.model.history import Origin
from nightbench.model.rounds import Builds, rounds_of
from nightbench.model.series import Series
from nightbench.model.units import change, count
from nightbench.report.wording import some

log = logging.getLogger(__name__)

FALSE_ALARMS = 0.002
"""For one suite in one night, which makes less than one a year."""

_SUSPECTED = 6.0
"""In log odds: the most that the history may hold a series back, and where the check of a recovery starts."""
_MOST_FOR_A_RECOVERY = 130


class ScreeningLab(Protocol):
    @property
    def remaining(self) -> float:
        """Seconds."""

    def pairing(self, base: Origin) -> Pairing:
        """Of that run's subject and tonight's."""

    def explain(self, experiment: Experiment, base: Origin, worse: Sequence[Comparison]) -> Experiment:
        """Add both subjects, and the culprits of these slowdowns."""


@dataclass
class _ScreenedCase:
    series: Series
    rounds: PairedCase
    carried: Floats
    """The fits of the rounds with earlier subjects."""
    guard: Guard
    is_traced: bool = False
    is_followed_up: bool = False
    is_explained: bool = False


@dataclass
class _SameBase:
    """The series that are screened against one subject."""

    experiment: Experiment
    base: Origin
    pairing: Pairing
    cases: list[_ScreenedCase] = field(default_factory=list)

    def outcome(self, case: _ScreenedCase) -> Outcome:
        obstacle, outcome = self.pairing.obstacle, self.pairing.outcome(case.rounds)
        is_lost = case.rounds.missing_on == "base" or (obstacle and obstacle.side == "base")
        return "no base" if is_lost and outcome == "undecided" else outcome

    @property
    def worse(self) -> list[_ScreenedCase]:
        """Those whose cause is to be found."""
        return [] if self.experiment.checks_recovery else [each for each in self.cases if self.outcome(each) == "worse"]


def screening_policy(effect: float, cases: int) -> Policy:
    return Policy(effect, FALSE_ALARMS, cases)


def to_screen(background: Background, suite: str) -> list[Series]:
    """The suite's series whose reference is another subject than tonight's."""
    series = (background.history.series[key] for key in background.references)
    return [
        each
        for each in series
        if each.suite == suite and not background.same_code(background.references[each.id], background.tonight(each))
    ]


class SuiteScreening:
    def __init__(
        self,
        background: Background,
        suite: str,
        earlier: Iterable[tuple[Origin, Experiment]],
        lab: ScreeningLab,
        effect: float,
        share: Share = WHOLE,
    ) -> None:
        """`earlier` holds the suite's last screenings, oldest first, each with the origin of its head."""
        self.background, self.lab, self.budget = background, lab, lab.remaining
        self.head = background.whole.blocks[background.run, suite].origin
        self.groups, self.pairings = list[_SameBase](), list[Pairing]()
        self._overrun: str | None = None
        self._logged = 0
        self.all_earlier = [(each, found, head) for head, found in earlier for each in found.screened]
        self._by_series: dict[str, list[tuple[Screened, Experiment, Origin]]] = defaultdict(list)
        for entry in self.all_earlier:
            self._by_series[entry[0].series].append(entry)
        nights = (each for each in reversed(background.whole.origins) if each.suite == suite and each.is_night)
        self._last_night = next((each for each in nights if each.run < self.head.run), None)
        self.earlier = {
            (each.series, found.checks_recovery): (each, found, head) for each, found, head in self.all_earlier
        }
        series = to_screen(background, suite)
        self.policy = screening_policy(effect, len(series))
        own, fits = share.of(each.benchmark for each in series), fits_of_the_points(background, series, effect)
        self._enter([(each, its, background.references[each.id]) for each, its in fits if each.benchmark in own])

    @property
    def is_finished(self) -> bool:
        return all(each.pairing.is_finished and not each.experiment.unexplained for each in self.groups)

    def run(self, keep: Callable[[list[Experiment]], None] = lambda _: None) -> list[Experiment]:
        """`keep` gets the outcomes before each search for a cause, so that a kill during that loses no slowdown."""

        def explain() -> None:
            for group in (each for each in self.groups if each.worse and not each.experiment.recent):
                group.experiment = group.experiment.but(recent=self._recent(group))
            keep(self.experiments())
            for group in self.groups:
                if not all(each.is_explained for each in group.worse):
                    worse = [group.pairing.comparison(each.rounds) for each in group.worse]
                    group.experiment = self.lab.explain(group.experiment, group.base, [*filter(None, worse)])
                    for each in group.worse:
                        each.is_explained = True

        def has_unexplained() -> bool:
            return not all(each.is_explained for group in self.groups for each in group.worse)

        driver = RoundDriver(self.pairings, self._after_each_round)
        driver.run_and_explain(lambda: self.lab.remaining, has_unexplained, explain)
        until = max(0, self.lab.remaining - self.budget * SHARE_FOR_CHECKS)
        for _ in checks_in_rotation(self._to_check()) if self.lab.remaining else ():
            driver.run_and_explain(lambda: self.lab.remaining, has_unexplained, explain)
            # One footprint that has missed a slowdown puts them all in doubt.
            has_missed = any(each.rounds.has_one_footprint for group in self.groups for each in group.worse)
            if self.lab.remaining <= (0 if has_missed else until):
                break
        self._overrun = driver.overrun(self.budget)
        return self.experiments()

    def experiments(self) -> list[Experiment]:
        """As they stand."""
        return [self._experiment(group) for group in self.groups]

    def _enter(self, entries: Sequence[tuple[Series, Floats, Origin]], checks_recovery: bool = False) -> None:
        background, added = self.background, dict[int, list[PairedCase]]()
        for series, fits, base in entries:
            group = self._group(base, series.suite, checks_recovery)
            last, experiment, head = self.earlier.get((series.id, checks_recovery), (None, None, None))
            its_base = background.origin(experiment.reference or "", series) if experiment else None
            carried = np.zeros(len(SIZES))
            if last and experiment and head and its_base and background.same_code(its_base, base):
                if background.same_code(head, self.head):
                    self._go_on_from(experiment, head, group)
                elif last.fits:
                    carried = carried_over(np.array(last.fits))
            # An open slowdown is resolved only by an improvement, so that must not be overlooked.
            policy = replace(self.policy, both_ways=series.id in background.proven and not checks_recovery)
            case = qualified(series.benchmark, background.qualifiers[series.id]), series.metric.name
            prior, seconds = np.maximum(fits, -_SUSPECTED) + carried, last.seconds if last else None
            rounds = PairedCase(case, series.metric, policy, prior, seconds)
            if checks_recovery:  # the finding stays open until this is decided
                rounds = replace(rounds, policy=replace(policy, most_rounds=_MOST_FOR_A_RECOVERY), least_odds=2)
            history = np.zeros(len(SIZES)) if checks_recovery else np.maximum(fits, -_SUSPECTED)
            before = [each for each, found, _ in self._by_series[series.id] if found.checks_recovery == checks_recovery]
            group.cases.append(_ScreenedCase(series, rounds, carried, Guard(rounds, history, before)))
            added.setdefault(self.groups.index(group), []).append(group.cases[-1].rounds)
        for place, cases in added.items():
            self.groups[place].pairing.ask(cases)

    def _take_footprints(self) -> None:
        for group in self.groups:
            if new := [each for each in group.cases if not each.is_traced]:
                group.pairing.take_footprints([each.rounds for each in new])
                for each in new:
                    each.guard.apply()
                    each.is_traced = True
                    if each.rounds.carried or each.rounds.has_one_footprint:  # no longer a guess
                        each.carried = np.zeros(len(SIZES))
                group.pairing.ask(each.rounds for each in new)

    def _to_check(self) -> list[Guard]:
        """A subject with the same files as its reference, or as last night's, gives no cause for it."""
        seen = {found.files[1] for _, found, head in self.all_earlier if found.files and head.run < self.head.run}
        groups = (each for each in self.groups if (files := each.pairing.files) and files[1] not in {*seen, files[0]})
        return [each.guard for group in groups for each in group.cases]

    def _is_reached(self, group: _SameBase, case: _ScreenedCase) -> bool | None:
        footprints, last = case.rounds.footprints, self._last_night
        if footprints and last and self.background.same_code(last, group.base):
            return not case.rounds.has_one_footprint
        kept = (each.kept for each, _, head in self._by_series[case.series.id] if head == last)
        return is_reached(footprints, next((each.footprints for each in kept if each), None))

    def _group(self, base: Origin, suite: str, checks_recovery: bool) -> _SameBase:
        alike = [each for each in self.groups if self.background.same_code(each.base, base)]
        if group := next((each for each in alike if each.experiment.checks_recovery == checks_recovery), None):
            return group
        blank = Experiment(suite=suite, attempt=self.head.attempt, reference=base.run, checks_recovery=checks_recovery)
        if not alike:
            self.pairings.append(self.lab.pairing(base))
        self.groups.append(_SameBase(blank, base, alike[0].pairing if alike else self.pairings[-1]))
        return self.groups[-1]

    def _go_on_from(self, earlier: Experiment, its_head: Origin, group: _SameBase) -> None:
        """Take over the profiles of a screening of the same two subjects and, from an earlier format, its rounds."""
        group.experiment = group.experiment.but(profiles=group.experiment.profiles or earlier.profiles)
        held = [(each.comparison.case, each.pairs) for each in earlier.screened if each.comparison and each.pairs]
        if not group.pairing.log.rounds:
            for each in rounds_of(held, its_head.time, Builds(id="unrecorded", are_alike=False), None):
                group.pairing.log.add(each)

    def _before_tonight(self, series: Series, base: Origin) -> list[tuple[Screened, Origin]]:
        """The series' screenings against that subject on the last nights, newest first, each with its head."""
        background = self.background
        own = reversed(self._by_series[series.id])
        bases = ((each, background.origin(found.reference or "", series), head) for each, found, head in own)
        return [
            (each, head)
            for each, its, head in bases
            if head.run < self.head.run and its and background.same_code(its, base)
        ]

    def _recent(self, group: _SameBase) -> str | None:
        """The last run that had no such slowdown, or else the last with another subject.

        Starting there saves steps, and passes over a slow commit that was reverted in between.
        """
        series = group.worse[0].series
        passed = (
            head
            for each, head in self._before_tonight(series, group.base)
            if each.outcome in ("same code", "cleared", "bounded")
        )
        found = next((each for each in passed if not self.background.same_code(each, self.head)), None)
        return origin.run if (origin := found or self.background.later_subject(series)) else None

    def _follow_up(self) -> None:
        """Start the comparisons that new outcomes call for."""
        background = self.background
        for group, case in [(g, each) for g in self.groups if not g.experiment.checks_recovery for each in g.cases]:
            if case.is_followed_up or (outcome := group.outcome(case)) not in ("better", "no base"):
                continue
            series, case.is_followed_up = case.series, True
            if outcome == "better" and (shift := background.proven.get(series.id)):
                before = background.origin(shift.good_run, series) or group.base
                self._enter([(series, np.full(len(SIZES), _SUSPECTED), before)], checks_recovery=True)
            later = background.later_subject(series) if outcome == "no base" else None
            if later and not background.same_code(later, group.base):
                self._enter([(series, case.rounds.prior, later)])

    def _after_each_round(self) -> None:
        """Footprints are taken as soon as a series is entered, and can bring outcomes of their own."""
        for group in self.groups:
            if restored := [each.rounds for each in group.cases if each.guard.restore()]:
                group.pairing.ask(restored)
        self._follow_up()
        while not all(each.is_traced for group in self.groups for each in group.cases):
            self._take_footprints()
            self._follow_up()
        self._log_progress()

    def _log_progress(self) -> None:
        """At every twentieth of the series."""
        outcomes = [group.outcome(each) for group in self.groups for each in group.cases]
        settled = sum(each in ("same code", "cleared", "worse", "better") for each in outcomes)
        if outcomes and (twentieths := 20 * settled // len(outcomes)) > self._logged:
            self._logged, spent = twentieths, self.budget - self.lab.remaining
            log.info("%d of %d series are settled after %.0f s", settled, len(outcomes), spent)

    def _experiment(self, group: _SameBase) -> Experiment:
        pairing, experiment = group.pairing, self.lab.explain(group.experiment, group.base, ())
        warnings = dict.fromkeys(self._troubles(group))
        unexplained = (*experiment.unexplained, *(each.rounds.case for each in group.worse if not each.is_explained))
        return experiment.but(
            screened=tuple(self._screened(group, each) for each in group.cases),
            warnings=tuple(warnings),
            unexplained=unexplained,
            disagreement=pairing.disagreement,
            toolchain_changes=pairing.toolchain_changes,
            files=pairing.files,
        )

    def _troubles(self, group: _SameBase) -> Iterator[str]:
        names = {"base": f"The reference from run {group.base.run}", "head": "Tonight's subject"}
        if obstacle := group.pairing.obstacle:
            what = "could not be built again" if obstacle.is_in_the_build else "did not run"
            seen = [each.rounds for each in group.cases if each.rounds.outcome == "worse" != group.outcome(each)]
            shown = [f"{each.case[0]} {change(each.judgement.ratio)}" for each in seen if each.judgement]
            unconfirmed = f", so what its old build showed is not confirmed ({some(shown, 3)})" if shown else ""
            yield f"{names[obstacle.side]} {what}{unconfirmed}: {obstacle.reason}"
            return
        stopped = [each.rounds for each in group.cases if each.rounds.misses and not each.rounds.wants_rounds]
        for side, name in names.items():
            if absent := [each for each in stopped if side in each.misses[-1]]:
                reason = next(
                    (each.reasons[side].reason for each in absent if side in each.reasons), "it gave no value"
                )
                more = f" and {count(len(absent) - 1, 'other case')}" if len(absent) > 1 else ""
                yield f"{name} did not run {absent[0].case[0]}{more}: {reason}"
        if not group.pairing.is_finished and self._overrun:
            yield self._overrun

    def _screened(self, group: _SameBase, case: _ScreenedCase) -> Screened:
        comparison, fits = group.pairing.comparison(case.rounds), case.carried + case.rounds.fits
        outcome = group.outcome(case)
        before = self._before_tonight(case.series, group.base) if outcome == "no base" else []
        lost = takewhile(lambda each: each[0].outcome == "no base", before)
        return Screened(
            series=case.series.id,
            outcome=outcome,
            comparison=comparison,
            bound=comparison.bound if comparison else None,
            with_old_builds=group.pairing.change_with_replaced_builds(case.rounds),
            nights_without_a_base=1 + len([*lost]) if outcome == "no base" else None,
            is_new=bool(case.rounds.measured and case.rounds.measured > self.head.time),
            fits=tuple(fits.round(1).tolist()) if abs(fits).max() > 0.5 else (),
            seconds=case.rounds.seconds,
            kept=group.pairing.rounds_to_keep(case.rounds),
            is_reached=self._is_reached(group, case),
            jump=case.guard.jump,
            checked=self.head.run if case.rounds.pairs else case.guard.last_checked,
        )
