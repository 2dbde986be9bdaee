"""Saves a clone's uncommitted work as a commit in its mirror, so that it is built and bisected like any other."""

import tempfile
from pathlib import Path

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.clones import Clone, edited_files
from nightbench.harness.git import Git
from nightbench.model.subject import Snapshot

WORKING_TREE = "WORKTREE"
"""The ref that stands for it, and the author of such a commit."""
MOST_NEW_FILES = 5000
_NO_SOURCE = (".venv/", "venv/", ".tox/", ".nightbench/", ".asv/", ".benchmarks/", "__pycache__/", "/target/")
_PATHS_AT_ONCE = 500


def commit_working_tree(clone: Clone, head: str, mirror: Git) -> str:
    """The same files give the same commit, and no change gives `head`. New files count unless git ignores them."""
    if not (top := clone.top):
        raise WillNotBuild(f"{clone.folder} is a bare repository, so it has no working tree")
    own = Clone(Path(top)).git
    others = own("ls-files", "-z", "--others", "--exclude-standard", *(f"--exclude={each}" for each in _NO_SOURCE))
    new = [each for each in others.split("\0") if each and not each.endswith("/")]  # that is another repository
    if len(new) > MOST_NEW_FILES:
        raise WillNotBuild(
            f"{top} has {len(new):,} files that git neither tracks nor ignores, such as {new[-1]}, and the limit is "
            f"{MOST_NEW_FILES:,}: add them to .gitignore"
        )
    edited = edited_files(own)
    for path in edited:
        if Path(top, path, ".git").exists() and edited_files(Git(Path(top, path))):
            raise WillNotBuild(f"The submodule {path} has uncommitted changes, which can't be measured: commit them")
    if not (paths := [*edited, *new]):
        return head
    with tempfile.TemporaryDirectory() as scratch:
        # The user's own line ends and filters decide what a file is in git. Its index and objects stay untouched.
        settings = own.entries(r"^(core\.(autocrlf|eol|filemode|symlinks)$|filter\.)", "--local")
        git = Git(Path(top), mirror.deadline, repository=str(mirror.folder)).with_settings(*settings)
        git = git.with_env(GIT_WORK_TREE=top, GIT_INDEX_FILE=f"{scratch}/index")
        git("read-tree", head)
        for start in range(0, len(paths), _PATHS_AT_ONCE):
            git("update-index", "--add", "--remove", "--replace", "--", *paths[start : start + _PATHS_AT_ONCE])
        tree = git("write-tree", "--missing-ok")
    if tree == mirror("rev-parse", f"{head}^{{tree}}"):
        return head
    facts = {"NAME": WORKING_TREE, "EMAIL": "", "DATE": mirror("log", "-1", "--format=%cI", head)}
    signed = {f"GIT_{who}_{key}": value for who in ("AUTHOR", "COMMITTER") for key, value in facts.items()}
    title = " ".join(Snapshot(files=tuple(paths), edited=len(paths)).edits.split())
    return mirror.with_env(**signed)("commit-tree", "--no-gpg-sign", "-p", head, "-m", title, tree)
