"""Tells whether the benchmarks' own code has changed, so that an edit of it is not taken for the machine's doing."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from nightbench.harness.clones import edited_files
from nightbench.harness.contents import is_of_docs
from nightbench.harness.git import Git
from nightbench.model.document import digest
from nightbench.model.errors import NightbenchError
from nightbench.suites.command.settings import CommandSettings
from nightbench.suites.project import ProjectSettings

WORD_ENDS = re.compile(r"""[\s'"=;|&()<]+""")
_MOST_FILES = 2000
_LARGEST_READ = 1_000_000


def checkout_digest(settings: CommandSettings, with_docs: bool = True) -> str:
    """Of the command, the files and folders that it names, and the git checkout that it runs in, if any."""
    line = settings.command if isinstance(settings.command, str) else " ".join(settings.command)
    words = WORD_ENDS.split(re.sub(r">+\s*\S+", "", line))  # without the files that it redirects to
    return files_digest(settings, settings.command, words, settings.result, with_docs)


def files_digest(
    settings: ProjectSettings, command: object, words: Iterable[str], result: str | None = None, with_docs: bool = True
) -> str:
    if settings.runs_in_checkout:
        return digest(command, length=8)  # the rest is in the subject
    return sources_digest(settings.cwd, command, words, result, with_docs)


def sources_digest(
    cwd: Path, command: object, words: Iterable[str], result: str | None = None, with_docs: bool = True
) -> str:
    """Of the command, the files and folders that the words name, and what git tracks in that folder."""
    named = [_content(path) for word in words for path in _inputs(cwd, word, result)]
    return digest(command, named, _git_state(cwd, with_docs), length=8)


def _inputs(cwd: Path, word: str, result: str | None) -> Iterator[Path]:
    """Only source files count in a folder, or whatever a command writes there would be a change."""
    with suppress(OSError, ValueError):
        path = cwd / word
        if not word.strip("./") or (result and path.match(result)):
            return
        if path.is_file():
            yield path
        elif path.is_relative_to(cwd):
            yield from sorted(each for each, _ in zip(path.rglob("*.py"), range(_MOST_FILES), strict=False))


def _content(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        return f"{path.stat().st_size} {hashlib.sha256(file.read(_LARGEST_READ)).hexdigest()}"
    return "unreadable"


def _git_state(folder: Path, with_docs: bool) -> list[str]:
    git = Git(folder)
    try:
        edits = [_content(folder / name) for name in edited_files(git) if with_docs or not is_of_docs(name)]
        if with_docs:
            return [git("rev-parse", "HEAD:./") + "\n", *edits]
        entries = git("ls-tree", "-rz", "HEAD").split("\0")
        return [*(each for each in entries if not is_of_docs(each.partition("\t")[2])), *edits]
    except NightbenchError:
        return []
