"""Joins what the nights, the sweeps and the points say of each series, so that every step is listed once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter

from nightbench.model.finding import Ledger
from nightbench.model.history import History
from nightbench.model.step import NightSteps, SeriesStep
from nightbench.model.sweep import Sweep
from nightbench.steps.nights import steps_in_force
from nightbench.steps.points import with_history
from nightbench.steps.sweeps import SweptRange, overlap_in_time

_ALIKE = 2
"""Two accounts are of the same change if neither's height is more than so many times the other's."""


def list_steps(
    history: History, ledger: Ledger, nights: Mapping[str, NightSteps], sweeps: Iterable[Sweep]
) -> dict[str, list[SeriesStep]]:
    """By series, oldest first. A sweep's points were measured long after their dates, so only its rounds count."""
    known, dismissed = steps_in_force(nights, ledger), set(ledger.dismissed)
    tracks = history.without({*ledger.excluded, *history.swept_runs}).tracks
    steps = with_history(history, tracks, known, dismissed)

    ranges = {each.id: SweptRange(each, history) for each in sorted(sweeps, key=attrgetter("started"))}
    swept: dict[str, list[SeriesStep]] = defaultdict(list)
    for each in ranges.values():
        own: dict[str, list[SeriesStep]] = defaultdict(list)
        for step in each.steps():
            own[step.series].append(step)
        for key, found in own.items():
            swept[key] = _once(found, swept[key], overlap_in_time)
    for key, found in swept.items():
        steps[key] = _once(steps.get(key, []), found, lambda night, one: ranges[one.sweeps[0]].overlaps(night, one))
    return {key: found for key, found in steps.items() if found}


def _once(
    ours: Sequence[SeriesStep], swept: Sequence[SeriesStep], overlaps: Callable[[SeriesStep, SeriesStep], bool]
) -> list[SeriesStep]:
    """Of two accounts of one change, the one with more steps stays. If both have one, they become one."""
    pairs = [(a, b) for a, one in enumerate(ours) for b, other in enumerate(swept) if overlaps(one, other)]
    kept, others = dict(enumerate(ours)), dict(enumerate(swept))
    for b, whole in enumerate(swept):
        parts = [a for a, its in pairs if its == b]
        if len(parts) > 1 and _adds_up(whole, [ours[a] for a in parts]):
            kept |= {a: kept[a].but(sweeps=_union(kept[a].sweeps, whole.sweeps)) for a in parts}
            del others[b]
    unmatched = set(others)
    for a, whole in list(kept.items()):
        parts = [b for its, b in pairs if its == a and b in others]
        if len(parts) == 1 and (_adds_up(whole, [swept[parts[0]]]) or _has_one_cause(whole, swept[parts[0]])):
            kept[a] = _joined(whole, swept[parts[0]])
            unmatched -= set(parts)
        elif len(parts) > 1 and _adds_up(whole, [swept[b] for b in parts]):
            others |= {b: _as_part_of(whole, others[b]) for b in parts}
            del kept[a]
    return sorted([*kept.values(), *(others[b] for b in unmatched)], key=attrgetter("run"))


def _adds_up(whole: SeriesStep, parts: Sequence[SeriesStep]) -> bool:
    return 1 / _ALIKE <= sum(each.height for each in parts) / whole.height <= _ALIKE


def _has_one_cause(one: SeriesStep, other: SeriesStep) -> bool:
    revisions = [each.cause.revision if each.cause else None for each in (one, other)]
    return one.rises == other.rises and revisions[0] is not None and revisions[0] == revisions[1]


def _joined(ours: SeriesStep, swept: SeriesStep) -> SeriesStep:
    """It keeps the figures that a message has announced, and takes the more exact cause."""
    step = _as_part_of(ours, swept)
    if ours.evidence == "experiment" or (ours.finding and ours.is_settled and not ours.is_recovery):
        step = step.but(before=ours.before, after=ours.after)
    is_exact = [bool(each.cause and each.cause.revision) for each in (ours, swept)]
    return step.but(cause=ours.cause) if is_exact[0] or (ours.evidence == "experiment" and not is_exact[1]) else step


def _as_part_of(whole: SeriesStep, swept: SeriesStep) -> SeriesStep:
    is_inside = whole.since < swept.run <= whole.run
    is_alike = whole.rises == swept.rises
    return swept.but(
        finding=whole.finding if is_alike else None,
        is_recovery=whole.is_recovery and is_alike,
        nights=_union(swept.nights, whole.nights),
        sweeps=_union(swept.sweeps, whole.sweeps),
        again=_union(swept.again, () if is_inside else (whole.run,)),
    )


def _union(first: Sequence[str], second: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys([*first, *second]))
