"""The files of a built subject, under names and with digests that do not depend on where it was built."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from nightbench.harness.builds import files_below, finished_at
from nightbench.harness.environment import Environment
from nightbench.harness.git import Git
from nightbench.model.document import digest

INSTALLED, CHECKED_OUT = "installed/", "checkout/"

_DOCS = re.compile(
    CHECKED_OUT + r"([^/]+\.(md|rst|adoc)|(README|LICEN[CS]E|COPYING|CHANGE|AUTHORS|NEWS|FAQ)[\w-]*(\.txt)?|\.github/.*"
    r"|docs?/.*\.(md|rst|adoc|txt|png|jpg|gif|svg))"
)
_DOCS_SUFFIX, _NAME_BEFORE = re.compile(rb"\.(md|rst|adoc|txt|png|jpg|gif|svg)\b"), re.compile(rb"[\w.*-]+\Z")
_ONLY_LISTS_DOCS = re.compile(r".*/(\.[^/]+|setup\.(py|cfg)|MANIFEST\.in|[^/]+\.toml|mkdocs\.yml)|checkout/docs?/.*")
_FOR_A_COMPILER = re.compile(r".*\.(c|h|cc|cpp|cxx|hpp|rs|go|s|S|f90|o|a|d|rlib|rmeta)")
_PROGRAM_STARTS = (b"\x7fELF", b"\xcf\xfa\xed\xfe")
_RECORDS = re.compile(r"-[^/-]+\.dist-info/")
_VERSION_LINE = re.compile(rb"^version *= *\"[^\"\n]*\"$", re.MULTILINE)
_LARGEST_TEXT = 2_000_000


@dataclass
class Contents:
    """A ready-made interpreter is not looked into, and stands for itself."""

    environment: Environment
    overlay: Path | None = None
    """A folder of links into the checkout, whose own files replace the checkout's."""
    command: Sequence[str] = ()
    """For a suite that runs one: its words. Those that are paths are absolute."""
    is_one_program: bool = False
    """Whether the command runs nothing but its first word."""
    _mentioned: set[str] = field(default_factory=set)

    def name_of(self, path: str) -> str | None:
        """For a file that may belong to the subject."""
        for each in (path, os.path.realpath(path)):
            for start, name in self._starts.items():
                if each.startswith(start):
                    return _RECORDS.sub(".dist-info/", name + each[len(start) :])
        return None

    @cached_property
    def files(self) -> dict[str, Path]:
        found = [*self._installed(), *self._checked_out()]
        found += [each for each in files_below(self.overlay) if not each.is_symlink()] if self.overlay else []
        return {name: path for path in found if (name := self.name_of(str(path)))}

    @cached_property
    def digests(self) -> dict[str, str]:
        return {name: self._digest(name, path) for name, path in self.files.items()}

    @cached_property
    def counted(self) -> dict[str, str]:
        """The digests of the files that a benchmark may use unseen: all but the docs that no code or command names.

        If the command is a program that the build has made, it stands for the sources that it was compiled from.
        """
        digests, checkout = self.digests, self.environment.checkout
        paths = [Path(each) for each in self.command if checkout and each.startswith(f"{checkout}{os.sep}")]
        # An input may include its neighbours.
        inputs = [each if each.is_dir() or each.parent == checkout else each.parent for each in paths[1:]]
        is_compiled = self.is_one_program and bool(paths) and self._is_a_built_program(Path(self.command[0]))

        def counts(name: str) -> bool:
            if not (_DOCS.fullmatch(name) or (is_compiled and _FOR_A_COMPILER.fullmatch(name))):
                return True
            file = self.files[name]
            is_mentioned = any(fnmatchcase(file.name, each) for each in self._mentioned)
            return is_mentioned or any(map(file.is_relative_to, [*paths, *inputs]))

        self._note_mentions(os.fsencode(" ".join(self.command)))
        return {name: each for name, each in digests.items() if counts(name)}

    @cached_property
    def interpreter(self) -> str:
        environment = self.environment
        ready_made = () if self._venv else (environment.python, environment.subject.packages)
        return digest(environment.python.resolve(), environment.subject.python, ready_made)

    @cached_property
    def _venv(self) -> Path | None:
        python = self.environment.python
        return next((each.folder for each in self.environment.builds if python.is_relative_to(each.folder)), None)

    @cached_property
    def _starts(self) -> Mapping[str, str]:
        roots = [(self._venv, INSTALLED), (self.environment.checkout, CHECKED_OUT), (self.overlay, CHECKED_OUT)]
        return {f"{each}{os.sep}": name for root, name in roots if root for each in (root, root.resolve())}

    @cached_property
    def _tracked(self) -> Collection[Path]:
        if not (checkout := self.environment.checkout):
            return ()
        return {checkout / each for each in Git(checkout, repository=".git")("ls-files", "-z").split("\0")}

    def _installed(self) -> Iterator[Path]:
        """Without the installer's records, which hold versions, origins and times."""
        for folder in (each for each in self._venv.iterdir() if not each.is_symlink()) if self._venv else ():
            for file in files_below(folder):
                if not _RECORDS.search(str(file)) or file.name in ("entry_points.txt", "WHEEL"):
                    yield file

    def _checked_out(self) -> Iterator[Path]:
        """Without what benchmarks have written there since it was built."""
        if checkout := self.environment.checkout:
            built = finished_at(checkout.parent)
            for file in files_below(checkout):
                with suppress(OSError):
                    if file in self._tracked or str(file) in self.command or file.lstat().st_mtime <= built:
                        yield file

    def _is_a_built_program(self, file: Path) -> bool:
        with suppress(OSError), file.open("rb") as content:
            return file in self.files.values() and file not in self._tracked and content.read(4) in _PROGRAM_STARTS
        return False

    def _digest(self, name: str, file: Path) -> str:
        """Scripts and links hold the name of the folder that they were built in."""
        if file.is_symlink():
            content = bytes(file.readlink())
        elif not file.is_file() or file.stat().st_size > _LARGEST_TEXT or not os.access(file, os.R_OK):
            return file_digest(file)
        else:
            content = file.read_bytes()
        for build in self.environment.builds:
            content = content.replace(os.fsencode(build.folder.name), b"")
        if name.startswith(CHECKED_OUT) and not (_DOCS.fullmatch(name) or _ONLY_LISTS_DOCS.fullmatch(name)):
            self._note_mentions(content)
        content = _VERSION_LINE.sub(b"", content, count=1) if file.name == "pyproject.toml" else content
        return hashlib.sha256(content).hexdigest()[:16] + "x" * os.access(file, os.X_OK)

    def _note_mentions(self, text: bytes) -> None:
        for suffix in _DOCS_SUFFIX.finditer(text):
            if stem := _NAME_BEFORE.search(text[max(0, suffix.start() - 100) : suffix.start()]):
                self._mentioned.add(os.fsdecode(stem[0] + suffix[0]))


def is_of_docs(path: str | Path) -> bool:
    """By a file's path in its repository."""
    return bool(_DOCS.fullmatch(f"{CHECKED_OUT}{path}"))


def file_digest(file: Path) -> str:
    with suppress(OSError):
        if file.is_file():
            with file.open("rb") as content:
                return hashlib.file_digest(content, "sha256").hexdigest()[:16]
    return "unreadable"
