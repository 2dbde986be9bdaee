"""Which benchmarks a subject has, and which of them a job asks for."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from nightbench.harness.worker import Message
from nightbench.model.document import Value
from nightbench.model.result import Omission
from nightbench.suites.contract import Selection


class ListedBenchmark(Value):
    name: str
    """In its series."""
    own_name: str
    """In the worker. It may hold a path of this subject's, or a line break."""
    address: dict[str, Any]
    """How the worker finds it again, without looking at the others."""


class Listing(Value):
    benchmarks: tuple[ListedBenchmark, ...] = ()
    unlisted: tuple[Omission, ...] = ()
    """The modules that could not be imported. The names of their benchmarks would start with theirs."""

    @classmethod
    def of(cls, messages: Iterable[Message], plain: Callable[[str], str]) -> "Listing":
        found, unlisted = {}, {}
        for each in messages:
            if each["kind"] == "listed":
                own = each["benchmark"]
                found[own] = ListedBenchmark(name=plain(own), own_name=own, address=each["address"])
            elif each["kind"] == "omission":
                unlisted[each["benchmark"]] = Omission.model_validate(each)
        return cls(benchmarks=tuple(found.values()), unlisted=tuple(unlisted.values()))

    def chosen(self, selection: Selection) -> list[ListedBenchmark]:
        if selection.exactly is None:
            return [each for each in self.benchmarks if selection.wants(each.name)]
        names = {name for name, _ in selection.exactly}
        return [each for each in self.benchmarks if each.name in names]

    def lacking(self, selection: Selection) -> list[Omission]:
        """Why some of what is asked for may not be among the benchmarks."""
        if selection.exactly is None:
            starts = [re.split(r"[*?[]", glob)[0] for glob in selection.globs or [""]]
            return [
                each
                for each in self.unlisted
                if any(start.startswith(each.benchmark) or each.benchmark.startswith(start) for start in starts)
            ]
        absent = sorted({name for name, _ in selection.exactly} - {each.name for each in self.benchmarks})
        return [self._reason(name).but(benchmark=name) for name in absent]

    def _reason(self, name: str) -> Omission:
        holders = (each for each in self.unlisted if re.match(rf"{re.escape(each.benchmark)}[.:/]", name))
        return next(holders, Omission(benchmark=name, reason="There is no such benchmark", failed=False))
