"""The tables of the workloads and of joblib's bench_pickle.py, and the summary of what was run."""

from collections.abc import Iterable, Sequence

from nightbench.model.measurement import PEAK_MEMORY, TIME, Measurement, Parameters
from nightbench.model.result import Table
from nightbench.model.subject import Subject
from nightbench.model.units import quantity
from nightbench.suites.joblib.plan import FILE_SIZE, JoblibCase
from nightbench.suites.joblib.workloads import FIRST_RESULT, TIME_EACH

COLUMNS = {
    "write": ("dump", TIME),
    "read": ("load", TIME),
    "cold read": ("load-cold", TIME),
    "mem_write": ("dump", PEAK_MEMORY),
    "mem_read": ("load", PEAK_MEMORY),
    "disk": ("dump", FILE_SIZE),
}

_VARIANTS = ("synced", "touched")


def results_table(measurements: Sequence[Measurement]) -> Table:
    rows: dict[tuple[str, str], dict[tuple[str, str], Measurement]] = {}
    for each in measurements:
        dataset, strategy, operation = each.benchmark.split("/")
        for variant in _VARIANTS:
            if variant in operation:
                strategy, operation = f"{strategy}, {variant}", operation.replace(f"-{variant}", "")
        rows.setdefault((dataset, strategy), {})[operation, each.metric.name] = each
    for (dataset, strategy), cells in rows.items():
        if strategy.startswith("mmap"):  # what is mapped is the raw dump
            cells.update({key: each for key, each in rows.get((dataset, "raw"), {}).items() if key[0] == "dump"})
    return Table(
        title="joblib dump and load (median ± half the interquartile range)",
        columns=("Dataset", "strategy", *COLUMNS),
        rows=tuple(
            (*names, *(_cell(cells.get((operation, metric.name))) for operation, metric in COLUMNS.values()))
            for names, cells in rows.items()
        ),
    )


def workloads_table(measurements: Sequence[Measurement]) -> Table:
    metrics = [each.name for each in (TIME, TIME_EACH, FIRST_RESULT)]
    found = {(each.benchmark, each.metric.name): each for each in measurements}
    return Table(
        title="joblib Parallel, Memory and hash (median ± half the interquartile range)",
        columns=("Benchmark", "with", *metrics),
        rows=tuple(
            (name, _listed(parameters), *(_cell(found.get((name, metric))) for metric in metrics))
            for name, parameters in {each.benchmark: each.parameters for each in measurements}.items()
        ),
    )


def _listed(parameters: Parameters) -> str:
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in parameters.items())


def _cell(measurement: Measurement | None) -> str:
    if measurement is None:
        return ""
    spread = "" if measurement.spread is None else f" ±{measurement.spread:.0%}"
    caveat = " (not cold)" if measurement.parameters.get("cold") is False else ""
    return quantity(measurement.value, measurement.metric.unit) + spread + caveat


def datasets_table(cases: Iterable[JoblibCase], subject: Subject) -> Table:
    datasets = {case.dataset.name: case.dataset for case in cases}
    joblib = subject.packages.get("joblib")
    return Table(
        title=f"Datasets given to joblib {joblib.version if joblib else ''}".strip(),
        columns=("Dataset", "Made of"),
        rows=tuple((name, _listed(dataset.parameters)) for name, dataset in datasets.items()),
    )
