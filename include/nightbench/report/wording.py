"""The sentences that the message, the pages and the terminal share."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from nightbench.model.experiment import LOOSE_BOUND, Culprit, Experiment
from nightbench.model.finding import Finding, Growth, Shift
from nightbench.model.measurement import LABEL_MEANINGS, factor
from nightbench.model.run import run_start
from nightbench.model.subject import short_hashes, version_changes
from nightbench.model.summary import Listing, Reading, SuiteSummary, Summary
from nightbench.model.units import change, count, quantity
from nightbench.report.bounds import TOO_NOISY, bases

LATER_SECTIONS: dict[Listing, str] = {
    "open": "Still open",
    "suspects": "Suspects",
    "environment": "Not the code",
    "improvements": "Improvements",
    "resolved": "Resolved",
}
UNDELIVERED = "delivery failed"
_CODE = re.compile(r"(?<![^\s(])`([^`\n]+)`(?![^\s).,:;?'])")
_EVIDENCE = {
    "experiment": "Measured side by side with its reference",
    "limit": "It is past the limit that a rule sets",
    "history": "Settled by the history",
    "repeated": "It persisted when measured again; the history has yet to settle it",
    "none": "Seen in the night's measurement only",
}
_NOTABLY_DIFFERENT = 1.1
_DECISIONS = {
    "ack": "Acknowledged",
    "mute": "Muted",
    "accept": "Accepted as the new baseline",
    "reopen": "Reopened",
    "exclude": "Excluded",
}


def some(items: list[str], most: int = 4, separator: str = ", ") -> str:
    return separator.join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def one_line(text: str, longest: int = 300) -> str:
    text = " ".join(text.split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def around_code(text: str) -> list[str]:
    """The text cut at its code spans, which are every second part. Backticks inside a name are left alone."""
    return _CODE.split(text)


def when(run: str) -> str:
    """The start of a run, in UTC."""
    return f"{run[:4]}-{run[4:6]}-{run[6:8]} {run[9:11]}:{run[11:13]}"


def _is_failure(shift: Shift) -> bool:
    return shift.series.metric.role == "failure"


def series_title(shift: Shift) -> str:
    label, case = shift.series.target.label, shift.case[:1] if _is_failure(shift) else shift.case
    return one_line(" ".join([shift.series.suite, *case]), 160) + (f" [{label}]" if label else "")


def title(finding: Finding) -> str:
    shift = finding.worst
    if _is_failure(shift):
        return f"{series_title(shift)} times out, after {quantity(shift.changed, 's')}"
    if finding.evidence == "limit":
        return f"{series_title(shift)} past its limit, at {quantity(shift.changed, shift.series.metric.unit)}"
    return f"{series_title(shift)} {change(shift.ratio)}"


def values(shift: Shift) -> str:
    unit = shift.series.metric.unit
    if _is_failure(shift):
        return f"every call failed, after {quantity(shift.changed, unit)}" + (
            "; it answers again" if shift.recovered else ""
        )
    since = f", then {quantity(shift.latest, unit)}" if shift.recovered else ""
    start = "the limit of " if shift.baseline == shift.series.metric.limit else ""
    return f"{start}{quantity(shift.baseline, unit)} → {quantity(shift.changed, unit)}{since}"


def own_points(shift: Shift) -> str:
    """Says which figures are which, where the graph's differ from the experiment's."""
    if not shift.points or max(map(factor, shift.points, (shift.baseline, shift.level))) < _NOTABLY_DIFFERENT:
        return ""
    before, after = (quantity(each, shift.series.metric.unit) for each in shift.points)
    return (
        "These two were measured side by side. "
        f"The graph shows each night's own point, which went from {before} to {after}."
    )


def others(finding: Finding) -> tuple[Shift, ...]:
    """Its series after the first. While it is open, only those that have not recovered."""
    return (finding.unrecovered if finding.is_open else finding.shifts)[1:]


def evidence(finding: Finding) -> str:
    text = "It gave no answer in time, call after call" if _is_failure(finding.worst) else _EVIDENCE[finding.evidence]
    if interval := finding.worst.interval:
        step = " for the latest step" if any(each.event == "worsened" for each in finding.timeline) else ""
        text += f", which gave {change(interval[0])} to {change(interval[1])}{step}"
    return f"{text}. {one_line(finding.remark, 500)}".strip()


def _grew(growth: Growth) -> str:
    base, head = quantity(growth.base, growth.unit), quantity(growth.head, growth.unit)
    ratio = f" ({change(growth.head / growth.base)})" if growth.base else ""
    return (
        f"{one_line(growth.name, 80)} {'grew' if growth.head > growth.base else 'shrank'} from {base} to {head}{ratio}"
    )


def cause(finding: Finding) -> str:
    if finding.culprits:
        return "; ".join(one_line(str(culprit)) for culprit in finding.culprits)
    if finding.growth and finding.kind != "environment":
        changed = some([one_line(str(each)) for each in finding.changes])
        rest = f"What else changed: {changed}." if changed else "No version changed."
        return f"Its data changed in size: {some([*map(_grew, finding.growth)], 3, '; ')}. {rest}"
    if finding.kind == "environment":
        changed = some([one_line(str(each)) for each in finding.changes], 6)
        return f"{finding.remark} " + (
            f"What else changed: {changed}." if changed else "Nothing else that is recorded changed."
        )
    if finding.changes:
        lead = "" if finding.evidence == "experiment" and len(finding.changes) == 1 else "Not known. What changed: "
        return lead + some([one_line(str(each)) for each in finding.changes])
    return "Not known. No version changed, so look at the machine or the target."


def earlier_causes(finding: Finding) -> str:
    """What had slowed it down before it got worse, as far as that is known."""
    # The end of a search replaces what was known while it ran.
    explained = [each for each in finding.timeline[: finding.worst.entry + 1] if each.explanation]
    before = (each.explanation for each, then in pairwise(explained) if each.explanation and then.event != "traced")
    known = {
        one_line(str(culprit)): None for each in before for culprit in each.culprits if culprit not in finding.culprits
    }
    return "; ".join(known)


def _blamed(culprit: Culprit) -> str:
    """For a git subject, the commit that was found: the culprit's `head` is only the newest one."""
    steps = count(len(culprit.commits or culprit.releases), "commit" if culprit.commits else "release")
    if culprit.gradual:
        return f"{steps} of {culprit.package} together, and no single one"
    if len(culprit.commits or culprit.releases) > 1:
        return f"one of {steps} of {culprit.package}"
    if named := [*(f"commit {each}" for each in culprit.commits), *culprit.edits]:
        return one_line(f"{culprit.package}{' ' if culprit.commits else ': '}{' or '.join(named)}", 160)
    release = culprit.release_name(culprit.first_bad or culprit.head or "being removed")
    return f"{culprit.package} {short_hashes(release)}"


