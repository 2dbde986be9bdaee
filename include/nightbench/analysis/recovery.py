"""Follows a confirmed finding from night to night, against the baseline that it opened with."""

import math

from nightbench.analysis.changepoints import noise
from nightbench.analysis.suspects import View
from nightbench.model.finding import Finding, Shift
from nightbench.model.series import SHORTEST_HISTORY
from nightbench.store.history import History

_UNKNOWN_NOISE = 0.05


def follow(finding: Finding, history: History, run: str, minimum_effect: float) -> Finding:
    """With tonight's values; resolved once every series has recovered. One that was not measured stays as it was."""
    shifts = tuple(
        _followed(finding, shift, history, math.log1p(minimum_effect))
        if (track := history.tracks.get(shift.series.id)) and track.origin(-1).run == run
        else shift
        for shift in finding.shifts
    )
    if all(shift.recovered for shift in shifts):
        return finding.but(shifts=shifts, state="resolved", news="resolved", closed=run, remark="Back at its baseline.")
    return finding.but(shifts=shifts)


def _followed(finding: Finding, shift: Shift, history: History, effect: float) -> Shift:
    view = View(history.tracks[shift.series.id])
    latest = float(view.values[-1])
    gap, left = view.gap(shift.baseline, shift.level), view.gap(shift.baseline, latest)
    sigma = noise(view.scaled) if len(view.values) >= SHORTEST_HISTORY else _UNKNOWN_NOISE
    tolerance = min(max(effect, 3 * sigma), gap / 2)

    versions = history.versions[view.track.origin(-1).versions]
    causes = finding.culprits or (finding.changes if finding.evidence == "experiment" else ())
    reverted = bool(causes) and all(versions.get(each.package) == each.base for each in causes)
    # A small slowdown has lucky nights at its old baseline, so there one value is not enough.
    unmistakable = gap >= 6 * sigma or shift.recovered
    later = [at for at in view.changes if at > view.position(shift.first_run)]
    level_is_back = bool(later) and view.gap(shift.baseline, view.level(later[-1], len(view.values))) <= tolerance
    recovered = (reverted and left < gap / 2) or (unmistakable and left <= tolerance) or (level_is_back and left < gap)
    return shift.but(latest=latest, recovered=recovered)
