"""A folder that is searched for benchmarks, and a suite that is found in it."""

import re
import shlex
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nightbench.harness.clones import Clone
from nightbench.model.errors import InputError
from nightbench.readers.files import content_of, text_of
from nightbench.readers.reading import Unreadable
from nightbench.settings.loading import STEPS
from nightbench.store.keys import RESERVED_NAMES
from nightbench.suites.registry import BUILT_IN

SuiteTable = dict[str, Any]
"""As in nightbench.toml. A path in it is a `Path`, or a pair of that and the extras that follow it."""

_OF_OTHERS = ("vendor", "third_party", "node_modules", "testdata", "site-packages")


@dataclass(frozen=True)
class EarlierResults:
    folder: Path
    files: str = ""
    """A glob, if only some of the folder's files are meant."""
    variant: str = ""


@dataclass(frozen=True)
class FoundSuite:
    name: str
    kind: str
    description: str
    table: SuiteTable
    """For a comparison here and now."""
    at_night: SuiteTable = field(default_factory=dict)
    """The keys that differ in settings that last."""
    left_out: tuple[str, ...] = ()
    """A sentence for each thing that the tool's own configuration says, and these settings can't."""
    results: tuple[EarlierResults, ...] = ()


@dataclass(frozen=True)
class WorkingFolder:
    top: Path
    """Of its repository."""
    path: Path

    def files(self, *globs: str, holding: str = "") -> list[Path]:
        """Those that git does not ignore, at any depth. `holding` is a regular expression for one of their lines."""
        search = (
            ("grep", "-zlIE", "--untracked", "-e", holding) if holding else ("ls-files", "-zco", "--exclude-standard")
        )
        listing = Clone(self.path).git.read(*search, "--", *(f":(glob)**/{each}" for each in globs))
        own = (Path(each) for each in listing.split("\0") if each)
        own = (each for each in own if not any(part in _OF_OTHERS or part.startswith(".") for part in each.parts))
        return sorted({self.path / each for each in own if (self.path / each).is_file()})

    def upwards(self, start: Path) -> list[Path]:
        """The folders from `start` up to the repository's top."""
        return [each for each in (start, *start.parents) if each.is_relative_to(self.top)]

    def nearest(self, start: Path, name: str) -> Path | None:
        """The first of those that holds this file."""
        return next((each for each in self.upwards(start) if (each / name).is_file()), None)

    def shown(self, path: Path) -> str:
        return str(path.relative_to(self.top)) if path.is_relative_to(self.top) else str(path)

    def checked_out(self, folder: Path) -> SuiteTable:
        """The keys of a suite that runs in that folder of each commit."""
        return {"repo": self.top} | ({"cwd": f"{{checkout}}/{self.shown(folder)}"} if folder != self.top else {})

    def entering(self, folder: Path) -> str:
        """What a `build` starts with to run in that folder."""
        return "" if folder == self.top else f"cd {shlex.quote(self.shown(folder))} && "


def text_in(file: Path) -> str:
    try:
        return text_of(content_of(file)) if file.is_file() and file.stat().st_size else ""
    except Unreadable as cause:
        raise InputError(f"{file}: {cause}") from None


def toml_in(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_in(file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{file} is not valid TOML: {error}") from None


def suite_name(text: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-_")[:48].lower() or "benchmarks"
    return f"own-{name}" if name in (*BUILT_IN, *STEPS, *RESERVED_NAMES) else name
