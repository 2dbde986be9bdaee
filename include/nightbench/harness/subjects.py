"""Turns a subject's requirements into an environment, with uv. Equal resolutions share one cached environment."""

import logging
import os
import re
import shutil
import sys
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from uv import find_uv_bin

from nightbench.harness import snapshots
from nightbench.harness.builds import LONG_AGO, Build, BuildRecord, cached_build
from nightbench.harness.caches import ENVIRONMENTS, LAST_USED, SNAPSHOTS, WillNotBuild
from nightbench.harness.clones import Clone
from nightbench.harness.commits import GitRequirement
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment, inspect
from nightbench.harness.installed import built_files, compiled_releases, record_origins
from nightbench.harness.processes import PROXIES, Child, Workspace, printable
from nightbench.harness.repositories import CHECKOUT
from nightbench.harness.toolchain import FOR_EXTENSIONS, toolchain
from nightbench.model.document import digest
from nightbench.model.errors import TimedOut
from nightbench.model.redaction import with_login, without_login
from nightbench.model.subject import Package, Snapshot
from nightbench.model.units import count

log = logging.getLogger(__name__)

__all__ = ["ENVIRONMENTS", "LAST_USED", "SNAPSHOTS", "Subjects", "WillNotBuild", "environment_name", "is_path"]

_FOR_THE_INSTALLER = ("UV_INDEX*", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "GIT_CONFIG_*", *PROXIES)
"""The logins that fetching takes. uv hands its whole environment to a package's build, so that sees them too."""
_PYTHON = "bin/python"
_WILL_NOT_BUILD = "The subject will not build: "
_BY_PATH = re.compile(r"-e |\.")
"""How uv lists a package that another one in its repository requires by its path."""
_WITH_EXTRAS = re.compile(r"(?P<path>.*?)(?P<extras>\[[\w,. -]+\])?")


