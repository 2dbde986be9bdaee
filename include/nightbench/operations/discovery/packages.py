"""The Python package that some benchmarks measure, and what else they import."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from nightbench.operations.discovery.found import SuiteTable, WorkingFolder, text_in, toml_in

_FOR_BENCHMARKS = ("benchmark", "benchmarks", "bench", "benchmarking", "codspeed")
_FOR_TESTS = ("test", "tests", "testing")
_REQUIREMENTS_FILES = ("requirements-{}.txt", "{}-requirements.txt", "requirements/{}.txt", "{}/requirements.txt")


def package_above(working: WorkingFolder, start: Path) -> Path | None:
    """A pyproject.toml may hold only the settings of tools."""
    for folder in working.upwards(start):
        project = toml_in(folder / "pyproject.toml")
        is_built = project.keys() & {"project", "build-system"} or "poetry" in project.get("tool", {})
        if (is_built or (folder / "setup.py").is_file()) and project.get("tool", {}).get("uv", {}).get("package", True):
            return folder
    return None


def subject_keys(
    working: WorkingFolder, package: Path | str | None, cwd: Path, requirements: Iterable[str], extras: str = ""
) -> SuiteTable:
    """Code that is no package is imported from each commit's checkout."""
    if package:
        return {"subject": [(package, extras), *requirements], "cwd": cwd, "pass_env": []}
    own = toml_in(working.top / "pyproject.toml").get("project", {}).get("dependencies", [])
    own = own or list(requirements_in(working.top / "requirements.txt"))
    return working.checked_out(cwd) | {"subject": [*own, *requirements]}


def for_testing(package: Path) -> tuple[str, list[str]]:
    """The extras, as in `[test]`, and the requirements that the project names for its benchmarks and tests."""
    project = toml_in(package / "pyproject.toml")
    names, groups = (*_FOR_BENCHMARKS, *_FOR_TESTS), project.get("dependency-groups", {})
    extras = [each for each in names if each in project.get("project", {}).get("optional-dependencies", {})]
    files = [package / pattern.format(each) for each in names for pattern in _REQUIREMENTS_FILES]
    requirements = [*_in_groups(groups, names, set()), *(each for file in files for each in requirements_in(file))]
    if not extras and not requirements:
        requirements = list(_in_groups(groups, ["dev"], set()))
    return f"[{','.join(extras)}]" if extras else "", list(dict.fromkeys(requirements))


def _in_groups(groups: Mapping[str, Any], names: Iterable[str], seen: set[str]) -> Iterator[str]:
    for name in (each for each in names if each in groups and each not in seen):
        seen.add(name)
        for each in groups[name]:
            yield from [each] if isinstance(each, str) else _in_groups(groups, [each.get("include-group")], seen)


def requirements_in(file: Path) -> Iterator[str]:
    """Without pip's options and local paths."""
    for line in text_in(file).splitlines():
        try:
            yield str(Requirement(line.partition(" #")[0].strip(" \\")))
        except InvalidRequirement:
            continue
