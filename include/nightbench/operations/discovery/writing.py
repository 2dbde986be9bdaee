"""Suites that were found, as settings."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from nightbench.operations.discovery.found import FoundSuite, SuiteTable
from nightbench.suites.registry import BUILT_IN

_HEAD = """\
# nightbench's settings. Relative paths start at this file. docs/settings.md lists every key.

# store = ".nightbench/store"   # a folder, or s3://bucket/prefix

# [notify]
# to = ["team@example.org"]
# smtp_host = "mail.example.org"
"""
_TESTBED = "asv's machine, so that nights continue its series. On other hardware, remove this"


def with_paths(table: SuiteTable, spelled: Callable[[Path], str] = str) -> SuiteTable:
    """The table with text in place of each path."""

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, tuple):
            return "".join(map(plain, value))
        return spelled(value) if isinstance(value, Path) else value

    return {key: plain(each) for key, each in table.items()}


def settings_text(found: Sequence[FoundSuite], folder: Path) -> str:
    """A nightbench.toml for that folder, with the built-in suites off."""
    blocks = [_HEAD]
    for each in found:
        table = with_paths(each.table | each.at_night, lambda path: _from(folder, path))
        variants = table.pop("variants", {})
        blocks.append(f"# {' '.join(each.description.split())}\n{_block(each.name, table)}")
        blocks += [_block(f"{each.name}.variants.{name}", changes) for name, changes in variants.items()]
    off = "".join(f"{name}.enabled = false\n" for name in BUILT_IN)
    return "\n".join([blocks[0], f"[suites]\n{off}", *blocks[1:]])


def import_commands(found: FoundSuite, folder: Path, testbed: str) -> Iterator[str]:
    """Those that bring in its earlier results, to be run in that folder."""
    testbed = found.at_night.get("testbed", testbed)
    for each in found.results:
        files = "".join(char if char in "*[]" else shlex.quote(char) for char in each.files)
        place = shlex.quote(_from(folder, each.folder)) + (f"/{files}" if files else "")
        suite = ".".join(filter(None, [found.name, each.variant]))
        yield f"nightbench import {place} --suite {suite} --testbed {shlex.quote(testbed)}"


def _block(name: str, table: SuiteTable) -> str:
    document = tomlkit.document()
    for key, value in table.items():
        item = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
        if isinstance(item, dict):
            item.update(value)
        document[key] = item.comment(_TESTBED) if key == "testbed" else item
    return f"[suites.{name}]\n{document.as_string()}"


def _from(folder: Path, path: Path) -> str:
    """A requirement is a path only if it starts with a dot."""
    relative = os.path.relpath(path, folder.resolve())
    return relative if relative.startswith(".") else f"./{relative}"
