"""Makes a checkout from a mirror. `git clone` would lose what a shallow or partial mirror holds under no branch."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.clones import Clone
from nightbench.harness.git import Git, GitFailed
from nightbench.model.redaction import without_login

_WITHOUT_LFS = ("filter.lfs.process", ""), ("filter.lfs.smudge", ""), ("filter.lfs.required", "false")


def check_out(mirror: Path, commit: str, git: Git, address: str, clone: Clone | None, *, with_files: bool) -> None:
    """Make git's folder a repository at the commit. `clone` is the user's own, if the address is that of one."""
    git.folder.mkdir(parents=True, exist_ok=True)
    git("init", "--quiet", "--template=", f"--object-format={'sha256' if len(commit) == 64 else 'sha1'}")
    copy_objects(mirror / "objects", git.folder / ".git/objects", link=True)
    with suppress(FileNotFoundError):
        shutil.copyfile(mirror / "shallow", git.folder / ".git/shallow")
    # Relative submodules and Git LFS start from this address.
    origin = without_login((clone and (clone.promisor or clone.upstream)) or address)
    git("config", "remote.origin.url", origin)
    if clone and clone.promisor:
        git("config", "remote.origin.promisor", "true")
        git("config", "remote.origin.partialCloneFilter", "blob:none")
    git(
        "fetch",
        "--quiet",
        "--update-shallow",
        mirror,
        "+refs/tags/*:refs/tags/*",
        "+refs/heads/*:refs/remotes/origin/*",
    )
    git("update-ref", "--no-deref", "HEAD", commit)
    if not with_files:
        git("read-tree", "HEAD")
        return
    try:
        git.with_settings(*_WITHOUT_LFS)("reset", "--quiet", "--hard")
    except GitFailed as error:
        if clone and clone.promisor:
            lacking = f"{clone.folder} is a partial clone that lacks files of {commit[:10]}"
            raise WillNotBuild(f"{lacking}, and {origin} did not give them. {error}") from None
        raise
    if os.environ.get("GIT_LFS_SKIP_SMUDGE") not in ("1", "true") and git("ls-files", ":(attr:filter=lfs)"):
        git("config", "lfs.storage", mirror / "lfs")  # so that all checkouts share them
        _fetch_large_files(git, clone, without_login(address))


def _fetch_large_files(git: Git, clone: Clone | None, name: str) -> None:
    git = replace(git, repository=None)  # Git LFS would pass that on to the repository that it fetches from
    without = "set GIT_LFS_SKIP_SMUDGE=1 to build without them"
    if not git.read("lfs", "version"):
        raise WillNotBuild(f"{name} keeps files in Git LFS: install git-lfs, or {without}")
    if clone:  # Git LFS takes what it can from beside these, so files that were not pushed are found too
        git = git.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES=str(clone.path("objects")))
    try:
        git("lfs", "install", "--local", "--skip-repo")
        git("lfs", "pull")
    except GitFailed as error:
        raise WillNotBuild(f"The Git LFS files of {name} can't be fetched: mend that, or {without}. {error}") from None


def submodules(git: Git) -> Iterator[tuple[str, str, str]]:
    """The path, the address and the commit of each submodule that the checkout's .gitmodules asks for."""
    declared = dict(git.entries(r"^submodule\.", "--file", ".gitmodules"))
    for key, path in declared.items():
        name = key.removesuffix(".path")
        if name == key or declared.get(f"{name}.update") == "none":
            continue
        if git.read("ls-tree", "HEAD", "--", path).startswith("160000 "):
            git("submodule", "--quiet", "init", "--", path)
            yield path, git("config", f"{name}.url"), git("rev-parse", f"HEAD:{path}")


def copy_objects(source: Path, target: Path, *, link: bool) -> None:
    """Give the target the objects that it lacks. A pack's index comes last, since it makes git use the pack."""
    files = [*source.glob("[0-9a-f][0-9a-f]/*"), *source.glob("pack/pack-*")]
    for path in sorted(files, key=lambda each: each.suffix == ".idx"):
        copy = target / path.relative_to(source)
        if copy.exists():
            continue
        copy.parent.mkdir(exist_ok=True)
        if link and path.stat().st_dev == target.stat().st_dev:
            copy.hardlink_to(path)
        else:
            shutil.copyfile(path, target / "tmp_copy").rename(copy)
