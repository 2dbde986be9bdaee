"""Runs git. Nothing else in nightbench starts it."""

import subprocess
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import MARKER, PROXIES, end_tree, exit_error
from nightbench.harness.variables import inherited
from nightbench.model.errors import NightbenchError

_LOGINS = ("GIT_*", "SSH_*", "GH_TOKEN", "GITHUB_TOKEN", *PROXIES)
_VARIABLES = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",  # a reference may be a commit that was force-pushed away
    "maintenance.auto=false",
)
_SECONDS_TO_READ = 300


class GitFailed(WillNotBuild):
    """git could not be started, or exited with an error."""


@dataclass(frozen=True)
class Git:
    """git in one folder. It runs no hook, and refreshes no index."""

    folder: Path
    deadline: Deadline | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Sequence[tuple[str, str]] = ()
    """They may hold secrets, so they reach git through its environment."""
    repository: str | None = None
    """Such as ".git". Without it git searches upwards, and from a damaged mirror would find the user's."""

    def __call__(self, *arguments: str | Path) -> str:
        """What it prints."""
        identity, deadline = uuid.uuid4().hex[:16], self.deadline or Deadline(_SECONDS_TO_READ)
        place = [f"--git-dir={self.repository}"] if self.repository else []
        try:
            process = subprocess.Popen(
                ["git", *(word for each in _SETTINGS for word in ("-c", each)), "-C", self.folder, *place, *arguments],
                env=self._variables() | {MARKER + identity: "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            )
        except OSError as error:
            raise GitFailed(f"Could not start git: {error.strerror}") from error
        with process:
            try:
                printed, complaints = process.communicate(timeout=deadline.remaining)
            except subprocess.TimeoutExpired:
                raise deadline.error() from None
            finally:
                if process.returncode is None:
                    end_tree(identity, process.pid)
        if process.returncode:
            raise GitFailed(str(exit_error("git", process.returncode, complaints, lines=12)))
        return printed.removesuffix("\n")

    def read(self, *arguments: str) -> str:
        """What a command that only reads prints, or "" if it fails. A partial clone fetches nothing for it."""
        try:
            return replace(self.with_env(GIT_NO_LAZY_FETCH="1"), deadline=None)(*arguments)
        except NightbenchError:
            return ""

    def entries(self, pattern: str, *source: str) -> list[tuple[str, str]]:
        """The settings whose key matches."""
        listing = self.read("config", *source, "--null", "--get-regexp", pattern).split("\0")
        return [(key, value) for key, _, value in (each.partition("\n") for each in listing if each)]

    def with_env(self, **variables: str) -> Self:
        return replace(self, env={**self.env, **variables})

    def with_settings(self, *settings: tuple[str, str]) -> Self:
        return replace(self, settings=(*self.settings, *settings))

    def with_login_of(self, address: str) -> Self:
        """Log in to the address's host as the address says, so that no file or command line needs to hold the login."""
        parts = urlsplit(address) if address.startswith(("http://", "https://")) else None
        if not parts or not parts.username:
            return self
        site, name = f"credential.{parts.scheme}://{parts.netloc.rpartition('@')[2]}", f"LOGIN_{len(self.env)}"
        user, password = unquote(parts.username), unquote(parts.password or "")
        # A password turns the user's own helpers off, or they would save it. A name alone is for them, or is a token.
        first = (f"{site}.helper", "") if password else (f"{site}.username", user)
        helper = f"{site}.helper", f'!f() {{ printf %s "${name}"; }}; f'
        return self.with_env(**{name: f"username={user}\npassword={password}\n"}).with_settings(first, helper)

    def _variables(self) -> dict[str, str]:
        variables = {**inherited(_LOGINS), **_VARIABLES, **self.env}
        given = int(count) if (count := variables.get("GIT_CONFIG_COUNT", "")).isdecimal() else 0
        for number, (key, value) in enumerate(self.settings, given):
            variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return variables | {"GIT_CONFIG_COUNT": str(given + len(self.settings))}


def read_git(folder: Path, *arguments: str) -> str:
    """What a git command that only reads prints, or "" if it fails."""
    return Git(folder).read(*arguments)
