"""The section of a suite that is declared in nightbench.toml alone."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from nightbench.model.run import Preset
from nightbench.suites.project import CHECKOUT, ProjectSettings

RESULT = "{result}"
BENCHMARKS = "{benchmarks}"
REGEX = "{benchmark_regex}"

SAMPLES: dict[Preset, int] = {"smoke": 3, "nightly": 10, "full": 30}


def _command(value: object) -> object:
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) and "\0" not in word for word in words):
        raise ValueError("give a line for the shell, or a list of strings")
    if not words or not words[0].strip():
        raise ValueError("it is empty")
    return value


Command = Annotated[str | tuple[str, ...], BeforeValidator(_command)]
"""A line for /bin/sh, or a program and its arguments."""


def mentions(command: Command, placeholder: str) -> bool:
    return placeholder in (command if isinstance(command, str) else " ".join(command))


def arguments(command: Command, result: Path, benchmarks: Sequence[str] = ()) -> list[str]:
    """The command's argument list, with the placeholders filled in. Each benchmark's name stays one argument."""
    values = {RESULT: [str(result)], BENCHMARKS: benchmarks, REGEX: [_regex(benchmarks)]}
    if isinstance(command, str):
        return ["/bin/sh", "-c", re.sub("|".join(values), lambda found: shlex.join(values[found[0]]), command)]
    within = f"{RESULT}|{REGEX}"
    filled = (values.get(word, [re.sub(within, lambda found: values[found[0]][0], word)]) for word in command)
    return [word for words in filled for word in words]


def _regex(benchmarks: Sequence[str]) -> str:
    """It matches these names, or any if there are none. Go is asked by function, without the cores in the name."""
    names = (found[1] if (found := re.fullmatch(r"(Benchmark\w*)(-\d+|/.*)", each)) else each for each in benchmarks)
    escaped = [re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", each) for each in dict.fromkeys(names)]
    return f"^({'|'.join(escaped)})$" if escaped else "."


class CommandSettings(ProjectSettings):
    command: Command
    brief_command: Command | None = None
    """Run instead in each round of a comparison."""
    result: str | None = Field(default=None, min_length=1)
    """A file, folder or glob, from `cwd`, for a command that can't be told where to write."""
    higher: tuple[str, ...] = ()
    """Globs of the benchmarks for which higher is better, where the result does not say."""
    lower: tuple[str, ...] = ()
    samples: int | None = Field(default=None, ge=1)
    warmups: int = Field(default=1, ge=0)

    def in_checkout(self, checkout: Path | None) -> Self:
        if checkout is None:
            return self

        def filled(text: str) -> str:
            return text.replace(CHECKOUT, str(checkout))

        def command(given: Command) -> Command:
            is_line = isinstance(given, str)
            return str(given).replace(CHECKOUT, shlex.quote(str(checkout))) if is_line else tuple(map(filled, given))

        changes = {
            "command": command(self.command),
            "brief_command": self.brief_command and command(self.brief_command),
            "result": self.result and filled(self.result),
        }
        return super().in_checkout(checkout).model_copy(update=changes)

    @property
    def writes_results(self) -> bool:
        return bool(self.result) or mentions(self.command, RESULT)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.result and mentions(self.command, RESULT):
            raise ValueError(f"give either `result` or {RESULT} in the command, not both")
        if self.writes_results and {"samples", "warmups"} & self.model_fields_set:
            raise ValueError("`samples` and `warmups` are for a command that is timed; this one writes results")
        if self.writes_results and self.instructions:
            raise ValueError("`instructions` is for a command that is timed, or a `runner`; this one writes results")
        if self.brief_command and not self.writes_results:
            raise ValueError("`brief_command` is for a command that writes results; this one is timed")
        if self.brief_command and mentions(self.brief_command, RESULT) != mentions(self.command, RESULT):
            raise ValueError(f"`brief_command` must write its results as `command` does, to {RESULT} or to `result`")
        for each in (each for each in (BENCHMARKS, REGEX) if mentions(self.command, each)):
            raise ValueError(f"{each} belongs in `brief_command`: a night measures everything")
        return self
