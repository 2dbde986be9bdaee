"""The section of a suite whose benchmarks nightbench runs itself."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from nightbench.model.section import Duration
from nightbench.suites.project import ProjectSettings

Argument = Annotated[str, Field(pattern=r"^[^\x00]+$")]


class RunnerSettings(ProjectSettings):
    runner: Literal["asv", "pytest"]
    benchmarks: Argument | Annotated[tuple[Argument, ...], Field(min_length=1)] = "benchmarks"
    """A folder, from `cwd`. For pytest, also a list of its arguments."""
    benchmark_timeout: Duration = Field(default=60, gt=0)
    """For one step of a benchmark that has no timeout of its own: its set-up, or a call."""

    @property
    def arguments(self) -> tuple[str, ...]:
        return (self.benchmarks,) if isinstance(self.benchmarks, str) else self.benchmarks

    @property
    def paths(self) -> list[Path]:
        """The files and folders among the arguments."""
        named = (self.cwd / each.partition("::")[0] for each in self.arguments)
        return [each for each in named if os.path.exists(each)]  # noqa: PTH110 - Path's raises for a long argument

    @model_validator(mode="after")
    def _is_one_folder_for_asv(self) -> Self:
        if self.runner == "asv" and not isinstance(self.benchmarks, str):
            raise ValueError("for asv, `benchmarks` is one folder: the `benchmark_dir` of asv.conf.json")
        return self
