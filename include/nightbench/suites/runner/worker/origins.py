"""Sees to it that the benchmarks come from their folder, and the code under test from the subject.

They often lie side by side in one checkout. If both sides imported the code from there, nothing would ever be slower.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

_OF_BENCHMARKS = {"bench", "benches", "benchmark", "benchmarks", "test", "tests"}
"""The names of the packages that hold no code under test, even where they lie inside it."""


class WrongOrigin(Exception):
    pass


class Origins:
    def __init__(self, request: Mapping[str, Any]) -> None:
        self._cwd = Path(request["cwd"])
        self._checkout = Path(request["checkout"]) if request["checkout"] else None
        self._startup = import_module("sitecustomize")
        self._claimed: dict[str, Path] = {}
        self._checked: set[str] = set()
        sys.meta_path.insert(0, self)

    def claim(self, path: Path) -> None:
        """Have this module of benchmarks, or this folder of them, imported from where it is."""
        packages: list[Path] = []
        for folder in [path, *path.parents] if path.is_dir() else path.parents:
            if not (folder / "__init__.py").exists():
                break
            packages.insert(0, folder)
        names = [each.name for each in packages]
        for depth, folder in enumerate(packages, start=1):
            if _OF_BENCHMARKS & {*names[:depth]}:
                self._claimed[".".join(names[:depth])] = folder.parent
        if path.is_file() and path.stem != "__init__":
            self._claimed[".".join([*names, path.stem])] = path.parent
        if names and names[0] not in self._claimed and self._startup.SubjectFirst.find_spec(names[0]):
            import_module(names[0])  # or pytest's `importlib` mode would take it from the benchmarks' folder

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [str(self._claimed[name])]) if name in self._claimed else None

    def check(self) -> None:
        """Raise if a module has come from `cwd` although the subject has its own."""
        for name in sys.modules.keys() - self._checked:
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.startswith(f"{self._cwd}/") and (own := self._own(name, Path(file))):
                raise WrongOrigin(
                    f"{name} was imported from {file}, and not the subject's {own}, so both sides would measure "
                    "the same code. Take that folder off Python's path"
                )
            self._checked.add(name)

    def _own(self, name: str, file: Path) -> Path | None:
        """The subject's copy of the module, if that is another file."""
        parts = name.split(".")
        is_exempt = _OF_BENCHMARKS & {*parts} or parts[0] in self._startup.LOCAL or parts[-1] == "conftest"
        if is_exempt or name in self._claimed or (len(parts) == 1 and file.stem != "__init__"):
            return None
        below = Path(*parts, file.name) if file.stem == "__init__" else Path(*parts[:-1], file.name)
        copies = [Path(folder, below) for folder in self._startup.FOLDERS]
        copies += [self._checkout / file.relative_to(self._cwd)] if self._checkout else []
        own = next((each for each in copies if each.exists()), file)
        return None if own.samefile(file) else own
