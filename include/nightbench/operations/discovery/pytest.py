"""Tests that use pytest-benchmark or pytest-codspeed."""

import re
from collections.abc import Iterator
from pathlib import Path

from nightbench.model.units import count
from nightbench.operations.discovery.found import EarlierResults, FoundSuite, WorkingFolder, suite_name, text_in
from nightbench.operations.discovery.packages import for_testing, package_above, subject_keys
from nightbench.report.wording import some

_USES_IT = re.compile(
    r"def test\w*\((?:[^()]{0,2000}?,)?\s*(codspeed_)?benchmark\b|pytest\.mark\.(codspeed_)?benchmark\b"
)
_ONLY_BENCHMARKS = re.compile(r"bench|perf")
_COLLECTED = re.compile(r"test_.*|.*_test\.py")


def suites(working: WorkingFolder) -> Iterator[FoundSuite]:
    by_package: dict[Path | None, list[Path]] = {}
    for file in working.files("*.py", holding="benchmark"):
        if file.name != "conftest.py" and _USES_IT.search(text_in(file)):
            by_package.setdefault(package_above(working, file.parent), []).append(file)
    for package, files in by_package.items():
        cwd = package or working.top
        extras, requirements = for_testing(cwd)
        places = [str(each.relative_to(cwd)) for each in dict.fromkeys(_place(each, files, cwd) for each in files)]
        saved = sorted(each for each in cwd.glob(".benchmarks/*") if any(each.glob("*.json")))
        yield FoundSuite(
            suite_name(cwd.name),
            "pytest",
            f"pytest benchmarks in {count(len(files), 'file')}: {some([working.shown(each) for each in files], 3)}",
            {"runner": "pytest", "benchmarks": places} | subject_keys(working, package, cwd, requirements, extras),
            results=(EarlierResults(cwd / ".benchmarks"),) if saved else (),
        )


def _place(file: Path, files: list[Path], cwd: Path) -> Path:
    """A folder of benchmarks is named whole, so that its new files are found too. Other tests are not even imported."""
    is_collected = all(_COLLECTED.fullmatch(each.name) for each in files if each.is_relative_to(file.parent))
    folder = file.parent.relative_to(cwd)
    return file.parent if is_collected and _ONLY_BENCHMARKS.search(str(folder)) else file