class UvFailed(WillNotBuild):
    def __init__(self, output: str) -> None:
        self.output, said = output, " ".join(output.split())
        super().__init__(_WILL_NOT_BUILD + (said if len(said) < 1500 else f"{said[:500]} … {said[-900:]}"))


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
    not_before: datetime | None = None
    """What was built earlier is built afresh."""
    _snapshots: dict[str, Snapshot] = field(default_factory=dict, init=False, compare=False)
    """Those that resolving has made, by their address."""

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
        packages = {name: self._with_its_snapshot(each) for name, each in built.subject.packages.items()}
        described = built.subject.but(requirements=tuple(map(without_login, subject)), packages=packages)
        return replace(built, subject=described)

    def resolve(self, requirements: Sequence[str], *options: str, preferred: Iterable[str] | None = None) -> list[str]:
        """Resolve the requirements to exact pins: to the `preferred` ones where they fit, or else to today's newest."""
        if not requirements:
            return []
        if preferred is None:
            log.info("Resolving %s", without_login(", ".join(dict.fromkeys(requirements))))
            options = (*options, "--refresh")
        lines, checkouts = self._from_checkouts(map(self._repeatable, requirements))
        listed = self._compile(lines, options, "pins.txt", preferred or ()).read_text().splitlines()
        pins = [line for line in listed if line.strip() and not _BY_PATH.match(line)]
        if any(map(_BY_PATH.match, listed)):  # only a lock file says what they are called, and where they are
            pins += _folders_in(self._compile(lines, (), "pylock.toml"), but_for=pins)
        return [_in_git(pin, checkouts) for pin in pins]

    def build(self, pins: Iterable[str]) -> Environment:
        """An environment with exactly these packages and no others, so that a bisection can mix two resolutions."""
        pins = sorted(pins)
        built = cached_build(
            self.home / ENVIRONMENTS / environment_name(pins, self.python),
            lambda folder: self._install(pins, folder),
            self.workspace,
            not_before=self.not_before,
            products=built_files,
            needs=_PYTHON,
        )
        return replace(inspect(built.folder / _PYTHON, self.workspace), builds=(built,))

    def _compile(self, lines: Sequence[str], options: Sequence[str], name: str, preferred: Iterable[str] = ()) -> Path:
        """Resolve into a file of that name, which sets its format."""
        folder = self.workspace.subfolder("resolve")
        wanted, found = _listing(folder / "wanted.in", lines), folder / name
        if preferred:
            _listing(found, preferred)
        command = ["pip", "compile", str(wanted), "--output-file", str(found), "--no-header", "--no-annotate", *options]
        try:
            self.uv(*command, "--python", self.python)
        except UvFailed as error:
            # A package may require the very repository that another line has had checked out.
            if "conflicting URLs" not in error.output or not (local := [each for each in lines if "file://" in each]):
                raise
            self.uv(*command, "--python", self.python, "--overrides", _listing(folder / "local.in", local))
        return found

    def _from_checkouts(self, requirements: Iterable[str]) -> tuple[list[str], dict[GitRequirement, Build]]:
        """The requirements, with a checkout of ours in place of each git repository; and those checkouts.

        uv's own git can't read every repository, keeps no commit that was force-pushed away, and never builds afresh.
        """
        lines, checkouts = [], {}
        for line in requirements:
            if git := GitRequirement.parse(line):
                mirror = git.mirror(self.workspace, self.deadline)
                pinned = git.at(mirror.resolve(git.ref))
                checkouts[pinned] = built = mirror.build(pinned.ref, None, {}, not_before=self.not_before)
                line = git.with_source((built.folder / CHECKOUT / git.subdirectory).as_uri())
            lines.append(line)
        return lines, checkouts

    def _install(self, pins: Sequence[str], folder: Path) -> BuildRecord:
        log.info("Building an environment of %s", count(len(pins), "package"))
        start, scratch = datetime.now(UTC), self.workspace.subfolder("build")
        lines, checkouts = self._from_checkouts(map(self.reachable, pins))
        sources = {place: source for place, pin in enumerate(pins) if (source := snapshots.source_of(pin))}
        for place, source in sources.items() if self.not_before else ():
            lines[place] = shutil.copytree(source, scratch / str(place), symlinks=True).as_uri()
        self.uv("venv", "--no-project", "--allow-existing", "--python", self.python, folder)
        install = "pip", "install", "--no-deps", "--python", folder / _PYTHON
        self.uv(*install, "-r", _listing(scratch / "pins.txt", lines))
        replaced = (pair for pair in zip(lines, pins, strict=True) if pair[0] != self.reachable(pair[1]))
        record_origins(folder, {line.rpartition(" @ ")[2]: pin for line, pin in replaced})

        records = [each.record for each in checkouts.values()]
        compiled = compiled_releases(folder)
        if compiled and self.not_before:  # uv's cache holds them as they were compiled the first time
            self.uv(*install, "--reinstall", "--cache-dir", self.workspace.folder / "uv-cache", *compiled)
        self._compile_bytecode(folder)
        if (compiled or sources) and self.not_before:
            records.append(BuildRecord(time=start, toolchain=toolchain(FOR_EXTENSIONS, scratch, {}, self.workspace)))
        elif compiled or sources:
            records.append(BuildRecord(time=LONG_AGO))
        return BuildRecord(
            time=min((each.time for each in records if each.time), default=None),
            toolchain={name: version for each in records for name, version in each.toolchain.items()},
        )

    def _compile_bytecode(self, folder: Path) -> None:
        """Now, or the first round of a comparison would pay for it. The packages' own tests are left out.

        A file that does not compile is no failure: packages ship such files as templates, and for other Pythons.
        With -S, no package's start-up hook runs.
        """
        options = "-qq", "-j0", "--invalidation-mode=checked-hash", "-x", "/site-packages/.*/tests/"
        command = folder / _PYTHON, "-ISm", "compileall", *options, folder / "lib"
        with self.workspace.start(command, pass_env=()) as child:
            self._wait(child)

    def _repeatable(self, requirement: str) -> str:
        """The requirement in a form that can be installed again: a local path becomes its commit or a saved wheel."""
        if not (path := local_path(requirement)):
            return requirement
        if not path.exists():
            raise WillNotBuild(f"The subject {path} does not exist")
        if not (snapshot := snapshots.why_a_snapshot(path)):
            return self.with_extras(requirement, Clone(path).requirement or "")
        source = (lambda: snapshots.copy_of(path, self.workspace, self.deadline)) if path.is_dir() else None
        address = snapshots.keep(self._wheel(path), self.home, source).as_uri()
        self._snapshots[address] = snapshot
        return self.with_extras(requirement, address)

    def _with_its_snapshot(self, package: Package) -> Package:
        return package.but(snapshot=self._snapshots.get((package.pin or "").rpartition(" @ ")[2]))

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
        source = snapshots.copy_of(path, self.workspace, self.deadline) if path.is_dir() else path
        self.uv("build", "--wheel", "--python", self.python, "--out-dir", folder, source)
        return next(folder.glob("*.whl"))

    def uv(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> None:
        # A fixed date in wheels makes an unchanged folder give an unchanged snapshot.
        env = {"GIT_TERMINAL_PROMPT": "0", "SOURCE_DATE_EPOCH": "1580601600", "NO_COLOR": "1", **(env or {})}
        env |= {"UV_EXCLUDE_NEWER": self.as_of.isoformat()} if self.as_of else {}
        command = [find_uv_bin(), "--quiet", *arguments]
        with self.workspace.start(command, env=env, pass_env=(*_FOR_THE_INSTALLER, *self.pass_env)) as child:
            if self._wait(child):
                raise UvFailed(printable(child.output()))

    def _wait(self, child: Child) -> int:
        try:
            return child.wait(self.deadline)
        except TimedOut as error:
            raise TimedOut(f"{error} while building the subject") from None


def environment_name(pins: Iterable[str], python: Path = Path(sys.executable)) -> str:
    return digest(python.resolve(), sorted(map(without_login, pins)), length=16)


def is_path(requirement: str) -> bool:
    return requirement.startswith((".", "/", "~"))


def local_path(requirement: str) -> Path | None:
    """The path that the requirement names, without its extras, if it is one."""
    parts = _WITH_EXTRAS.fullmatch(requirement)
    return Path(parts["path"]).expanduser().resolve() if parts and is_path(requirement) else None


def local_git_requirement(requirement: str) -> str | None:
    """For a path inside a git checkout: the requirement for its last commit, whatever has been edited since."""
    return Clone(path).requirement if (path := local_path(requirement)) else None


def _folders_in(lock: Path, but_for: Sequence[str]) -> list[str]:
    """The pins of the packages that the lock file takes from folders."""
    named = {pin.partition(" @ ")[0] for pin in but_for}
    packages = (each for each in tomllib.loads(lock.read_text())["packages"] if each["name"] not in named)
    folders = {each["name"]: lock.parent / each["directory"]["path"] for each in packages if "directory" in each}
    return [f"{name} @ {Path(os.path.normpath(folder)).as_uri()}" for name, folder in folders.items()]


def _in_git(pin: str, checkouts: Mapping[GitRequirement, Build]) -> str:
    """The pin of a package in one of the checkouts, as its repository's. Any other pin stays."""
    name, _, address = pin.partition(" @ ")
    path = Path(unquote(address.removeprefix("file://")))
    for git, built in checkouts.items():
        if path.is_relative_to(top := built.folder / CHECKOUT):
            return str(replace(git, name=name, subdirectory="/".join(path.relative_to(top).parts), marker=""))
    return pin


def _listing(file: Path, lines: Iterable[str]) -> Path:
    file.write_text("".join(f"{line}\n" for line in lines))
    return file
