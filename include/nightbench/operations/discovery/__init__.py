"""Finds the benchmarks of a repository that has no settings. Each kind is a module with `suites`."""

from dataclasses import replace
from pathlib import Path

from nightbench.harness.clones import Clone
from nightbench.model.errors import InputError
from nightbench.operations.discovery import asv, cargo, go, pytest
from nightbench.operations.discovery.found import FoundSuite, WorkingFolder

_KINDS = (asv, pytest, go, cargo)
_BY_HAND = """\
[suites.mine]
repo = "."
build = "make"            # if it needs one
command = "./benchmark"   # it is timed; or it writes results to {result}"""


def discover(folder: Path) -> list[FoundSuite]:
    """Those in or below the folder or, if it has none, in its whole repository. It raises if there are none."""
    folder = folder.resolve()
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}: give the path of a git clone")
    if not (top := Clone(folder).top):
        raise InputError(f"{folder} is in no git repository: run this in one, or name a suite from nightbench.toml")
    for place in dict.fromkeys([folder, Path(top)]):
        if found := [each for kind in _KINDS for each in kind.suites(WorkingFolder(Path(top), place))]:
            return _with_names_of_their_own(found)
    raise InputError(
        f"{top} has no benchmarks of asv, pytest-benchmark, pytest-codspeed, `go test`, Criterion or Rust's #[bench]. "
        f"For any other tool, write this in nightbench.toml:\n\n{_BY_HAND}"
    )


def _with_names_of_their_own(found: list[FoundSuite]) -> list[FoundSuite]:
    if len({each.name for each in found}) < len(found):
        found = [replace(each, name=f"{each.name}-{each.kind}") for each in found]
    names = [each.name for each in found]
    return [
        replace(each, name=f"{each.name}-{number}") if names.count(each.name) > 1 else each
        for number, each in enumerate(found, 1)
    ]
