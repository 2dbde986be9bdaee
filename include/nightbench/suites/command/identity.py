"""Keeps the paths that nightbench makes up out of a series' identity, since they change with each subject."""

import re
from collections.abc import Callable
from pathlib import Path

from nightbench.harness.caches import ENVIRONMENTS
from nightbench.model.measurement import Measurement
from nightbench.suites.contract import IMPORTED_ENVIRONMENT, Job
from nightbench.suites.project import CHECKOUT


def plain_names(job: Job) -> Callable[[str], str]:
    """A function that puts placeholders in place of those paths."""
    patterns = {name: _spellings(own) + re.escape(rest) for name, (own, rest) in _built_folders(job).items()}
    patterns["{scratch}"] = _spellings(job.workspace.folder) + r"(/[a-z]+-\w{8})?"

    def plain(text: str) -> str:
        for name, pattern in patterns.items():
            text = re.sub(pattern, name, text)
        return text

    return plain


def without_made_up_paths(job: Job) -> Callable[[Measurement], Measurement]:
    environment, plain = job.environment.python.parents[1], plain_names(job)
    is_built = environment.parent.name == ENVIRONMENTS

    def steady(found: Measurement) -> Measurement:
        parameters = {key: plain(each) if isinstance(each, str) else each for key, each in found.parameters.items()}
        # asv names an environment that it did not make after its interpreter's path, with the slashes replaced.
        name = str(parameters.get("environment", ""))
        if name.startswith("existing") and environment.name in name and is_built:
            parameters["environment"] = job.memory.get(IMPORTED_ENVIRONMENT, "existing")
        target = found.target.but(name=plain(found.target.name))
        return found.but(benchmark=plain(found.benchmark), parameters=parameters, target=target)

    return steady


def with_real_paths(benchmark: str, job: Job) -> str:
    """The benchmark's name as this side's command knows it."""
    for name, (own, rest) in _built_folders(job).items():
        benchmark = benchmark.replace(name, f"{own}{rest}")
    return benchmark


def _built_folders(job: Job) -> dict[str, tuple[Path, str]]:
    """For each placeholder, the folder that is named after the subject, and the rest of the path."""
    folders = {}
    if checkout := job.environment.checkout:
        folders[CHECKOUT] = checkout.parent, f"/{checkout.name}"
    if (environment := job.environment.python.parents[1]).parent.name == ENVIRONMENTS:
        folders["{packages}"] = environment, f"/{job.environment.site_packages.relative_to(environment)}"
        folders["{environment}"] = environment, ""
    return folders


def _spellings(folder: Path) -> str:
    """A pattern for the folder's path: absolute, or from any folder outside it, as pytest names a test."""
    pattern = "/?"
    for part in folder.parts[1:-1]:
        pattern = f"(?:{pattern}{re.escape(part)}/)?"
    return rf"(?:\.\./)*{pattern}(?<!\w){re.escape(folder.name)}"