def grew_most(culprit: Culprit) -> list[tuple[str, str]]:
    """The frames, stages or allocations that lead to the cause, as facts for the message."""
    grown = {"Grew most": culprit.frames, "Allocated most": culprit.allocations}
    return [
        (name, ", ".join(one_line(each.frame, 80) for each in frames[:3])) for name, frames in grown.items() if frames
    ]


def no_flame_graph(finding: Finding) -> str:
    """Why a confirmed regression has none, unless its remark says so."""
    if finding.flame_graph or finding.kind != "regression" or finding.evidence not in ("history", "limit"):
        return ""
    return "There is no flame graph, since there was no earlier subject to run beside tonight's."


def command(finding: Finding) -> str:
    """A finding of an earlier format holds a command that would store a night and send its message."""
    words = finding.command.split(" ", 3)
    is_a_night = words[:2] == ["nightbench", "run"] and "--no-store" not in finding.command
    return " ".join([*words[:3], "--no-store", *words[3:]]) if is_a_night else finding.command


def age(finding: Finding, run: str) -> str:
    days = (run_start(run).date() - run_start(finding.opened).date()).days
    return f"open for {count(days, 'day')}" if days > 0 else "opened today"


def decisions(finding: Finding) -> list[str]:
    return [
        f"{_DECISIONS[each.action]}{f' until {each.until}' if each.until else ''} by {one_line(each.who)}"
        f" on {each.time:%Y-%m-%d}{f': {one_line(each.why, 2000)}' if each.why else ''}"
        for each in finding.decisions
    ]


def failures(summary: Summary) -> list[str]:
    words = {"partial": "is incomplete", "failed": "failed", "missing": "is missing"}
    suites = [f"{name} {words[each.status]}" for name, each in summary.suites.items() if each.went_wrong]
    return suites + (["the analysis failed"] if summary.problems else [])


