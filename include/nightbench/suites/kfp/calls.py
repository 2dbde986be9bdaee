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
    LIST_PIPELINES_PAGE = "list-pipelines/newest-10"
    LIST_VERSIONS = "list-versions"
    LIST_VERSIONS_PAGE = "list-versions/newest-10"
    DELETE_VERSION = "delete-version"
    DELETE_PIPELINE = "delete-pipeline"
    LIST_RUNS = "list-runs"
    FILTER_RUNS = "list-runs/by-name"
    LIST_EXPERIMENT_RUNS = "list-runs/in-experiment"
    LIST_RUNS_SKIP_COUNT = "list-runs/skip-count"
    FILTER_RUNS_SKIP_COUNT = "list-runs/by-name/skip-count"
    LIST_EXPERIMENT_RUNS_SKIP_COUNT = "list-runs/in-experiment/skip-count"
    GET_RUN = "get-run"
    LIST_EXPERIMENTS = "list-experiments"
    LIST_RECURRING_RUNS = "list-recurring-runs"

    @property
    def is_list(self) -> bool:
        return self.startswith("list-")


SKIP_COUNT = {
    Operation.LIST_RUNS_SKIP_COUNT: Operation.LIST_RUNS,
    Operation.FILTER_RUNS_SKIP_COUNT: Operation.FILTER_RUNS,
    Operation.LIST_EXPERIMENT_RUNS_SKIP_COUNT: Operation.LIST_EXPERIMENT_RUNS,
}
"""The lists that ask the server not to count their rows, each with the list that is otherwise the same."""
PIPELINE_READS = (
    Operation.GET_PIPELINE,
    Operation.GET_VERSION,
    Operation.LIST_PIPELINES,
    Operation.LIST_PIPELINES_PAGE,
    Operation.LIST_VERSIONS,
    Operation.LIST_VERSIONS_PAGE,
)
RUN_READS = (
    Operation.LIST_RUNS,
    Operation.FILTER_RUNS,
    Operation.LIST_EXPERIMENT_RUNS,
    *SKIP_COUNT,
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
