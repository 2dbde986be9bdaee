"""A server that has answered: which API it speaks, and what it holds."""

from dataclasses import dataclass, replace
from typing import Any

from nightbench.model.errors import InputError, NightbenchError
from nightbench.suites.kfp.dialects import DIALECTS, Dialect
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.transport import Request, Transport

_LARGEST_PAGE = 200


@dataclass(frozen=True)
class Health:
    version: str
    commit: str
    multi_user: bool


@dataclass(frozen=True)
class Server:
    transport: Transport
    dialect: Dialect
    health: Health

    def check(self) -> None:
        _health(self.transport, self.dialect.api)

    def pipelines(self, containing: str) -> dict[str, str]:
        """Names by id."""
        found = self._all(self.dialect.find_pipelines(containing), "pipelines", self.dialect.pipeline_id)
        return {key: str(each.get(self.dialect.name)) for key, each in found.items()}

    def versions(self, pipeline: str) -> list[str]:
        return list(self._all(self.dialect.list_versions(pipeline), self.dialect.versions, self.dialect.version_id))

    def _all(self, request: Request, kind: str, key: str) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        tokens = [""]
        while True:
            paging: dict[str, str | int] = {"page_size": _LARGEST_PAGE, "page_token": tokens[-1]}
            page = self.transport.send(replace(request, query={**request.query, **paging})).fields
            found |= listed(page, kind, key)
            if not (token := page.get("next_page_token")):
                return found
            if token in tokens:
                raise CallFailed("its list gives the same page again and again", 200, lasting=True)
            tokens.append(token)


def listed(page: dict[str, Any], kind: str, key: str) -> dict[str, dict[str, Any]]:
    """A page's items by id. The server leaves empty fields out, so an empty list is `{}`."""
    items = page.get(kind) or []
    if not isinstance(items, list) or not all(isinstance(each, dict) and each.get(key) for each in items):
        raise CallFailed(f"the reply is not a list of {kind}", 200)
    return {str(each[key]): each for each in items}


def connect(transport: Transport, api: str = "auto", *, may_time_out: bool = False) -> Server:
    """Find the newest API that the server has, unless one is named, and try the login by listing pipelines.

    With `may_time_out`, it is no error if that list times out: that is for the measurement to show.
    """
    access = transport.access
    try:
        api, health = _detect(transport, list(DIALECTS) if api == "auto" else [api])
        if health.multi_user and not access.namespace:
            # Without one, the pipelines would be shared with every user, and a list would not try the login.
            raise InputError(f"KFP at {access.endpoint} is in multi-user mode: set suites.kfp.namespace")
        dialect = DIALECTS[api](access.namespace)
        try:
            transport.send(dialect.list_pipelines())
        except CallFailed as failure:
            if not (may_time_out and failure.timed_out):
                raise
    except CallFailed as failure:
        raise NightbenchError(f"KFP at {access.endpoint} can't be used: {failure}") from None
    return Server(transport, dialect, health)


def _detect(transport: Transport, apis: list[str]) -> tuple[str, Health]:
    api, *older = apis
    try:
        return api, _health(transport, api)
    except CallFailed as failure:
        # An old UI proxy answers an unknown path with its own page.
        if older and failure.status in (200, 404, 501):
            return _detect(transport, older)
        if failure.status == 404:
            remedy = "correct suites.kfp.endpoint, which in a full Kubeflow ends in /pipeline, or suites.kfp.api"
            raise CallFailed(f"it has no pipelines API ({failure} for /apis/{api}/healthz): {remedy}") from None
        raise


def _health(transport: Transport, api: str) -> Health:
    fields = transport.send(Request("GET", f"{api}/healthz")).fields
    if fields.get("apiServerReady") is False:
        raise CallFailed("the UI proxy answers, but the API server behind it is down (apiServerReady is false)")
    if not fields.keys() & {"commit_sha", "tag_name", "multi_user", "apiServerReady"}:
        raise CallFailed("its health check is not that of Kubeflow Pipelines: correct suites.kfp.endpoint", 200)
    return Health(
        version=str(fields.get("tag_name") or fields.get("apiServerTagName") or "unknown"),
        commit=str(fields.get("commit_sha") or fields.get("apiServerCommitHash") or "unknown"),
        multi_user=bool(fields.get("multi_user") or fields.get("apiServerMultiUser")),
    )
