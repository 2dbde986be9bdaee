"""Gives one side of an experiment its own checkout, with the newest checkout's benchmarks in place of its own.

Benchmarks find the code under test by paths from where they stand: on Python's path, as scripts, as built files.
So they must stand in the side's tree. It is made of links, and the cached checkout stays as it was built.
"""

import re
import shutil
from collections.abc import Collection
from pathlib import Path, PurePath

from nightbench.harness.git import Git

_FOLDER = re.compile(r"(.*[_-])?(bench|benches|benchmarks?|perf|tests?)([_-].*)?")
_FILE = re.compile(r"(test|bench)_.*\.py|.*_test\.py")
_SETTINGS = {"conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"}


def is_of_benchmarks(file: PurePath, named: Collection[PurePath], wholly: bool) -> bool:
    """Whether a file belongs to the benchmarks at the named paths. With `wholly`, those hold no code under test."""
    for path in named:
        folders = [each for each in (path, *path.parents) if _FOLDER.fullmatch(each.name)]
        if file == path or any(map(file.is_relative_to, folders)):
            return True
        if file.name in _SETTINGS and (path.is_relative_to(file.parent) or file.is_relative_to(path)):
            return True
        if file.is_relative_to(path) and (
            (wholly and path.parts) or _FILE.fullmatch(file.name) or any(map(_FOLDER.fullmatch, file.parts[:-1]))
        ):
            return True
    return False


def overlay(tree: Path, own: Path, newest: Path, named: Collection[PurePath], wholly: bool) -> None:
    """Make the folder `tree`. Only files that git tracks are replaced, so the side keeps all that its build made."""

    def benchmarks_in(checkout: Path) -> set[PurePath]:
        tracked = map(PurePath, filter(None, Git(checkout, repository=".git")("ls-files", "-z").split("\0")))
        return {each for each in tracked if is_of_benchmarks(each, named, wholly) and (checkout / each).is_file()}

    old, new = benchmarks_in(own), benchmarks_in(newest)
    opened = {PurePath(), *(folder for each in old | new for folder in each.parents)}
    for folder in sorted(opened):
        (tree / folder).mkdir()
        for entry in (own / folder).iterdir() if (own / folder).is_dir() else ():
            place = folder / entry.name
            if place not in opened and place not in old and place not in new:
                (tree / place).symlink_to(entry)
    for each in new:
        shutil.copy(newest / each, tree / each)