def _total(summary: Summary, basis: str) -> int:
    return sum(getattr(suite.coverage, basis) for suite in summary.suites.values() if suite.coverage)


def _undecided(summary: Summary) -> str:
    return f"{count(total, 'series', 'series')} undecided" if (total := _total(summary, "undecided")) else ""


def _without_a_regression(summary: Summary, readings: Sequence[Reading]) -> str:
    """Only experiments and unchanged code let it say that nothing got slower."""
    by_history, vanished = _total(summary, "history"), sum(len(each.vanished) for each in summary.suites.values())
    if undecided := _undecided(summary):
        return f"No regression found so far, with {undecided}"
    if bounded := _total(summary, "bounded"):
        loosely = f"{count(bounded, 'series', 'series')} only of slowdowns above {LOOSE_BOUND:.0%}"
        return f"No regression found so far, though the rounds clear {loosely}"
    if summary.listed("environment"):
        return "No regression, but the environment has changed"
    if vanished:
        return f"No regression found, but {count(vanished, 'series is', 'series are')} no longer measured"
    if all(each.usual is None for each in readings):
        return "This is the first run, so there is nothing to compare yet"
    if all(each.standing == "not enough history" for each in readings):
        return "No regression found, but the history is still too short to show small ones"
    if by_history:
        return f"No regression found, with {count(by_history, 'series', 'series')} judged by history alone"
    return "Nothing got slower"


def _why_ok(summary: Summary, new: Sequence[Finding]) -> str:
    """The aside for news of regressions on a night whose verdict is ok."""
    if summary.verdict != "ok":
        return ""
    reasons = {"already acknowledged" if each.state == "acknowledged" else "from an earlier night" for each in new}
    return f" ({' or '.join(sorted(reasons))})"


def headline(summary: Summary) -> str:
    new, still_open, suspects = summary.listed("new"), summary.listed("open"), summary.listed("suspects")
    readings = [each for suite in summary.suites.values() for each in suite.readings if each.standing != "shown only"]
    if traced := [each for each in new if each.news == "traced"]:
        new = [each for each in new if each.news != "traced"]
    if traced and not new:
        more = f", and {count(len(traced) - 1, 'other cause')}" if len(traced) > 1 else ""
        verdict = f"No new regression, but {title(traced[0])} has its cause: {_blamed(traced[0].culprits[0])}{more}"
    elif new:
        by = f", caused by {_blamed(new[0].culprits[0])}" if new[0].culprits else ""
        lead = "One new regression" if len(new) == 1 else f"{len(new)} new regressions"
        if new[0].news == "worsened" and len(new) == 1:
            lead = "A regression got worse"
        verdict = f"{lead}{_why_ok(summary, new)}{':' if len(new) == 1 else ', the worst being'} {title(new[0])}{by}"
    elif (muted := [each for each in summary.findings if each.state == "muted"]) or still_open or suspects:
        rest = [f"{count(len(still_open), 'finding')} still open"] if still_open else []
        rest += [f"{count(len(muted), 'finding')} muted"] if muted else []
        rest += [f"{count(len(suspects), 'suspect')} being watched"] if suspects else []
        rest += filter(None, [_undecided(summary)])
        verdict = f"No new regression, with {', '.join([*rest[:-2], ' and '.join(rest[-2:])])}"
    elif summary.problems or not readings:
        verdict = "Nothing could be judged"
    else:
        verdict = _without_a_regression(summary, readings)
    if failed := failures(summary):
        return f"The night is incomplete: {some(failed)}. {verdict}."
    return f"{verdict}."


