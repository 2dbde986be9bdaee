"""What the suites that a user declares have in common: a folder, variables, and perhaps a repository to build."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from nightbench.harness.git import read_git
from nightbench.model.errors import InputError
from nightbench.model.section import FromEnvironment, LocalPath, absolute_path
from nightbench.suites.contract import Components, Job, SubjectSettings, Suite

CHECKOUT = "{checkout}"
STARTUP = Path(__file__).with_name("startup")

_FOR_COMPILERS = re.compile(r"\w*FLAGS|CC|CXX|FC|LD|CMAKE_ARGS|CARGO_PROFILE_\w+|GOAMD64|GOEXPERIMENT|RUSTUP_TOOLCHAIN")
_ORDINARY = re.compile(
    r"(\.{0,2}|\{checkout\})/[\w./:-]*|\{checkout\}|release|relwithdebinfo|minsizerel|optimi[sz]ed|production|development"
    r"|profiling|static|shared|dynamic|native|default|enabled|disabled",
    re.IGNORECASE,
)


def _repository(value: object, info: ValidationInfo) -> object:
    if isinstance(value, str) and (value.startswith("-") or "::" in value.partition("/")[0]):
        raise ValueError("give a git address, such as https://example.org/tool.git, or a path")
    is_scp_like = isinstance(value, str) and re.match(r"[\w.@-]+:(?!//)", value)
    if isinstance(value, str) and "://" in value:
        if urlsplit(value).password and not isinstance(value, FromEnvironment):
            raise ValueError("the address holds a password, which is a secret: set it in the environment")
        return str(value)
    return value if is_scp_like else absolute_path(value, info)


class ProjectSettings(SubjectSettings):
    part_keys = ("python", "ref", "build", "env")

    cwd: LocalPath = Field(default=Path(), validate_default=True)
    env: dict[Annotated[str, Field(pattern=r"^[^=\x00]+$")], str] = Field(default_factory=dict)
    version: int = Field(default=1, ge=1)
    """Raise it when the work changes, to start new series."""
    instructions: bool = False
    """Whether they are counted too."""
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
        below = str(self.cwd).partition(CHECKOUT)[2].lstrip("/")
        env = {name: value.replace(CHECKOUT, str(checkout)) for name, value in self.env.items()}
        return self.model_copy(update={"cwd": checkout / below if self.runs_in_checkout else self.cwd, "env": env})

    @property
    def runs_in_checkout(self) -> bool:
        return bool(self.repo) and ("cwd" not in self.model_fields_set or CHECKOUT in str(self.cwd))

    @property
    def has_subject(self) -> bool:
        return self.subject is not None or self.repo is not None

    @property
    def inherits_secrets(self) -> bool:
        return self.pass_env is None and not self.repo

    def secrets(self) -> set[str]:
        """Any value of `env` may be one, unless it is a path, a compiler's option or a word that builds go by."""
        unknown = (value for name, value in self.env.items() if not _FOR_COMPILERS.fullmatch(name))
        return super().secrets() | {value for value in unknown if not _ORDINARY.fullmatch(value)}

    @model_validator(mode="after")
    def _has_a_repository_to_build(self) -> Self:
        if not self.repo and (self.build or self.ref != "HEAD"):
            raise ValueError("`ref` and `build` need a `repo`")
        return self


P = TypeVar("P", bound=ProjectSettings)


class ProjectSuite(Suite[P]):
    needs = None
    scales_with_preset = False
    judges_tails = False

    def ready(self, job: Job) -> tuple[P, Job]:
        """The settings for the job's checkout, and the job with the secrets that the measured code gets."""
        settings = self.settings.in_checkout(self.checkout(job))
        if not settings.cwd.is_dir():
            raise InputError(f"There is no folder {settings.cwd}: correct suites.{self.name}.cwd")
        return settings, replace(job, pass_env=("*",) if settings.inherits_secrets else settings.pass_env or ())

    def checkout(self, job: Job) -> Path | None:
        """The folder that `{checkout}` stands for."""
        return job.environment.checkout


def commit_measured(settings: ProjectSettings, job: Job) -> list[Components]:
    """The commit of `cwd`, for a suite with no subject to say what was measured."""
    if job.brief or settings.has_subject or not (commit := read_git(settings.cwd, "rev-parse", "--short=10", "HEAD")):
        return []
    return [Components({"commit": commit})]


def variables_for(settings: ProjectSettings, job: Job) -> dict[str, str]:
    variables = job.environment.variables | settings.env
    if "PATH" in settings.env:
        variables["PATH"] = f"{job.environment.python.parent}{os.pathsep}{variables['PATH']}"
    if job.environment.python != Path(sys.executable):
        variables["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STARTUP), variables["PYTHONPATH"]]))
    return variables
