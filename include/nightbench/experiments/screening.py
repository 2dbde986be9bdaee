"""Screens one suite: each judged series against its reference, the likeliest first, for as long as the time lasts."""

import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from nightbench.analysis.changepoints import Floats, Scale
from nightbench.analysis.odds import NIGHTS, SIZES, carried_over, history_fits, log_odds
from nightbench.analysis.screening import CaseRounds, Pace
from nightbench.findings.references import Background
from nightbench.model.errors import NightbenchError, TimedOut
from nightbench.model.experiment import Case, Comparison, Experiment, Screened, qualified
from nightbench.model.history import Origin
from nightbench.model.series import Series
from nightbench.model.units import count

log = logging.getLogger(__name__)

_SHARE_FOR_THE_CAUSE = 0.45
_SHARE_FOR_A_LATE_CAUSE = 0.1
"""What screening leaves of the time once it has found a slowdown, and while it may still find one."""
_MOST_MISSES = 3
"""Rounds in a row that may fail to give a case, or to give anything, before that is left for the night."""
_LIKELY = 3.0
_WORK_FOR_THE_LIKELY, _WORK_FOR_THE_REST = 0.5, 4
"""How long a round's cases take, in start-ups. Short rounds decide a likely case sooner; long ones waste less."""
_SUSPECTED = 6.0
_USUAL_SPREAD = 0.04

Values = tuple[Mapping[Case, float], str]
"""One side of a round: the values that came, and why any did not."""


class Lab(Protocol):
    """Builds the subjects of a suite's runs, and measures them."""

    @property
    def remaining(self) -> float:
        """Seconds."""

    def build(self, origin: Origin) -> None:
        """Raise NightbenchError if it can't be built."""

    def measure(self, origins: Sequence[Origin], cases: frozenset[Case]) -> list[Values]:
        """One round of these subjects. It raises only TimedOut."""

    def explain(self, experiment: Experiment, base: Origin, worse: Sequence[Comparison]) -> Experiment:
        """Add both subjects, and the culprits of these slowdowns."""


@dataclass
class _Entrant:
    series: Series
    case: Case
    rounds: CaseRounds
    carried: Floats
    """The fits of the rounds with earlier subjects."""
    seconds: float | None
    earlier: Screened | None = None
    """Its outcome, if an earlier night with the same two subjects has decided it."""
    misses: int = 0
    misses_on_the_base_alone: int = 0
    is_explained: bool = False

    @property
    def is_waiting(self) -> bool:
        return self.rounds.outcome == "undecided" and self.misses < _MOST_MISSES

    def screened(self) -> Screened:
        rounds = self.rounds
        if self.earlier:
            return self.earlier
        fits = self.carried + rounds.fits
        is_undecided = rounds.outcome == "undecided"
        return Screened(
            series=self.series.id,
            outcome=rounds.outcome,
            comparison=rounds.comparison(self.case[0]) if rounds.pairs else None,
            bound=rounds.bound,
            pairs=tuple(rounds.pairs) if is_undecided else (),
            fresh_from=rounds.fresh_from if is_undecided else None,
            fits=tuple(fits.round(1).tolist()) if abs(fits).max() > 0.5 else (),
            seconds=self.seconds,
        )


@dataclass
class _Heat:
    """The entrants that share a base."""

    experiment: Experiment
    base: Origin
    entrants: list[_Entrant] = field(default_factory=list)
    notes: dict[str, None] = field(default_factory=dict)
    is_built: bool = False
    empty_rounds: int = 0


def to_screen(background: Background, suite: str) -> list[Series]:
    """The suite's series whose reference is another subject than tonight's."""
    series = (background.history.series[key] for key in background.references)
    return [
        each
        for each in series
        if each.suite == suite and not background.same_code(background.references[each.id], background.tonight(each))
    ]


