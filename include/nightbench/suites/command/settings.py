"""The section of a suite that is declared in nightbench.toml alone."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from nightbench.model.run import Preset
from nightbench.model.section import FromEnvironment, LocalPath, absolute_path
from nightbench.suites.contract import SubjectSettings

RESULT = "{result}"
BENCHMARKS = "{benchmarks}"
CHECKOUT = "{checkout}"

SAMPLES: dict[Preset, int] = {"smoke": 3, "nightly": 10, "full": 30}

_FOR_COMPILERS = re.compile(r"\w*FLAGS|CC|CXX|FC|LD|CMAKE_ARGS|CARGO_PROFILE_\w+|GOAMD64|GOEXPERIMENT|RUSTUP_TOOLCHAIN")
_ORDINARY = re.compile(
    r"(\.{0,2}|\{checkout\})/[\w./:-]*|\{checkout\}|release|relwithdebinfo|minsizerel|optimi[sz]ed|production|development"
    r"|profiling|static|shared|dynamic|native|default|enabled|disabled",
    re.IGNORECASE,
)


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
    if isinstance(command, str):
        line = command.replace(RESULT, shlex.quote(str(result))).replace(BENCHMARKS, shlex.join(benchmarks))
        return ["/bin/sh", "-c", line]
    filled = (benchmarks if word == BENCHMARKS else [word.replace(RESULT, str(result))] for word in command)
    return [word for words in filled for word in words]


def _repository(value: object, info: ValidationInfo) -> object:
    if isinstance(value, str) and (value.startswith("-") or "::" in value.partition("/")[0]):
        raise ValueError("give a git address, such as https://example.org/tool.git, or a path")
    is_scp_like = isinstance(value, str) and re.match(r"[\w.@-]+:(?!//)", value)
    if isinstance(value, str) and "://" in value:
        if urlsplit(value).password and not isinstance(value, FromEnvironment):
            raise ValueError("the address holds a password, which is a secret: set it in the environment")
        return str(value)
    return value if is_scp_like else absolute_path(value, info)


class CommandSettings(SubjectSettings):
    part_keys = ("python", "ref", "build", "env")

    command: Command
    brief_command: Command | None = None
    """Run instead in each round of a comparison."""
    cwd: LocalPath = Field(default=Path(), validate_default=True)
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], str] = Field(default_factory=dict)
    result: str | None = Field(default=None, min_length=1)
    """A file, folder or glob, from `cwd`, for a command that can't be told where to write."""
    higher: tuple[str, ...] = ()
    """Globs of the benchmarks for which higher is better, where the result does not say."""
    lower: tuple[str, ...] = ()
    samples: int | None = Field(default=None, ge=1)
    warmups: int = Field(default=1, ge=0)
    version: int = Field(default=1, ge=1)
    """Raise it when the work changes, to start new series."""
    repo: Annotated[str, BeforeValidator(_repository)] | None = None
    ref: str = Field(default="HEAD", pattern=r"^[^\s:-][^\s:]*$")
    build: str | None = Field(default=None, min_length=1)
    """A line for the shell, run once in each commit's checkout."""

    @property
    def repository(self) -> str | None:
        return self.repo

    def parts(self) -> dict[str, str]:
        """A suite with nothing to build rests on its history, so its `env` is no part."""
        lacking = () if self.repo else ("ref",) if self.has_subject else ("ref", "env.")
        return {key: value for key, value in super().parts().items() if not key.startswith(lacking)}

    def build_variables(self) -> dict[str, str]:
        return {name: value for name, value in self.env.items() if CHECKOUT not in value}

    def in_checkout(self, checkout: Path | None) -> Self:
        """With the checkout's path filled in, and as the `cwd` unless that is set."""
        if checkout is None:
            return self

        def filled(text: str) -> str:
            return text.replace(CHECKOUT, str(checkout))

        def command(given: Command) -> Command:
            is_line = isinstance(given, str)
            return str(given).replace(CHECKOUT, shlex.quote(str(checkout))) if is_line else tuple(map(filled, given))

        _, is_inside, below = str(self.cwd).partition(CHECKOUT)
        is_elsewhere = "cwd" in self.model_fields_set and not is_inside
        return self.model_copy(
            update={
                "command": command(self.command),
                "brief_command": self.brief_command and command(self.brief_command),
                "cwd": self.cwd if is_elsewhere else checkout / below.lstrip("/"),
                "env": {name: filled(value) for name, value in self.env.items()},
                "result": self.result and filled(self.result),
            }
        )

    @property
    def has_subject(self) -> bool:
        return self.subject is not None or self.repo is not None

    @property
    def writes_results(self) -> bool:
        return bool(self.result) or mentions(self.command, RESULT)

    @property
    def inherits_secrets(self) -> bool:
        return self.pass_env is None and not self.repo

    def secrets(self) -> set[str]:
        """Any value of `env` may be one, unless it is a path, a compiler's option or a word that builds go by."""
        unknown = (value for name, value in self.env.items() if not _FOR_COMPILERS.fullmatch(name))
        return super().secrets() | {value for value in unknown if not _ORDINARY.fullmatch(value)}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.result and mentions(self.command, RESULT):
            raise ValueError(f"give either `result` or {RESULT} in the command, not both")
        if self.writes_results and {"samples", "warmups"} & self.model_fields_set:
            raise ValueError("`samples` and `warmups` are for a command that is timed; this one writes results")
        if self.brief_command and not self.writes_results:
            raise ValueError("`brief_command` is for a command that writes results; this one is timed")
        if self.brief_command and mentions(self.brief_command, RESULT) != mentions(self.command, RESULT):
            raise ValueError(f"`brief_command` must write its results as `command` does, to {RESULT} or to `result`")
        if not self.repo and (self.build or self.ref != "HEAD"):
            raise ValueError("`ref` and `build` need a `repo`")
        if mentions(self.command, BENCHMARKS):
            raise ValueError(f"{BENCHMARKS} belongs in `brief_command`: a night measures everything")
        return self
