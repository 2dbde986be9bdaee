"""A made-up history with all that the site shows: variants, versions, findings and an excluded night."""

from dataclasses import dataclass

import numpy as np

from nightbench.findings.replay import current_ledger
from nightbench.findings.triage import decide
from nightbench.model.experiment import ProfilePair
from nightbench.model.measurement import PEAK_MEMORY, TIME, Measurement, Target
from nightbench.model.profile import Profile
from nightbench.night.analyse import analyse
from nightbench.night.report import write_report
from nightbench.store import keys
from tests.made_up import compared, make_result, make_run

HOSTILE = "<b>x</b><img src=x onerror=alert(2)>'\"{{7*7}}%{y}$a$&amp;</script>"
LONG = "tests/benchmarks/test_serialisation.py::TestRoundTrip::test_nested_records[depth-8-{}]"
COSTS = {"load": 0.02, "dump": 0.05, HOSTILE: 0.1, LONG.format("json"): 1.0, LONG.format("yaml"): 2.0}
COSTS |= {f"parse-{number}": 0.003 * (number + 1) for number in range(8)}
SUITES = ("demo", "demo.py313", "server")


@dataclass
class Story:
    runs: list
    summary: object
    findings: dict
    """Their ids, by benchmark."""
    series: dict
    """The ids of the timings of the suite `demo`, by benchmark."""


def tell(context, nights=20, reported=3):
    """`dump` is slower for a while early on. `load` and the hostile name are slower at the end, for two causes."""
    store, random, runs = context.store, np.random.default_rng(1), []
    early, mended, busy = nights // 4, nights // 4 + 4, nights - 6
    for day in range(nights):
        runs.append(run := make_run(day, suites=SUITES))
        store.put(keys.run_record(run.id), run)
        slower = {"dump": 1.5 if early <= day < mended else 1, "load": 3 if day >= nights - 3 else 1}
        slower[HOSTILE] = 2 if day == nights - 1 else 1
        version = f"1.{sum(day >= each for each in (early, mended, nights - 3, nights - 1))}"
        for suite in SUITES:
            factor = (1.4 if day == busy else 1) * (0.8 if suite == "demo.py313" else 1)
            costs = {"list-runs": 0.2 * (0.6 if day >= nights // 2 else 1)} if suite == "server" else COSTS
            target = Target(name="localhost", label="stand-in") if suite == "server" else Target()
            found = [
                Measurement(benchmark=name, metric=TIME, samples=samples, target=target)
                for name, cost in costs.items()
                for samples in [
                    cost * factor * (slower.get(name, 1) if suite == "demo" else 1) * random.normal(1, 0.01, 5)
                ]
            ]
            found += [Measurement(benchmark="load", metric=PEAK_MEMORY, samples=[3e7])] * (suite != "server")
            versions = {
                "lib": version,
                "other": HOSTILE if day > busy else "1",
                "runtime": "3.13" if "." in suite else "3.12",
            }
            store.put_result(make_result(run, {}, suite=suite, measurements=found, versions=versions))
        for name, first in {"dump": early, "load": nights - 3, HOSTILE: nights - 1}.items():
            if day == first:
                store.put(keys.experiment(run.id, "demo"), _experiment(name, slower[name], version))
        if day == busy:
            decide(store, "exclude", run.id, who="tester", why="A backup ran")
        analyse(context, run)
        summary = write_report(context, run) if day >= nights - reported else None
    ledger = current_ledger(store)
    series = {each.benchmark: each.series for each in summary.suites["demo"].readings if each.metric == "time"}
    return Story(runs, summary, {each.worst.series.benchmark: each.id for each in ledger.findings}, series)


def every_page(story):
    """One of each kind, with what it shows once it is whole."""
    drawn, run = ".chart .scatterlayer .trace", story.summary.run
    return {
        "index.html": ".strip",
        "nights.html": "td",
        "findings.html": "td",
        f"finding.html?id={story.findings[HOSTILE]}": drawn,
        f"{run}/index.html": ".cards",
        f"{run}/suite-demo.html": ".step",
        "series/index.html": "td",
        f"series/index.html?s={story.series[HOSTILE]},{story.series['load']}": "#details td",
        "series/index.html?show=graphs": ".graphs svg",
        "changes.html": "td",
        "compare.html": "#list td",
    }


def _experiment(name, ratio, version):
    found = compared({name: ratio}, base=COSTS[name], culprit=("lib", f"1.{int(version[2]) - 1}", version))
    base, head = (
        Profile(benchmark=name, process="client", rate=100, calls=10, stacks={"main;read": 70, "main;parse": parsing})
        for parsing in (30, 200)
    )
    return found.but(profiles=(ProfilePair(package="lib", base=base, head=head),))
