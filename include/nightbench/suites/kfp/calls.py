"""The operations, and the record of each timed call."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from nightbench.suites.kfp.faults import CallFailed


class Operation(StrEnum):
    """Each value is a benchmark's name."""

    CREATE_PIPELINE = "create-pipeline"
    UPLOAD_VERSION = "create-version/upload"
    IMPORT_VERSION = "create-version/url"
    GET_PIPELINE = "get-pipeline"
    GET_VERSION = "get-version"
    LIST_PIPELINES = "list-pipelines"
    LIST_VERSIONS = "list-versions"
    DELETE_VERSION = "delete-version"
    DELETE_PIPELINE = "delete-pipeline"
    LIST_RUNS = "list-runs"
    FILTER_RUNS = "list-runs/by-name"
    LIST_EXPERIMENT_RUNS = "list-runs/in-experiment"
    GET_RUN = "get-run"
    LIST_EXPERIMENTS = "list-experiments"
    LIST_RECURRING_RUNS = "list-recurring-runs"

    @property
    def is_list(self) -> bool:
        return self.startswith("list-")


PIPELINE_READS = (Operation.GET_PIPELINE, Operation.GET_VERSION, Operation.LIST_PIPELINES, Operation.LIST_VERSIONS)
RUN_READS = (
    Operation.LIST_RUNS,
    Operation.FILTER_RUNS,
    Operation.LIST_EXPERIMENT_RUNS,
    Operation.GET_RUN,
    Operation.LIST_EXPERIMENTS,
    Operation.LIST_RECURRING_RUNS,
)
"""The suite creates no runs or experiments, so these always read what the server holds."""


@dataclass(frozen=True)
class Call:
    number: int
    """Its place among all of the run's calls."""
    operation: Operation
    warmup: bool
    seconds: float | None = None
    """None if it failed."""
    failure: str = ""
    failed_after: float | None = None
    """Seconds."""
    timed_out: bool = False
    is_barred: bool = False
    """Both are as in `CallFailed`."""

    @classmethod
    def failed(cls, number: int, operation: Operation, warmup: bool, cause: CallFailed) -> Self:
        return cls(number, operation, warmup, None, str(cause), cause.seconds, cause.timed_out, cause.is_barred)

    @property
    def duration(self) -> float:
        """Until it was answered or failed."""
        return self.seconds or self.failed_after or 0.0
