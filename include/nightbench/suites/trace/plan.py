"""The trace job's request, and the plan made from it by examining the input files."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from nightbench.model.document import digest
from nightbench.model.errors import InputError
from nightbench.model.measurement import Label
from nightbench.model.units import count, quantity
from nightbench.model.usage import Edition
from nightbench.suites.trace import definition
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.input.layouts import Source, examine
from nightbench.suites.trace.input.shards import Shards, choose

_CLUSTER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_FILES_AT_ONCE = 64


def check_name(cluster: str) -> None:
    if not _CLUSTER_NAME.fullmatch(cluster):
        raise InputError(
            f"{cluster!r} can't name a cluster, since it goes into file names: "
            "use up to 64 letters, digits, dots, dashes and underscores"
        )


@dataclass(frozen=True)
class Question:
    cluster: str
    locations: tuple[str, ...]
    window_end: int | None = None
    skip_bad_rows: bool = False
    label: Label | None = None

    def __post_init__(self) -> None:
        check_name(self.cluster)
        if self.window_end is not None and not definition.WINDOW_OPENS <= self.window_end <= definition.LATEST_TIME:
            raise InputError(
                f"The window can't end at {self.window_end}: give a time in µs from {definition.WINDOW_OPENS}, "
                "when it opens, to a year later"
            )

    def shards(self, files: Files) -> Shards:
        return choose((file for location in self.locations for file in files.find(location)), ", ".join(self.locations))

    def fingerprint(self, shards: Shards) -> str:
        """A digest of the definition, the options and the file listing. No file is read to compute it."""
        listing = [(file.address, file.size, file.version) for file in shards.files]
        return digest(definition.fingerprint(), self.window_end, self.skip_bad_rows, self.label, listing, length=20)


@dataclass(frozen=True)
class TracePlan:
    question: Question
    shards: Shards
    sources: tuple[Source, ...]

    @property
    def events(self) -> int:
        return sum(source.events for source in self.sources)

    @property
    def extent(self) -> str:
        files = count(len(self.shards.files), "file")
        return (
            f"{quantity(self.shards.size, 'B')} in {files} (about {count(int(float(f'{self.events:.2g}')), 'event')})"
        )

    @property
    def edition(self) -> Edition:
        return self.sources[0].layout.edition


def make_plan(question: Question, shards: Shards, files: Files) -> TracePlan:
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        sources = tuple(filter(None, pool.map(lambda file: examine(file, files), shards.files)))
    if not sources:
        raise empty(question)
    by_edition = {source.layout.edition: source.file.address for source in sources}
    if len(by_edition) > 1:
        raise InputError(
            f"{by_edition['2011']} is of the 2011 trace and {by_edition['2019']} of 2019: run them separately"
        )
    return TracePlan(question, shards, sources)


def empty(question: Question) -> InputError:
    return InputError(f"{', '.join(question.locations)} is empty: it holds no events")
