"""Which benchmarks of `Parallel`, `Memory` and `hash` the settings call for."""

from collections.abc import Iterator
from typing import get_args

from nightbench.model.document import Value
from nightbench.model.measurement import TIME, Metric, Parameters
from nightbench.model.run import Preset
from nightbench.suites.contract import Selection
from nightbench.suites.joblib.plan import Dataset, generated
from nightbench.suites.joblib.settings import Backend, JoblibSettings

TIME_EACH = Metric(name="time each", unit="s", alerts=False)
"""The time of one task or one cached call. It is derived from the time, whose findings it would duplicate."""
FIRST_RESULT = Metric(name="first result", unit="s", resolution=0.02)
"""`Parallel` looks for results every 10 ms, so this moves in steps."""

CACHED_NUMBERS = 50

PARALLEL: dict[str, tuple[tuple[str, ...], tuple[Metric, ...]]] = {
    "tasks": (get_args(Backend), (TIME, TIME_EACH)),
    "batched-tasks": (("loky", "multiprocessing"), (TIME, TIME_EACH)),
    "start": (("loky", "multiprocessing"), (TIME,)),
    "large-array": (("loky", "multiprocessing"), (TIME,)),
    "generator": (("threading", "loky"), (TIME, TIME_EACH, FIRST_RESULT)),
}
"""Each workload's back ends and metrics. Under `smoke`, all but `tasks` run on their first back end alone."""
_BATCHED_TASKS_FOR_EACH = 10


class WorkloadCase(Value):
    benchmark: str
    family: str
    workload: str
    metrics: tuple[Metric, ...] = (TIME,)
    parameters: Parameters = {}
    backend: str | None = None
    dataset: Dataset | None = None


def plan_workloads(settings: JoblibSettings, preset: Preset, selection: Selection) -> list[WorkloadCase]:
    filled = settings.under(preset)
    cases = {}
    for case in (*_hashed(filled), *_cached(filled), *_parallel(filled, preset)):
        if metrics := tuple(each for each in case.metrics if selection.wants(case.benchmark, each.name)):
            cases[case.benchmark] = case.but(metrics=metrics)
    return list(cases.values())


def _hashed(settings: JoblibSettings) -> Iterator[WorkloadCase]:
    for dataset in generated(settings, settings.hashed or ()):
        name = f"hash/{dataset.name}"
        yield WorkloadCase(
            benchmark=name, family="hash", workload="hash", parameters=dataset.parameters, dataset=dataset
        )


def _cached(settings: JoblibSettings) -> Iterator[WorkloadCase]:
    for name in settings.cached or ():
        for workload in ("hit", "miss"):
            case = WorkloadCase(benchmark=f"memory/{name}/{workload}", family="Memory", workload=workload)
            if name == "numbers":
                yield case.but(metrics=(TIME, TIME_EACH), parameters={"calls": CACHED_NUMBERS})
            else:
                (dataset,) = generated(settings, [name])
                yield case.but(parameters=dataset.parameters, dataset=dataset)


def _parallel(settings: JoblibSettings, preset: Preset) -> Iterator[WorkloadCase]:
    assert settings.tasks
    (array,) = generated(settings, ["array"])
    sizes: dict[str, Parameters] = {
        "batched-tasks": {"tasks": settings.tasks * _BATCHED_TASKS_FOR_EACH},
        "start": {},
        "large-array": array.parameters,
    }
    for workload in settings.parallel or ():
        able, metrics = PARALLEL[workload]
        backends = [each for each in able if each in settings.backends]
        for backend in backends[:1] if preset == "smoke" and workload != "tasks" else backends:
            yield WorkloadCase(
                benchmark=f"parallel/{backend}/{workload}",
                family="Parallel",
                workload=workload,
                metrics=metrics,
                parameters={"workers": settings.workers, **sizes.get(workload, {"tasks": settings.tasks})},
                backend=backend,
                dataset=array if workload == "large-array" else None,
            )
