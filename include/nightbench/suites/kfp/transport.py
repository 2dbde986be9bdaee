"""One request, sent once and timed.

Requests go through the REST layer of kfp-server-api. Its models are left out: they know no v1beta1, and turn a
login page into a pipeline whose fields are all None.
"""

import json
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from kfp_server_api import ApiException, Configuration
from kfp_server_api.rest import RESTClientObject

from nightbench import __version__
from nightbench.model.errors import NightbenchError
from nightbench.model.redaction import without_login
from nightbench.suites.kfp.access import Access
from nightbench.suites.kfp.faults import CallFailed, gist, no_reply, refusal

Check = Callable[[dict[str, Any]], object]
"""Whether a reply's fields are what was asked for."""


@dataclass(frozen=True)
class PipelinePackage:
    name: str
    """The server tells the format by its ending."""
    content: bytes


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str | int] = field(default_factory=dict)
    """Empty values are left out."""
    body: Mapping[str, object] | None = None
    upload: PipelinePackage | None = None


@dataclass(frozen=True)
class Reply:
    fields: dict[str, Any]
    seconds: float
    """From sending the request to the reply's last byte."""


def proxy_of(access: Access) -> tuple[str, dict[str, str] | None]:
    """Its address and the headers of its login, which the client does not take from the address."""
    proxy = urlsplit(access.proxy)
    login = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}"
    return without_login(access.proxy), urllib3.make_headers(proxy_basic_auth=login) if proxy.username else None


class Transport:
    def __init__(self, access: Access, timeout: float, *, read_only: bool = False) -> None:
        self.access = access
        self.timeout = timeout
        self.read_only = read_only
        configuration = Configuration(host=access.endpoint)
        configuration.retries = False  # else GET and DELETE are silently sent again, and redirects are followed
        configuration.ssl_ca_cert = access.ca_bundle and str(access.ca_bundle)
        configuration.proxy, configuration.proxy_headers = proxy_of(access)
        self._client = RESTClientObject(configuration)

    def close(self) -> None:
        self._client.pool_manager.clear()

    def another(self) -> "Transport":
        """One with the same login, and a connection of its own."""
        return Transport(self.access, self.timeout, read_only=self.read_only)

    def send(self, request: Request, correct: Check = lambda _: True) -> Reply:
        """The reply's JSON object, or CallFailed."""
        if self.read_only and request.method != "GET":
            raise NightbenchError(f"{request.method} {request.path} was not sent, since suites.kfp.read_only is set")
        headers = {"Accept": "application/json", "User-Agent": f"nightbench/{__version__}", **self.access.headers()}
        start = time.perf_counter()
        try:
            reply = self._exchange(request, headers, start)
            if not correct(reply.fields):
                raise CallFailed("the reply is not what was asked for", 200)
        except CallFailed as failure:
            failure.seconds = time.perf_counter() - start
            raise
        return reply

    def _exchange(self, request: Request, headers: dict[str, str], start: float) -> Reply:
        form = []
        if request.upload:
            headers["Content-Type"] = "multipart/form-data"
            form = [("uploadfile", (request.upload.name, request.upload.content))]
        try:
            response = self._client.request(
                request.method,
                f"{self.access.endpoint}/apis/{request.path}",
                query_params=[(key, value) for key, value in request.query.items() if value],
                headers=headers,
                body=request.body,
                post_params=form,
                _preload_content=False,
                _request_timeout=(self.timeout, self.timeout),  # a lone float is ignored
            )
            content = self._read(response, start)
        except ApiException as error:
            if not error.status:
                raise no_reply(error, self.timeout) from None
            page, location = error.body.decode(errors="replace"), error.headers.get("Location", "")
            raise refusal(error.status, self.access.redact(page), self.access.redact(location)) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise no_reply(error, self.timeout) from None
        seconds = time.perf_counter() - start
        return Reply(self._parse(content, response.status), seconds)

    def _read(self, response: urllib3.HTTPResponse, start: float) -> bytes:
        """Read the body within the timeout. The client's own timeout is for each read, so it misses a slow trickle."""
        chunks = []
        while chunk := response.read1(1 << 16):
            chunks.append(chunk)
            if time.perf_counter() - start > self.timeout:
                response.close()
                raise TimeoutError
        response.release_conn()
        return b"".join(chunks)

    def _parse(self, content: bytes, status: int) -> dict[str, Any]:
        text = content.decode(errors="replace")
        try:
            fields = json.loads(text)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            said = gist(self.access.redact(text)) or "it is empty"
            remedy = "if that is a login page, set or renew the login; otherwise correct suites.kfp.endpoint"
            raise CallFailed(f"the reply is not the API's JSON ({said}): {remedy}", status)
        if error := fields.get("error"):
            raise CallFailed(f"the reply carries an error ({gist(self.access.redact(json.dumps(error)))})", status)
        return fields
