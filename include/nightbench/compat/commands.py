"""The released ways to profile a suite's command."""

from collections.abc import Mapping
from pathlib import Path

from nightbench.model.profile import Profile
from nightbench.model.result import Note
from nightbench.suites.command.profiled import ProfiledCommand
from nightbench.suites.command.profiling import allocations_of_python, profile_python
from nightbench.suites.command.settings import CommandSettings
from nightbench.suites.contract import Job


def profile_command(settings: CommandSettings, job: Job, env: Mapping[str, str]) -> Profile | Note:
    return profile_python(ProfiledCommand(settings, job, env)) or Note(text="py-spy saw no Python code at work")


def allocations_of_command(settings: CommandSettings, job: Job, env: Mapping[str, str], memray: Path) -> Profile | Note:
    return allocations_of_python(ProfiledCommand(settings, job, env), memray)
