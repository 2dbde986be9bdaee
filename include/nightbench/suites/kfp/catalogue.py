"""The stand-in's pipelines: the part of the API that the suite uses, with the refusals of a 2.x server."""

import json
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, TypeVar

Fields = dict[str, Any]
Query = dict[str, str]
T = TypeVar("T")

_KNOWN_FIELDS = {
    "display_name",
    "name",
    "description",
    "namespace",
    "pipeline_id",
    "package_url",
    "resource_references",
}


@dataclass
class Refused(Exception):
    status: int
    message: str


@dataclass(frozen=True)
class Item:
    name: str
    parent: str | None
    """None for a pipeline; for a version, its pipeline's id."""
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    created: str = field(default_factory=lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}")

    def shown(self, api: str) -> Fields:
        if api == "v1beta1":
            return {"id": self.id, "name": self.name, "created_at": self.created}
        ids = {"pipeline_id": self.parent, "pipeline_version_id": self.id} if self.parent else {"pipeline_id": self.id}
        return {**ids, "display_name": self.name, "name": self.name, "created_at": self.created}


class Catalogue:
    def __init__(self) -> None:
        self.items: dict[str, Item] = {}

    def answer(self, method: str, path: str, query: Query, body: bytes) -> Fields:
        match method, *path.strip("/").split("/"):
            case "GET", "apis", "v1beta1" | "v2beta1", "healthz":
                return {"commit_sha": "unknown", "tag_name": "stand-in", "multi_user": False}
            case "POST", "apis", "v1beta1" | "v2beta1" as api, "pipelines", "upload":
                _check_package(body)
                pipeline = self.add(query.get("name", ""))
                first = self.add(pipeline.name, pipeline.id)
                return pipeline.shown(api) | ({"default_version": first.shown(api)} if api == "v1beta1" else {})
            case "POST", "apis", "v1beta1" | "v2beta1" as api, "pipelines", "upload_version":
                _check_package(body)
                if query.get("pipelineid") not in self.items:
                    raise Refused(400, "there is no such pipeline")
                return self.add(query.get("name", ""), query["pipelineid"]).shown(api)
            case "POST", "apis", "v2beta1" as api, "pipelines":
                return self.add(_fields(body).get("display_name", "")).shown(api)
            case "POST", "apis", "v2beta1" as api, "pipelines", parent, "versions":
                return self._import(_fields(body), parent).shown(api)
            case "POST", "apis", "v1beta1" as api, "pipeline_versions":
                owners = [each["key"]["id"] for each in _fields(body).get("resource_references", [])]
                return self._import(_fields(body), "".join(owners)).shown(api)
            case "GET", "apis", "v1beta1" | "v2beta1" as api, "pipelines":
                return self._page(api, "pipelines", None, query)
            case "GET", "apis", "v2beta1" as api, "pipelines", parent, "versions":
                return self._page(api, "pipeline_versions", self._get(parent).id, query)
            case "GET", "apis", "v1beta1" as api, "pipeline_versions":
                return self._page(api, "versions", self._get(query.get("resource_key.id", "")).id, query)
            case "GET", "apis", "v1beta1" | "v2beta1" as api, "pipelines" | "pipeline_versions", *_, key:
                return self._get(key).shown(api)
            case "DELETE", "apis", "v1beta1" | "v2beta1", "pipelines" | "pipeline_versions", *_, key:
                if self._children(key):
                    raise Refused(400, "it has existing pipeline versions")
                del self.items[self._get(key).id]
                return {}
        raise Refused(404, "Not Found")

    def add(self, name: str, parent: str | None = None) -> Item:
        if not name:
            raise Refused(400, "name is required")
        if any(each.name == name for each in self._children(parent)):
            raise Refused(409, f"the name {name} already exists")
        item = Item(name, parent)
        self.items[item.id] = item
        return item

    def _get(self, key: str) -> Item:
        if key not in self.items:
            raise Refused(404, f"{key} not found")
        return self.items[key]

    def _children(self, parent: str | None) -> list[Item]:
        return [each for each in self.items.values() if each.parent == parent]

    def _import(self, fields: Fields, parent: str) -> Item:
        """The address is checked, but nothing is downloaded."""
        if not fields.get("package_url", {}).get("pipeline_url", "").startswith("https://"):
            raise Refused(400, "Pipeline URL validation failed")
        return self.add(fields.get("display_name") or fields.get("name", ""), self._get(parent).id)

    def _page(self, api: str, kind: str, parent: str | None, query: Query) -> Fields:
        items = self._children(parent)
        for predicate in json.loads(query.get("filter", "{}")).get("predicates", []):
            items = [each for each in items if predicate["string_value"] in each.name]
        return paged(kind, items, lambda item: item.shown(api), query)


def paged(kind: str, oldest_first: Sequence[T], shown: Callable[[T], Fields], query: Query) -> Fields:
    """The page that the query asks for. Empty fields are left out."""
    items = oldest_first[:: -1 if query.get("sort_by", "").endswith(" desc") else 1]
    start = int(query.get("page_token", 0))
    end = start + min(int(query.get("page_size", 20)), 200)
    page = {
        kind: [shown(each) for each in items[start:end]],
        "total_size": len(items),
        "next_page_token": str(end) if end < len(items) else "",
    }
    return {key: value for key, value in page.items() if value}


def _fields(body: bytes) -> Fields:
    fields: Fields = json.loads(body)
    if unknown := fields.keys() - _KNOWN_FIELDS:
        raise Refused(400, f'unknown field "{min(unknown)}"')
    return fields


def _check_package(form: bytes) -> None:
    """An archive is taken on trust."""
    is_package = re.search(rb'pipelineInfo|argoproj\.io/|filename="[^"]*\.(zip|tar\.gz|tgz)"', form)
    if b'name="uploadfile"' not in form or not is_package:
        raise Refused(400, "unknown template format")
