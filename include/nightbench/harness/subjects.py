"""Turns a subject's requirements into an environment, with uv. Equal resolutions share one cached environment."""

import hashlib
import logging
import os
import re
import shutil
import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

from uv import find_uv_bin

from nightbench.harness.caches import ENVIRONMENTS, LAST_USED, SNAPSHOTS, WillNotBuild, cached_folder
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment, inspect
from nightbench.harness.git import edited_files, git, read_git
from nightbench.harness.processes import PROXIES, Workspace, printable
from nightbench.model.document import digest
from nightbench.model.errors import TimedOut
from nightbench.model.redaction import with_login, without_login
from nightbench.model.units import count

log = logging.getLogger(__name__)

__all__ = ["ENVIRONMENTS", "LAST_USED", "SNAPSHOTS", "Subjects", "WillNotBuild", "environment_name", "is_path"]

_FOR_THE_INSTALLER = ("UV_INDEX*", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "GIT_CONFIG_*", *PROXIES)
"""The logins that fetching takes. uv hands its whole environment to a package's build, so that sees them too."""
_PYTHON = "bin/python"
_WILL_NOT_BUILD = "The subject will not build: "
_WITH_EXTRAS = re.compile(r"(?P<path>.*?)(?P<extras>\[[\w,. -]+\])?")


