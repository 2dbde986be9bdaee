"""Git repositories as subjects. Each is fetched into a mirror in the home, so a user's own clone is only read."""

import logging
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from nightbench.harness.builds import Build, BuildRecord, cached_build, files_below
from nightbench.harness.caches import BUILDS, REPOSITORIES, Lease, WillNotBuild, is_finished, leased_folder
from nightbench.harness.checkouts import check_out, copy_objects, submodules
from nightbench.harness.clones import Clone
from nightbench.harness.deadline import Deadline
from nightbench.harness.git import Git, GitFailed
from nightbench.harness.links import commit_page, line_page
from nightbench.harness.locks import file_lock
from nightbench.harness.processes import Workspace
from nightbench.harness.toolchain import toolchain
from nightbench.harness.working_tree import WORKING_TREE, commit_working_tree
from nightbench.model.document import digest
from nightbench.model.experiment import Commit
from nightbench.model.redaction import with_login, without_login

log = logging.getLogger(__name__)

CHECKOUT = "checkout"
"""The folder of a build that holds the commit's files."""

REMEDY = ": correct `build` or the ref"
"""For today's subject. An earlier one can't be corrected."""

_DEFAULT_BRANCH = "refs/nightbench/head"
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_OTHER_HASH = re.compile(r"mismatched algorithms: client \w+; server (\w+)")
_OUT_OF_REACH = re.compile(
    r"could not read (from remote|username|password)|authentication failed|unable to access|repository .*not found"
    r"|does not appear to be a git repository|unable to (connect|look up)",
    re.IGNORECASE,
)
_WHOLE_HISTORY = "--depth=2147483647"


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
        if ref == WORKING_TREE and self._clone:
            return commit_working_tree(self._clone, self.resolve("HEAD"), self._git)
        if _FULL_ID.fullmatch(ref) and (known := self._commit_of(ref)):
            return known
        self._fetch(*(f"+refs/{kind}/*:refs/{kind}/*" for kind in ("heads", "tags", "remotes")))
        with suppress(UnknownRef):
            self._fetch(f"+HEAD:{_DEFAULT_BRANCH}")
        # A pull request's commits are under no branch.
        is_outside = _FULL_ID.fullmatch(ref) or re.fullmatch(r"refs/[\w./-]+|(pull|merge-requests)/\d+/\w+", ref)
        if is_outside and not (_FULL_ID.fullmatch(ref) and self._commit_of(ref)):
            with suppress(WillNotBuild):
                self._fetch(f"+{ref}:refs/{ref.removeprefix('refs/') if '/' in ref else 'nightbench/asked'}")
        if found := self._commit_of(ref) or self._commit_of(f"origin/{ref}"):
            return found
        if _FULL_ID.fullmatch(ref):
            raise UnknownRef(
                f"{without_login(self.address)} has no commit {ref[:10]}: a force-push may have dropped it"
            )
        branches = self._git.read(
            "for-each-ref", "--count=8", "--sort=-committerdate", "--format=%(refname:short)", "refs/heads"
        )
        raise UnknownRef(
            f"{without_login(self.address)} has no branch, tag or commit {ref!r}: correct the ref. "
            f"Its newest branches are {', '.join(branches.split()) or 'none'}"
        )

    def commits(self, base: str | None, head: str) -> list[tuple[Commit, datetime]]:
        """The first-parent commits after base and up to head, with their times. Empty if base is no ancestor."""
        if not base:
            return self._log("-1", self.resolve(head))
        old, new = self.resolve(base), self.resolve(head)
        return self._log(f"{old}..{new}") if self._git.read("merge-base", old, new) == old else []

    def ancestry(self, head: str) -> list[tuple[Commit, datetime]]:
        """The first-parent commits from the very first up to head, with their times."""
        return self._log(self.resolve(head))

    def parent(self, commit: str) -> str:
        """Its first one."""
        return self._commit_of(f"{commit}^")

    def path_of(self, commit: str, file: str) -> str | None:
        """Of the commit's one file that has this name, or ends with it, as an installed file's source does."""
        paths = self._git.read("ls-tree", "-rz", "--name-only", commit).split("\0")
        fitting = [file] if file in paths else [each for each in paths if each.endswith(f"/{file}")]
        return fitting[0] if len(fitting) == 1 else None

    def page_of(self, commit: str, path: str, line: int) -> str | None:
        return None if self.is_uncommitted(commit) else line_page(self._public_address, commit, path, line)

    def is_uncommitted(self, commit: str) -> bool:
        """Whether it is one that holds a working tree, and so exists nowhere else."""
        return self._git.read("log", "-1", "--format=%an", commit) == WORKING_TREE

    @property
    def _public_address(self) -> str:
        return (self._clone.upstream or "") if self._clone else self.address

    @property
    def is_shallow(self) -> bool:
        return (self._git.folder / "shallow").exists()

    @property
    def caveat(self) -> str:
        """The end of a sentence that says that one commit is no ancestor of another."""
        return ", as far as a shallow clone shows: run `git fetch --unshallow` in it" if self.is_shallow else ""

    def built(self, commit: str, build: str | None, variables: Mapping[str, str], pass_env: Collection[str]) -> Path:
        """A checkout of the commit in which the build has run."""
        return self.build(commit, build, variables, pass_env).folder / CHECKOUT

    def build(
        self,
        commit: str,
        line: str | None,
        variables: Mapping[str, str],
        pass_env: Collection[str] = (),
        not_before: datetime | None = None,
    ) -> Build:
        """Check the commit out and run the line there, unless a build that was made since `not_before` is cached."""

        def make(folder: Path) -> BuildRecord:
            log.info("%s %s at %s", "Building" if line else "Checking out", self.name, commit[:10])
            checkout, start = folder / CHECKOUT, datetime.now(UTC)
            self.check_out(commit, checkout)
            sources = list(files_below(checkout))
            if line:
                command = ["/bin/sh", "-c", line]
                with self.workspace.start(command, env=variables, cwd=checkout, pass_env=pass_env) as child:
                    if child.wait(self.deadline):
                        failure = child.failure("Its `build`", lines=12)
                        raise WillNotBuild(f"{self.name} will not build at {commit[:10]}{REMEDY}. {failure}")
            return BuildRecord(time=start, toolchain=toolchain(sources, checkout, variables, self.workspace))

        # The worker's own PATH comes after the subject's, and may change without calling for a new build.
        chosen = {**variables, "PATH": variables.get("PATH", "").partition(":")[0]}
        name = f"{commit[:10]}-{digest(without_login(self.address), commit, line, chosen)}"
        return cached_build(
            self.workspace.home / BUILDS / name,
            make,
            self.workspace,
            not_before=not_before,
            products=lambda folder: list(files_below(folder / CHECKOUT)),
        )

    def check_out(self, commit: str, folder: Path, *, with_files: bool = True) -> None:
        """Make the folder a repository of its own at that commit, with its submodules and its files in Git LFS."""
        self.resolve(commit)
        checkout = replace(self._git, folder=folder, repository=".git")
        check_out(self._git.folder, commit, checkout, self.address, self._clone, with_files=with_files)
        for path, address, its_commit in submodules(checkout) if with_files else ():
            own = self._clone and Clone(self._clone.folder / path)
            # The user's own copy also has the commits that were not pushed.
            if own and (own.folder / ".git").exists() and own.git.read("cat-file", "-t", its_commit):
                address = str(own.folder)
            elif not self._clone and address.startswith(("/", "file://")):
                raise WillNotBuild(f"The submodule {path} of {self.name} is a local path, which git does not allow")
            logins = [self.address, (self._clone and self._clone.upstream) or ""]
            try:
                replace(self, address=with_login(address, logins)).check_out(its_commit, folder / path)
            except WillNotBuild as error:
                raise WillNotBuild(f"The submodule {path} of {self.name} can't be checked out. {error}") from None

    def _log(self, *span: str) -> list[tuple[Commit, datetime]]:
        listing = self._git.read("log", "--first-parent", "--reverse", "-z", "--format=%H%n%cI%n%aN%n%s", *span)
        page = commit_page(self._public_address)
        return [
            (Commit(id=key, title=title, author=author, link=page and page + key), datetime.fromisoformat(time))
            for key, time, author, title in (each.split("\n", 3) for each in listing.split("\0") if each)
        ]

    @cached_property
    def _clone(self) -> Clone | None:
        path = Path(self.address.removeprefix("file://"))
        return Clone(path.parent if path.name == ".git" else path) if path.is_absolute() else None

    @cached_property
    def _lease(self) -> Lease:
        return leased_folder(
            self.workspace.home / REPOSITORIES / digest(without_login(self.address)), _start, _is_sound
        )

    @cached_property
    def _git(self) -> Git:
        git = Git(self._lease.folder, self.deadline, self.workspace.marker, repository=".").with_login_of(self.address)
        if clone := self._clone:
            return git.with_settings(*clone.logins).with_login_of(clone.promisor or clone.upstream or "")
        return git

    def _fetch(self, *refs: str) -> None:
        git, options = self._git, ["--quiet", "--prune", "--update-shallow", "--no-write-fetch-head"]
        if self._clone:  # serving a fetch runs nothing from the repository's settings, whoever owns it
            options.append("--upload-pack=git -c safe.directory='*' upload-pack")
        try:
            with file_lock(git.folder / "fetching"):
                _remove_what_a_kill_left(git.folder)
                if self._clone and self._clone.promisor:
                    _copy_partial_clone(self._clone, git)
                elif self.is_shallow:
                    options.append(_WHOLE_HISTORY)
                git("fetch", *options, "--", without_login(self.address), *refs)
        except GitFailed as error:
            if other := _OTHER_HASH.search(str(error)):
                remade = leased_folder(git.folder, lambda folder: _start(folder, other[1]), lambda _: False)
                vars(self)["_lease"] = remade
                return self._fetch(*refs)
            if "couldn't find remote ref" in str(error):
                raise UnknownRef(str(error)) from None
            remedy = "; check the address and git's login" if _OUT_OF_REACH.search(str(error)) else ""
            raise WillNotBuild(f"{without_login(self.address)} can't be fetched{remedy}. {error}") from None
        return None

    def _commit_of(self, ref: str) -> str:
        return commit_in(self._git, ref)


