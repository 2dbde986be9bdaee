"""Runs the command under the subject: timed from outside, or for the results that it writes."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from nightbench.harness.contents import Contents
from nightbench.model.errors import InputError
from nightbench.model.result import Note
from nightbench.suites.command.checkout import WORD_ENDS, checkout_digest
from nightbench.suites.command.settings import BENCHMARKS, REGEX, CommandSettings, mentions
from nightbench.suites.command.timing import count_command, time_command
from nightbench.suites.contract import Event, Job
from nightbench.suites.project import ProjectSuite, commit_measured, variables_for

if TYPE_CHECKING:
    from nightbench.suites.command.profiled import ProfiledCommand

_SHELL_WORDS = {"case", "cd", "eval", "exec", "export", "for", "if", "set", "trap", "ulimit", "umask", "unset", "while"}


class CommandSuite(ProjectSuite[CommandSettings]):
    settings_type = CommandSettings
    description = "A command of your own, from nightbench.toml"

    def measure(self, job: Job) -> Iterator[Event]:
        from nightbench.suites.command.results import read_command

        settings, job = self.ready(job)
        yield from commit_measured(settings, job)
        if settings.writes_results:
            yield from read_command(settings, job, variables_for(settings, job))
        else:
            yield from time_command(self.family, settings, job, variables_for(settings, job))
            yield from count_command(self.family, settings, job, variables_for(settings, job))

    def benchmarks(self, job: Job) -> list[str]:
        return [self.family] if job.selection.wants(self.family) else []

    @property
    def can_list(self) -> bool:
        return not self.settings.writes_results

    def profile(self, job: Job) -> Iterator[Event]:
        """Only to explain a slowdown: a night does not run a user's command more often than it must."""
        from nightbench.suites.command.compiled import is_of_go, profile_of_go, profile_with_callgrind
        from nightbench.suites.command.profiling import profile_python

        if not job.selection.exactly:
            return
        run = self._profiled(job)
        if found := (profile_of_go(run, memory=False) if is_of_go(run) else None) or profile_python(run):
            yield found
        elif self.settings.writes_results:
            yield Note(
                text="the command runs no Python or `go test`, and other code is profiled only in a timed command"
            )
        else:
            yield profile_with_callgrind(run)

    def allocations(self, job: Job, memray: Callable[[], Path]) -> Iterator[Event]:
        from nightbench.suites.command.compiled import is_of_go, profile_of_go
        from nightbench.suites.command.profiling import allocations_of_python

        run = self._profiled(job)
        yield (profile_of_go(run, memory=True) if is_of_go(run) else None) or allocations_of_python(run, memray())

    def _profiled(self, job: Job) -> "ProfiledCommand":
        from nightbench.suites.command.profiled import ProfiledCommand

        settings, job = self.ready(job)
        return ProfiledCommand(settings, job, variables_for(settings, job))

    @property
    def measures_all(self) -> bool:
        return not any(mentions(self.settings.brief_command or "", each) for each in (BENCHMARKS, REGEX))

    @property
    def gives_all_metrics(self) -> bool:
        return self.settings.writes_results

    def contents(self, job: Job) -> Contents:
        settings = self.settings.in_checkout(job.environment.checkout)
        commands = [settings.command, settings.brief_command or "", *settings.env.values()]
        lines = [each if isinstance(each, str) else " ".join(each) for each in commands]
        words = [each for line in lines for each in WORD_ENDS.split(line) if each]
        paths = (os.path.normpath(settings.cwd / each) for each in words)
        named = [path if os.path.exists(path) else word for word, path in zip(words, paths, strict=True)]  # noqa: PTH110
        is_one_program = not settings.brief_command and "/" in words[0] and not re.search(r"[;&|`(\n]", lines[0])
        return Contents(job.environment, command=named, is_one_program=is_one_program)

    def beyond_the_subject(self, job: Job) -> str:
        return checkout_digest(self.settings, with_docs=False)

    def benchmarks_version(self) -> str:
        return checkout_digest(self.settings)

    def diagnose(self, job: Job) -> str:
        """Check that the folder and the program exist, without running the command."""
        settings, job = self.ready(job)
        command, cwd = settings.command, settings.cwd
        program = command.split()[0] if isinstance(command, str) else command[0]
        if isinstance(command, str) and (program in _SHELL_WORDS or not re.fullmatch(r"[\w./+-]{2,}", program)):
            return f"The shell will run the command in {cwd}"
        place = str(cwd / program) if "/" in program else program
        if not (found := shutil.which(place, path=variables_for(settings, job)["PATH"])):
            raise InputError(f"The program {program} is not found: install it, or add it to suites.{self.name}.subject")
        return f"{found} will run in {cwd}"
