"""Reads the versions of the compilers that a build is likely to have used."""

import os
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import Workspace, printable
from nightbench.model.errors import NightbenchError

_TOOLS = (
    # The name, the variable that chooses another program, its option, and the endings of the files that it compiles.
    ("cc", "CC", "--version", (".c", ".pyx")),
    ("c++", "CXX", "--version", (".cc", ".cpp", ".cxx")),
    ("gfortran", "FC", "--version", (".f", ".f90")),
    ("go", "GO", "version", (".go",)),
    ("rustc", "RUSTC", "--version", (".rs",)),
    ("javac", "JAVAC", "-version", (".java",)),
)
_FLAGS = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "LDFLAGS", "GOFLAGS", "RUSTFLAGS")
FOR_EXTENSIONS = (Path("a.c"), Path("a.cpp"), Path("a.rs"))
"""Stands for the sources of a Python package whose own are not at hand."""


def toolchain(sources: Iterable[Path], folder: Path, variables: Mapping[str, str], space: Workspace) -> dict[str, str]:
    """The first line of each compiler's version, and the flags that the worker's own environment gives it."""
    endings, found = {each.suffix.lower() for each in sources}, {}
    for name, variable, option, compiled in _TOOLS:
        if endings.isdisjoint(compiled):
            continue
        with suppress(NightbenchError, ValueError):
            command = [*shlex.split(variables.get(variable) or os.environ.get(variable) or name), option]
            said = space.run(name, command, Deadline(60), env=variables, cwd=folder, pass_env=())
            found[name] = printable(said).strip().partition("\n")[0][:120]
    flags = {name: printable(os.environ[name]) for name in _FLAGS if os.environ.get(name) and name not in variables}
    return found | flags if found else {}
