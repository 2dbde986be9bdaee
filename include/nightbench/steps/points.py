"""Places a series' known steps among its points, and finds those that only the points show."""

import math
from bisect import bisect_right
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from operator import attrgetter

import numpy as np

from nightbench.analysis.changepoints import Floats, Scale, change_points_of_each, noise
from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.findings.suspects import BASELINE_POINTS, View, newest_jump
from nightbench.model.finding import Explanation
from nightbench.model.history import History, Track
from nightbench.model.measurement import factor
from nightbench.model.step import SeriesStep
from nightbench.steps.causes import cause_of

_SIGMAS_TO_MOVE = 2
"""How clearly the points before a step must be at its new level, for it to be dated earlier."""
_POINTS_FOR_A_LEVEL = 5

Placed = list[tuple[int, SeriesStep]]
"""The known steps, each with the place of its first point."""


def with_history(
    history: History, tracks: Mapping[str, Track], known: Mapping[str, Sequence[SeriesStep]], dismissed: Collection[str]
) -> dict[str, list[SeriesStep]]:
    """By series. The history is asked only between the known steps, so it can't tell one of them again.

    The newest point of a `dismissed` series was measured again, and did not hold up.
    """
    placed = {key: _placed(track, known.get(key, ())) for key, track in tracks.items()}
    spans = [(key, *span) for key, track in tracks.items() for span in pairwise(_edges(track, placed[key]))]
    found = change_points_of_each([_as_costs(tracks[key], start, end) for key, start, end in spans])
    changes: dict[str, list[int]] = {key: [] for key in tracks}
    for (key, start, _), own in zip(spans, found, strict=True):
        changes[key] += [start + at for at in own if not _is_told(tracks[key], start + at, placed[key])]
    return {key: _steps(track, placed[key], changes[key], history, key in dismissed) for key, track in tracks.items()}


def _placed(track: Track, known: Sequence[SeriesStep]) -> Placed:
    placed: Placed = []
    for step, then in zip(known, [*known[1:], None], strict=False):
        start = placed[-1][0] if placed else 0
        at = _place(track, step, start, track.place_of(then.run) if then else len(track))
        placed.append((at, step.but(run=min(step.run, track.origin(at).run)) if at < len(track) else step))
    return placed


def _edges(track: Track, placed: Placed) -> list[int]:
    return sorted({0, len(track), *(at for at, _ in placed)})


def _steps(track: Track, placed: Placed, changes: list[int], history: History, is_dismissed: bool) -> list[SeriesStep]:
    edges = _edges(track, placed)
    start = max(at for at in (*edges, *changes) if at < len(track))
    jump = None if is_dismissed else _jump(track, start)
    edges = sorted({*edges, *changes, *filter(None, [jump])})

    def of_the_points(at: int) -> SeriesStep:
        edge = edges.index(at)
        last, first = track.origin(at - 1), track.origin(at)
        return SeriesStep(
            series=track.series.id,
            since=last.run,
            run=first.run,
            before=track.level(edges[edge - 1], at),
            after=track.level(at, edges[edge + 1]),
            cause=cause_of(Explanation(evidence="history", changes=history.changes(last, first))),
            evidence="history",
            is_settled=at != jump,
        )

    steps = [of_the_points(at) for at in (*changes, jump) if at]
    for at, step in placed:
        if step.cause:
            steps.append(step)
        elif 0 < at < len(track):
            own = of_the_points(at)  # the night that saw a recovery may lie well after the points' own step
            if own.rises == step.rises and abs(own.height) >= _least_height(track):
                steps.append(own.but(is_recovery=True, finding=step.finding, nights=step.nights))
    steps = [each.but(nights=tuple(sorted({each.run, *each.nights}))) for each in steps if each.before != each.after]
    return sorted(steps, key=attrgetter("run"))


def _place(track: Track, step: SeriesStep, start: int, end: int) -> int:
    """Where its points step. A night may confirm it some nights later, when the subject has changed again."""
    at = track.place_of(step.run)
    earliest = max(start + 1, bisect_right(track.origins, step.since, key=attrgetter("run")))
    is_its_own = step.evidence == "history" and not step.is_recovery
    if is_its_own or earliest >= at or at >= end:
        return at
    values = track.values[earliest - 1 : min(end, at + _POINTS_FOR_A_LEVEL)]
    scale = Scale.of(np.append(values, [step.before, step.after]))
    scaled, (old, new) = scale(values), scale(np.array([step.before, step.after]))
    before, half = at - earliest + 1, abs(new - old) / 2
    # Each point's distance from the middle of the step, towards the new level. Newest first.
    towards = math.copysign(1, new - old) * (scaled[1:before][::-1] - np.median(scaled[before:])) + half
    gains = np.cumsum(np.clip(towards, -half, half))
    back = int(gains.argmax()) + 1
    sigma = noise(scaled) if len(scaled) > 2 * _POINTS_FOR_A_LEVEL else min(noise(scaled), MINIMUM_EFFECT)
    return at - back if gains[back - 1] > _SIGMAS_TO_MOVE * sigma * math.sqrt(back) else at


def _as_costs(track: Track, start: int, end: int) -> Floats:
    values = track.values[start:end]
    is_rate = track.series.metric.better == "higher" and values.all()
    return 1 / values if is_rate else values  # plateaus are looked for upwards


def _is_told(track: Track, at: int, placed: Placed) -> bool:
    """A finding that rests on the history adds up the small changes of a drift, until the night that confirmed it."""
    rises = track.level(at, at + _POINTS_FOR_A_LEVEL) > track.level(max(0, at - _POINTS_FOR_A_LEVEL), at)
    run = track.origin(at).run
    return any(
        each.evidence == "history" and each.cause and each.rises == rises and each.run < run <= each.nights[-1]
        for _, each in placed
    )


def _least_height(track: Track) -> float:
    return math.log1p(track.series.metric.minimum_effect or MINIMUM_EFFECT)


def _jump(track: Track, start: int) -> int | None:
    """Where the newest points leave their level, if they are too few to be a level of their own."""
    effect = _least_height(track)
    last = len(track) - 1
    if start == last or factor(track.level(max(start, last - BASELINE_POINTS), last), track.values[-1]) < 1 + effect:
        return None  # which spares most series the rest
    view = View(track.newest(2 * BASELINE_POINTS))
    found = newest_jump(view, view.position(track.origin(start).run), effect)
    return track.place_of(found.first.run) if found else None
