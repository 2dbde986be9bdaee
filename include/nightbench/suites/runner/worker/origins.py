"""Sees to it that the benchmarks come from their folder, and the code under test from the subject.

They often lie side by side in one checkout. If both sides imported the code from there, nothing would ever be slower.
"""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightbench.harness.probe import Probe

_OF_BENCHMARKS = {"bench", "benches", "benchmark", "benchmarks", "test", "tests"}
"""The names of the packages that hold no code under test, even where they lie inside it."""


class Origins:
    def __init__(self, probe: Probe) -> None:
        self._probe, request = probe, probe.request
        self._startup = import_module("sitecustomize")
        self._paths = [Path(each).resolve() for each in request["paths"]]
        self._checkout = request["checkout"]
        trusted = filter(None, [*self._startup.FOLDERS, self._checkout, request["tools"]])
        self._trusted = tuple(os.path.join(each, "") for each in trusted)  # noqa: PTH118
        self._claimed: dict[str, Path] = {}
        self._checked: set[str] = set()

    def claim(self, path: Path) -> None:
        """Have this module of benchmarks, or this folder of them, imported from where it is."""
        packages: list[Path] = []
        for folder in [path, *path.parents] if path.is_dir() else path.parents:
            if not (folder / "__init__.py").exists():
                break
            packages.insert(0, folder)
        names = [each.name for each in packages]
        sys.meta_path[:] = [self, *(each for each in sys.meta_path if each is not self)]
        for depth, folder in enumerate(packages, start=1):
            if _OF_BENCHMARKS & {*names[:depth]}:
                self._claimed[".".join(names[:depth])] = folder.parent
            elif self._startup.SubjectFirst.find_spec(names[0]):
                with suppress(ImportError):  # collecting it will say so
                    import_module(".".join(names[:depth]))  # or pytest's `importlib` mode would take it from `cwd`
        if path.is_file() and path.stem != "__init__":
            self._claimed[".".join([*names, path.stem])] = path.parent

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        """It asks the other finders, since pytest's is the one that rewrites assertions."""
        others = [each for each in sys.meta_path if each is not self] if name in self._claimed else []
        return next(filter(None, (each.find_spec(name, [str(self._claimed[name])], None) for each in others)), None)

    def check(self) -> None:
        """Refuse the whole suite if a module has come from elsewhere although the subject has its own."""
        for name in sys.modules.keys() - self._checked:
            self._checked.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and not file.startswith(self._trusted) and (own := self._own(name, Path(file))):
                reason = (
                    f"{name} was imported from {file}, and not from the subject's {own}, so both sides would measure "
                    "the same code. Take that folder off Python's path, or name the subject's in `env.PYTHONPATH`"
                )
                self._probe.send("not the subject", reason=reason)

    def _own(self, name: str, file: Path) -> Path | None:
        """Where the subject has the module or its package, if that is another place."""
        parts, real = name.split("."), file.resolve()
        if _OF_BENCHMARKS & {*parts} or parts[-1] == "conftest" or name in self._claimed:
            return None
        below = Path(*parts, file.name) if file.stem == "__init__" else Path(*parts[:-1], file.name)
        copies = [Path(folder, below) for folder in self._startup.FOLDERS]
        if self._checkout and not any(map(real.is_relative_to, self._paths)):
            starts = range(1, len(real.parts) - len(below.parts) + 1)
            copies += [Path(self._checkout, *real.parts[start:]) for start in starts]
        if own := next((each for each in copies if each.exists()), None):
            return None if own.resolve() == real else own
        top = self._startup.SubjectFirst.find_spec(parts[0]) if parts[1:] else None
        package = Path(top.origin).parent if top and top.origin else None
        return package if package and not real.is_relative_to(package.resolve()) else None