class Screening:
    def __init__(
        self, background: Background, suite: str, earlier: Iterable[tuple[Origin, Experiment]], lab: Lab, effect: float
    ) -> None:
        """`earlier` holds the suite's last screenings, oldest first, each with the origin of its head."""
        self.background, self.lab, self.effect = background, lab, effect
        self.head = background.whole.blocks[background.run, suite].origin
        self.pace, self.heats = Pace(), dict[tuple[str, bool], _Heat]()
        self.earlier = {
            (each.series, found.checks_recovery): (each, found, head)
            for head, found in earlier
            for each in found.screened
        }
        series = to_screen(background, suite)
        for each, fits in _history_fits(background, series, effect):
            self._enter(each, background.references[each.id], fits)

    def run(self) -> list[Experiment]:
        time = self.lab.remaining
        with suppress(TimedOut):
            while self._has_time(time) and self._round():
                pass
            self._explain()
            while self._round():
                pass
        self._explain()
        return [self._experiment(heat) for heat in self.heats.values()]

    def _enter(self, series: Series, base: Origin, fits: Floats, checks_recovery: bool = False) -> None:
        background = self.background
        key = next(
            (k for k, heat in self.heats.items() if k[1] == checks_recovery and background.same_code(heat.base, base)),
            None,
        )
        if key is None:
            blank = Experiment(
                suite=series.suite, attempt=self.head.attempt, reference=base.run, checks_recovery=checks_recovery
            )
            self.heats[key := (base.run, checks_recovery)] = _Heat(blank, base)
        shift = None if checks_recovery else background.proven.get(series.id)
        last, experiment, head = self.earlier.get((series.id, checks_recovery), (None, None, None))
        its_base = background.origin(experiment.reference or "", series) if experiment else None
        seconds = last.seconds if last else None
        if not (its_base and background.same_code(its_base, base)):
            last = None
        is_continued = last and head and background.same_code(head, self.head) and last.outcome != "no base"
        carried = carried_over(np.array(last.fits)) if last and last.fits and not is_continued else np.zeros(len(SIZES))
        rounds = CaseRounds(
            series.metric,
            series.metric.minimum_effect or self.effect,
            prior=np.maximum(fits, -_SUSPECTED) + carried,
            hoped_for=math.log(min(shift.size, 1e9)) if shift else 0,
            pairs=list(last.pairs) if last and is_continued else [],
            fresh_from=last.fresh_from if last and is_continued else None,
        )
        entrant = _Entrant(
            series,
            (qualified(series.benchmark, background.qualifiers[series.id]), series.metric.name),
            rounds,
            carried,
            seconds,
        )
        heat = self.heats[key]
        heat.entrants.append(entrant)
        # One that was cleared loosely gets new rounds if the history makes a change likely after all.
        is_suspected = (
            log_odds(fits, -math.inf) > _LIKELY
            and last
            and (last.bound or 0) > rounds.effect
            and last.outcome == "cleared"
        )
        if last and experiment and is_continued and last.outcome != "undecided" and not is_suspected:
            entrant.earlier, entrant.is_explained, rounds.outcome = last, True, last.outcome
            if last.outcome == "worse":
                heat.experiment = heat.experiment.but(
                    culprits=experiment.culprits,
                    profiles=experiment.profiles,
                    unprofiled=experiment.unprofiled,
                    command=experiment.command,
                )
            self._decided(entrant, heat)

    def _has_time(self, whole: float) -> bool:
        entrants = [
            each for heat in self.heats.values() if not heat.experiment.checks_recovery for each in heat.entrants
        ]
        has_slowdown = any(each.rounds.outcome == "worse" and not each.is_explained for each in entrants)
        return self.lab.remaining > whole * (_SHARE_FOR_THE_CAUSE if has_slowdown else _SHARE_FOR_A_LATE_CAUSE)

    def _round(self) -> bool:
        """Measure the likeliest case, and others with the same base. Return False if none is left."""
        waiting = [(each, heat) for heat in self.heats.values() for each in heat.entrants if each.is_waiting]
        if not waiting:
            return False
        waiting.sort(key=lambda pair: self.pace.handicap(pair[0].seconds) - pair[0].rounds.odds)
        first, heat = waiting[0]
        if not self._is_built(heat):
            return True
        batch = [each for each, its in waiting if its is heat]
        work = _WORK_FOR_THE_LIKELY if first.rounds.odds > _LIKELY else _WORK_FOR_THE_REST
        # A crash takes the rest of its round along, so those that missed one get less company.
        batch = batch[: max(1, self.pace.how_many((each.seconds for each in batch), work) >> 2 * first.misses)]
        cases, start = frozenset(each.case for each in batch), self.lab.remaining
        sides = dict(zip(("base", "head"), self.lab.measure([heat.base, self.head], cases), strict=True))
        (base, _), (head, _) = sides["base"], sides["head"]
        if cases <= base.keys() & head.keys():
            shares = self.pace.observe([each.seconds for each in batch], start - self.lab.remaining)
            for each, seconds in zip(batch, shares, strict=True):
                each.seconds = seconds
        for each in batch:
            if each.case in base and each.case in head:
                each.misses = each.misses_on_the_base_alone = 0
                each.rounds.add(base[each.case], head[each.case])
            else:
                self._missed(each, heat, "base" if each.case in head else "head", sides)
            self._decided(each, heat)
        heat.empty_rounds = 0 if head else heat.empty_rounds + 1
        if heat.empty_rounds >= 2 * _MOST_MISSES:
            for each in heat.entrants:
                each.misses = _MOST_MISSES
        return True

    def _missed(self, entrant: _Entrant, heat: _Heat, side: str, sides: Mapping[str, Values]) -> None:
        entrant.misses += 1
        entrant.misses_on_the_base_alone += side == "base"
        if entrant.misses == _MOST_MISSES:
            heat.notes[f"Some benchmarks did not run on the {side}: {sides[side][1] or 'they gave no value'}"] = None
            if entrant.misses_on_the_base_alone == _MOST_MISSES and not entrant.rounds.pairs:
                entrant.rounds.outcome = "no base"

    def _is_built(self, heat: _Heat) -> bool:
        """A head that will not build is tried again next night. A base that will not, twice, is lost."""
        for origin in () if heat.is_built else (self.head, heat.base):
            if failure := self._failure_to_build(origin) and self._failure_to_build(origin):
                what = "Tonight's subject" if origin is self.head else f"The subject of run {origin.run}"
                heat.notes[f"{what} could not be built again. {failure}"] = None
                for each in [each for each in heat.entrants if each.is_waiting]:
                    each.misses = _MOST_MISSES
                    each.rounds.outcome = "undecided" if origin is self.head else "no base"
                    self._decided(each, heat)
                return False
        heat.is_built = True
        return True

    def _failure_to_build(self, origin: Origin) -> str | None:
        try:
            self.lab.build(origin)
        except TimedOut:
            raise
        except NightbenchError as error:
            return str(error)
        return None

    def _decided(self, entrant: _Entrant, heat: _Heat) -> None:
        """Start the comparison that an outcome calls for, if any."""
        series, background, outcome = entrant.series, self.background, entrant.rounds.outcome
        if heat.experiment.checks_recovery or outcome in ("undecided", "cleared"):
            return
        log.info("%s %s: %s after %s", *entrant.case, outcome, count(len(entrant.rounds.pairs), "round"))
        if outcome == "better" and (shift := background.proven.get(series.id)):
            self._enter(
                series, background.origin(shift.good_run, series) or heat.base, np.full(len(SIZES), _SUSPECTED), True
            )
        elif (
            outcome == "no base"
            and (later := background.later_subject(series))
            and not background.same_code(later, heat.base)
        ):
            self._enter(series, later, entrant.rounds.prior)

    def _explain(self) -> None:
        for heat in self.heats.values():
            new = [each for each in heat.entrants if each.rounds.outcome == "worse" and not each.is_explained]
            if new and not heat.experiment.checks_recovery:
                worse = [each.rounds.comparison(each.case[0]) for each in new]
                heat.experiment = self.lab.explain(heat.experiment, heat.base, worse)
            for each in new:
                each.is_explained = True

    def _experiment(self, heat: _Heat) -> Experiment:
        screened = tuple(each.screened() for each in heat.entrants)
        if undecided := sum(each.is_waiting for each in heat.entrants):
            heat.notes[f"The budget ran out with {count(undecided, 'series', 'series')} undecided."] = None
        experiment = self.lab.explain(heat.experiment, heat.base, ())
        return experiment.but(screened=screened, notes=(*experiment.notes, *heat.notes))


def _history_fits(background: Background, series: Sequence[Series], effect: float) -> Iterator[tuple[Series, Floats]]:
    """Each with what its points since its reference suggest. Series of one metric share the machine's swings.

    A point counts as halfway between its median and its better quartile, which is steadier than either. If the two are
    far apart it stays near the quartile, since a busy machine only ever makes samples worse.
    """
    for kind in dict.fromkeys((each.metric.name, each.metric.minimum_effect) for each in series):
        alike = [each for each in series if (each.metric.name, each.metric.minimum_effect) == kind]
        table = np.full((len(alike), NIGHTS), np.nan)
        for row, each in zip(table, alike, strict=True):
            middle, best = background.since_reference(each, NIGHTS)[:, [0, 1 if each.metric.better == "lower" else 2]].T
            values = best + np.clip((middle - best) / 2, -_USUAL_SPREAD * abs(best), _USUAL_SPREAD * abs(best))
            row[-len(values) :] = Scale.of(values)(values) * (1 if each.metric.better == "lower" else -1)
        yield from zip(alike, history_fits(table, math.log1p(kind[1] or effect)), strict=True)
