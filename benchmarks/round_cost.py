"""What one side of a screening's round costs on the real joblib suite's dumps and loads, at the nightly preset.

Also what a trace of the whole suite costs.
"""

import random
import statistics
import tempfile
import time

from nightbench.experiments.rounds import Side, one_round
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.model.experiment import Case
from nightbench.settings import load_settings
from nightbench.settings.context import Context
from nightbench.suites.contract import Selection
from nightbench.suites.joblib.plan import plan

TRIED = 60


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        context = Context.open(
            load_settings({"NIGHTBENCH_HOME": home, "NIGHTBENCH_SUITES__JOBLIB__SUBJECT": '["joblib"]'})
        )
        with alone_on_host(context) as space:
            bench = Bench(context, context.settings.suite("joblib"), "nightly", space, Deadline(3600))
            environment = bench.configured_subject()
            planned = plan(bench.suite.settings, "nightly", Selection())
            cases = [(case.benchmark, metric) for case in planned for metric in case.metrics]

            def seconds(case: Case) -> float:
                start = time.perf_counter()
                sides = one_round([Side(bench, environment) for _ in range(2)], Selection(exactly=frozenset([case])))
                assert sides[0].found, sides[0].omitted
                return (time.perf_counter() - start) / 2

            # Weighing the file of a small list is next to no work, so that leaves the start-up.
            start_up = statistics.median(seconds(("list-ints/raw/dump", "file size")) for _ in range(7))
            each = [max(0, seconds(case) - start_up) for case in random.Random(1).sample(cases, TRIED)]
            job, start = bench.job(environment, brief=True), time.perf_counter()
            traced = bench.suite.footprints(job, bench.suite.contents(job)).benchmarks
    print(f"Tracing all {len(traced)} benchmarks takes {time.perf_counter() - start:.0f} s.")
    print(f"{len(cases)} cases, of which {TRIED} were run alone. The start-up takes {start_up:.2f} s.")
    print(f"A case adds a median of {statistics.median(each):.2f} s, and a mean of {statistics.mean(each):.2f} s.")


if __name__ == "__main__":
    main()
