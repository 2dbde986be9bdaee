"""Defines a pipeline and compiles it, as running its file would."""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn
from unittest.mock import patch

import kfp
from kfp.compiler import Compiler

from .pipelines import BUILT_IN, small


@dataclass(frozen=True)
class Compilation:
    define: Callable[[], Any]
    package: Path
    before: Callable[[], object] = lambda: None

    def run(self) -> None:
        Compiler().compile(self.define(), str(self.package))


def prime() -> None:
    """Do what only a process's first compilation does, so that a long one needs no warm-up."""
    Compilation(small, Path("first.yaml")).run()


@contextmanager
def compilation(case: Mapping[str, Any]) -> Iterator[Compilation]:
    package = Path("pipeline.yaml").absolute()
    if not case["file"]:
        yield Compilation(BUILT_IN[case["name"]], package)
        return
    file = Path(case["file"])
    os.chdir(file.parent)
    sys.path.insert(0, str(file.parent))
    sys.dont_write_bytecode = True
    known = set(sys.modules)

    def forget_its_modules() -> None:
        """They may define components and pipelines, which is part of the work."""
        for name in sys.modules.keys() - known:
            source = Path(getattr(sys.modules[name], "__file__", None) or "/")
            if source.is_relative_to(file.parent) and "site-packages" not in source.parts:
                del sys.modules[name]

    with patch.object(kfp.Client, "__init__", _no_client):
        yield Compilation(lambda: _defined_in(file, case["name"]), package, forget_its_modules)


def _defined_in(file: Path, name: str) -> Any:
    # A script often ends by compiling. That would count twice, and write into the user's folder.
    with patch.object(Compiler, "compile", lambda *_, **__: None):
        found = runpy.run_path(str(file), run_name=file.stem)
    pipelines = [key for key, each in found.items() if hasattr(each, "pipeline_spec") and not isinstance(each, type)]
    if name not in pipelines:
        has = ", ".join(pipelines) or "no function with @dsl.pipeline"
        raise LookupError(f"{file.name} has no pipeline called {name}; it has {has}. Correct suites.kfp.pipeline")
    return found[name]


def _no_client(*_: object, **__: object) -> NoReturn:
    raise RuntimeError("The pipeline's file makes a kfp.Client: move that under `if __name__ == '__main__'`")
