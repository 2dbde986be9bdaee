"""Loaded by every Python that a command starts under a subject, so that imports find the subject's packages first.

Benchmarks usually run in a checkout, which pytest and `python -m` put first on the path. Both sides of a comparison
would then import the checkout, and every regression would look like noise. Standard library only.
"""

from __future__ import annotations

import site
import sys
from importlib.machinery import ModuleSpec, PathFinder

# Careless wheels install these names too, and they must not hide the benchmarks themselves.
LOCAL = {"bench", "benches", "benchmark", "benchmarks", "conftest", "examples", "scripts", "test", "tests", "utils"}


class SubjectFirst:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None or name in LOCAL or name in getattr(sys, "stdlib_module_names", ()):
            return None
        spec = PathFinder.find_spec(name, site.getsitepackages())
        return spec if spec and spec.origin else None


if __name__ == "sitecustomize":
    sys.meta_path.insert(sys.meta_path.index(PathFinder), SubjectFirst)
