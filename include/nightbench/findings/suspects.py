"""Which of tonight's series look changed: a new level in the history, or one value far from its baseline."""

import math
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from operator import attrgetter

import numpy as np

from nightbench.analysis.changepoints import SHORTEST_LEVEL, Scale, change_points, median, noise
from nightbench.findings.folding import is_provisional
from nightbench.model.experiment import Case, with_qualifiers
from nightbench.model.finding import Kind, Ledger, Shift
from nightbench.model.history import History, Origin, Track
from nightbench.model.series import SHORTEST_HISTORY

WINDOW = 400
"""So many of a series' newest points are looked at."""
BASELINE_POINTS = 30
"""A baseline is the median of up to so many earlier points at the series' present level."""

_SIGMAS = 4.0
"""How far a value must jump once the noise is known. It must reach the minimum effect too, or 10% if no
version changed."""
_JUMP_IF_SUBJECT_CHANGED = math.log(1.10)
_JUMP_OTHERWISE = math.log(1.25)
"""How far a value must jump while the series is too short to know its noise."""

_POINTS_BEFORE_A_LARGE_CHANGE = 5
_POINTS_BEFORE_A_SMALL_CHANGE = 15
_POINTS_THAT_SETTLE_ANYTHING = 10
"""The history settles a suspect at a change point with so many points before it, where a change of 25% is large, or
else after so many nights at the new level."""


@dataclass(frozen=True)
class Suspect:
    shift: Shift
    kind: Kind
    good: Origin
    """The last run at the baseline."""
    first: Origin
    tonight: Origin
    settled: bool
    """Whether the history alone is evidence enough."""

    @property
    def case(self) -> Case:
        return self.shift.case

    @property
    def claimed_ratio(self) -> float | None:
        return self.shift.level / self.shift.baseline if self.shift.baseline else None

    def persists_at(self, value: float) -> bool:
        return abs(value - self.shift.baseline) >= abs(self.shift.level - self.shift.baseline) / 2 and (
            value > self.shift.baseline
        ) == (self.shift.level > self.shift.baseline)


class View:
    """The newest part of a series, on a scale where equal steps are equal shares and up is worse."""

    def __init__(self, track: Track) -> None:
        self.track = track.newest(WINDOW)
        self.values = self.track.values
        self._scale = Scale.of(self.values)
        self._sign = 1 if track.series.metric.better == "lower" else -1
        self.scaled = self._sign * self._scale(self.values)
        self.changes = change_points(self.values)

    def gap(self, old: float, new: float) -> float:
        """How much worse the new value is; 0 for a difference that the metric can't resolve."""
        if abs(new - old) <= self.track.series.metric.resolution:
            return 0.0
        pair = np.array([old, new])
        before, after = (self._scale if pair.min() > 0 else Scale(self._scale.unit or abs(pair).max()))(pair)
        return self._sign * float(after - before)

    def position(self, run: str) -> int:
        """Of the first point in or after that run."""
        return next((at for at, origin in enumerate(self.track.origins) if origin.run >= run), len(self.values))

    def level(self, start: int, end: int) -> float:
        return median(self.values[start:end])

    def imported(self, point: int) -> bool:
        return self.track.origin(point).trigger == "import"

    def suspect(self, baseline: float, level: float, good: int, first: int, settled: bool) -> Suspect:
        origins = self.track.origin(good), self.track.origin(first), self.track.origin(-1)
        shift = Shift(
            series=self.track.series,
            baseline=baseline,
            level=level,
            latest=float(self.values[-1]),
            good_run=origins[0].run,
            first_run=origins[1].run,
        )
        return Suspect(shift, "regression" if self.gap(baseline, level) > 0 else "improvement", *origins, settled)


def find_suspects(ledger: Ledger, history: History, run: str, minimum_effect: float) -> list[Suspect]:
    """Largest first. `history` ends with that run, and `ledger` is from before it."""
    watched = {shift.series.id: shift for each in ledger.findings if is_provisional(each) for shift in each.shifts}
    shifted = [each for each in ledger.findings if each.evidence != "limit"]
    still_open = {s.series.id for each in shifted if each.is_open and each.is_established for s in each.unrecovered}
    announced = _announced_shifts(ledger.but(findings=shifted))
    measured = sorted((history.series[key] for key in history.measured_in(run)), key=attrgetter("suite"))
    suspects = []
    for series, qualifier in (
        pair for _, same in groupby(measured, attrgetter("suite")) for pair in with_qualifiers([*same])
    ):
        key, track = series.id, history.tracks[series.id]
        if not track.series.metric.alerts or len(track) < 2 or track.origin(-1).trigger == "import":
            continue
        view, effect = View(track), math.log1p(series.metric.minimum_effect or minimum_effect)
        suspect = _assess(view, view.position(ledger.anchors.get(key, "")), watched.get(key), effect)
        if suspect is None or (suspect.kind == "improvement" and key in still_open):
            continue
        if key not in announced or not _is_the_same_change(view, announced[key], suspect.shift, effect):
            suspects.append(replace(suspect, shift=suspect.shift.but(qualifier=qualifier)))
    return sorted(suspects, key=lambda each: each.shift.size, reverse=True)


