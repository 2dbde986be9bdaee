"""Compares two subjects that the user names."""

import os
from collections.abc import Sequence
from pathlib import Path

from nightbench.analysis.paired import Tally
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment
from nightbench.harness.subjects import WillNotBuild, is_path
from nightbench.model.errors import InputError
from nightbench.model.experiment import Experiment
from nightbench.model.run import Preset
from nightbench.night.context import Context
from nightbench.night.experiment.comparison import run_experiment
from nightbench.night.jobs import Bench, alone_on_host
from nightbench.suites.contract import Selection, SubjectSettings


def compare(
    context: Context,
    suite: str,
    base: Sequence[str],
    head: Sequence[str],
    *,
    preset: Preset = "smoke",
    only: Sequence[str] = (),
    budget: float | None = None,
    minimum_effect: float | None = None,
    find_cause: bool = True,
) -> Experiment:
    """`base` and `head` are each a list of requirements, or the path of one interpreter."""
    declared, policy = context.settings.suite(suite), context.settings.analysis
    if not isinstance(declared.settings, SubjectSettings):
        raise InputError(f"The {suite} suite does not measure a Python environment, so it has no subjects to compare")
    with alone_on_host(context) as space:
        building = Bench(context, declared, preset, space, Deadline(declared.settings.timeout))
        sides = [_environment(building, side, given) for side, given in (("base", base), ("head", head))]
        bench = Bench(context, declared, preset, space, Deadline(policy.budget if budget is None else budget))
        tally = Tally(effect=minimum_effect or policy.minimum_effect)
        return run_experiment(bench, sides[0], sides[1], Selection(globs=tuple(only)), tally, find_cause=find_cause)


def _environment(bench: Bench, side: str, given: Sequence[str]) -> Environment:
    if any(line.lstrip().startswith("-") or "\n" in line for line in given):
        raise InputError(f"Each --{side} must be one requirement, git URL or local path")
    if len(given) == 1 and Path(given[0]).is_file() and os.access(given[0], os.X_OK):
        return bench.subjects.prepare(Path(given[0]).absolute(), bench.suite.needs)
    requirements = [str(Path(line).expanduser().absolute()) if is_path(line) else line for line in given]
    try:
        return bench.subjects.prepare(requirements, bench.suite.needs)
    except WillNotBuild as error:
        raise WillNotBuild(f"--{side}: {error}") from None
