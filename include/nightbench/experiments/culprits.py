"""Adds to an experiment the culprits of its slowdowns and failures, with their lines, profiles and commands."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import median

from nightbench.analysis.rule import FEWEST_FOR_A_CHANGE
from nightbench.experiments.cause import OUT_OF_TIME, CauseSearch, TracedCause
from nightbench.experiments.commands import compare_words
from nightbench.experiments.explaining import ON_A_LATER_NIGHT, OWN_TIME, Profiles
from nightbench.experiments.symptoms import Failures, Pins, Slowdowns, StepTrials
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.experiment import Case, Comparison, Culprit, Experiment, ProfilePair, lines_of
from nightbench.model.profile import grown_frames, stage_changes
from nightbench.model.reproduction import command_for
from nightbench.model.subject import Subject


def with_culprits(
    trials: StepTrials,
    experiment: Experiment,
    worse: Sequence[Comparison],
    sides: Sequence[BuiltSubject] = (),
    were_built: bool = True,
    recent: Subject | None = None,
) -> Experiment:
    """Search for the causes of all these slowdowns, as far as the budget allows. Profiles that it has are kept."""
    bench, base, head, notes = trials.bench, experiment.base, experiment.head, list[str]()
    assert base
    assert head
    worse = sorted(worse, key=lambda each: -each.size)
    causes = (search := CauseSearch(Slowdowns(trials, notes, worse), base, head, were_built, recent)).causes()

    own_time = Deadline(ON_A_LATER_NIGHT if experiment.continues else OWN_TIME)
    profiles = Profiles(known=experiment.profiles, deadline=own_time)
    culprits = [each for each in experiment.culprits if each.breaks]

    def built(*pins: Pins) -> list[BuiltSubject]:
        return [replace(bench, deadline=own_time).built(each) for each in pins]

    with bench.deadline.paused(wholly=True):
        for cause in causes:
            culprit = _culprit(bench, cause, base, head)
            own = [_as_it_brings(trials, cause, each) for each in worse if each.case in cause.cases]
            pairs = profiles.add(cause.package, partial(built, cause.before, cause.after), own, culprit.step)
            culprits.append(_with_growth(culprit, pairs))
        if rest := [each for each in worse if not any(each.case in cause.cases for cause in causes)]:
            profiles.add("", lambda: sides or built(base.pins, head.pins), rest)
    is_hopeless = experiment.continues and all(each in experiment.profiles for each in profiles.pairs)
    found = experiment.but(
        culprits=tuple(culprits),
        unexplained=tuple(dict.fromkeys([*search.unfinished, *(() if is_hopeless else profiles.cut_short)])),
        notes=_redacted(bench, [*(each for each in experiment.notes if not each.startswith(OUT_OF_TIME)), *notes]),
        command=command_for(compare_words(bench, head, base.pins, head.pins), (each.case for each in worse)),
        profiles=(),
        unprofiled={},
    )
    return with_profiles(bench, found, profiles)


def _as_it_brings(trials: StepTrials, cause: TracedCause, whole: Comparison) -> Comparison:
    """The slowdown between the cause's two sides, if they have had rounds. It may be only a part of the whole."""
    values = (each for found in trials.logbook.of(cause.before, cause.after).rounds for each in found.values)
    pairs = [(base, head) for case, base, head in values if case == whole.case and base and head]
    if len(pairs) < FEWEST_FOR_A_CHANGE:
        return whole
    part = whole.but(head=whole.base * median(head / base for base, head in pairs))
    return min(whole, part, key=lambda each: each.size)


def with_profiles(bench: Bench, experiment: Experiment, profiles: Profiles) -> Experiment:
    lacking = {key: bench.context.redact(reason) for key, reason in profiles.lacking.items()}
    return experiment.but(profiles=(*experiment.profiles, *profiles.pairs), unprofiled=experiment.unprofiled | lacking)


def with_culprits_of_failures(
    trials: StepTrials, experiment: Experiment, broken: Sequence[Case], were_built: bool = True
) -> Experiment:
    bench, base, head, notes = trials.bench, experiment.base, experiment.head, list(experiment.notes)
    assert base
    assert head
    causes = CauseSearch(Failures(trials, notes, broken), base, head, were_built).causes()
    culprits = [_culprit(bench, cause, base, head).but(breaks=True) for cause in causes]
    others = (each for each in experiment.culprits if not each.breaks)
    return experiment.but(culprits=(*culprits, *others), notes=_redacted(bench, notes))


def with_causes_of_improvements(trials: StepTrials, experiment: Experiment, better: Sequence[Comparison]) -> Experiment:
    """The search is a slowdown's, which follows a change in whichever direction it went."""
    base, head = experiment.base, experiment.head
    assert base
    assert head
    causes = CauseSearch(Slowdowns(trials, [], better), base, head).causes()
    return experiment.but(
        improvements=tuple(_culprit(trials.bench, each, base, head).but(improves=True) for each in causes)
    )


def _redacted(bench: Bench, notes: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(bench.context.redact, dict.fromkeys(notes)))


def _culprit(bench: Bench, cause: TracedCause, base: Subject, head: Subject) -> Culprit:
    releases = tuple(each.release for each in cause.steps if each.release)
    return Culprit(
        package=cause.package,
        base=base.versions.get(cause.package),
        head=head.versions.get(cause.package),
        commits=tuple(each.commit for each in cause.steps if each.commit),
        releases=releases,
        yanked=tuple(each.release for each in cause.steps if each.yanked),
        edits=tuple(each.edits for each in cause.steps if each.edits),
        first_bad=releases[0] if len(releases) == 1 else None,
        last_good=cause.before[cause.package].partition("==")[2] if releases else None,
        gradual=cause.gradual,
        cases=cause.cases,
        command=command_for(compare_words(bench, head, cause.before, cause.after), cause.cases),
    )


def _with_growth(culprit: Culprit, pairs: Sequence[ProfilePair]) -> Culprit:
    for pair in pairs:
        grown = grown_frames(pair.base, pair.head)
        if pair.head.unit == "B":
            culprit = culprit.but(allocations=grown)
        else:
            culprit = culprit.but(frames=grown, frames_unit=pair.head.unit, stages=stage_changes(pair.base, pair.head))
    return culprit.but(lines=lines_of(pairs))
