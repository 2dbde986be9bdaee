"""The noise of a paired round of the joblib suite against itself: one side after the other, and taking turns."""

import math
import statistics
import tempfile
import time

from nightbench.analysis.rule import trimmed
from nightbench.experiments.rounds import Side, one_round
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.settings import load_settings
from nightbench.settings.context import Context
from nightbench.suites.contract import Selection

ROUNDS = 20
BENCHMARKS = ("array/mmap-r/load", "array/raw/dump", "dict-strings/bz2-3/dump", "list-ints/raw/load")


def main() -> None:
    selection = Selection(exactly=frozenset((name, "time") for name in BENCHMARKS))
    rounds: dict[str, list[list[Side]]] = {"One after the other": [], "In turns": []}
    seconds = dict.fromkeys(rounds, 0.0)
    with tempfile.TemporaryDirectory() as home:
        context = Context.open(load_settings({"NIGHTBENCH_HOME": home}))
        with alone_on_host(context) as space:
            bench = Bench(context, context.settings.suite("joblib"), "nightly", space, Deadline(3600))
            environment = bench.configured_subject()
            for way in list(rounds) * ROUNDS:
                sides, start = [Side(bench, environment), Side(bench, environment)], time.perf_counter()
                for together in [sides] if way == "In turns" else [sides[:1], sides[1:]]:
                    one_round(together, selection)
                rounds[way].append(sides)
                seconds[way] += time.perf_counter() - start
    for way, pairs in rounds.items():
        widths = []
        for name in BENCHMARKS:
            ratios = [math.log(head.found[name, "time"].value / base.found[name, "time"].value) for base, head in pairs]
            widths.append(trimmed(ratios).margin(0.05))
        each = ", ".join(f"±{width:.1%}" for width in widths)
        print(f"{way}: ±{statistics.geometric_mean(widths):.1%} after {ROUNDS} rounds ({each}) in {seconds[way]:.0f} s")


if __name__ == "__main__":
    main()
