"""Made-up results and nights, stored the way real ones are."""

import json
from datetime import UTC, datetime, timedelta

from nightbench.model.experiment import Comparison, Culprit, Experiment
from nightbench.model.measurement import TIME, Measurement
from nightbench.model.result import Result
from nightbench.model.run import Run, run_id
from nightbench.model.subject import Package, Subject, Testbed
from nightbench.store import keys

START = datetime(2026, 1, 1, 2, tzinfo=UTC)
BUILT_IN = ("kfp", "trace", "joblib", "ipyparallel", "taskvine")


def only(*suites):
    """Settings that disable the other built-in suites."""
    return "".join(f"[suites.{name}]\nenabled = false\n" for name in BUILT_IN if name not in suites)


def make_run(day, suites=("demo",), **fields):
    start = START + timedelta(days=day)
    return Run(**{"id": run_id(start, str(day)), "started": start, "preset": "nightly", "suites": suites} | fields)


def make_result(run, values, *, suite="demo", metric=TIME, versions=None, testbed="bench", **fields):
    packages = {name: Package(version=each, pin=f"{name}=={each}") for name, each in (versions or {"lib": "1"}).items()}
    defaults = {
        "run": run.id,
        "suite": suite,
        "attempt": "1",
        "status": "ok",
        "started": run.started,
        "finished": run.started + timedelta(seconds=5),
        "testbed": Testbed(name=testbed),
        "subject": Subject(packages=packages),
        "measurements": [Measurement(benchmark=name, metric=metric, samples=[each]) for name, each in values.items()],
    }
    return Result(**defaults | fields)


def store_night(store, day, values, *, trigger="manual", files=(), **fields):
    run = make_run(day, trigger=trigger)
    store.put(keys.run_record(run.id), run)
    store.put_result(make_result(run, values, **fields), files)
    return run


def compared(ratios, *, base=1.0, culprit=None):
    """The experiment of a night whose paired rounds gave exactly these ratios, by benchmark."""
    comparisons = [
        Comparison(
            benchmark=name,
            metric="time",
            unit="s",
            base=base,
            head=base * ratio,
            ratio=ratio,
            interval=(ratio * 0.99, ratio * 1.01),
            verdict="same" if ratio == 1 else "worse" if ratio > 1 else "better",
            rounds=6,
        )
        for name, ratio in ratios.items()
    ]
    worse = [each.case for each in comparisons if each.verdict == "worse"]
    culprits = (
        [Culprit(package=culprit[0], base=culprit[1], head=culprit[2], cases=worse, command="again")] if culprit else []
    )
    cases = [each.case for each in comparisons]
    return Experiment(suite="demo", attempt="1", cases=cases, comparisons=comparisons, culprits=culprits)


DIAL = '[suites.dial]\ncommand = ["cp", "dial.json", "{result}"]\nretries = 0\n'
"""A real command suite that reports whatever `turn_dial` last wrote."""


def turn_dial(folder, **seconds):
    results = [
        {"command": name, "mean": each, "times": [each] * 3, "exit_codes": [0] * 3} for name, each in seconds.items()
    ]
    (folder / "dial.json").write_text(json.dumps({"results": results}))


def latest_summary(folder):
    return json.loads((folder / ".nightbench/store/reports/latest.json").read_text())
