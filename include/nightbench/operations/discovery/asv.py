"""What asv.conf.json describes: the benchmarks, and a variant for each of its environments."""

import math
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import json5
from pydantic import ConfigDict, ValidationError

from nightbench.model.errors import InputError
from nightbench.model.redaction import without_login
from nightbench.operations.discovery.found import (
    EarlierResults,
    FoundSuite,
    SuiteTable,
    WorkingFolder,
    suite_name,
    text_in,
)
from nightbench.operations.discovery.packages import package_above, subject_keys
from nightbench.readers.documents import Shape
from nightbench.report.wording import some

MOST_VARIANTS = 64
LARGEST_CONFIGURATION = 200_000
_WITH_CONDA = ("conda", "mamba", "rattler")
_LEFT_OUT = {
    ("build_command", "install_command"): "the package is built and installed by uv, as its own files describe",
    ("conda_channels", "conda_environment_file"): "packages come from your Python package index",
    ("include", "exclude"): "add or remove variants by hand",
    ("branches",): "a night measures whatever the clone has checked out",
    ("regressions_thresholds", "regressions_first_commits"): "a rule sets a benchmark's `minimum_effect`",
}
"""asv's keys, each with what holds instead. The rest are about asv's own folders and pages."""

Choice = str | None
"""A version or a variable's value. "" is the newest version, and None leaves the package or the variable out."""


class AsvConfiguration(Shape):
    model_config = ConfigDict(extra="allow")

    project: str = ""
    repo: str = "."
    repo_subdir: str = ""
    benchmark_dir: str = "benchmarks"
    results_dir: str = "results"
    environment_type: str | None = None
    default_benchmark_timeout: float | None = None
    pythons: list[str] = []
    matrix: dict[str, dict[str, list[Choice] | Choice] | list[Choice] | Choice] = {}

    def axes(self) -> dict[tuple[str, str], list[Choice]]:
        """The values of each thing that environments differ in, by its section and name."""
        given: dict[tuple[str, str], Any] = {("python", "py"): self.pythons} if self.pythons else {}
        for key, inner in self.matrix.items():
            given |= (
                {(key, name): each for name, each in inner.items()}
                if isinstance(inner, dict)
                else {("req", key): inner}
            )
        return {key: (each or [""]) if isinstance(each, list) else [each] for key, each in given.items()}


@dataclass(frozen=True)
class AsvEnvironment:
    choices: dict[tuple[str, str], Choice]
    has_conda: bool

    def of(self, *sections: str) -> dict[str, str]:
        return {
            name: each for (section, name), each in self.choices.items() if section in sections and each is not None
        }

    def requirements(self, pinned: bool) -> list[str]:
        """A name that is meant for conda may be a stranger's package on PyPI."""
        own = {name: each for name, each in self.of("req").items() if name.startswith("pip+") or not self.has_conda}
        return [name.removeprefix("pip+") + (_specifier(each) if pinned else "") for name, each in own.items()]

    @property
    def files(self) -> str:
        """A glob of its result files, which asv names after it."""
        parts = [f"{name}{each}" for name, each in sorted(self.of("req").items())]
        parts += [f"{name}{each}" for name, each in sorted(self.of("env", "env_nobuild").items())]
        return "-".join([f"*-py{self.of('python').get('py', '[0-9]*[0-9]')}", *parts]) + ".json"


def suites(working: WorkingFolder) -> Iterator[FoundSuite]:
    for file in working.files("asv.conf.json", "asv.conf.jsonc"):
        configuration, folder = _read(file), file.parent
        if not (folder / configuration.benchmark_dir).is_dir():
            raise InputError(f"{file}: there is no folder {configuration.benchmark_dir!r}, its `benchmark_dir`")
        yield _suite(working, file, configuration)


def _read(file: Path) -> AsvConfiguration:
    if file.stat().st_size > LARGEST_CONFIGURATION:
        raise InputError(f"{file} is larger than the limit of {LARGEST_CONFIGURATION:,} bytes")
    try:
        return AsvConfiguration.model_validate(json5.loads(text_in(file)))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(f"{file}: {'.'.join(map(str, problem['loc'][:2]))}: {problem['msg'].lower()}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file} is not valid JSON: {str(error).removeprefix('<string>:')}") from None


