"""The same operations, as each version of the API spells them."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar
from urllib.parse import quote

from nightbench.suites.kfp.transport import PipelinePackage, Request

DESCRIPTION = "Made by nightbench to measure this server. It is deleted when the measurement ends."
PAGE_SIZE = 10
"""The rows of a table in the UI."""
NOT_COUNTED = -1
"""The `total_size` of a list that skipped its count."""


def _path(*parts: str) -> str:
    return "/".join(quote(part, safe="") for part in parts)


def newest_page(request: Request) -> Request:
    """A list of pipelines or versions, as the UI's table asks for it."""
    return replace(request, query={**request.query, "page_size": PAGE_SIZE, "sort_by": "created_at desc"})


def skipping_count(request: Request) -> Request:
    """A list of runs without its total, as newer UIs ask for it. A server up to 2.17 ignores this, and counts."""
    return replace(request, query={**request.query, "skip_count": "true"})


@dataclass(frozen=True)
class Resource:
    """One of the server's tables."""

    path: str
    kind: str
    """The field of a page that holds its rows."""
    key: str
    """The field of a row that holds its id."""


@dataclass(frozen=True)
class Dialect(ABC):
    api: ClassVar[str]
    pipeline_id: ClassVar[str]
    version_id: ClassVar[str]
    name: ClassVar[str]
    versions: ClassVar[str]
    operator: ClassVar[str]
    """These are the names of fields."""
    archived: ClassVar[str]
    """The `storage_state` of what the UI's lists leave out."""
    has_skip_count: ClassVar[bool] = False
    pipelines: ClassVar[Resource]
    runs: ClassVar[Resource]
    experiments: ClassVar[Resource]
    recurring_runs: ClassVar[Resource]

    namespace: str = ""

    @abstractmethod
    def create_pipeline(self, name: str, package: PipelinePackage) -> Request: ...

    @abstractmethod
    def import_version(self, pipeline: str, name: str, url: str) -> Request: ...

    @abstractmethod
    def version(self, method: str, pipeline: str, version: str) -> Request: ...

    @abstractmethod
    def list_versions(self, pipeline: str) -> Request: ...

    @abstractmethod
    def _scope(self) -> dict[str, str]: ...

    def _within(self, experiment: str) -> dict[str, str]:
        return {"experiment_id": experiment}

    def run_in(self, reply: dict[str, Any]) -> object:
        """The run in the reply to a get."""
        return reply

    def upload_version(self, pipeline: str, name: str, package: PipelinePackage) -> Request:
        query = {"pipelineid": pipeline, "name": name}
        return Request("POST", f"{self.api}/pipelines/upload_version", query, upload=package)

    def pipeline(self, method: str, pipeline: str) -> Request:
        return Request(method, _path(self.api, "pipelines", pipeline))

    def list_pipelines(self) -> Request:
        """The newest 20, which is the server's default page."""
        return Request("GET", f"{self.api}/pipelines", {"sort_by": "created_at desc", **self._scope()})

    def find_pipelines(self, text: str) -> Request:
        wanted = {"predicates": [{"key": "name", self.operator: "IS_SUBSTRING", "string_value": text}]}
        return Request("GET", f"{self.api}/pipelines", {"filter": json.dumps(wanted), **self._scope()})

    def get(self, resource: Resource, key: str) -> Request:
        return Request("GET", _path(self.api, resource.path, key))

    def oldest(self, resource: Resource, experiment: str = "") -> Request:
        """The first rows of a whole table, archived ones included, with the count of them all."""
        return self._list(resource, "created_at", [], experiment)

    def oldest_experiments_in_use(self) -> Request:
        """Both words for archived are sent: a 2.x server stores v2beta1's, and does not translate a v1beta1 filter."""
        in_use = [self._unarchived | {"string_value": V2.archived}, self._unarchived]
        return self._list(self.experiments, "created_at", in_use)

    def list_runs(self, name: str = "", experiment: str = "") -> Request:
        """The Runs page, with this text in its filter box, or an experiment's page. The server counts the rows."""
        typed = [{"key": "name", self.operator: "IS_SUBSTRING", "string_value": name}] if name else []
        return self._list(self.runs, "created_at desc", [*typed, self._unarchived], experiment)

    def list_experiments(self) -> Request:
        return self._list(self.experiments, "created_at desc", [self._unarchived])

    def list_recurring_runs(self) -> Request:
        return self._list(self.recurring_runs, "created_at desc", [])

    @property
    def _unarchived(self) -> dict[str, str]:
        return {"key": "storage_state", self.operator: "NOT_EQUALS", "string_value": self.archived}

    def _list(self, resource: Resource, order: str, predicates: list[dict[str, str]], experiment: str = "") -> Request:
        # The server decodes a filter twice, so the UI encodes it once before it goes into the query.
        wanted = quote(json.dumps({"predicates": predicates}, separators=(",", ":")), safe="") if predicates else ""
        scope = self._within(experiment) if experiment else self._scope()
        query: dict[str, str | int] = {"page_size": PAGE_SIZE, "sort_by": order, "filter": wanted, **scope}
        return Request("GET", _path(self.api, resource.path), query)


