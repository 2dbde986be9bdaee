"""One side of a comparison as the user names it: a suite, and whatever replaces its subject or its settings."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import canonicalize_name

from nightbench.experiments.commands import requirement_names
from nightbench.harness.commits import GitRequirement
from nightbench.harness.git import read_git
from nightbench.harness.repositories import Mirror, UnknownRef
from nightbench.harness.subjects import is_path, local_git_requirement
from nightbench.measuring.jobs import Bench
from nightbench.model.errors import InputError
from nightbench.suites.contract import SubjectSettings

_BARE = re.compile(r"\w[\w./^~-]*")


@dataclass(frozen=True)
class NamedSide:
    side: str
    """ "base" or "head"."""
    requirements: Sequence[str] = ()
    ref: str | None = None
    settings: Sequence[str] = ()
    """Each as KEY=VALUE."""
    shared: Sequence[str] = ()

    @property
    def words(self) -> list[str]:
        """Its options on a command line."""
        given = {"": self.requirements, "-ref": filter(None, [self.ref]), "-set": self.settings}
        return [
            word for option, values in given.items() for each in values for word in (f"--{self.side}{option}", each)
        ]

    def applied(self, bench: Bench) -> Bench:
        bench = self._with_settings(bench)
        if not (self.requirements or self.ref or self.shared):
            return bench
        if not isinstance(section := bench.suite.settings, SubjectSettings):
            raise InputError(
                f"The {bench.suite.name} suite builds nothing, so it has no subjects to compare. "
                "Name a second suite or variant, or give --base-set and --head-set"
            )
        asked = replace(self, requirements=(), ref=self.requirements[0]) if self._names_a_ref(bench) else self
        subject = asked._subject(section)
        changes: dict[str, object] = {"subject": subject}
        if asked.ref and section.repository:
            changes["ref"] = asked.ref
        elif asked.ref:
            changes["subject"] = _at_ref(bench, subject, asked.ref)
        return replace(bench, suite=type(bench.suite)(bench.suite.name, section.model_copy(update=changes)))

    def _with_settings(self, bench: Bench) -> Bench:
        if any("=" not in each for each in self.settings):
            raise InputError(f"Each --{self.side}-set must be KEY=VALUE, such as python=3.13")
        try:
            return bench.with_settings(
                {key.strip(): value for key, _, value in (each.partition("=") for each in self.settings)}
            )
        except InputError as error:
            raise InputError(f"--{self.side}-set: {error}") from None

    def _subject(self, section: SubjectSettings) -> tuple[str, ...] | Path | None:
        given = [*self.requirements, *self.shared]
        if any(not line.strip() or line.lstrip().startswith("-") or "\n" in line for line in given):
            raise InputError(f"Each --{self.side} must be one requirement, git URL or local path")
        if len(given) == 1 and Path(given[0]).is_file() and os.access(given[0], os.X_OK):
            return Path(given[0]).absolute()
        kept = () if self.requirements or not isinstance(section.subject, tuple) else section.subject
        lines = (*kept, *(str(Path(line).expanduser().absolute()) if is_path(line) else line for line in given))
        return lines or section.subject

    def _names_a_ref(self, bench: Bench) -> bool:
        """Whether the only requirement is a branch, tag or commit. Installing it would run a stranger's package."""
        if self.ref or len(self.requirements) != 1 or not _BARE.fullmatch(word := self.requirements[0]):
            return False
        subject = bench.subjects.configured
        lines = () if subject is None or isinstance(subject, Path) else subject
        known = requirement_names([*lines, *(bench.suite.needs or ())])
        if canonicalize_name(word) in known or Path(word).is_file():
            return False
        found = _git_requirement(lines)
        mirror = bench.mirror or (found and found[1].mirror(bench.workspace, bench.deadline))
        try:
            if mirror:
                return bool(mirror.resolve(word))
        except UnknownRef:
            return bool(bench.mirror)  # then it fails as an unknown ref
        if read_git(Path.cwd(), "rev-parse", "--quiet", "--verify", f"{word}^{{commit}}"):
            raise InputError(
                f"{word} is a git ref here, but the {bench.suite.name} suite has no repository: set its `repo`, or put "
                f"the repository in its `subject`. For the package of that name, write '{word}>=0'"
            )
        return False


def _git_requirement(lines: Sequence[str]) -> tuple[int, GitRequirement] | None:
    """The first of the requirements that is a git repository, with its place."""
    parsed = (GitRequirement.parse(local_git_requirement(line) or line) for line in lines)
    return next(((place, each) for place, each in enumerate(parsed) if each), None)


def repository_of(bench: Bench) -> tuple[Mirror, str]:
    """The suite's repository, or else the first one in its subject, with the ref that its nights follow."""
    if mirror := bench.mirror:
        return mirror, bench.suite.settings.parts()["ref"]
    subject = bench.subjects.configured
    if not isinstance(subject, tuple) or not (found := _git_requirement(subject)):
        raise InputError(
            f"The {bench.suite.name} suite has no repository: set its `repo`, or put a git URL or a checkout in its "
            "`subject`"
        )
    return found[1].mirror(bench.workspace, bench.deadline), found[1].ref


def _at_ref(bench: Bench, subject: tuple[str, ...] | Path | None, ref: str) -> tuple[str, ...]:
    if not isinstance(subject, tuple) or not (found := _git_requirement(subject)):
        raise InputError(
            f"The {bench.suite.name} suite has no repository in which to look for {ref!r}: "
            "set its `repo`, or put a git URL or a checkout in its `subject`"
        )
    place, git = found
    address = str(git.at(git.mirror(bench.workspace, bench.deadline).resolve(ref)))
    return *subject[:place], bench.subjects.with_extras(subject[place], address), *subject[place + 1 :]