def _suite(working: WorkingFolder, file: Path, configuration: AsvConfiguration) -> FoundSuite:
    folder, axes = file.parent, configuration.axes()
    if (combinations := math.prod(map(len, axes.values()))) > MOST_VARIANTS:
        raise InputError(f"{file}: its matrix has {combinations:,} environments, and the limit is {MOST_VARIANTS}")
    has_conda = configuration.environment_type in _WITH_CONDA
    first, *others = (AsvEnvironment(dict(zip(axes, each, strict=True)), has_conda) for each in product(*axes.values()))
    package = _package(working, folder, configuration)

    def keys(environment: AsvEnvironment, pinned: bool = True) -> SuiteTable:
        table = subject_keys(working, package, folder, environment.requirements(pinned))
        table |= {"python": python} if pinned and (python := environment.of("python").get("py")) else {}
        return table | ({"env": variables} if (variables := environment.of("env", "env_nobuild")) else {})

    varied = [key for key, values in axes.items() if len(values) > 1]
    variants = {_variant_name(each, varied): each for each in others}
    own = {name: {k: v for k, v in keys(each).items() if keys(first).get(k) != v} for name, each in variants.items()}
    table: SuiteTable = {"runner": "asv", "benchmarks": configuration.benchmark_dir}
    table |= {"benchmark_timeout": seconds} if (seconds := configuration.default_benchmark_timeout) else {}
    machine, machines = _machine(folder / configuration.results_dir)
    results = [EarlierResults(machine, first.files if variants else "")] if machine else []
    results += [EarlierResults(machine, each.files, name) for name, each in variants.items() if machine]
    return FoundSuite(
        suite_name(configuration.project or working.top.name),
        "asv",
        f"asv benchmarks in {working.shown(folder / configuration.benchmark_dir)}, from {working.shown(file)}",
        table | keys(first, pinned=False),
        keys(first) | ({"testbed": machine.name} if machine else {}) | ({"variants": own} if own else {}),
        tuple(_left_out(configuration, first, others, machines)),
        tuple(each for each in results if any(each.folder.glob(each.files or "*-*.json"))),
    )


def _package(working: WorkingFolder, folder: Path, configuration: AsvConfiguration) -> Path | str | None:
    """Its folder or, where the benchmarks have a repository to themselves, the requirement for `repo`."""
    local, inside = (folder / configuration.repo).resolve(), configuration.repo_subdir.strip("/")
    if local.is_dir() and not local.is_relative_to(working.top):
        return local / inside
    own = package_above(working, (working.top / inside).resolve()) or package_above(working, folder)
    if own or not configuration.repo.startswith(("https://", "http://", "ssh://")):
        return own
    return f"git+{without_login(configuration.repo)}" + (f"#subdirectory={inside}" if inside else "")


def _specifier(version: str) -> str:
    return f"=={version}" if version[:1].isdigit() else version


def _variant_name(environment: AsvEnvironment, varied: list[tuple[str, str]]) -> str:
    chosen = {name.removeprefix("pip+"): environment.choices[section, name] for section, name in varied}
    words = (f"no-{name}" if each is None else f"{name}{each.replace('.', '_')}" for name, each in chosen.items())
    return re.sub(r"[^A-Za-z0-9_]+", "-", "-".join(words)).strip("-_")[:64]


def _machine(results: Path) -> tuple[Path | None, list[str]]:
    """The folder of this machine or else of the one with most results, and the names of the others."""
    folders = [each.parent for each in sorted(results.glob("*/machine.json"))]
    folders.sort(key=lambda each: (each.name != platform.node(), -sum(1 for _ in each.iterdir())))
    return next(iter(folders), None), [each.name for each in folders[1:]]


def _left_out(
    configuration: AsvConfiguration, first: AsvEnvironment, others: list[AsvEnvironment], machines: list[str]
) -> Iterator[str]:
    for keys, instead in _LEFT_OUT.items():
        if given := [f"`{each}`" for each in keys if (configuration.model_extra or {}).get(each)]:
            yield f"{' and '.join(given)}: {instead}."
    if first.has_conda and (names := [each for each in first.of("req") if not each.startswith("pip+")]):
        yield f"The conda packages {some(names, 20)}: add those that the benchmarks import, by their names on PyPI."
    variables = first.of("env", "env_nobuild").keys()
    if unset := sorted({name for each in others for name in variables - each.of("env", "env_nobuild").keys()}):
        yield f"Leaving {some(unset)} unset: a variant keeps the suite's variables, so set them only in variants."
    if first.of("env") or any(each.of("env") for each in others):
        yield "The variables of `env` reach the benchmarks, and not the package's build."
    if machines:
        yield f"The results of {some(machines)}: import them too, and they keep testbeds of their own."
