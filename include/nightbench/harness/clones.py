"""What nightbench reads from a user's own clone."""

import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from nightbench.harness.git import Git

TRUSTED = ("safe.directory", "*")


def edited_files(git: Git) -> list[str]:
    """The tracked files in or below git's folder that differ from the last commit, by their paths from there."""
    start = len("XY ") + len(git.read("rev-parse", "--show-prefix"))
    # `git diff` would write the index, and the Git LFS filter its own folder.
    with tempfile.TemporaryDirectory() as elsewhere:
        careful = git.with_settings(("lfs.storage", elsewhere)).with_env(GIT_NO_LAZY_FETCH="1")
        listing = careful("status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", ".")
    return [line[start:] for line in listing.split("\0") if line]


@dataclass(frozen=True)
class Clone:
    """A folder that the settings name as a subject, with the git repository that it is in, if any."""

    folder: Path

    @cached_property
    def owner(self) -> int | None:
        """The user who owns the repository, or None if the folder is in none."""
        marks = (each / ".git" for each in (self.folder, *self.folder.parents))
        found = self.folder if (self.folder / "objects").is_dir() and (self.folder / "HEAD").is_file() else None
        found = found or next((each for each in marks if each.exists()), None)
        return found.stat().st_uid if found and self.folder.is_dir() else None

    @cached_property
    def git(self) -> Git:
        """git distrusts another user's repository, whose settings could run programs. A subject's owner can anyway."""
        git = Git(self.folder)
        return git.with_settings(TRUSTED) if self.folder.is_dir() and self.owner == self.folder.stat().st_uid else git

    @property
    def top(self) -> str:
        """The top folder of its working tree, or "" if it has none."""
        return self.git.read("rev-parse", "--show-toplevel")

    @property
    def requirement(self) -> str | None:
        """The requirement for its last commit, whatever has been edited since. None if git tracks nothing here."""
        if not self.git.read("ls-files"):
            return None
        place = self.git.read("rev-parse", "--show-toplevel", "HEAD", "--show-prefix")
        top, commit, inside, *_ = f"{place}\n\n".split("\n")
        if not commit:
            return None
        return f"git+{Path(top).as_uri()}@{commit}" + (f"#subdirectory={quote(inside.rstrip('/'))}" if inside else "")

    def path(self, name: str) -> Path:
        """Where git keeps its file or folder of that name."""
        return self.folder / self.git("rev-parse", "--git-path", name)

    @cached_property
    def promisor(self) -> str | None:
        """For a partial clone: the address of the remote that has the objects which it lacks."""
        marked = self.git.entries(r"^remote\..*\.promisor$")
        names = [key.removeprefix("remote.").removesuffix(".promisor") for key, value in marked if value == "true"]
        return self._address_of(names[0]) if names else None

    @cached_property
    def upstream(self) -> str | None:
        """The address that it was cloned from."""
        names = self.git.read("remote").split("\n")
        return self._address_of("origin" if "origin" in names else names[0])

    @property
    def logins(self) -> list[tuple[str, str]]:
        """Its own settings for reaching its remotes, as a CI job's checkout has them."""
        return self.git.entries(r"^(http\.|credential\.|url\.|lfs\.url$|core\.sshcommand$)", "--local")

    def _address_of(self, remote: str) -> str | None:
        address = self.git.read("config", f"remote.{remote}.url")
        return str((self.folder / address).resolve()) if address.startswith(".") else address or None
