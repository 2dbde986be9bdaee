"""What tonight's experiments say about each suspect."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nightbench.findings.suspects import Suspect
from nightbench.model.experiment import Comparison, Culprit, Experiment, profile_key, profile_unit
from nightbench.model.finding import Evidence, Shift
from nightbench.model.lines import ChangedLines
from nightbench.model.subject import VersionChange
from nightbench.report.bounds import FOOTPRINT_MISSED
from nightbench.report.lines import what_it_lacks


@dataclass(frozen=True)
class Ruling:
    suspect: Suspect
    evidence: Evidence
    remark: str = ""
    interval: tuple[float, float] | None = None
    culprit: Culprit | None = None
    command: str = ""
    flame_graph: str | None = None
    quiet: bool = False
    changes: tuple[VersionChange, ...] | None = None
    """What changed, if that is not what differs between the suspect's two runs."""
    lines_without_a_culprit: tuple[ChangedLines, ...] = ()

    @property
    def is_established(self) -> bool:
        return self.evidence in ("history", "experiment", "limit")


def rule(suspect: Suspect, experiments: Sequence[Experiment], effect: float) -> Ruling | None:
    """Return None for a suspect that did not hold up."""
    tonight = suspect.tonight
    unproven: Evidence = "history" if suspect.settled else "none"
    for experiment in experiments:
        if (
            experiment.continues
            or (experiment.suite, experiment.attempt)
            != (
                tonight.suite,
                tonight.attempt,
            )
            or suspect.case not in experiment.cases
        ):
            continue
        for comparison in experiment.comparisons:
            if comparison.case == suspect.case:
                return _compared(suspect, experiment, comparison, effect)
        for repeat in experiment.repeats:
            if (repeat.benchmark, repeat.metric) == suspect.case:
                persists = suspect.persists_at(statistics.median(repeat.values))
                return Ruling(suspect, "history" if suspect.settled else "repeated") if persists else None
        return Ruling(suspect, unproven, " ".join(experiment.notes))
    return Ruling(suspect, unproven)


def _compared(suspect: Suspect, experiment: Experiment, comparison: Comparison, effect: float) -> Ruling | None:
    if comparison.verdict == ("worse" if suspect.kind == "regression" else "better"):
        return explained_by(_no_larger_than(suspect, comparison.ratio), experiment, comparison)
    if comparison.verdict == "inconclusive" and not refutes(comparison, suspect.claimed_ratio, effect):
        remark = "The comparison with the last good subject was inconclusive."
        return Ruling(suspect, "history" if suspect.settled else "none", remark, command=experiment.command)
    if suspect.settled and suspect.persists_at(comparison.head):
        return Ruling(suspect, "history", "The last good subject now measures the same, so look at the machine.")
    return None


def refutes(comparison: Comparison, claimed: float | None, effect: float) -> bool:
    """Whether it rules out the ratio that was claimed, and shows no change of its own worth waiting for."""
    if claimed is None or comparison.interval is None or comparison.ratio is None:
        return False
    low, high = comparison.interval
    if claimed > 1:
        return high < claimed and comparison.ratio < 1 + effect
    return low > claimed and comparison.ratio > 1 - effect


def _no_larger_than(suspect: Suspect, ratio: float | None) -> Suspect:
    """A noisy night overstates a real change, and the next night would then pass for a recovery."""
    shift = suspect.shift
    if ratio is None or abs(shift.baseline * ratio - shift.baseline) >= abs(shift.level - shift.baseline):
        return suspect
    return replace(suspect, shift=shift.but(level=shift.baseline * ratio))


def explained_by(suspect: Suspect, experiment: Experiment, comparison: Comparison) -> Ruling:
    """The ruling for a change that the experiment showed, with its culprit and flame graph if it found them."""
    cause, shift = cause_in(experiment, suspect.shift, suspect.tonight.run), suspect.shift
    if suspect.kind != "regression":
        culprit = next((each for each in experiment.improvements if shift.case in each.cases), None)
        return Ruling(suspect, "experiment", "", comparison.interval, culprit, (culprit or experiment).command)
    if suspect.case in experiment.unexplained:
        suspect = replace(suspect, shift=shift.but(searched_from=suspect.tonight.run))
    known = cause.remark, comparison.interval, cause.culprit, cause.command, cause.flame_graph
    return Ruling(suspect, "experiment", *known, lines_without_a_culprit=cause.lines_without_a_culprit)


class KnownCause(NamedTuple):
    culprit: Culprit | None
    remark: str
    command: str
    flame_graph: str | None
    lines_without_a_culprit: tuple[ChangedLines, ...] = ()


def cause_in(experiment: Experiment, shift: Shift, run: str) -> KnownCause:
    """What that run's experiment found of the cause of a slowdown, and what kept it from finding more."""
    culprit = next((each for each in experiment.culprits if shift.case in each.cases and not each.breaks), None)
    package, step = (culprit.package, culprit.step) if culprit else ("", "")
    unit = profile_unit(shift.series.metric.name, shift.series.metric.unit)
    step = step if experiment.format >= 3 else ""
    pair = next((each for each in experiment.profiles if each.key == profile_key(package, unit, step)), None)
    is_open = shift.case in experiment.unexplained
    is_exact = culprit and len(culprit.commits) + len(culprit.releases) + len(culprit.edits) == 1
    what_is_left = (
        "Its lines and its flame graph follow" if is_exact and not pair else "The search for its cause goes on"
    )
    remarks = [f"{what_is_left} next night."] if is_open else []
    if any(
        each.comparison.footprint_missed
        for each in experiment.screened
        if each.series == shift.series.id and each.comparison
    ):
        remarks.append(FOOTPRINT_MISSED)
    remarks += experiment.head.snapshots if experiment.head else []
    if not is_exact:
        remarks += experiment.notes
    if (reason := experiment.unprofiled.get(profile_key(package, unit, step))) and not is_open:
        remarks.append(f"There is no flame graph: {reason}.")
    remarks += filter(None, [what_it_lacks(pair) if pair and experiment.format >= 3 else None])
    command = culprit.command if culprit else experiment.command
    lines = pair.lines or () if pair and not culprit else ()
    return KnownCause(culprit, " ".join(remarks), command, f"{run}/{pair.file}" if pair else None, lines)