def _announced_shifts(ledger: Ledger) -> dict[str, Shift]:
    """By series: its newest change, if a finding has dealt with that."""
    dealt_with = (each for each in ledger.findings if each.is_established or each.state == "accepted")
    shifts = sorted((shift for each in dealt_with for shift in each.shifts), key=lambda shift: shift.first_run)
    newest = {shift.series.id: shift for shift in shifts}
    return {key: shift for key, shift in newest.items() if shift.first_run == ledger.anchors.get(key)}


def _is_the_same_change(view: View, known: Shift, found: Shift, effect: float) -> bool:
    """More points can place a change a few nights later. A return to the same level from another is a new change."""
    first_value = float(view.values[view.position(known.first_run)])
    was_there = abs(view.gap(known.level, first_value)) < effect
    comes_from_elsewhere = abs(view.gap(known.baseline, found.baseline)) >= effect
    return abs(view.gap(known.level, found.level)) < effect and not (was_there and comes_from_elsewhere)


def _assess(view: View, anchor: int, watched: Shift | None, effect: float) -> Suspect | None:
    end = len(view.values)
    if anchor >= end - 1:
        return None
    levels = list(pairwise([anchor, *(at for at in view.changes if at >= anchor + SHORTEST_LEVEL), end]))
    found = _new_level(view, levels, effect)
    if watched and not (found and found.settled):
        found = _still_there(view, watched, effect) or found
    jump = newest_jump(view, levels[-1][0], effect)
    if jump and jump.kind == "regression" and not (found and found.kind == "regression"):
        return jump
    return found or jump


def _new_level(view: View, levels: list[tuple[int, int]], effect: float) -> Suspect | None:
    """The last level against the best one before it, so that steps too small to report add up to a drift."""
    reference, last = levels[0], levels[-1]
    for span in levels[1:]:
        if view.imported(span[0]) or (span != last and view.gap(view.level(*reference), view.level(*span)) <= -effect):
            reference = span
    baseline, level = view.level(*reference), view.level(*last)
    gap = view.gap(baseline, level)
    if abs(gap) < effect or view.gap(baseline, float(view.values[-1])) / gap < 0.5:
        return None
    first = next(
        start
        for start, end in levels
        if start > reference[0] and view.gap(baseline, view.level(start, end)) / gap > 0.25
    )
    needed = _POINTS_BEFORE_A_LARGE_CHANGE if abs(gap) >= _JUMP_OTHERWISE else _POINTS_BEFORE_A_SMALL_CHANGE
    settled = first >= needed or len(view.values) - first >= _POINTS_THAT_SETTLE_ANYTHING
    return view.suspect(baseline, level, first - 1, first, settled)


def _still_there(view: View, watched: Shift, effect: float) -> Suspect | None:
    """An earlier night's suspect, against the baseline that it had then."""
    first, end = view.position(watched.first_run), len(view.values)
    now = view.gap(watched.baseline, float(view.values[-1]))
    if not 0 < first < end or now < max(view.gap(watched.baseline, watched.level) / 2, effect):
        return None
    level = view.level(first, end)
    if view.gap(watched.baseline, level) < effect:
        return None
    return view.suspect(watched.baseline, level, first - 1, first, end - first >= _POINTS_THAT_SETTLE_ANYTHING)


def newest_jump(view: View, start: int, effect: float) -> Suspect | None:
    last = len(view.values) - 1
    start = max(start, last - BASELINE_POINTS)
    value = float(view.values[last])
    gap = view.gap(view.level(start, last), value)
    if abs(gap) < effect:
        return None
    first = last
    while first > start + 1 and abs(view.gap(float(view.values[first - 1]), value)) < abs(gap) / 2:
        first -= 1
    changed = view.track.origin(first - 1).versions != view.track.origin(last).versions
    if view.imported(first) or (gap < 0 and not changed):
        return None
    if last >= SHORTEST_HISTORY:
        far = max(_SIGMAS * noise(view.scaled[:last]), effect if changed else _JUMP_IF_SUBJECT_CHANGED)
    else:
        far = _JUMP_IF_SUBJECT_CHANGED if changed else _JUMP_OTHERWISE
    baseline = view.level(start, first)
    return view.suspect(baseline, value, first - 1, first, False) if abs(view.gap(baseline, value)) >= far else None
