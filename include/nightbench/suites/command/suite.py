"""Runs the command under the subject: timed from outside, or for the results that it writes."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from nightbench.harness.git import read_git
from nightbench.model.errors import InputError
from nightbench.suites.command.checkout import checkout_digest
from nightbench.suites.command.settings import BENCHMARKS, CommandSettings, mentions
from nightbench.suites.command.timing import time_command
from nightbench.suites.contract import Components, Event, Job, Suite

STARTUP = Path(__file__).with_name("startup")

_SHELL_WORDS = {"case", "cd", "eval", "exec", "export", "for", "if", "set", "trap", "ulimit", "umask", "unset", "while"}


class CommandSuite(Suite[CommandSettings]):
    settings_type = CommandSettings
    description = "A command of your own, from nightbench.toml"
    needs = None
    scales_with_preset = False
    judges_tails = False

    def measure(self, job: Job) -> Iterator[Event]:
        from nightbench.suites.command.results import read_command

        settings, job = self._ready(job)
        if not job.brief and not settings.has_subject:
            commit = read_git(settings.cwd, "rev-parse", "--short=10", "HEAD")
            yield from [Components({"commit": commit})] if commit else []
        if settings.writes_results:
            yield from read_command(settings, job, _variables(settings, job))
        else:
            yield from time_command(self.family, settings, job, _variables(settings, job))

    def profile(self, job: Job) -> Iterator[Event]:
        """Only to explain a slowdown: a night does not run a user's command more often than it must."""
        from nightbench.suites.command.profiling import profile_command

        if job.selection.exactly:
            settings, job = self._ready(job)
            yield profile_command(settings, job, _variables(settings, job))

    def allocations(self, job: Job, memray: Callable[[], Path]) -> Iterator[Event]:
        from nightbench.suites.command.profiling import allocations_of_command

        settings, job = self._ready(job)
        yield allocations_of_command(settings, job, _variables(settings, job), memray())

    @property
    def measures_all(self) -> bool:
        return not (self.settings.brief_command and mentions(self.settings.brief_command, BENCHMARKS))

    def benchmarks_version(self) -> str:
        return checkout_digest(self.settings)

    def diagnose(self, job: Job) -> str:
        """Check that the folder and the program exist, without running the command."""
        settings, job = self._ready(job)
        command, cwd = settings.command, settings.cwd
        program = command.split()[0] if isinstance(command, str) else command[0]
        if isinstance(command, str) and (program in _SHELL_WORDS or not re.fullmatch(r"[\w./+-]{2,}", program)):
            return f"The shell will run the command in {cwd}"
        place = str(cwd / program) if "/" in program else program
        if not (found := shutil.which(place, path=_variables(settings, job)["PATH"])):
            raise InputError(f"The program {program} is not found: install it, or add it to suites.{self.name}.subject")
        return f"{found} will run in {cwd}"

    def _ready(self, job: Job) -> tuple[CommandSettings, Job]:
        """The settings for the job's checkout, and the job with the secrets that the command gets."""
        settings = self.settings.in_checkout(job.environment.checkout)
        if not settings.cwd.is_dir():
            raise InputError(f"There is no folder {settings.cwd}: correct suites.{self.name}.cwd")
        return settings, replace(job, pass_env=("*",) if settings.inherits_secrets else settings.pass_env or ())


def _variables(settings: CommandSettings, job: Job) -> dict[str, str]:
    variables = job.environment.variables | settings.env
    if "PATH" in settings.env:
        variables["PATH"] = f"{job.environment.python.parent}{os.pathsep}{variables['PATH']}"
    if job.environment.python != Path(sys.executable):
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), variables["PYTHONPATH"]]))
    return variables
