"""Gives the footprints of two subjects' benchmarks. Each is traced once for a subject, and kept."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nightbench
from nightbench.harness.contents import file_digest
from nightbench.harness.deadline import Deadline
from nightbench.harness.footprints import stamp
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


class _Described:
    """One side, with the digests that tell it from any other."""

    def __init__(self, side: BuiltSubject) -> None:
        self.bench, self.environment = bench, environment = side
        job, parts = bench.job(environment), {k: v for k, v in bench.parts().items() if k not in ("ref", "python")}
        self.contents, beyond = bench.suite.contents(job), bench.suite.beyond_the_subject(job)
        self.setup = digest(measured_work(bench.suite, bench.preset), parts, self.contents.interpreter, _own_code())
        """All that counts besides files."""
        self.files = digest(self.setup, self.contents.counted)
        self.untraced = digest(self.files, beyond)
        """The footprint of a benchmark that may use any of them."""
        self.key = digest(self.setup, self.contents.digests, beyond, length=16)
        """Of all that a trace can depend on, docs too."""


@dataclass
class FootprintBook:
    """Without a store, the footprints last as long as this does."""

    store: Store | None = None
    _known: dict[str, Footprints] = field(default_factory=dict)

    def of(self, sides: Sequence[BuiltSubject], benchmarks: Collection[str], budget: Deadline) -> PairedFootprints:
        """If they can't be had, there are none, and so everything is measured."""
        if not all(map(_may_be_trusted, sides)):
            return PairedFootprints()
        benchmarks = [each for each in benchmarks if each.startswith(sides[1].bench.suite.subject_prefix)]
        try:
            base, head = map(_Described, sides)
            return PairedFootprints(self._paired(base, head, benchmarks, budget), (base.files, head.files))
        except (NotTheSubject, StoreError):
            raise
        except (NightbenchError, OSError) as error:
            budget.check()
            log.warning("There are no footprints, so everything is measured: %s", sides[1].bench.context.explain(error))
            return PairedFootprints()

    def _paired(
        self, base: _Described, head: _Described, benchmarks: Collection[str], budget: Deadline
    ) -> dict[str, tuple[str, str]]:
        if base.key == head.key or not (base.bench.suite.can_trace and head.bench.suite.can_trace):
            return dict.fromkeys(benchmarks, (base.untraced, head.untraced))
        if base.setup != head.setup and not self.store:  # they differ, and there is no next night to keep them for
            return {}
        after = self._traced(head, benchmarks, Deadline(budget.remaining * _SHARES_OF_THE_TIME[0], within=budget))
        before = self._traced(base, after, Deadline(budget.remaining * _SHARES_OF_THE_TIME[1], within=budget))
        return {name: (before[name], after[name]) for name in before}

    def _traced(self, side: _Described, benchmarks: Collection[str], deadline: Deadline) -> dict[str, str]:
        bench, known = side.bench, self._known_of(side.key)
        if lacking := frozenset((each, "") for each in benchmarks if each not in known.benchmarks):
            log.info("Tracing %s", count(len(lacking), "benchmark"))
            bench = replace(bench, deadline=Deadline(bench.suite.settings.timeout, within=deadline))
            job = bench.job(side.environment, selection=Selection(exactly=lacking), brief=True)
            found = bench.suite.footprints(job, side.contents)
            self._known[side.key] = known = _together([known, found])
            if self.store and (traced := {name: each for name, each in found.benchmarks.items() if each}):
                self.store.put(f"{keys.footprints(side.key)}{digest(traced)}.json", found.but(benchmarks=traced))
        return {name: digest(side.setup, each) for name in benchmarks if (each := known.benchmarks.get(name))}

    def _known_of(self, key: str) -> Footprints:
        if key not in self._known and (store := self.store):
            entries, current = store.objects.entries(keys.footprints(key)), cache(stamp)
            parts = filter(None, (store.find_intact(each.key, Footprints) for each in entries))
            self._known[key] = _together([p for p in parts if all(current(f) == was for f, was in p.inputs.items())])
        return self._known.get(key, Footprints())


def _may_be_trusted(side: BuiltSubject) -> bool:
    suite = side.bench.suite
    is_on = isinstance(suite.settings, SubjectSettings) and suite.settings.footprints
    return is_on and not side.environment.build_failure and suite.has_subject(side.bench.job(side.environment))


def _together(parts: Sequence[Footprints]) -> Footprints:
    return Footprints(benchmarks={name: each for part in parts for name, each in part.benchmarks.items()})


@cache
def _own_code() -> str:
    """Of the workers and their instruments, which no trace holds."""
    package = Path(nightbench.__file__).parent
    files = [package / "harness/probe.py", package / "harness/outlines.py", *package.glob("harness/instruments/*.py")]
    return digest(sorted(map(file_digest, [*files, *package.glob("suites/*/worker/**/*.py")])))
