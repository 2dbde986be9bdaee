"""The stand-in's runs, experiments and recurring runs. They are made up, and its API only reads them."""

import json
import uuid
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from urllib.parse import unquote_plus

from nightbench.suites.kfp.catalogue import Fields, Query, Refused, paged
from nightbench.suites.kfp.dialects import DIALECTS, NOT_COUNTED, V2, Dialect, Resource

_START = datetime(2026, 1, 1, tzinfo=UTC)
_ONE_IN_SO_MANY_IS_ARCHIVED = 7


@dataclass(frozen=True)
class StoredRow:
    id: str
    name: str
    created: datetime
    is_archived: bool
    experiment: str = ""

    def shown(self, api: type[Dialect], resource: Resource) -> Fields:
        fields = {resource.key: self.id, api.name: self.name, "created_at": f"{self.created:%Y-%m-%dT%H:%M:%SZ}"}
        if self.is_archived:
            fields["storage_state"] = api.archived
        if self.experiment and api.api == "v1beta1":
            owner = {"key": {"type": "EXPERIMENT", "id": self.experiment}, "relationship": "OWNER"}
            return fields | {"resource_references": [owner]}
        return fields | ({"experiment_id": self.experiment} if self.experiment else {})


class RunTables:
    def __init__(self) -> None:
        self.experiments: list[StoredRow] = []
        self.runs: list[StoredRow] = []
        self.recurring_runs: list[StoredRow] = []
        self.grow(experiments=12, runs=200, recurring_runs=12)

    def grow(self, *, experiments: int = 0, runs: int = 0, recurring_runs: int = 0) -> None:
        """Add so many rows. The ids are the same in every stand-in, since an experiment's is part of a series."""
        for name, table, more in (
            ("experiment", self.experiments, experiments),
            ("training", self.runs, runs),
            ("schedule", self.recurring_runs, recurring_runs),
        ):
            for number in range(len(table), len(table) + more):
                key = str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name} {number}"))
                is_archived = table is not self.recurring_runs and (number + 1) % _ONE_IN_SO_MANY_IS_ARCHIVED == 0
                owner = "" if table is self.experiments else self.experiments[number % len(self.experiments)].id
                table.append(StoredRow(key, f"{name} {number}", _START + timedelta(minutes=number), is_archived, owner))

    def answer(self, method: str, path: str, query: Query) -> Fields | None:
        """None for a request that is not about these tables."""
        match method, *path.strip("/").split("/"):
            case "GET", "apis", version, name, *rest if version in DIALECTS and len(rest) <= 1:
                api = DIALECTS[version]
                tables = {
                    api.runs: self.runs,
                    api.experiments: self.experiments,
                    api.recurring_runs: self.recurring_runs,
                }
                for resource, rows in tables.items():
                    if resource.path == name:
                        return _get(api, resource, rows, rest[0]) if rest else _list(api, resource, rows, query)
        return None


def _get(api: type[Dialect], resource: Resource, rows: list[StoredRow], key: str) -> Fields:
    if not (row := next((each for each in rows if each.id == key), None)):
        raise Refused(404, f"{key} not found")
    shown = row.shown(api, resource)
    return {"run": shown} if (api.api, resource) == ("v1beta1", api.runs) else shown


def _list(api: type[Dialect], resource: Resource, rows: list[StoredRow], query: Query) -> Fields:
    is_within = query.get("resource_reference_key.type") == "EXPERIMENT"
    if experiment := query.get("resource_reference_key.id" if is_within else "experiment_id"):
        rows = [each for each in rows if each.experiment == experiment]
    for predicate in json.loads(unquote_plus(query.get("filter", "{}"))).get("predicates", []):
        match predicate["key"], predicate.get(api.operator), predicate["string_value"]:
            case "name", "IS_SUBSTRING", text:
                rows = [each for each in rows if text.lower() in each.name]
            case "storage_state", "NOT_EQUALS", state:  # as on a 2.x server, v1beta1's word matches no row
                rows = [each for each in rows if not (each.is_archived and state == V2.archived)]
            case _:
                raise Refused(400, "failed to parse valid filter")
    page = paged(resource.kind, rows, lambda row: row.shown(api, resource), query)
    skips_count = api.has_skip_count and resource == api.runs and query.get("skip_count") == "true"
    return page | {"total_size": NOT_COUNTED} if skips_count else page
