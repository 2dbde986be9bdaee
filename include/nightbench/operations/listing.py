"""Finds the names of a suite's benchmarks, without measuring them."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.model.errors import NightbenchError
from nightbench.model.run import Preset
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from nightbench.suites.contract import Selection

log = logging.getLogger(__name__)


class BenchmarkNames(NamedTuple):
    names: list[str]
    faults: list[str]
    """What kept any from being listed."""


def list_benchmarks(context: Context, name: str, preset: Preset, only: Sequence[str]) -> BenchmarkNames:
    suite, selection = context.settings.suite(name), Selection(globs=tuple(only))
    if not suite.can_list:
        series = load_history(context.store, save=False).series.values()
        known = sorted({each.benchmark for each in series if each.suite == name})
        source = "These are the ones in its history" if known else f"It has no history yet: try `nightbench run {name}`"
        log.info("Only measuring tells the benchmarks of %s. %s", name, source)
        return BenchmarkNames([each for each in known if selection.wants(each)], [])
    try:
        with alone_on_host(context) as space:
            bench = Bench(context, suite, preset, space, Deadline(suite.settings.timeout))
            found = list(suite.benchmarks(bench.job(bench.configured_subject(), selection=selection)))
    except NightbenchError as error:
        return BenchmarkNames([], [context.explain(error)])
    faults = [f"{each.benchmark}: {each.reason}" for each in found if not isinstance(each, str) and each.failed]
    names = dict.fromkeys(each for each in found if isinstance(each, str))
    return BenchmarkNames(list(names), list(map(context.redact, faults)))
