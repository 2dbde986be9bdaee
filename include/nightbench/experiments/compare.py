"""Compares two subjects, settings or suites that the user names."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from nightbench.experiments.by_ref import with_commands_by_ref
from nightbench.experiments.comparison import SideBySide, compare_policy
from nightbench.experiments.culprits import with_profiles
from nightbench.experiments.explaining import Profiles
from nightbench.experiments.sides import NamedSide
from nightbench.findings.needed import cache_limit
from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject, alone_on_host
from nightbench.measuring.parts import measured_settings
from nightbench.model.errors import InputError
from nightbench.model.experiment import Experiment
from nightbench.model.reproduction import command_for
from nightbench.model.run import Preset
from nightbench.model.subject import Package, setting_pin
from nightbench.settings.context import Context
from nightbench.suites.contract import Selection, SubjectSettings
from nightbench.suites.registry import FaultySettings

_ONE_COMMIT = "Both sides are the same commit. To measure committed work, give its start, as in `--base-ref main`."


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM ended a comparison that had results."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment


def compare(
    context: Context,
    suite: str,
    base: Sequence[str] = (),
    head: Sequence[str] = (),
    *,
    other: str | None = None,
    shared: Sequence[str] = (),
    base_ref: str | None = None,
    head_ref: str | None = None,
    base_set: Sequence[str] = (),
    head_set: Sequence[str] = (),
    preset: Preset = "smoke",
    only: Sequence[str] = (),
    budget: float | None = None,
    minimum_effect: float | None = None,
    find_cause: bool = True,
    is_named: bool = True,
) -> Experiment:
    """`base` and `head` are each a list of requirements, or one interpreter's path. `other` is the head's suite.

    Without `is_named`, the commands that reproduce it leave the suite to be found in the repository.
    """
    named = NamedSide("base", base, base_ref, base_set, shared), NamedSide("head", head, head_ref, head_set, shared)
    suites, analysis = [context.settings.suite(name) for name in (suite, other or suite)], context.settings.analysis
    if not other and not any(side.words for side in named):
        raise InputError("Say what to compare: a second suite, or --base and --head, or their -ref or -set forms")
    with alone_on_host(context, cache_limit(context)) as space:
        began = datetime.now(UTC)
        benches = [Bench(context, each, preset, space, Deadline(each.settings.timeout)) for each in suites]
        benches = [
            replace(each, is_awaited=not is_named, subject_only=not (other or base_set or head_set)) for each in benches
        ]
        sides = _with_their_pythons([_built(side, bench) for side, bench in zip(named, benches, strict=True)])
        if suites[0].family == suites[1].family:
            newest = sides[1].environment
            sides = [BuiltSubject(replace(each.bench, newest=lambda: newest), each.environment) for each in sides]
        start, deadline = time.monotonic(), Deadline(analysis.budget if budget is None else budget)
        old, new = _until(deadline, sides)
        policy = compare_policy(minimum_effect or analysis.minimum_effect)
        has_subjects = isinstance(new.bench.suite.settings, SubjectSettings)
        is_one_suite = has_subjects and measured_settings(old.bench.suite) == measured_settings(new.bench.suite)
        words = ["nightbench", "compare", *[suite] * is_named, *filter(None, [other]), "--preset", preset]
        rest = [word for each in shared for word in ("--with", each)]

        def finished(experiment: Experiment) -> Experiment:
            is_of_refs = is_one_suite and (base_ref or head_ref) and not (base or head or base_set or head_set)
            if is_of_refs and (by_ref := with_commands_by_ref(experiment, sides, [*words, *rest])):
                experiment = by_ref
            elif not (is_one_suite and is_named):
                experiment = _with_commands(experiment, [*words, *named[0].words, *named[1].words, *rest], context)
            if is_of_refs and not is_named and old.environment.subject.pins == new.environment.subject.pins:
                experiment = experiment.but(notes=(*experiment.notes, _ONE_COMMIT))
            return experiment.but(base_suite=suite if other else None, seconds=time.monotonic() - start)

        side_by_side, experiment = SideBySide(old, new, Selection(globs=tuple(only)), policy, began), None
        try:
            # If the settings differ, the cause is in what the user chose, and there is nothing to bisect.
            experiment = side_by_side.run(find_cause and is_one_suite)
            wants_stages = new.bench.suite.uses_spark and not experiment.profiles
            if find_cause and (wants_stages or (experiment.worse and not is_one_suite)):
                experiment = _with_profiles_of(sides, experiment)
        except KeyboardInterrupt:
            if experiment := experiment or side_by_side.so_far():
                raise Interrupted(finished(experiment)) from None
            raise
        return finished(experiment)


def _with_commands(experiment: Experiment, words: Sequence[str], context: Context) -> Experiment:
    """The user's own command, limited to what it found."""
    cases = (each.case for each in experiment.worse or experiment.comparisons[:1])
    culprits = (each.but(command=context.redact(command_for(words, each.cases))) for each in experiment.culprits)
    return experiment.but(command=context.redact(command_for(words, cases)), culprits=tuple(culprits))


def _with_profiles_of(sides: Sequence[BuiltSubject], experiment: Experiment) -> Experiment:
    profiles = Profiles(deadline=Deadline(sides[1].bench.suite.settings.timeout))
    profiles.add("", lambda: sides, sorted(experiment.worse or experiment.comparisons, key=lambda each: -each.size))
    return with_profiles(sides[1].bench, experiment.but(unprofiled={}), profiles)


def _built(side: NamedSide, bench: Bench) -> BuiltSubject:
    if isinstance(bench.suite.settings, FaultySettings):
        raise InputError(bench.suite.settings.fault)
    try:
        bench = side.applied(bench)
        return BuiltSubject(bench, bench.configured_subject())
    except WillNotBuild as error:
        raise WillNotBuild(f"--{side.side}: {error}") from None


def _until(deadline: Deadline, sides: Sequence[BuiltSubject]) -> list[BuiltSubject]:
    return [BuiltSubject(replace(bench, deadline=deadline), environment) for bench, environment in sides]


def _with_their_pythons(sides: list[BuiltSubject]) -> list[BuiltSubject]:
    """Makes Python a part of both subjects if ready-made interpreters differ, so that it can be the culprit."""
    pythons = [environment.python.resolve() for _, environment in sides]
    if pythons[0] == pythons[1] or all(side.is_made_of_its_pins for side in sides):
        return sides

    def with_python(side: BuiltSubject, python: Path) -> BuiltSubject:
        subject = side.environment.subject
        parts = {
            "python": Package(version=subject.python, pin=setting_pin("python", str(python))),
            **(subject.parts or {}),
        }
        return BuiltSubject(side.bench, replace(side.environment, subject=subject.but(parts=parts)))

    return list(map(with_python, sides, pythons))
