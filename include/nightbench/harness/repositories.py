"""Git repositories as subjects. Each is fetched into a mirror in the home, so a user's own clone is only read."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nightbench.harness.caches import BUILDS, REPOSITORIES, WillNotBuild, cached_folder
from nightbench.harness.deadline import Deadline
from nightbench.harness.git import git, read_git
from nightbench.harness.locks import file_lock
from nightbench.harness.processes import Workspace
from nightbench.model.document import digest
from nightbench.model.experiment import Commit
from nightbench.model.redaction import without_login

log = logging.getLogger(__name__)

_DEFAULT_BRANCH = "refs/nightbench/head"
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_HOSTED = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+)?[:/](?P<path>[\w.-]+(?:/[\w.-]+)+)")
_COMMIT_PAGES = {"github": "commit", "gitlab": "-/commit", "codeberg": "commit", "bitbucket": "commits"}
"""By the first word of a host's name."""


class UnknownRef(WillNotBuild):
    """The repository has no such branch, tag or commit."""


@dataclass(frozen=True)
class Mirror:
    address: str
    workspace: Workspace
    deadline: Deadline

    @property
    def name(self) -> str:
        """What reports call it. No package's name has a dot, so the two never clash."""
        last = re.split(r"[/:]", without_login(self.address).removesuffix("/.git").rstrip("/"))[-1]
        return f"{last.removesuffix('.git')}.git"

    def resolve(self, ref: str) -> str:
        """The commit that a branch, tag or revision stands for now."""
        if _FULL_ID.fullmatch(ref) and (known := self._commit_of(ref)):
            return known
        self._fetch(*(f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "remotes")))
        with suppress(UnknownRef):
            self._fetch(f"+HEAD:{_DEFAULT_BRANCH}")
        # A pull request's commits are under no branch.
        is_outside = _FULL_ID.fullmatch(ref) or re.fullmatch(r"(refs/)?(pull|merge-requests)/\d+/\w+", ref)
        if is_outside and not (_FULL_ID.fullmatch(ref) and self._commit_of(ref)):
            with suppress(WillNotBuild):
                self._fetch(f"+{ref}:refs/{ref.removeprefix('refs/') if '/' in ref else 'nightbench/asked'}")
        if found := self._commit_of(ref) or self._commit_of(f"origin/{ref}"):
            return found
        branches = self._read(
            "for-each-ref", "--count=8", "--sort=-committerdate", "--format=%(refname:short)", "refs/heads"
        )
        raise UnknownRef(
            f"{without_login(self.address)} has no branch, tag or commit {ref!r}: correct the ref. "
            f"Its newest branches are {', '.join(branches.split()) or 'none'}"
        )

    def commits(self, base: str | None, head: str) -> list[tuple[Commit, datetime]]:
        """The first-parent commits after base and up to head, with their times. Empty if base is no ancestor."""
        span = (
            ["--ancestry-path", f"{self.resolve(base)}..{self.resolve(head)}"] if base else ["-1", self.resolve(head)]
        )
        return self._log(*span)

    def ancestry(self, head: str) -> list[tuple[Commit, datetime]]:
        """The first-parent commits from the very first up to head, with their times."""
        return self._log(self.resolve(head))

    def _log(self, *span: str) -> list[tuple[Commit, datetime]]:
        listing = self._read("log", "--first-parent", "--reverse", "-z", "--format=%H%n%cI%n%aN%n%s", *span)
        page = self._commit_page()
        return [
            (Commit(id=key, title=title, author=author, link=page and page + key), datetime.fromisoformat(time))
            for key, time, author, title in (each.split("\n", 3) for each in listing.split("\0") if each)
        ]

    def built(self, commit: str, build: str | None, variables: Mapping[str, str], pass_env: Collection[str]) -> Path:
        """A checkout of the commit in which the build has run. It is made once, and kept until it is pruned."""

        def make(folder: Path) -> None:
            log.info("Building %s at %s", self.name, commit[:10])
            checkout = folder / "checkout"
            self._git(folder, "clone", "--quiet", "--no-checkout", str(self._folder), checkout.name)
            self._git(checkout, "checkout", "--quiet", "--detach", commit)
            if (checkout / ".gitmodules").exists():
                self._git(checkout, "remote", "set-url", "origin", without_login(self.address))
                self._git(checkout, "submodule", "--quiet", "update", "--init", "--recursive")
            if not build:
                return
            with self.workspace.start(
                ["/bin/sh", "-c", build], env=variables, cwd=checkout, pass_env=pass_env
            ) as child:
                if child.wait(self.deadline):
                    failure = child.failure("Its `build`", lines=12)
                    raise WillNotBuild(
                        f"{self.name} will not build at {commit[:10]}: correct `build` or the ref. {failure}"
                    )

        # The worker's own PATH comes after the subject's, and may change without calling for a new build.
        chosen = {**variables, "PATH": variables.get("PATH", "").partition(":")[0]}
        name = f"{commit[:10]}-{digest(without_login(self.address), commit, build, chosen)}"
        return cached_folder(self.workspace.home / BUILDS / name, make) / "checkout"

    @property
    def _folder(self) -> Path:
        def make(folder: Path) -> None:
            self._git(folder, "init", "--quiet", "--bare")
            self._git(folder, "symbolic-ref", "HEAD", _DEFAULT_BRANCH)

        return cached_folder(self.workspace.home / REPOSITORIES / digest(without_login(self.address)), make)

    def _fetch(self, *refs: str) -> None:
        options = ["--quiet", "--prune", "--update-shallow", "--no-write-fetch-head"]
        folder = self._folder
        try:
            with file_lock(folder / "fetching"):
                self._git(folder, "fetch", *options, "--", self.address, *refs)
        except WillNotBuild as error:
            if "couldn't find remote ref" in str(error):
                raise UnknownRef(str(error)) from None
            raise WillNotBuild(
                f"{without_login(self.address)} can't be fetched; check the address and git's login. {error}"
            ) from None

    def _git(self, folder: Path, *arguments: str) -> None:
        git(folder, *arguments, deadline=self.deadline, env=self.workspace.marker)

    def _read(self, *arguments: str) -> str:
        return read_git(self._folder, *arguments)

    def _commit_of(self, ref: str) -> str:
        return self._read("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")

    def _commit_page(self) -> str | None:
        """The start of a commit's web address. A local clone has that of its origin."""
        local = Path(self.address.removeprefix("file://"))
        address = read_git(local, "config", "remote.origin.url") if local.is_absolute() else self.address
        found = _HOSTED.fullmatch(without_login(address).rstrip("/").removesuffix(".git"))
        page = found and _COMMIT_PAGES.get(found["host"].partition(".")[0])
        return f"https://{found['host']}/{found['path']}/{page}/" if found and page else None
