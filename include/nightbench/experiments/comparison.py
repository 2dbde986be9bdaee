"""A whole experiment: the verdicts, the culprits, their profiles, and the commands that reproduce them."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from nightbench.analysis.paired import PairedTally
from nightbench.experiments.cause import Cause, FailureSearch, Pins, Search
from nightbench.experiments.commands import compare_words
from nightbench.experiments.explaining import Profiles
from nightbench.experiments.rounds import paired_rounds
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.experiment import Case, Comparison, Culprit, Experiment, ProfilePair
from nightbench.model.profile import grown_frames, stage_changes
from nightbench.model.reproduction import command_for
from nightbench.model.subject import Subject
from nightbench.model.units import count
from nightbench.suites.contract import Selection

_SHARE_FOR_THE_CAUSE = 0.6
"""Once something is worse, undecided cases may not eat into this part of the budget."""
_SHARE_FOR_PROFILES, _SECONDS_FOR_PROFILES = 0.25, 120
"""What a bisection leaves of its time: the smaller of the two."""


def verdicts(
    base: BuiltSubject, head: BuiltSubject, selection: Selection, tally: PairedTally, *, find_cause: bool = True
) -> Experiment:
    bench = head.bench
    reserved = bench.deadline.remaining * _SHARE_FOR_THE_CAUSE

    def time_for_the_cause() -> bool:
        return bool(find_cause and (tally.broken or tally.slower) and bench.deadline.remaining < reserved)

    notes = paired_rounds(base, head, selection, tally, time_for_the_cause)
    if not tally.finished and (time_for_the_cause() or not bench.deadline.remaining):
        notes.append(f"The budget ran out after {count(tally.rounds, 'round')}.")
    return Experiment(
        suite=bench.suite.name,
        base=base.environment.subject,
        head=head.environment.subject,
        comparisons=tally.comparisons(),
        notes=tuple(map(bench.context.redact, dict.fromkeys(notes))),
        failures={name: bench.context.redact(reason) for (name, _), reason in tally.broken.items()},
    )


def run_experiment(
    base: BuiltSubject, head: BuiltSubject, selection: Selection, tally: PairedTally, *, find_cause: bool = True
) -> Experiment:
    """Compare two subjects of one suite, and trace what is worse or fails."""
    start, bench, old, new = time.monotonic(), head.bench, base.environment.subject, head.environment.subject
    experiment = verdicts(base, head, selection, tally, find_cause=find_cause)
    shown = [each.case for each in experiment.worse or experiment.comparisons[:1]]
    if shown:
        experiment = experiment.but(command=command_for(compare_words(bench, new, old.pins, new.pins), shown))
    were_built = base.is_made_of_its_pins and head.is_made_of_its_pins
    if find_cause and tally.broken:
        experiment = with_causes_of_failures(bench, experiment, list(tally.broken), were_built)
    if find_cause and experiment.worse:
        experiment = with_causes(bench, experiment, experiment.worse, (base, head), were_built)
    return experiment.but(seconds=time.monotonic() - start)


def with_causes(
    bench: Bench,
    experiment: Experiment,
    worse: Sequence[Comparison],
    sides: Sequence[BuiltSubject] = (),
    were_built: bool = True,
) -> Experiment:
    """Add the culprits of these slowdowns, with their profiles, as far as the time allows."""
    base, head, notes = experiment.base, experiment.head, list(experiment.notes)
    assert base
    assert head
    worse, left = sorted(worse, key=lambda each: -each.size), bench.deadline.remaining
    searching = replace(bench, deadline=Deadline(left - min(left * _SHARE_FOR_PROFILES, _SECONDS_FOR_PROFILES)))
    causes = Search(searching, base, head, notes, were_built).causes(worse)

    def built(*pins: Pins) -> list[BuiltSubject]:
        return [bench.built(each) for each in pins]

    culprits, profiles = list(experiment.culprits), Profiles()
    for cause in causes:
        pairs = profiles.add(cause.package, partial(built, cause.before, cause.after), cause.cases)
        culprits.append(_culprit(bench, cause, base, head, pairs))
    if rest := [each for each in worse if not any(each in cause.cases for cause in causes)]:
        profiles.add("", lambda: sides or built(base.pins, head.pins), rest)
    again = command_for(compare_words(bench, head, base.pins, head.pins), (each.case for each in worse))
    notes = list(map(bench.context.redact, dict.fromkeys(notes)))
    found = experiment.but(culprits=tuple(culprits), notes=tuple(notes), command=experiment.command or again)
    return with_profiles(bench, found, profiles)


def with_profiles(bench: Bench, experiment: Experiment, profiles: Profiles) -> Experiment:
    lacking = {key: bench.context.redact(reason) for key, reason in profiles.lacking.items()}
    return experiment.but(profiles=(*experiment.profiles, *profiles.pairs), unprofiled=experiment.unprofiled | lacking)


def with_causes_of_failures(
    bench: Bench, experiment: Experiment, broken: Sequence[Case], were_built: bool
) -> Experiment:
    base, head, notes = experiment.base, experiment.head, list(experiment.notes)
    assert base
    assert head
    causes = FailureSearch(bench, base, head, notes, were_built).causes(broken)
    culprits = (_culprit(bench, cause, base, head, ()).but(breaks=True) for cause in causes)
    return experiment.but(
        culprits=(*experiment.culprits, *culprits), notes=tuple(map(bench.context.redact, dict.fromkeys(notes)))
    )


def _culprit(bench: Bench, cause: Cause[Any], base: Subject, head: Subject, pairs: Sequence[ProfilePair]) -> Culprit:
    by_unit = {pair.head.unit: (pair.base, pair.head) for pair in pairs}
    cases = tuple(each.case for each in cause.cases)
    return Culprit(
        package=cause.package,
        base=base.versions.get(cause.package),
        head=head.versions.get(cause.package),
        commits=cause.commits,
        releases=cause.releases,
        first_bad=cause.releases[0] if len(cause.releases) == 1 else None,
        last_good=cause.before[cause.package].partition("==")[2] if cause.releases else None,
        gradual=cause.gradual,
        cases=cases,
        frames=grown_frames(*by_unit["s"]) if "s" in by_unit else (),
        allocations=grown_frames(*by_unit["B"]) if "B" in by_unit else (),
        stages=stage_changes(*by_unit["s"]) if "s" in by_unit else (),
        command=command_for(compare_words(bench, head, cause.before, cause.after), cases),
    )
