"""Keeps every released name importable from its old place. `names.MOVED` says where each one is now."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_loader
from types import ModuleType
from typing import Any

from nightbench.compat.names import MOVED

_PREFIX = "nightbench."
_AFFECTED = {_PREFIX + old.partition(":")[0] for old in MOVED}


def _forward(module: ModuleType) -> None:
    """Make the module look up the names that it no longer has in the table."""
    old = module.__name__.removeprefix(_PREFIX)

    def look_up(name: str) -> Any:
        if name == "__all__" and old in MOVED:
            return [
                each
                for each in (*vars(import_module(_PREFIX + MOVED[old])), *_moved_from(old), *_moved_from(MOVED[old]))
                if each[0] != "_" and "." not in each
            ]
        place = MOVED.get(f"{old}:{name}") or MOVED.get(old)
        if place is None or name.startswith("__"):
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
        return _at(place, name)

    vars(module)["__getattr__"] = look_up
    for owner, _, method in (each.partition(".") for each in _moved_from(old) if "." in each):
        setattr(getattr(module, owner), method, _MovedMethod(MOVED[f"{old}:{owner}.{method}"]))


def _moved_from(module: str) -> list[str]:
    return [key.partition(":")[2] for key in MOVED if key.startswith(f"{module}:")]


def _at(place: str, name: str = "") -> Any:
    module, _, new_name = place.partition(":")
    return getattr(import_module(_PREFIX + module), new_name or name)


class _MovedMethod:
    """Imports its function only when it is used."""

    def __init__(self, place: str) -> None:
        self._place = place

    def __get__(self, instance: object, owner: type) -> Any:
        return _at(self._place).__get__(instance, owner)


class _Importer:
    """Finds and loads the modules that the table mentions: from their source, or empty if they are gone."""

    def __init__(self, source: Any = None) -> None:
        self._source = source

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)  # such as get_source, for tracebacks

    @classmethod
    def find_spec(cls, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _AFFECTED:
            return None
        spec = PathFinder.find_spec(name, path)
        loader: Any = cls(spec.loader if spec else None)
        if spec is None or spec.loader is None:  # an upgrade may leave a package's folder behind, with no source
            return spec_from_loader(name, loader, is_package=any(each.startswith(f"{name}.") for each in _AFFECTED))
        spec.loader = loader
        return spec

    def create_module(self, _: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._source:
            self._source.exec_module(module)
        _forward(module)


def install() -> None:
    sys.meta_path.insert(0, _Importer)
