"""The operations, and the record of each timed call."""

from dataclasses import dataclass
from enum import StrEnum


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


@dataclass(frozen=True)
class Call:
    number: int
    """Its place among all of the run's calls."""
    operation: Operation
    warmup: bool
    seconds: float | None = None
    """None if it failed."""
    failure: str = ""
