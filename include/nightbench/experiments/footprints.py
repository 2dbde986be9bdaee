"""Gives the footprints of two subjects' benchmarks. Each is traced once for a subject, and kept."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nightbench
from nightbench.harness.contents import Contents, file_digest
from nightbench.harness.deadline import Deadline
from nightbench.harness.footprints import input_digest
from nightbench.measuring.jobs import BuiltSubject
from nightbench.measuring.parts import measured_work
from nightbench.model.document import digest
from nightbench.model.errors import NightbenchError, StoreError
from nightbench.model.footprint import Footprints
from nightbench.model.units import count
from nightbench.store import keys
from nightbench.store.store import Store
from nightbench.suites.contract import Selection, SubjectSettings
from nightbench.suites.python_worker import NotTheSubject

log = logging.getLogger(__name__)

_SHARES_OF_THE_TIME = (0.4, 0.7)
"""Of what is left: for tracing the head, and then the base. Benchmarks that are not traced by then are measured."""


class PairedFootprints(NamedTuple):
    benchmarks: dict[str, tuple[str, str]] = {}
    """The base's and the head's, for the benchmarks that have both."""
    files: tuple[str, str] | None = None
    """A digest of each side's files and settings."""


@dataclass
class FootprintBook:
    """Without a store, the footprints last as long as this does."""

    store: Store | None = None
    _known: dict[str, Footprints] = field(default_factory=dict)
    _contents: dict[str, Contents] = field(default_factory=dict)

    def of(self, sides: Sequence[BuiltSubject], benchmarks: Collection[str], budget: Deadline) -> PairedFootprints:
        """If they can't be had, there are none, and so everything is measured."""
        if not all(map(_may_be_trusted, sides)):
            return PairedFootprints()
        try:
            return self._of(sides, benchmarks, budget)
        except (NotTheSubject, StoreError):
            raise
        except (NightbenchError, OSError) as error:
            budget.check()
            log.warning("There are no footprints, so everything is measured: %s", sides[1].bench.context.explain(error))
            return PairedFootprints()

    def _of(self, sides: Sequence[BuiltSubject], benchmarks: Collection[str], budget: Deadline) -> PairedFootprints:
        (base, head), (old, new) = sides, (digest(self._setup(each), self._files(each).counted) for each in sides)
        if not all(each.bench.suite.can_trace for each in sides):
            both = digest(old, _beyond(base)), digest(new, _beyond(head))
            return PairedFootprints(dict.fromkeys(benchmarks, both), (old, new))
        if self._key(base) == self._key(head):
            return PairedFootprints(dict.fromkeys(benchmarks, (new, new)), (old, new))
        if self._setup(base) != self._setup(head) and not self.store:  # they differ, and there is no next night
            return PairedFootprints({}, (old, new))
        after = self._traced(head, benchmarks, Deadline(budget.remaining * _SHARES_OF_THE_TIME[0], within=budget))
        before = self._traced(base, after, Deadline(budget.remaining * _SHARES_OF_THE_TIME[1], within=budget))
        return PairedFootprints({name: (before[name], after[name]) for name in before}, (old, new))

    def _traced(self, side: BuiltSubject, benchmarks: Collection[str], deadline: Deadline) -> dict[str, str]:
        known = self._known_of(key := self._key(side))
        if lacking := frozenset((each, "") for each in benchmarks if each not in known.benchmarks):
            log.info("Tracing %s", count(len(lacking), "benchmark"))
            deadline = Deadline(side.bench.suite.settings.timeout, within=deadline)
            job = replace(side.bench, deadline=deadline).job(
                side.environment, selection=Selection(exactly=lacking), brief=True
            )
            found = side.bench.suite.footprints(job, self._files(side))
            self._known[key] = known = _together([known, found])
            if self.store and found.benchmarks:
                self.store.put(f"{keys.footprints(key)}{digest(found.benchmarks)}.json", found)
        setup = self._setup(side)
        return {name: digest(setup, each) for name in benchmarks if (each := known.benchmarks.get(name))}

    def _known_of(self, key: str) -> Footprints:
        if key not in self._known and (store := self.store):
            entries, current = store.objects.entries(keys.footprints(key)), cache(input_digest)
            parts = filter(None, (store.find_intact(each.key, Footprints) for each in entries))
            self._known[key] = _together([p for p in parts if all(current(f) == was for f, was in p.inputs.items())])
        return self._known.get(key, Footprints())

    def _key(self, side: BuiltSubject) -> str:
        return digest(self._setup(side), self._files(side).digests, _beyond(side), length=16)

    def _setup(self, side: BuiltSubject) -> str:
        """All that counts besides the subject's files."""
        bench = side.bench
        parts = {name: each for name, each in bench.parts().items() if name not in ("ref", "python")}
        return digest(measured_work(bench.suite, bench.preset), parts, self._files(side).interpreter, _own_code())

    def _files(self, side: BuiltSubject) -> Contents:
        bench, environment = side
        key = digest(environment.python, [each.record for each in environment.builds], bench.suite.name, bench.parts())
        if key not in self._contents:
            self._contents[key] = bench.suite.contents(bench.job(environment))
        return self._contents[key]


def _may_be_trusted(side: BuiltSubject) -> bool:
    suite = side.bench.suite
    is_on = isinstance(suite.settings, SubjectSettings) and suite.settings.footprints
    return is_on and suite.has_subject(side.bench.job(side.environment))


def _beyond(side: BuiltSubject) -> object:
    return side.bench.suite.beyond_the_subject(side.bench.job(side.environment))


def _together(parts: Sequence[Footprints]) -> Footprints:
    return Footprints(benchmarks={name: each for part in parts for name, each in part.benchmarks.items()})


@cache
def _own_code() -> str:
    """Of the workers and their instruments, which no trace holds."""
    package = Path(nightbench.__file__).parent
    files = [package / "harness/probe.py", package / "harness/outlines.py", *package.glob("harness/instruments/*.py")]
    return digest(sorted(map(file_digest, [*files, *package.glob("suites/*/worker/**/*.py")])))
