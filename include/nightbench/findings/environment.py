"""Which of the changes that are not the code's are worth telling."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from datetime import timedelta

from nightbench.findings.folding import CLOSED_ARE_KEPT
from nightbench.findings.references import Background
from nightbench.findings.rulings import Ruling
from nightbench.findings.suspects import Suspect
from nightbench.model.finding import Finding, Shift
from nightbench.model.run import run_start

_SMALLEST = 1.08
"""Machines drift by less all the time."""
_BROAD = 0.25
_NIGHTS_FOR_A_LONE_SERIES, _SMALLEST_FOR_A_LONE_SERIES = 7, 1.15
"""A change of the machine moves a good share of a suite. Among hundreds of series, a few bad nights in a row, on top of
a little drift, will fake a smaller or shorter one in some."""
_ONE_CHANGE, _ONE_START = timedelta(days=14), timedelta(days=2)
"""Changes of one testbed and direction join one finding if they begin so close. A larger one needs the second."""
ABOUT_AS_LARGE = 1.5
"""In log ratios."""


def is_part_of(known: Finding, shift: Shift) -> bool:
    """A machine's change shows in one series after another, and is told once."""
    is_alike = (known.worst.series.testbed, known.worst.is_worse) == (shift.series.testbed, shift.is_worse)
    apart = abs(run_start(shift.first_run) - run_start(known.worst.first_run))
    is_as_large = shift.size <= max(each.size for each in known.shifts) ** ABOUT_AS_LARGE
    return is_alike and apart < (_ONE_CHANGE if is_as_large else _ONE_START)


def environment_rulings(background: Background, moved: Sequence[Suspect], not_the_code: Set[str]) -> Iterator[Ruling]:
    """Of the series that moved, `not_the_code` holds the ids of those for which the subject is ruled out."""
    history, known = background.history, [each for each in background.ledger.findings if each.kind == "environment"]
    measured = map(history.series.__getitem__, background.qualifiers)
    judged = Counter((each.suite, each.metric.name) for each in measured if each.metric.alerts)
    groups: dict[tuple[str, str, str], list[Suspect]] = defaultdict(list)
    for suspect in (each for each in moved if each.settled):
        groups[suspect.shift.series.suite, suspect.shift.series.metric.name, suspect.kind].append(suspect)
    for (suite, metric, _), suspects in groups.items():
        is_large = statistics.median(each.shift.size for each in suspects) >= _SMALLEST
        is_broad = is_large and len(suspects) >= _BROAD * judged[suite, metric]
        for suspect in (each for each in suspects if each.shift.series.id in not_the_code):
            shift = suspect.shift.but(latest=suspect.shift.level)
            is_known = any(is_part_of(each, shift) for each in known)
            nights = sum(each.run >= shift.first_run for each in history.tracks[shift.series.id].origins)
            stands_alone = shift.size >= _SMALLEST_FOR_A_LONE_SERIES and nights >= _NIGHTS_FOR_A_LONE_SERIES
            # A series may wait months to be cleared, and by then the finding that told of this change is forgotten.
            is_recent = run_start(background.run) - run_start(shift.first_run) < CLOSED_ARE_KEPT
            if is_broad or is_known or (stands_alone and is_recent):
                remark = "Side by side, the earlier subject measures the same as tonight's."
                if background.same_code(suspect.good, suspect.tonight):
                    remark = "The subject and the benchmarks are unchanged."
                yield Ruling(replace(suspect, shift=shift, kind="environment"), "history", remark)