def commit_in(repository: Git, ref: str) -> str:
    """The commit that the ref stands for, or "" if the repository lacks it."""
    return repository.read("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}")


def _start(folder: Path, algorithm: str = "sha1") -> None:
    git = Git(folder, repository=".")
    git("init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
    git("symbolic-ref", "HEAD", _DEFAULT_BRANCH)


def _is_sound(folder: Path) -> bool:
    """A power cut can empty its HEAD, and a copy can drop its empty folders. That is mended, to keep its commits."""
    if not is_finished(folder):
        return False
    if not Git(folder, repository=".").read("rev-parse", "--git-dir"):
        (folder / "HEAD").write_text(f"ref: {_DEFAULT_BRANCH}\n")
        for name in ("refs", "objects/pack"):
            (folder / name).mkdir(parents=True, exist_ok=True)
    return bool(Git(folder, repository=".").read("rev-parse", "--git-dir"))


def _copy_partial_clone(clone: Clone, mirror: Git) -> None:
    """It can't serve a fetch, for which it would first fetch what it lacks. Then a fetch needs only to move refs."""
    copy_objects(clone.path("objects"), mirror.folder / "objects", link=False)
    mirror("config", "remote.upstream.promisor", "true")
    mirror("config", "remote.upstream.url", without_login(clone.promisor or ""))
    files = clone.path("shallow"), mirror.folder / "shallow"
    its_ends, our_ends = (each.read_text().split() if each.exists() else [] for each in files)
    if ends := {*its_ends, *(each for each in our_ends if not commit_in(clone.git, each))}:
        files[1].write_text("".join(f"{each}\n" for each in sorted(ends)))
    else:
        files[1].unlink(missing_ok=True)


def _remove_what_a_kill_left(mirror: Path) -> None:
    """Only the holder of the mirror's own lock writes there, so any lock or half-written pack of git's is stale."""
    for pattern in ("*.lock", "refs/**/*.lock", "objects/pack/tmp_*", "objects/pack/*.keep"):
        for path in mirror.glob(pattern):
            path.unlink(missing_ok=True)
