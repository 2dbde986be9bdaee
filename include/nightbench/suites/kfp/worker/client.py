"""Uploads, gets and deletes pipelines through `kfp.Client`, which is kept to the one server that it is given."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import kfp
import urllib3
from kfp_server_api import ApiException, rest

if TYPE_CHECKING:
    from nightbench.harness.instruments import TimedCall
    from nightbench.harness.probe import Probe

_NOT_THE_SDKS_FAULT = (403, 429)
"""Besides 5xx, and no reply at all."""


class ClientCalls:
    def __init__(self, probe: Probe, server: Mapping[str, Any], case: Mapping[str, Any]) -> None:
        self._probe, self._server, self.package = probe, server, Path(server["package"])
        self._names = (f"{case['prefix']}{number}" for number in count(case.get("first", 0)))
        self._namespace = server["namespace"] or None
        self._id = ""
        rest.RESTClientObject = _confined(probe, server)
        # With a host and a token it looks for no kubeconfig and no login of Google's. The real token is added later.
        self._client = kfp.Client(host=server["endpoint"], existing_token="none", ssl_ca_cert=server["ca_bundle"])

    @contextmanager
    def timed(self, operation: str) -> Iterator[TimedCall]:
        """What a failure leaves on the server is deleted by the parent."""
        client, call = self._client, self._probe.TimedCall
        if operation == "upload":
            yield call(self._upload, self._pause, self._remove)
        elif operation == "delete":
            yield call(lambda: client.delete_pipeline(self._id), self._make_an_empty_one)
        else:
            pipeline = self._oldest() if self._server["read_only"] else self._paced(self._upload)
            yield call(partial(client.get_pipeline, _id_of(pipeline)), self._pause, _id_of)
            if not self._server["read_only"]:
                self._remove(pipeline)

    def _upload(self) -> Any:
        return self._client.upload_pipeline(str(self.package), next(self._names), namespace=self._namespace)

    def _oldest(self) -> Any:
        page = self._client.list_pipelines(page_size=1, sort_by="created_at", namespace=self._namespace)
        if not page.pipelines:
            raise self._probe.Unavailable("The server has no pipelines")
        return page.pipelines[0]

    def _make_an_empty_one(self) -> None:
        self._id = self._emptied(self._paced(self._upload))
        self._pause()

    def _remove(self, pipeline: Any) -> None:
        self._paced(self._client.delete_pipeline, self._emptied(pipeline))

    def _emptied(self, pipeline: Any) -> str:
        """An upload makes a first version, and the server won't delete a pipeline that has one."""
        key = _id_of(pipeline)
        for version in self._paced(self._client.list_pipeline_versions, key).pipeline_versions or ():
            self._paced(self._client.delete_pipeline_version, key, version.pipeline_version_id)
        return key

    def _paced(self, call: Callable[..., Any], *arguments: str) -> Any:
        self._pause()
        return call(*arguments)

    def _pause(self) -> None:
        time.sleep(self._server["spacing"])


def _id_of(pipeline: Any) -> str:
    """The SDK turns any page, such as a login form, into a pipeline whose fields are all None."""
    if not pipeline.pipeline_id:
        raise ValueError("The reply is not a pipeline: if it is a login page, set or renew the login")
    return str(pipeline.pipeline_id)


def _confined(probe: Probe, server: Mapping[str, Any]) -> type:
    """The SDK's HTTP layer, made to send each request once, within the timeout, and to this server alone."""
    login = json.loads(os.environ["NIGHTBENCH_KFP_LOGIN"])

    class ConfinedRestClient(rest.RESTClientObject):  # type: ignore[misc]
        def __init__(self, configuration: Any) -> None:
            configuration.retries = False  # which also stops redirects
            configuration.proxy, configuration.proxy_headers = login["proxy"]
            super().__init__(configuration)

        def request(self, method: str, url: str, **options: Any) -> Any:
            if not url.startswith(f"{server['endpoint']}/") or (server["read_only"] and method != "GET"):
                raise PermissionError(f"The SDK's {method} to {url} was not sent, since the settings do not allow it")
            own = {name: each for name, each in options["headers"].items() if name.lower() != "authorization"}
            options.update(headers={**own, **login["headers"]}, _request_timeout=(server["timeout"],) * 2)
            try:
                return super().request(method, url, **options)
            except ApiException as error:
                status, said = error.status, error.body or error.reason
                said = error.headers.get("Location", "") if 300 <= status < 400 else said
            except urllib3.exceptions.HTTPError as error:
                status, said = 0, str(error)
            is_skipped = not status or status >= 500 or status in _NOT_THE_SDKS_FAULT
            said = said.decode(errors="replace") if isinstance(said, bytes) else said
            raise (probe.Unavailable if is_skipped else RuntimeError)(f"HTTP {status}: {said}")

    return ConfinedRestClient
