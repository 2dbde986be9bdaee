"""Copies of the installed joblib and ipyparallel, with a line planted in one function."""

import ast
import json
import shutil
from dataclasses import replace
from importlib import import_module, metadata
from pathlib import Path

from tests.repository import PYPROJECT, Repository


def copy_package(name, folder):
    ignored = shutil.ignore_patterns("__pycache__", "test", "tests", "labextension")
    shutil.copytree(Path(import_module(name).__file__).parent, folder / name, ignore=ignored)


def plant(file, function, line):
    """Put the line first in the first function of this name."""
    lines = file.read_text().splitlines()
    nodes = ast.walk(ast.parse(file.read_text()))
    first = next(each for each in nodes if isinstance(each, ast.FunctionDef) and each.name == function).body[0]
    lines.insert(first.lineno - 1, " " * first.col_offset + line)
    file.write_text("\n".join(lines))


def environment_with(own_environment, folder, file, function, line):
    """The tests' own environment, with one more line in `file`, whose path starts with its package."""
    copy_package(file.partition("/")[0], folder / "planted")
    plant(folder / "planted" / file, function, line)
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nPYTHONPATH={folder}/planted exec {own_environment.python} "$@"\n')
    python.chmod(0o755)
    return replace(own_environment, python=python)


def repository_of(name, parent):
    """A git repository that installs as the package does."""
    repository, installed = Repository(parent, name), metadata.distribution(name)
    copy_package(name, repository.folder)
    needs = [each for each in installed.requires or () if "extra ==" not in each]
    points = "".join(
        f'"{each.group}"."{each.name}" = "{each.value}"\n' for each in installed.entry_points if "." in each.group
    )
    project = f"{PYPROJECT.format(name=name)}dependencies = {json.dumps(needs)}\n[project.entry-points]\n{points}"
    (repository.folder / "pyproject.toml").write_text(project)
    return repository
