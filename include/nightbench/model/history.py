"""Every series' points, as arrays. It is derived from the results; store/index.py keeps it in the store."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from pydantic import AwareDatetime

from nightbench.model.document import Value, digest
from nightbench.model.profile import ProfileHeader
from nightbench.model.result import Result, Status, rank
from nightbench.model.run import Trigger
from nightbench.model.series import Series, series_id
from nightbench.model.subject import Circumstances, VersionChange, version_changes, was_left_out

Floats = NDArray[np.float64]

_NOTABLE_LOAD = 0.3
_DATE_OF_A_KEY = re.compile(r" on \d{4}-\d\d-\d\d$")


class Origin(Value):
    """The result that some points came from."""

    run: str
    suite: str
    attempt: str
    status: Status
    trigger: Trigger
    time: AwareDatetime
    testbed: str
    versions: str
    """A key of `History.versions`."""
    remembered: dict[str, str] = {}
    profiles: tuple[str, ...] = ()
    circumstances: Circumstances = Circumstances()
    """Without `system`, which is long and seldom changes."""
    system: str | None = None
    """The key of that in `History.versions`."""
    measured: AwareDatetime | None = None
    """When a sweep measured it. `time` is then the date of its revision."""
    revision: str | None = None
    components: str | None = None
    """The key in `History.versions` of the subject's components, if some benchmarks depend on those alone."""

    def of_benchmark(self, benchmark: str) -> "Origin":
        """To a server's benchmark, a result has the server's versions and no subject."""
        if not self.components or benchmark.startswith(self.circumstances.subject_prefix):
            return self
        circumstances = self.circumstances.but(rebuildable=False, pins_python=False, benchmarks=None)
        return self.but(versions=self.components, circumstances=circumstances)

    @property
    def is_night(self) -> bool:
        return self.trigger not in ("import", "sweep")


def _is_start_of(*versions: str) -> bool:
    """Such as 3.11 of 3.11.7, or a commit's short id of its long one."""
    short, long = sorted(versions, key=len)
    return long.startswith(f"{short}." if "." in short else short) and ("." in short or len(short) >= 7)


def dated(name: str, day: date) -> str:
    """The key of a remembered fact that can change. It replaces the keys that have this name and another day."""
    return f"{name} on {day:%Y-%m-%d}"


def undated(key: str) -> str:
    return _DATE_OF_A_KEY.sub("", key)


def profile_name(header: ProfileHeader) -> str:
    return f"{header.benchmark} ({header.process})"


@dataclass(frozen=True)
class Block:
    """The points of one result."""

    origin: Origin
    series: NDArray[np.uint64]
    """Series ids, as numbers."""
    figures: Floats
    """For each point: the median, the lower quartile and the upper one."""


