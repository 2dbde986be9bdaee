"""The software under test, and the machine that it ran on."""

import re
from collections.abc import Mapping

from nightbench.model.document import Value

HIDDEN = "hidden:"
"""Starts the fingerprint that is stored in place of a value which may hold a secret."""
_SETTING = "set "
_LONG_HASH = re.compile(r"\b(?=\d*[a-f])([0-9a-f]{10})(?:[0-9a-f]{30}|[0-9a-f]{54})\b")


def short_hashes(version: str) -> str:
    """The version as it is shown: with ten characters of each commit id or SHA-256 digest."""
    return _LONG_HASH.sub(r"\1", version)


def setting_pin(key: str, value: str) -> str:
    """The pin of a part of a subject that is no package."""
    return f"{_SETTING}{key}={value}"


def split_pins(pins: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """The packages' pins by name, and the values that the other pins give to settings, by key."""
    packages = {name: pin for name, pin in pins.items() if not pin.startswith(_SETTING) or pin.startswith("set @ ")}
    others = (pin.removeprefix(_SETTING).partition("=") for name, pin in pins.items() if name not in packages)
    return packages, {key: value for key, _, value in others}


def was_left_out(name: str, version: str) -> bool:
    """Whether a result from before `Circumstances.pins_settings` may lack this part although it had the setting."""
    return name.startswith("env.") or name == "build command" or version.startswith(HIDDEN)


class Snapshot(Value):
    """Why a local path was kept as a wheel, and not pinned to a commit."""

    below: str | None = None
    """The requirement for its last commit, if it is in a repository that git reads."""
    files: tuple[str, ...] = ()
    edited: int = 0
    """The first of the tracked files that differ from that commit, and how many do."""
    obstacle: str = ""
    """Why git does not read its repository."""

    @property
    def edits(self) -> str:
        more = f" and {self.edited - 3} more" if self.edited > 3 else ""
        return f"uncommitted changes to {', '.join(self.files[:3])}{more}"

    def __str__(self) -> str:
        if self.obstacle:
            return f"git does not read its repository ({self.obstacle})"
        return f"it has {self.edits}" if self.files else "git does not track it"


class Package(Value):
    version: str
    """With the commit or the content's digest appended, for one that is not a release."""
    pin: str | None = None
    """The requirement that installs exactly this again. None for a package that the suite does not use."""
    snapshot: Snapshot | None = None


class Subject(Value):
    requirements: tuple[str, ...] = ()
    """What the settings asked for; empty for a ready-made interpreter."""
    python: str = ""
    packages: dict[str, Package] = {}
    parts: dict[str, Package] | None = None
    """What the settings choose besides packages: a Python, a commit, a Spark setting. None in earlier formats."""
    components: dict[str, str] = {}
    """The versions of whatever can't be built again: a server, its commit, the machine's Java."""

    @property
    def pins(self) -> dict[str, str]:
        return {name: package.pin for name, package in self._pinned.items() if package.pin}

    @property
    def snapshots(self) -> list[str]:
        """A sentence for each package that could be pinned to a commit, and is not."""
        kept = {name: each.snapshot for name, each in self.packages.items()}
        return [f"{name} is a snapshot, since {why}." for name, why in kept.items() if why and why != Snapshot()]

    def with_unrecorded_parts_of(self, later: "Subject") -> "Subject":
        """For a subject from before `Circumstances.pins_settings`. One of format 1 lacks its Spark settings too."""
        lacking = {
            name: each
            for name, each in (later.parts or {}).items()
            if was_left_out(name, each.version) or (self.parts is None and name.startswith("spark."))
        }
        return self.but(parts=lacking | (self.parts or {}))

    @property
    def _pinned(self) -> dict[str, Package]:
        return {name: package for name, package in self.packages.items() if package.pin} | (self.parts or {})

    @property
    def versions(self) -> dict[str, str]:
        """Everything that the measured code may depend on."""
        used = {name: package.version for name, package in self._pinned.items()}
        return used | ({"python": self.python} if self.python else {}) | self.components


class VersionChange(Value):
    package: str
    base: str | None
    head: str | None

    def __str__(self) -> str:
        base, head = (each and short_hashes(each) for each in (self.base, self.head))
        if base and head:
            return f"{self.package} {base} → {head}"
        return f"{self.package} {head} added" if head else f"{self.package} {base} removed"


def version_changes(base: dict[str, str], head: dict[str, str]) -> tuple[VersionChange, ...]:
    return tuple(
        VersionChange(package=name, base=base.get(name), head=head.get(name))
        for name in sorted(base.keys() | head.keys())
        if base.get(name) != head.get(name)
    )


class Testbed(Value):
    __test__ = False  # pytest would take it for a class of tests

    name: str
    """Its identity: series never cross testbeds."""
    cpu: str = ""
    cores: float = 0
    memory: int = 0
    system: str = ""


class Circumstances(Value):
    """What a result depends on besides its subject's packages."""

    rebuildable: bool = False
    """Whether the subject can be built again later, so that experiments decide about its changes."""
    subject_prefix: str = ""
    """The benchmarks whose names start so measure the subject. The others depend on its `components` alone."""
    pins_python: bool = False
    """Whether Python is a part of the subject. Otherwise it belongs to the machine."""
    pins_settings: bool = False
    """Whether `env`, and the settings that may hold a secret, are among the subject's parts."""
    frozen: bool = False
    """Whether the settings let the subject never change."""
    benchmarks: str | None = None
    """A digest of the benchmarks' own code. None unless both that and the subject are pinned."""
    scope: str | None = None
    """Results with the same scope should hold the same series. None for one that was limited to some benchmarks."""
    load: float | None = None
    """The cores that other work took meanwhile, if it ran long enough to tell."""
    system: dict[str, str] = {}
    """The versions of the kernel and of libraries outside the subject."""

    def is_screened(self, benchmark: str) -> bool:
        """Whether experiments decide about its changes."""
        return self.rebuildable and benchmark.startswith(self.subject_prefix)
