"""Bounds the subjects that one suite is screened against in a night.

Each benchmark that is added gets a reference of its own, and each reference costs its own rounds. So where there are
many, they take turns. Meanwhile a series is screened against the last subject at which it was cleared, which all
share. Only its reference shows creep, so those that have risen most get their turn soonest.
"""

from collections.abc import Callable, Mapping, Sequence

from nightbench.analysis.settings import MINIMUM_EFFECT
from nightbench.model.finding import Ledger
from nightbench.model.history import History, Origin

MOST_BASES = 3
"""The reference of most series, the one whose turn it is, and the shared subject."""


def tonight_s_bases(
    references: Mapping[str, Origin],
    tonight: Origin,
    ledger: Ledger,
    history: History,
    same: Callable[[Origin, Origin], bool],
) -> dict[str, Origin]:
    """By series, for those of one suite: its reference, or what stands in for that tonight."""
    groups = by_subject({key: each for key, each in references.items() if not same(each, tonight)}, same)
    if len(groups) <= MOST_BASES:
        return dict(references)
    stand_ins = {
        key: block.origin
        for group in groups
        for key in group
        if (block := history.blocks.get((ledger.cleared_at.get(key, ""), tonight.suite)))
        and block.origin.run > references[key].run
    }
    nights = [each.run for each in history.origins if each.suite == tonight.suite]

    def claim(group: Sequence[str]) -> float:
        last = max(max(ledger.last_turns.get(key, ""), references[key].run) for key in group)
        rise = max(_rise(key, references[key], history) for key in group)
        return sum(run > last for run in nights) * (1 + rise) ** 2

    largest = max(groups, key=len)
    waiting = [group for group in groups if group is not largest and any(key in stand_ins for key in group)]
    own = {*largest, *max(waiting, key=claim, default=())}
    return {key: each if key in own else stand_ins.get(key, each) for key, each in references.items()}


def by_subject(references: Mapping[str, Origin], same: Callable[[Origin, Origin], bool]) -> list[list[str]]:
    """The series that share a subject, those with the oldest first."""
    groups: list[list[str]] = []
    for key in sorted(references, key=lambda each: (references[each].run, each)):
        if group := next((each for each in reversed(groups) if same(references[each[0]], references[key])), None):
            group.append(key)
        else:
            groups.append([key])
    return groups


def _rise(series: str, reference: Origin, history: History) -> float:
    """How much worse its own point is than at its reference, in minimum effects."""
    track = history.tracks[series]
    then = [value for origin, value in zip(track.origins, track.values, strict=True) if origin.run == reference.run]
    if not then or not then[0]:
        return 0
    metric = track.series.metric
    worse = float(track.values[-1] - then[0]) / abs(then[0]) * (1 if metric.better == "lower" else -1)
    return max(0, worse) / (metric.minimum_effect or MINIMUM_EFFECT)
