"""A package's releases. uv reads the index, so that its settings and logins all hold."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from packaging.specifiers import SpecifierSet
from packaging.version import VERSION_PATTERN, Version

from nightbench.harness.caches import WillNotBuild
from nightbench.harness.subjects import Subjects, UvFailed

RELEASE_PIN = re.compile(r"(?P<name>[\w.-]+)==(?P<version>[^\s;]+)")
_BOUND = re.compile(rf"[<>=]=?(?P<version>{VERSION_PATTERN})", re.VERBOSE | re.IGNORECASE)
_REFUSAL = re.compile(r"An index .*\b40[13]\b.*")


@dataclass(frozen=True)
class Release:
    version: str
    time: datetime | None
    """When its first file was uploaded, if the index says."""
    yanked: bool = False


def releases(subjects: Subjects, name: str, specifier: str) -> Iterator[Release]:
    """Those that fit the specifier and the subject's Python, newest first. Pre-releases fit only if it names one."""
    index, wanted = _Index(subjects, name), SpecifierSet(specifier)
    found: dict[Version, Release] = {}
    tried: set[Version] = set()
    while True:
        # A local version, such as 2.1.0+cpu, is one build of its release. With a second clause, `==` is no exact pin.
        rest = wanted & ",".join([">=0.dev0", *(f"!={each}" for each in found)])
        if release := index.newest(str(rest), bool(wanted.prereleases)):
            found[Version(Version(release.version).public)] = release
            continue
        # uv takes a yanked release only if asked for exactly that one, and names some of them when it refuses.
        named = {Version(Version(each["version"]).public) for each in _BOUND.finditer(index.refusal)}
        untried = set(rest.filter(named - tried, bool(wanted.prereleases))) if "yanked" in index.refusal else set()
        if not untried:
            return iter([found[each] for each in sorted(found, reverse=True)])
        tried |= untried
        found |= {each: replace(release, yanked=True) for each in untried if (release := index.newest(f"=={each}"))}


def releases_between(subjects: Subjects, name: str, old: str, new: str) -> list[Release]:
    """Those after the old one, up to the new one, oldest first. They are builds of its kind, such as `+cpu`."""
    first, last = Version(old), Version(new)
    if first >= last:
        return []
    between = [*reversed([*releases(subjects, name, f">={first.public},!={first.public},<={last.public}")])]
    index, found = _Index(subjects, name), []
    for release in between:
        version = Version(release.version)
        if version.public != last.public:
            alike = last.local and last.local != version.local and index.newest(f"=={version.public}+{last.local}")
            found.append(replace(alike, yanked=release.yanked) if alike else release)
    is_yanked = any(each.yanked and Version(each.version).public == last.public for each in between)
    return [*found, Release(new, None, is_yanked)]


@dataclass
class _Index:
    subjects: Subjects
    name: str
    refusal: str = ""
    """Why the last question had no answer."""
    _is_refreshed: bool = False

    def newest(self, specifier: str, prereleases: bool = True) -> Release | None:
        folder = self.subjects.workspace.subfolder("releases")
        wanted, lock = folder / "wanted.in", folder / "pylock.toml"
        wanted.write_text(f"{self.name}{specifier}\n")
        options = ["--no-deps", "--python", str(self.subjects.python)]
        options += ["--prerelease", "allow" if prereleases else "disallow"]
        options += [] if self._is_refreshed else ["--refresh-package", self.name]
        self._is_refreshed = True
        try:
            self.subjects.uv("pip", "compile", wanted, "--output-file", lock, *options)
        except UvFailed as error:
            self.refusal = error.output
            if "No solution found" not in error.output:
                raise
            if (refused := _REFUSAL.search(error.output)) and "not found in the package registry" in error.output:
                raise WillNotBuild(
                    f"The releases of {self.name} can't be listed: check the login. {refused[0]}"
                ) from None
            return None
        (found,) = tomllib.loads(lock.read_text())["packages"]
        files = [found.get("sdist", {}), *found.get("wheels", ())]
        times = (each["upload-time"] for each in files if "upload-time" in each)
        return Release(found["version"], min(times, default=None))


def with_requirements(subjects: Subjects, pins: Mapping[str, str], name: str) -> dict[str, str]:
    """The pins, with whatever the release of this package requires added, and changed only where it must be."""
    released = {each: pin for each, pin in pins.items() if RELEASE_PIN.fullmatch(pin)}
    if name not in released:
        return dict(pins)
    resolved = filter(None, map(RELEASE_PIN.fullmatch, subjects.resolve([pins[name]], preferred=released.values())))
    return {
        **pins,
        **{each["name"]: each[0] for each in resolved if each["name"] in released or each["name"] not in pins},
    }
