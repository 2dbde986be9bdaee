"""Finds the source behind the frames of two profiles, and tells which of those functions differ between the sides."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nightbench.harness.contents import CHECKED_OUT, Contents
from nightbench.harness.definitions import Definition, SourceFile, language_of
from nightbench.model.profile import Profile, split_frame

LARGEST_SOURCE = 2_000_000
_BELOW_ITS_ROOT = re.compile(rf"{CHECKED_OUT}|.*/site-packages/")


class Placed(NamedTuple):
    file: SourceFile
    definition: Definition


@dataclass(frozen=True)
class FunctionChange:
    base: Placed | None
    """None for a new function."""
    head: Placed

    def was_added_by(self, caller: "FunctionChange") -> bool:
        """Whether it is new, and the caller names it or its class."""
        names = {each.encode() for each in self.head.definition.path}
        return not self.base and any(text in names for _, text in caller.head.definition.tokens)


class Sources:
    """Those of one side."""

    def __init__(self, contents: Contents) -> None:
        self.contents = contents
        self._read: dict[str, SourceFile | None] = {}

    def file(self, name: str) -> SourceFile | None:
        """By the name in a frame, which lacks the folders above its import root."""
        if name not in self._read:
            fitting = (each for each in self._by_last_part[PurePosixPath(name).name] if _is_named(*each, name))
            shown, path = min(fitting, key=lambda each: len(each[0]), default=(name, None))
            is_readable = path and not path.is_symlink() and path.is_file() and path.stat().st_size <= LARGEST_SOURCE
            self._read[name] = SourceFile(shown, path.read_bytes()) if path and is_readable else None
        return self._read[name]

    def behind(self, frame: str) -> list[Placed]:
        function, name = split_frame(frame)
        file = self.file(name)
        return [Placed(file, each) for each in file.named(function)] if file else []

    def counterpart(self, other: Placed) -> Placed | None:
        """The function of the same name in the same file."""
        file = self.file(other.file.name)
        found = file.functions.get(other.definition.path) if file else None
        return Placed(file, found) if file and found else None

    @cached_property
    def _by_last_part(self) -> dict[str, list[tuple[str, Path]]]:
        """Each file's name below its root, and its path. Installed ones come first."""
        found = defaultdict(list)
        for name, path in self._files():
            if language_of(name) and (root := _BELOW_ITS_ROOT.match(name)):
                found[path.name].append((name[root.end() :], path))
        return found

    def _files(self) -> Iterator[tuple[str, Path]]:
        environment = self.contents.environment
        if not self.contents.name_of(str(environment.python.parent)):  # it is ready-made
            installed = environment.python.parents[1].glob("lib/*/site-packages/**/*.py")
            yield from ((str(each), each) for each in installed)
        yield from self.contents.files.items()


def _is_named(shown: str, path: Path, name: str) -> bool:
    """The standard library's `pickle.py` is not that of a package."""
    if not shown.endswith(f"/{name}"):
        return shown == name
    return not (path.parents[name.count("/")] / "__init__.py").exists()


class SourceChanges:
    def __init__(self, base: Sources, head: Sources, profiles: tuple[Profile, Profile]) -> None:
        self._base, self._head = base, head
        before, after = (sorted(each.frames) for each in profiles)
        ran = {frame: base.behind(frame) for frame in before}
        self._gone = [each for found in ran.values() for each in found if not head.counterpart(each)]
        self.of_head = {frame: found for frame in after if (found := self._changed(head.behind(frame)))}
        """By frame, for those whose function has changed."""
        were = {each.base.definition: each for each in self.of_head.values() if each.base}
        self.of_base = {
            frame: were[e.definition] for frame, found in ran.items() for e in found if e.definition in were
        }
        self.has_source = any(map(head.behind, after))

    def _changed(self, candidates: Collection[Placed]) -> FunctionChange | None:
        changes = (FunctionChange(self._earlier(each), each) for each in candidates)
        return next((e for e in changes if not e.base or e.base.definition.body != e.head.definition.body), None)

    def _earlier(self, now: Placed) -> Placed | None:
        """It may have been renamed, or moved to another file."""
        renamed = (each for each in self._gone if each.definition.body == now.definition.body)
        moved = (each for each in self._gone if each.definition.path == now.definition.path)
        return self._base.counterpart(now) or next(renamed, None) or next(moved, None)