@dataclass(frozen=True)
class Subjects:
    home: Path
    workspace: Workspace
    deadline: Deadline
    configured: Sequence[str] | Path | None = None
    """The subject as the user gave it. Environments are built on its interpreter, or with its addresses' logins."""
    pass_env: Collection[str] = ()
    wanted_python: str | None = None
    """The `python` setting."""
    as_of: datetime | None = None
    """Files that were uploaded later are not seen, by the resolver or by a package's build."""

    @cached_property
    def python(self) -> Path:
        if not self.wanted_python:
            return self.configured if isinstance(self.configured, Path) else Path(sys.executable)
        folder = self.workspace.subfolder("python")
        # uv can't use pyenv's shims for the versions that are not selected.
        of_pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser().glob("versions/*/bin")
        path = os.pathsep.join(map(str, [Path(sys.executable).parent, *sorted(of_pyenv), os.environ.get("PATH", "")]))
        try:
            self.uv("venv", "--no-project", "--python", self.wanted_python, folder, env={"PATH": path})
        except WillNotBuild as error:
            raise WillNotBuild(
                f"Python {self.wanted_python} can't be had: install it, or set `python` to its path. "
                f"uv said: {str(error).removeprefix(_WILL_NOT_BUILD)}"
            ) from None
        return (folder / "bin" / "python").resolve()

    def reachable(self, pin: str) -> str:
        return pin if self.configured is None or isinstance(self.configured, Path) else with_login(pin, self.configured)

    def prepare(self, subject: Sequence[str] | Path | None, needs: Sequence[str] | None) -> Environment:
        """The environment for a `subject` setting. `needs` is what the suite imports, or None if that is unknown."""
        if isinstance(subject, Path):
            if self.wanted_python:
                raise WillNotBuild("`subject` is an interpreter, so `python` has nothing to choose: remove one of them")
            return inspect(subject, self.workspace, needs)
        if subject is None:
            own = inspect(Path(sys.executable), self.workspace, needs or ())
            return self.build(self.resolve(list(own.subject.pins.values()))) if self.wanted_python else own
        built = self.build(self.resolve([*subject, *(needs or ())]))
        return Environment(built.python, built.subject.but(requirements=tuple(map(without_login, subject))))

    def resolve(self, requirements: Sequence[str], *options: str, preferred: Iterable[str] | None = None) -> list[str]:
        """Resolve the requirements to exact pins: to the `preferred` ones where they fit, or else to today's newest."""
        if not requirements:
            return []
        folder = self.workspace.subfolder("resolve")
        (folder / "wanted.in").write_text("".join(f"{self._repeatable(line)}\n" for line in requirements))
        if preferred is None:
            log.info("Resolving %s", without_login(", ".join(dict.fromkeys(requirements))))
            options = (*options, "--refresh")
        else:
            (folder / "pins.txt").write_text("".join(f"{pin}\n" for pin in preferred))
        options = (*options, "--no-header", "--no-annotate", "--python", str(self.python))
        self.uv("pip", "compile", folder / "wanted.in", "--output-file", folder / "pins.txt", *options)
        return [line for line in (folder / "pins.txt").read_text().splitlines() if line.strip()]

    def build(self, pins: Iterable[str]) -> Environment:
        """An environment with exactly these packages and no others, so that a bisection can mix two resolutions."""
        pins = sorted(pins)

        def make(folder: Path) -> None:
            log.info("Building an environment of %s", count(len(pins), "package"))
            listing = self.workspace.subfolder("build") / "pins.txt"
            listing.write_text("".join(f"{self.reachable(pin)}\n" for pin in pins))
            self.uv("venv", "--no-project", "--python", self.python, folder)
            # Compiled now, or the first round of a comparison would pay for it.
            self.uv("pip", "install", "--no-deps", "--compile-bytecode", "--python", folder / _PYTHON, "-r", listing)

        folder = cached_folder(self.home / ENVIRONMENTS / environment_name(pins, self.python), make, _PYTHON)
        return inspect(folder / _PYTHON, self.workspace)

    def _repeatable(self, requirement: str) -> str:
        """The requirement in a form that can be installed again: a local path becomes its commit or a saved wheel."""
        if not is_path(requirement):
            return requirement
        parts = _WITH_EXTRAS.fullmatch(requirement)
        assert parts
        path = Path(parts["path"]).expanduser().resolve()
        if not path.exists():
            raise WillNotBuild(f"The subject {path} does not exist")
        return self.with_extras(requirement, _committed(path) or self._snapshot(path).as_uri())

    def with_extras(self, requirement: str, address: str) -> str:
        """The address as a requirement, with the extras that a local path asks for, as in `./tool[fast]`."""
        parts = _WITH_EXTRAS.fullmatch(requirement)
        if not (parts and parts["extras"] and is_path(requirement)):
            return address
        name = self._wheel(Path(parts["path"]).expanduser().resolve()).name.partition("-")[0]
        return f"{name}{parts['extras']} @ {address}"

    def _wheel(self, path: Path) -> Path:
        if path.suffix == ".whl":
            return path
        folder = self.workspace.subfolder("wheel")
        if path.is_dir():  # built from a copy, because build backends leave files in the tree
            if (path / ".git").exists():  # a linked worktree's `.git` would lead the build's git back to the user's
                git(folder, "clone", "--quiet", "--no-checkout", "--no-hardlinks", path, "source")
                git(folder / "source", "read-tree", "HEAD")
            names = ".git", ".venv", "venv", ".tox", ".nightbench", "__pycache__", "node_modules"
            ignored = shutil.ignore_patterns(*names)
            path = shutil.copytree(path, folder / "source", symlinks=True, ignore=ignored, dirs_exist_ok=True)
        self.uv("build", "--wheel", "--python", self.python, "--out-dir", folder, path)
        return next(folder.glob("*.whl"))

    def _snapshot(self, path: Path) -> Path:
        wheel = self._wheel(path)
        kept = self.home / SNAPSHOTS / hashlib.sha256(wheel.read_bytes()).hexdigest()[:16] / wheel.name
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(wheel, kept)
        return kept

    def uv(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
        # A fixed date in wheels makes an unchanged folder give an unchanged snapshot.
        env = {"GIT_TERMINAL_PROMPT": "0", "SOURCE_DATE_EPOCH": "1580601600", "NO_COLOR": "1", **(env or {})}
        env |= {"UV_EXCLUDE_NEWER": self.as_of.isoformat()} if self.as_of else {}
        command = [find_uv_bin(), "--quiet", *arguments]
        with self.workspace.start(command, env=env, pass_env=(*_FOR_THE_INSTALLER, *self.pass_env)) as child:
            try:
                failed = child.wait(self.deadline)
            except TimedOut as error:
                raise TimedOut(f"{error} while building the subject") from None
            if failed:
                said = " ".join(printable(child.output()).split())
                raise WillNotBuild(_WILL_NOT_BUILD + (said if len(said) < 1500 else f"{said[:500]} … {said[-900:]}"))


def environment_name(pins: Iterable[str], python: Path = Path(sys.executable)) -> str:
    return digest(python.resolve(), sorted(map(without_login, pins)), length=16)


def is_path(requirement: str) -> bool:
    return requirement.startswith((".", "/", "~"))


def local_git_requirement(requirement: str) -> str | None:
    """For a path inside a git checkout: the requirement for its last commit, whatever has been edited since."""
    parts = _WITH_EXTRAS.fullmatch(requirement)
    if not parts or not is_path(requirement) or not read_git(path := Path(parts["path"]).expanduser(), "ls-files"):
        return None
    top, commit, inside, *_ = f"{read_git(path, 'rev-parse', '--show-toplevel', 'HEAD', '--show-prefix')}\n\n".split(
        "\n"
    )
    if not commit:
        return None
    return f"git+{Path(top).as_uri()}@{commit}" + (f"#subdirectory={quote(inside.rstrip('/'))}" if inside else "")


def _committed(path: Path) -> str | None:
    """A git requirement for a folder that holds exactly what its last commit does."""
    requirement = local_git_requirement(str(path))
    return None if not requirement or edited_files(path) else requirement
