"""Adds to an experiment the culprits of its slowdowns and failures, with their profiles and commands."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from nightbench.experiments.cause import OUT_OF_TIME, CauseSearch, TracedCause
from nightbench.experiments.commands import compare_words
from nightbench.experiments.explaining import Profiles
from nightbench.experiments.symptoms import Failures, Pins, Slowdowns, StepTrials
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.model.experiment import Case, Comparison, Culprit, Experiment, ProfilePair
from nightbench.model.profile import grown_frames, stage_changes
from nightbench.model.reproduction import command_for
from nightbench.model.subject import Subject

_SHARE_FOR_PROFILES, _SECONDS_FOR_PROFILES = 0.25, 120
"""What a search leaves of its time: the smaller of the two."""


def with_culprits(
    trials: StepTrials,
    experiment: Experiment,
    worse: Sequence[Comparison],
    sides: Sequence[BuiltSubject] = (),
    were_built: bool = True,
    recent: Subject | None = None,
) -> Experiment:
    """Search for the causes of all these slowdowns, as far as the time allows. Profiles that it has are kept."""
    bench, base, head, notes = trials.bench, experiment.base, experiment.head, list[str]()
    assert base
    assert head
    worse, left = sorted(worse, key=lambda each: -each.size), bench.deadline.remaining
    share = Deadline(left - min(left * _SHARE_FOR_PROFILES, _SECONDS_FOR_PROFILES), within=bench.deadline)
    slowdowns = Slowdowns(replace(trials, bench=replace(bench, deadline=share)), notes, worse)
    causes = (search := CauseSearch(slowdowns, base, head, were_built, recent)).causes()

    def built(*pins: Pins) -> list[BuiltSubject]:
        return [bench.built(each) for each in pins]

    culprits, profiles = [each for each in experiment.culprits if each.breaks], Profiles(known=experiment.profiles)
    for cause in causes:
        culprit = _culprit(bench, cause, base, head)
        own = [each for each in worse if each.case in cause.cases]
        pairs = profiles.add(cause.package, partial(built, cause.before, cause.after), own, culprit.step)
        culprits.append(_with_growth(culprit, pairs))
    if rest := [each for each in worse if not any(each.case in cause.cases for cause in causes)]:
        profiles.add("", lambda: sides or built(base.pins, head.pins), rest)
    found = experiment.but(
        culprits=tuple(culprits),
        unexplained=tuple(search.unfinished),
        notes=_redacted(bench, [*(each for each in experiment.notes if not each.startswith(OUT_OF_TIME)), *notes]),
        command=command_for(compare_words(bench, head, base.pins, head.pins), (each.case for each in worse)),
        profiles=(),
        unprofiled={},
    )
    return with_profiles(bench, found, profiles)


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
    by_unit = {pair.head.unit: (pair.base, pair.head) for pair in pairs}
    return culprit.but(
        frames=grown_frames(*by_unit["s"]) if "s" in by_unit else (),
        allocations=grown_frames(*by_unit["B"]) if "B" in by_unit else (),
        stages=stage_changes(*by_unit["s"]) if "s" in by_unit else (),
    )
