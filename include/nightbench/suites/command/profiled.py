"""A suite's command, ready to run under a profiler."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nightbench.harness.processes import exit_error, printable
from nightbench.suites.command.results import choose_command
from nightbench.suites.command.settings import CommandSettings, arguments
from nightbench.suites.contract import Job


@dataclass(frozen=True)
class ProfiledCommand:
    settings: CommandSettings
    job: Job
    env: Mapping[str, str]

    @property
    def benchmark(self) -> str:
        return min(name for name, _ in self.job.selection.exactly or ())

    @cached_property
    def folder(self) -> Path:
        """For scratch files."""
        return self.job.workspace.subfolder("profile")

    @property
    def result(self) -> Path:
        return self.folder / "result.json"

    @property
    def command(self) -> list[str]:
        """The one that measures the benchmark with the least else."""
        return arguments(choose_command(self.settings, True, True), self.result, [self.benchmark])

    def once(self, what: str, prefix: Sequence[str] = (), variables: Mapping[str, str] = {}) -> str:
        """Run it, and return what it printed."""
        job, secrets = self.job, self.settings.secrets()
        self.result.unlink(missing_ok=True)  # some tools refuse to overwrite it
        command, env = [*prefix, *self.command], {**self.env, **variables}
        with job.workspace.start(command, env=env, cwd=self.settings.cwd, pass_env=job.pass_env) as child:
            if code := child.wait(job.deadline):
                raise exit_error(what, code, child.output(), secrets=secrets)
            return printable(child.output(), secrets)

    def relative(self, file: str) -> str:
        """To the checkout, if it lies there, so that both sides call it the same."""
        return os.path.normpath(file).removeprefix(f"{self.job.environment.checkout}/")