def subject_line(summary: Summary) -> str:
    """A suspect that waits for its experiment rests on one night's value, so it is only counted as undecided."""
    undecided = _undecided(summary)
    parts = [some(failed, 3)] if (failed := failures(summary)) else []
    if new := summary.listed("new"):
        lead = "the cause of " if all(each.news == "traced" for each in new) else ""
        new = sorted(new, key=lambda each: each.news == "traced")
        more = f" and {len(new) - 1} more" if len(new) > 1 else ""
        parts.append(lead + title(new[0]) + more + ("" if lead else _why_ok(summary, new)))
    elif still_open := summary.listed("open"):
        parts.append(f"nothing new, {count(len(still_open), 'finding')} still open")
    elif suspects := [each for each in summary.listed("suspects") if each.evidence != "none" or not undecided]:
        parts.append(f"suspect {title(suspects[0])}")
    elif resolved := [each for each in summary.listed("resolved") if each.is_established]:
        parts.append(f"{count(len(resolved), 'finding')} resolved")
    elif summary.listed("environment"):
        parts.append("the environment has changed")
    elif improvements := summary.listed("improvements"):
        parts.append(f"improved {title(improvements[0])}")
    if vanished := sum(len(suite.vanished) for suite in summary.suites.values()):
        parts.append(f"{count(vanished, 'series', 'series')} ended")
    so_far = "no regression so far" if undecided or _total(summary, "bounded") else "no regression"
    worst = "; ".join(parts) or ", ".join(filter(None, [so_far, undecided]))
    return one_line(f"nightbench {run_start(summary.run):%Y-%m-%d} {summary.verdict}: {worst}", 200)


def scope(summary: Summary) -> str:
    """What was measured, with the labels of whatever is not real."""
    measured = {name: suite for name, suite in summary.suites.items() if suite.readings}
    readings = [each for suite in measured.values() for each in suite.readings]
    names = [name + (f" ({', '.join(suite.labels)})" if suite.labels else "") for name, suite in measured.items()]
    young = sum(each.standing == "not enough history" for each in readings)
    parts = [
        f"Measured {count(len(readings), 'series', 'series')} of {', '.join(names)} with the {summary.preset} preset"
    ]
    parts += [f"not enough history for {young:,}"] if young else []
    parts += [f"{count(summary.dismissed, 'suspect')} dismissed when measured again"] if summary.dismissed else []
    frozen = [name for name, suite in measured.items() if suite.frozen and not suite.changes]
    parts += [f"the subject is frozen in {', '.join(frozen)}"] if frozen else []
    return (
        " ".join(filter(None, ["; ".join(parts) + ".", coverage(measured.values())]))
        if readings
        else "Nothing was measured."
    )


def coverage(suites: Iterable[SuiteSummary]) -> str:
    """The same in a sentence, if any of it rests on more than the history."""
    found = {name: f"{amount:,} {text}" for name, amount, text in bases(suites)}
    if not found.keys() - {"history"}:
        return ""
    return f"Of the judged series, {'; '.join(found.values())}." + (f" {TOO_NOISY}." if "too_noisy" in found else "")


def what_changed(summary: Summary) -> list[str]:
    lines = []
    for name, suite in summary.suites.items():
        if suite.earlier_testbed:
            lines.append(
                f"{name} ran on a new testbed, {suite.testbed} (before: {suite.earlier_testbed}), so new series start"
            )
        lines += [f"{name}: {one_line(line)}" for line in suite.vanished]
        if suite.changes:
            lines.append(f"{name}: {some([one_line(str(each)) for each in suite.changes], 6)}{reach(suite)}")
    return lines


def reach(suite: SuiteSummary) -> str:
    """What follows a list of the suite's changes."""
    if not suite.reach:
        return ""
    names, among = [one_line(each, 80) for each in suite.reach.benchmarks], count(suite.reach.among, "benchmark")
    if 0 < len(names) < suite.reach.among:
        return f", which reaches {len(names):,} of {among} ({some(names, 3)})"
    return f", which reaches {'every' if names else 'no'} benchmark"


def details(finding: Finding) -> str:
    """For a finding that gets one line."""
    if finding.state == "resolved":
        return finding.remark
    if finding.kind == "environment":
        return cause(finding)
    parts = [] if finding.is_established else [evidence(finding)]
    parts += [f"Cause: {cause(finding)}." if finding.culprits else cause(finding).removeprefix("Not known. ")]
    return " ".join([*parts, *decisions(finding)[-1:]])


def remarks(suite: SuiteSummary) -> str:
    skipped = sum(not each.failed for each in suite.omissions)
    parts = [one_line(suite.reason, 160)] if suite.reason else []
    parts += [LABEL_MEANINGS[label] for label in suite.labels] + [one_line(note, 200) for note in suite.notes[:2]]
    return " ".join([*parts, *([f"{count(skipped, 'benchmark')} skipped."] if skipped else [])])


def differences(experiment: Experiment) -> str:
    changes = (
        version_changes(experiment.base.versions, experiment.head.versions)
        if experiment.base and experiment.head
        else ()
    )
    return f"{some([one_line(str(each)) for each in changes], 6)}." if changes else ""