class V2(Dialect):
    api = "v2beta1"
    pipeline_id, version_id, name = "pipeline_id", "pipeline_version_id", "display_name"
    versions, operator = "pipeline_versions", "operation"
    archived = "ARCHIVED"
    has_skip_count = True
    pipelines = Resource("pipelines", "pipelines", "pipeline_id")
    runs = Resource("runs", "runs", "run_id")
    experiments = Resource("experiments", "experiments", "experiment_id")
    recurring_runs = Resource("recurringruns", "recurringRuns", "recurring_run_id")

    def create_pipeline(self, name: str, package: PipelinePackage) -> Request:
        body = {"display_name": name, "description": DESCRIPTION, "namespace": self.namespace}
        return Request("POST", "v2beta1/pipelines", body=body)

    def import_version(self, pipeline: str, name: str, url: str) -> Request:
        body = {"pipeline_id": pipeline, "display_name": name, "package_url": {"pipeline_url": url}}
        return Request("POST", _path("v2beta1", "pipelines", pipeline, "versions"), body=body)

    def version(self, method: str, pipeline: str, version: str) -> Request:
        return Request(method, _path("v2beta1", "pipelines", pipeline, "versions", version))

    def list_versions(self, pipeline: str) -> Request:
        return Request("GET", _path("v2beta1", "pipelines", pipeline, "versions"))

    def _scope(self) -> dict[str, str]:
        return {"namespace": self.namespace}


class V1(Dialect):
    api = "v1beta1"
    pipeline_id, version_id, name = "id", "id", "name"
    versions, operator = "versions", "op"
    archived = "STORAGESTATE_ARCHIVED"
    pipelines = Resource("pipelines", "pipelines", "id")
    runs = Resource("runs", "runs", "id")
    experiments = Resource("experiments", "experiments", "id")
    recurring_runs = Resource("jobs", "jobs", "id")

    def create_pipeline(self, name: str, package: PipelinePackage) -> Request:
        """This API has no pipeline without a version."""
        query = {"name": name, "description": DESCRIPTION, "namespace": self.namespace}
        return Request("POST", "v1beta1/pipelines/upload", query, upload=package)

    def import_version(self, pipeline: str, name: str, url: str) -> Request:
        owner = {"key": {"type": "PIPELINE", "id": pipeline}, "relationship": "OWNER"}
        body = {"name": name, "package_url": {"pipeline_url": url}, "resource_references": [owner]}
        return Request("POST", "v1beta1/pipeline_versions", body=body)

    def version(self, method: str, pipeline: str, version: str) -> Request:
        return Request(method, _path("v1beta1", "pipeline_versions", version))

    def list_versions(self, pipeline: str) -> Request:
        query = {"resource_key.type": "PIPELINE", "resource_key.id": pipeline}
        return Request("GET", "v1beta1/pipeline_versions", query)

    def _scope(self) -> dict[str, str]:
        key = {"resource_reference_key.type": "NAMESPACE", "resource_reference_key.id": self.namespace}
        return key if self.namespace else {}

    def _within(self, experiment: str) -> dict[str, str]:
        return {"resource_reference_key.type": "EXPERIMENT", "resource_reference_key.id": experiment}

    def run_in(self, reply: dict[str, Any]) -> object:
        return reply.get("run")


DIALECTS: dict[str, type[Dialect]] = {"v2beta1": V2, "v1beta1": V1}
"""In order of preference."""
