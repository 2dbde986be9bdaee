"""The hints that a reader takes, and the parsed runs that it returns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal

from nightbench.model.errors import InputError
from nightbench.model.measurement import Direction, Measurement, Metric, Parameters
from nightbench.model.result import Omission

DateOrder = Literal["dmy", "mdy", "ymd"]
Decimal = Literal["point", "comma"]

LARGEST_VALUE = 1e100
"""Beyond any measurement, and small enough that statistics on it can't overflow."""

_BAD_THINGS = (
    r"fail(ure|ed)?s?|err(or)?s?|timeouts?|exceptions?|drop(ped|s)?|miss(es)?|retr(y|ies)|reject(ed|ion)s?|faults?"
)
_UNWANTED = re.compile(rf"(?<![a-z])({_BAD_THINGS})(?![a-z])", re.IGNORECASE)
_ONLY_UNWANTED = re.compile(rf"([a-z0-9]+[ _.-])?({_BAD_THINGS})([ _.-](rate|count|per[ _]sec(ond)?))?", re.IGNORECASE)
"""A rate named `http_errors` counts errors. One named `BenchmarkParseErrors/large` counts work that got done."""


class Unreadable(InputError):
    """The message is a cause that reads well after the file's name."""


class NoKnownFormat(Unreadable):
    """It is no result file. In a folder of results, such a file is passed over."""


@dataclass(frozen=True)
class Hints:
    """What a file may leave unsaid. Each is an option of `nightbench import`."""

    date_order: DateOrder | None = None
    decimal: Decimal | None = None
    timezone: tzinfo = UTC
    higher: tuple[str, ...] = ()
    """Globs of the benchmarks for which higher is better, where the file does not say."""
    parameter: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    """Both name columns of a CSV."""
    timed: bool = True
    """False if the time is known from elsewhere: a CSV then needs no column of times."""
    lower: tuple[str, ...] = ()
    """The opposite of `higher`."""
    file: Path | None = None
    """Where it lies, for formats that keep a part of their results in other files."""
    is_fresh: bool = False
    """True if a command has just written it, so that a date in it is a recent one."""

    def direction(self, unit: str, *names: str) -> Direction | None:
        """Which way is better for a benchmark and its metric, if the options or the names tell."""
        for better, globs in (("lower", self.lower), ("higher", self.higher)):
            if any(fnmatchcase(name.lower(), glob.lower()) for glob in globs for name in names if name):
                return "lower" if better == "lower" else "higher"
        counted = unit.partition("/")[0]
        is_bad = _UNWANTED.search(counted) or (not counted and any(map(_UNWANTED.search, names)))
        return "lower" if is_bad or (unit.endswith("/s") and any(map(_ONLY_UNWANTED.fullmatch, names))) else None


@dataclass
class ParsedRun:
    """One run of one suite, as a file tells it."""

    suite: str
    time: datetime | None = None
    testbed: str = ""
    versions: dict[str, str] = field(default_factory=dict)
    run: str = ""
    """Its id, if it comes from an export."""
    measurements: list[Measurement] = field(default_factory=list)
    omissions: list[Omission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    measured_at: datetime | None = None
    """Set if the file is written once and states when, which tells its run from every other."""
    _names: dict[tuple[str, ...], int] = field(default_factory=dict, repr=False, compare=False)

    def add(
        self,
        benchmark: str,
        metric: Metric,
        samples: Sequence[float],
        parameters: Parameters | None = None,
        warmups: Sequence[float] = (),
    ) -> str:
        """Add a measurement and return its benchmark's name. A second case of the same name becomes `name #2`."""
        name = wanted = tidy(benchmark)
        if not name:
            raise Unreadable("a benchmark has no name")
        kind = metric.name, metric.unit, repr(parameters or {})
        while (name, *kind) in self._names:
            self._names[wanted, *kind] += 1
            name = f"{wanted} #{self._names[wanted, *kind]}"
        self._names[name, *kind] = 1
        self.measurements.append(
            Measurement(
                benchmark=name,
                metric=metric,
                samples=checked(samples, name),
                warmups=checked(warmups, name),
                parameters=parameters or {},
            )
        )
        return name

    def add_all(
        self, benchmark: str, samples: Mapping[Metric, Sequence[float]], parameters: Parameters | None = None
    ) -> None:
        """Add the metrics of one case. If the first one's name needs a number, they all get it."""
        for metric, values in samples.items():
            benchmark = self.add(benchmark, metric, values, parameters)

    def omit(self, benchmark: str, reason: str, *, failed: bool) -> None:
        self.omissions.append(Omission(benchmark=tidy(benchmark), reason=reason, failed=failed))

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


def checked(samples: Sequence[float], benchmark: str) -> tuple[float, ...]:
    for sample in samples:
        if not abs(sample) < LARGEST_VALUE:
            raise Unreadable(f"{benchmark} has the value {sample}, which is no measurement")
    return tuple(samples)


def tidy(name: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f]+", " ", name).strip()


def known(**versions: str | None) -> dict[str, str]:
    return {
        name: version for name, version in versions.items() if version and version not in ("unversioned", "unknown")
    }


def machine(cpu: str | None) -> str:
    """A testbed's name from a CPU model. Never the host name: that changes with every CI worker."""
    return re.sub(r"[^a-z0-9.]+", "-", re.sub(r"\((r|tm)\)", "", (cpu or "").lower())).strip("-")