@dataclass(frozen=True)
class Track:
    """One series' points, oldest first."""

    series: Series
    origins: NDArray[np.object_]
    figures: Floats

    def __len__(self) -> int:
        return len(self.origins)

    @property
    def values(self) -> Floats:
        return self.figures[:, 0]

    def newest(self, points: int) -> "Track":
        return Track(self.series, self.origins[-points:], self.figures[-points:])

    def origin(self, point: int) -> Origin:
        found: Origin = self.origins[point]
        return found

    def place_of(self, run: str) -> int:
        """Of the first point in or after that run."""
        return bisect_left(self.origins, run, key=attrgetter("run"))

    def level(self, start: int, end: int) -> float:
        """The lower median of those points, which is a value that was measured."""
        values = np.sort(self.values[start:end])
        return float(values[(len(values) - 1) // 2])


@dataclass(frozen=True)
class History:
    blocks: Mapping[tuple[str, str], Block] = field(default_factory=dict)
    """By run and suite."""
    series: Mapping[str, Series] = field(default_factory=dict)
    versions: Mapping[str, dict[str, str]] = field(default_factory=dict)

    @classmethod
    def of(cls, result: Result, trigger: Trigger) -> "History":
        place = result.suite, result.testbed.name
        points = {series_id(each, *place): each for each in result.measurements if not each.repeated}
        versions, system, components = result.subject.versions, result.circumstances.system, result.subject.components
        origin = Origin(
            run=result.run,
            suite=result.suite,
            attempt=result.attempt,
            status=result.status,
            trigger=trigger,
            time=result.placement.time if result.placement else result.started,
            measured=result.started if result.placement else None,
            revision=result.placement and result.placement.revision,
            testbed=result.testbed.name,
            versions=digest(versions),
            remembered=result.remembered,
            profiles=tuple(map(profile_name, result.profiles)),
            circumstances=result.circumstances.but(system={}),
            system=digest(system) if system else None,
            components=digest(components) if result.circumstances.subject_prefix else None,
        )
        ids = np.array([int(key, 16) for key in points], dtype=np.uint64)
        figures = np.array([(each.value, *each.quartiles) for each in points.values()]).reshape(-1, 3)
        return cls(
            {(result.run, result.suite): Block(origin, ids, figures)},
            {key: Series.of(each, *place) for key, each in points.items()},
            {origin.versions: versions, digest(system): system}
            | ({origin.components: components} if origin.components else {}),
        )

    @classmethod
    def merged(cls, parts: Iterable["History"]) -> "History":
        """One history of them all. Of two tries of the same suite and run, the one that ranks higher stays."""
        blocks: dict[tuple[str, str], Block] = {}
        series: dict[str, Series] = {}
        versions: dict[str, dict[str, str]] = {}
        for part in parts:
            # Results that are imported later must not take a continued series back to how it began.
            new = part.series.items()
            series |= {key: each for key, each in new if each.continues or not series.get(key, each).continues}
            versions |= part.versions
            for key, block in part.blocks.items():
                held = blocks.get(key, block).origin
                if rank(block.origin.status, block.origin.attempt) >= rank(held.status, held.attempt):
                    blocks[key] = block
        return cls(blocks, series, versions)

    def without(self, runs: Iterable[str]) -> "History":
        dropped = set(runs)
        if dropped.isdisjoint(self.runs):
            return self  # with the tracks that it has worked out
        kept = {key: block for key, block in self.blocks.items() if key[0] not in dropped}
        return History(kept, self.series, self.versions)

    def until(self, run: str) -> "History":
        """The history without the runs after that one."""
        return self.without(other for other in self.runs if other > run)

    @cached_property
    def runs(self) -> list[str]:
        return sorted({run for run, _ in self.blocks})

    @cached_property
    def origins(self) -> list[Origin]:
        """In the order of their runs."""
        return [self.blocks[key].origin for key in sorted(self.blocks)]

    @property
    def imported_runs(self) -> set[str]:
        return {origin.run for origin in self.origins if origin.trigger == "import"}

    @cached_property
    def swept_runs(self) -> set[str]:
        return {origin.run for origin in self.origins if origin.trigger == "sweep"}

    @property
    def filled_in(self) -> set[str]:
        """The runs that are no nights, and so have no findings and no report."""
        return self.imported_runs | self.swept_runs

    def measured_in(self, run: str) -> list[str]:
        """The ids of the series that have a point in that run."""
        blocks = (block for (its_run, _), block in self.blocks.items() if its_run == run)
        return [f"{number:016x}" for block in blocks for number in block.series.tolist()]

    def versions_of(self, origin: Origin) -> dict[str, str]:
        """The versions in a subject. Settings that it did not record are taken to be as they were first recorded."""
        first = self.stand_in_for(origin)
        later = self.versions[first.versions] if first else {}
        return {name: each for name, each in later.items() if was_left_out(name, each)} | self.versions[origin.versions]

    def stand_in_for(self, origin: Origin) -> Origin | None:
        """If the result did not record all its settings: the suite's first one that did."""
        is_whole = origin.circumstances.pins_settings or origin.trigger == "import"
        return None if is_whole else self._first_to_pin_settings.get(origin.suite)

    @cached_property
    def _first_to_pin_settings(self) -> dict[str, Origin]:
        newest_first = sorted(self.origins, key=lambda each: each.attempt, reverse=True)
        return {each.suite: each for each in newest_first if each.circumstances.pins_settings}

    def code(self, origin: Origin) -> dict[str, str]:
        """The versions in a subject, without Python's."""
        return {name: version for name, version in self.versions[origin.versions].items() if name != "python"}

    def code_changes(self, before: Origin, after: Origin) -> tuple[VersionChange, ...]:
        """What differs between two subjects. Python counts if either chose it: rebuilding keeps the present one."""
        found = version_changes(self.versions_of(before), self.versions_of(after))
        counts_python = before.circumstances.pins_python or after.circumstances.pins_python
        return tuple(each for each in found if counts_python or each.package != "python")

    def changes(self, before: Origin, after: Origin) -> tuple[VersionChange, ...]:
        """Everything that is known to differ between two results: versions first, then the circumstances."""
        old, new = before.circumstances, after.circumstances
        found = version_changes(self.versions_of(before), self.versions_of(after))
        if "import" in (before.trigger, after.trigger):  # other tools record less, and less exactly
            found = tuple(each for each in found if each.base and each.head and not _is_start_of(each.base, each.head))
        if before.trigger == "import" and after.trigger != "import":
            found += (VersionChange(package="figures", base="imported", head="measured here"),)
        if old.benchmarks and new.benchmarks:
            found += version_changes({"benchmarks": old.benchmarks}, {"benchmarks": new.benchmarks})
        if before.system and after.system:
            found += version_changes(self.versions[before.system], self.versions[after.system])
        if old.subject_prefix != new.subject_prefix and before.is_night and after.is_night:
            found = tuple(each for each in found if each.base and each.head)  # the two record other packages
        if old.load is not None and new.load is not None and abs(new.load - old.load) >= _NOTABLE_LOAD:
            found += (VersionChange(package="other load", base=f"{old.load:.1f}", head=f"{new.load:.1f} cores"),)
        return found

    def memory(self, suite: str) -> dict[str, str]:
        """What the suite asked to remember: the first value of each key, but of a `dated` key only the last."""
        facts: dict[str, tuple[str, str]] = {}
        for origin in (each for each in self.origins if each.suite == suite):
            for key, value in origin.remembered.items():
                name = undated(key)
                if name != key or name not in facts:
                    facts[name] = key, value
        return dict(facts.values())

    def imported_environment(self, suite: str, testbed: str, python: str) -> str | None:
        """asv's environment in the newest imported run, preferably one on this Python."""
        imported = [
            each for each in self.origins if (each.suite, each.testbed, each.trigger) == (suite, testbed, "import")
        ]
        on_it = [each for each in imported if f"{python}.".startswith(f"{self.versions[each.versions].get('python')}.")]
        for origin in (on_it or imported)[-1:]:
            for number in self.blocks[origin.run, suite].series[:1].tolist():
                return str(self.series[f"{number:016x}"].parameters.get("environment", "")) or None
        return None

    def first_profiled(self, suite: str, testbed: str, name: str) -> Origin | None:
        same = (each for each in self.origins if (each.suite, each.testbed) == (suite, testbed))
        return next((each for each in same if name in each.profiles), None)

    @cached_property
    def tracks(self) -> dict[str, Track]:
        """By series id."""
        blocks = [self.blocks[key] for key in sorted(self.blocks)]
        if not any(len(block.series) for block in blocks):
            return {}
        origins = np.empty(len(blocks), dtype=object)
        for position, block in enumerate(blocks):
            origins[position] = block.origin
        ids = np.concatenate([block.series for block in blocks])
        order = np.argsort(ids, kind="stable")
        figures = np.concatenate([block.figures for block in blocks])[order]
        sources = np.repeat(origins, [len(block.series) for block in blocks])[order]
        numbers, starts = np.unique(ids[order], return_index=True)
        spans = zip(numbers.tolist(), starts, [*starts[1:], len(ids)], strict=True)
        tracks = {
            f"{number:016x}": Track(self.series[f"{number:016x}"], sources[start:end], figures[start:end])
            for number, start, end in spans
        }
        _leave_the_subject_out(tracks.values(), origins)
        return tracks


def _leave_the_subject_out(tracks: Iterable[Track], origins: Iterable[Origin]) -> None:
    """Of the origins of servers' series, in place. All of those share one copy of each origin."""
    split = [each for each in origins if each.components]
    prefixes = {each.suite: each.circumstances.subject_prefix for each in split}
    copies = {id(each): each.of_benchmark("") for each in split}
    for track in tracks:
        if not track.series.benchmark.startswith(prefixes.get(track.series.suite, "")):
            track.origins[:] = np.fromiter((copies.get(id(each), each) for each in track.origins), dtype=object)
