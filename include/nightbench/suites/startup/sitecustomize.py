"""Loaded by every Python that a suite starts under a subject, so that imports find the subject's packages first.

Benchmarks usually run in a checkout, which pytest and `python -m` put first on the path. Both sides of a comparison
would then import the checkout, and every regression would look like noise. Standard library only.
"""

from __future__ import annotations

import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder

# Careless wheels install these names too, and they must not hide the benchmarks themselves.
LOCAL = {"bench", "benches", "benchmark", "benchmarks", "conftest", "examples", "scripts", "test", "tests", "utils"}

# A runner names the folders of a built checkout, if any, and counts editable installs too.
_OF_A_RUNNER = os.environ.get("SUBJECT_FOLDERS")
FOLDERS = site.getsitepackages()
if _OF_A_RUNNER is not None:
    FOLDERS = [each for each in (*_OF_A_RUNNER.split(os.pathsep), *FOLDERS, *sys.path) if each]


class SubjectFirst:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if path is not None or name in LOCAL or name in getattr(sys, "stdlib_module_names", ()):
            return None
        spec = PathFinder.find_spec(name, FOLDERS)
        if not spec or spec.origin:
            return spec
        # A namespace package is made of every folder of its name, and the subject's must come first.
        own, usual = list(spec.submodule_search_locations or ()), PathFinder.find_spec(name)
        if not usual or usual.origin:
            return None
        spec.submodule_search_locations = list(dict.fromkeys([*own, *(usual.submodule_search_locations or ())]))
        return spec


if __name__ == "sitecustomize":
    sys.meta_path.insert(sys.meta_path.index(PathFinder), SubjectFirst)
