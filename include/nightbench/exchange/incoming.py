"""Reads the files of an import, and determines each run's suite, testbed and time. Nothing is stored here."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from nightbench.exchange.account import ImportAccount
from nightbench.model.document import digest
from nightbench.model.errors import InputError
from nightbench.model.measurement import Measurement
from nightbench.model.run import run_id
from nightbench.model.series import series_id
from nightbench.model.units import count
from nightbench.readers.detection import runs_in
from nightbench.readers.files import ENDINGS, files_in
from nightbench.readers.limits import PastLimit
from nightbench.readers.on_disk import DiskList, disk_list
from nightbench.readers.reading import Hints, NoKnownFormat, ParsedRun
from nightbench.report.wording import some
from nightbench.store import keys

log = logging.getLogger(__name__)

UNKNOWN_TESTBED = "imported"

_SUITE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Placement:
    """Where the results go, whatever their files say."""

    suite: str | None = None
    testbed: str | None = None
    group: str | None = None
    """Of a file that holds several suites, the one to take."""
    time: datetime | None = None
    """For files that state none. By default, when they were last modified."""


@dataclass(frozen=True)
class Incoming:
    """A parsed run with its final suite, testbed and time."""

    reading: ParsedRun
    time: datetime
    place: int
    """Its index among the runs of its file that have the same time."""
    file: Path | None = None

    @cached_property
    def series(self) -> dict[str, Measurement]:
        reading = self.reading
        return {series_id(each, reading.suite, reading.testbed): each for each in reading.measurements}

    @cached_property
    def fingerprint(self) -> str:
        points = sorted((key, each.samples) for key, each in self.series.items())
        return digest(points, self.reading.versions, self.reading.time, self.reading.run, length=16)

    @property
    def run(self) -> str:
        """The id that it gets, unless it is an export's and keeps its own."""
        return run_id(self.time + timedelta(milliseconds=self.place), self.fingerprint)


def read_all(
    paths: Sequence[Path], hints: Hints, placement: Placement, into: DiskList[Incoming] | None = None
) -> Sequence[Incoming]:
    """Everything in these files and folders, or an error that names each bad one. `into` keeps it out of memory."""
    if placement.suite is not None and any(each != _suite_name(each) for each in placement.suite.split(".", 1)):
        raise InputError(f"{placement.suite!r} can't name a suite; try {_suite_name(placement.suite)!r}")
    if placement.testbed is not None and not (placement.testbed.strip() and placement.testbed.isprintable()):
        raise InputError(f"{placement.testbed!a} can't name a testbed: give printable text")
    incoming: list[Incoming] | DiskList[Incoming] = [] if into is None else into
    problems, account = [], ImportAccount()
    for path in paths:
        if not (files := files_in(path)):
            problems.append(f"{path}: the folder has no file that ends in {', '.join(ENDINGS)}")
        if len(files) > 1:
            log.info("Reading %s in %s", count(len(files), "file"), path)
        side_files = []
        for file in files:
            try:
                for each in _placed(account.noting(runs_in(file, hints), path, alone=file == path), file, placement):
                    account.take(path, each.reading, each.series)
                    incoming.append(each)
            except InputError as error:
                side_files += [file] if isinstance(error, NoKnownFormat) else []
                if not isinstance(error, NoKnownFormat) or len(side_files) == len(files):
                    problems.append(str(error))
                if isinstance(error, PastLimit):
                    raise InputError(f"{file}: with it, {error}. Nothing was imported.") from None
        if side_files:
            names = some([str(each.relative_to(path)) for each in side_files])
            account.note(f"{path}: left out, since they are in no known format: {names}.")
    if problems:
        more = [f"and {len(problems) - _PROBLEMS_SHOWN:,} more"] if len(problems) > _PROBLEMS_SHOWN else []
        raise InputError("\n".join([*problems[:_PROBLEMS_SHOWN], *more]) + ". Nothing was imported.")
    for line in account.lines():
        log.info("%s", line)
    return incoming


def _placed(parsed: Iterable[ParsedRun], file: Path, placement: Placement) -> Iterator[Incoming]:
    with disk_list() as readings:
        groups, times = dict[str, None](), []
        for reading in parsed:
            groups[reading.suite] = None
            if not placement.group or reading.suite == placement.group:
                readings.append(reading)
                times.append(reading.time)
        choices = ", ".join(map(repr, groups))
        if placement.group and groups and placement.group not in groups:
            raise InputError(f"{file}: it has no suite {placement.group!r}, only {choices}")
        if placement.suite and not placement.group and len(groups) > 1:
            remedy = f"pick with --group: {choices}"
            raise InputError(f"{file}: it holds several suites, which --suite would blend; {remedy}")
        newest_first = times and times[0] and times[-1] and times[0] > times[-1]
        ties: Counter[datetime] = Counter()
        for reading in reversed(readings) if newest_first else readings:
            time = reading.time or placement.time
            if not time:
                time = datetime.fromtimestamp(file.stat().st_mtime, UTC)
                reading.note("It states no time, so the file's modification time is used; set another with --time.")
            if reading.measurements:
                suite, testbed = placement.suite or _suite_name(reading.suite), placement.testbed or reading.testbed
                placed = replace(reading, suite=suite, testbed=testbed or UNKNOWN_TESTBED, _names={})
                yield Incoming(placed, time, ties[time], file)
                ties[time] += 1


def _suite_name(text: str) -> str:
    """The text as a valid suite name, which must be usable as a folder of the store."""
    name = text if _SUITE_NAME.fullmatch(text) else re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-_")[:64]
    name = name or f"suite-{digest(ascii(text), length=6)}"
    return f"{name}-suite" if name in keys.RESERVED_NAMES else name
