"""Turns what the worker sends into the series that an import of the same tool's results gives."""

from nightbench.harness.worker import Message
from nightbench.model.measurement import TIME, Measurement
from nightbench.model.result import Omission
from nightbench.readers.asv import metric_of, series_parameters
from nightbench.readers.pytest_benchmark import steady_parameters
from nightbench.readers.reading import Unreadable, checked
from nightbench.suites.command.identity import without_made_up_paths
from nightbench.suites.contract import IMPORTED_ENVIRONMENT, Job
from nightbench.suites.runner.settings import RunnerSettings


def measurement_of(name: str, sent: Message, settings: RunnerSettings, job: Job) -> Measurement | Omission:
    samples = sent["samples"]
    if settings.runner == "asv":
        metric, unit = metric_of(sent["type"], sent["unit"])
        samples = [unit.convert(each) for each in samples]
        parameters = series_parameters(job.memory.get(IMPORTED_ENVIRONMENT, "existing"), sent["version"])
    else:
        metric, parameters = TIME, steady_parameters(sent["parameters"])
    try:
        samples = checked(samples, "It")
    except Unreadable as error:
        return Omission(benchmark=name, reason=str(error), failed=True)
    found = Measurement(benchmark=name, metric=metric, samples=samples, parameters=parameters, version=settings.version)
    return without_made_up_paths(job)(found)
