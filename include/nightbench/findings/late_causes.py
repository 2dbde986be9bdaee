"""A search for a cause that the budget or a kill has ended goes on the next night, and its culprit is told then."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nightbench.findings.rulings import cause_in
from nightbench.model.document import digest
from nightbench.model.experiment import Experiment
from nightbench.model.finding import Explanation, Finding, LateCause, Ledger, Shift


class OpenSearch(NamedTuple):
    finding: Finding
    shift: Shift
    explanation: Explanation
    run: str
    """The one whose experiment confirmed the slowdown."""


def open_searches(ledger: Ledger) -> Iterator[OpenSearch]:
    for finding in (each for each in ledger.findings if each.is_open and each.timeline):
        for shift in finding.unrecovered:
            explanation = finding.timeline[shift.entry].explanation
            if explanation and shift.searched_from:
                yield OpenSearch(finding, shift, explanation, shift.searched_from)


def late_causes(ledger: Ledger, run: str, experiments: Sequence[Experiment]) -> Iterator[LateCause]:
    """What tonight's experiments have finished. Series with another cause get a finding of their own."""
    found: dict[str, dict[Explanation, list[str]]] = defaultdict(lambda: defaultdict(list))
    for finding, shift, explanation, since in open_searches(ledger):
        own = (each for each in experiments if (each.suite, each.continues) == (shift.series.suite, since))
        experiment = next((each for each in own if shift.case in each.cases), None)
        if not experiment or shift.case in experiment.unexplained:
            continue
        cause = cause_in(experiment, shift, run)
        known = explanation.but(
            culprits=(cause.culprit,) if cause.culprit else (),
            remark=cause.remark,
            command=cause.command or explanation.command,
            flame_graph=cause.flame_graph,
            lines_without_a_culprit=cause.lines_without_a_culprit,
        )
        alike = (each for each in found[finding.id] if each.culprits == known.culprits)
        found[finding.id][next(alike, known)].append(shift.series.id)
    for finding in (each for each in ledger.findings if each.id in found):
        for explanation, series in found[finding.id].items():
            stays = finding.unrecovered[0].series.id in series or _has(finding, explanation)
            split = None if stays else digest(run, finding.id, min(series), length=8)
            yield LateCause(finding=finding.id, series=tuple(series), explanation=explanation, split_as=split)


def _has(finding: Finding, explanation: Explanation) -> bool:
    """Whether the finding names that culprit already, or there is none to tell them apart by."""
    steps = [{(each.package, each.step) for each in found.culprits} for found in (finding, explanation)]
    return not finding.worst.searched_from and steps[1] <= steps[0]
