"""Error messages for failed calls, each with its likely cause and the setting to check."""

import html
import json
import re
import socket
import ssl
from collections.abc import Iterator
from http.client import responses
from urllib.parse import urlsplit

from urllib3 import exceptions

from nightbench.model.errors import NightbenchError
from nightbench.model.units import quantity

_RENEW = "set or renew suites.kfp.token, token_file or cookie"
_MEANINGS = {
    401: f"the login is missing or has expired; {_RENEW}",
    403: "this login may not do that here; check suites.kfp.namespace and the login's role in it",
    407: "the proxy wants a login; put it in the address of suites.kfp.proxy",
    429: "the server limits the rate of calls; raise suites.kfp.spacing",
    502: "a proxy in front of the API server got no valid reply from it",
    503: "the API server is down or overloaded",
    504: "a proxy gave up waiting for the API server",
}
_LONGEST_QUOTE = 240


class CallFailed(NightbenchError):
    def __init__(
        self, cause: str, status: int | None = None, *, lasting: bool = False, timed_out: bool = False
    ) -> None:
        super().__init__(cause)
        self.status = status
        """None if no whole reply came."""
        self.lasting = lasting
        """Whether trying again is pointless."""
        self.timed_out = timed_out
        """Whether the request arrived, and a proxy or this client gave up waiting for the reply."""
        self.seconds = 0.0
        """How long the call took to fail."""

    @property
    def is_barred(self) -> bool:
        """Whether this login may not make the call, or this server does not have it."""
        return self.status in (403, 404, 501)


def refusal(status: int, body: str, location: str) -> CallFailed:
    """The error for a reply whose status is not 2xx."""
    title = f"HTTP {status} {responses.get(status, '')}".strip()
    if 300 <= status < 400:
        # The query of a login address carries state that is no one else's business.
        page = urlsplit(location)._replace(query="", fragment="").geturl()
        remedy = f"if that is a login page, {_RENEW}; otherwise correct suites.kfp.endpoint"
        return CallFailed(f"{title}, a redirect to {page or 'nowhere'}: {remedy}", status, lasting=True)
    said, meaning = gist(body), _MEANINGS.get(status)
    cause = title + (f" ({said})" if said and said not in title else "") + (f": {meaning}" if meaning else "")
    return CallFailed(cause, status, lasting=status in (401, 403, 407), timed_out=status == 504)


def gist(body: str) -> str:
    """The one line that matters of an API error, an upload error, a web page or plain text."""
    try:
        error = json.loads(body)
        # The outer message is a chain of "Failed to ..." that ends in the one of the details.
        inner = (error.get("details") or [{}])[0]
        text = str(inner.get("message") or error.get("message") or error.get("error_message") or body)
    except (ValueError, AttributeError, LookupError, TypeError, RecursionError):
        page = body[:20_000]
        title = re.search(r"<title[^<>]*>([^<]+)", page, re.IGNORECASE)
        text = html.unescape(title[1] if title else re.sub(r"<[^<>]*>", " ", page))
    text = "".join(filter(str.isprintable, " ".join(text.split())))
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"


def no_reply(error: BaseException, timeout: float) -> CallFailed:
    """The error for a failure below HTTP: DNS, the connection, TLS or a timeout."""
    chain = list(_chain(error))

    def first(*kinds: type[BaseException]) -> BaseException | None:
        return next((each for each in reversed(chain) if isinstance(each, kinds)), None)

    if first(exceptions.ProxyError):
        return CallFailed(f"the proxy can't be used ({chain[-1]}): check suites.kfp.proxy and HTTPS_PROXY")
    if isinstance(untrusted := first(ssl.SSLCertVerificationError), ssl.SSLCertVerificationError):
        remedy = "if a private authority signed it, set suites.kfp.ca_bundle"
        return CallFailed(f"its certificate is not trusted ({untrusted.verify_message}): {remedy}", lasting=True)
    if first(ConnectionRefusedError):
        return CallFailed("the connection was refused: start the server, or correct suites.kfp.endpoint")
    if first(socket.gaierror):
        return CallFailed("its host name is not known: correct suites.kfp.endpoint")
    if first(TimeoutError):
        waited = "connection" if first(exceptions.ConnectTimeoutError) else "reply"
        cause = f"no {waited} came within {quantity(timeout, 's')} (suites.kfp.call_timeout)"
        return CallFailed(cause, timed_out=waited == "reply")
    if first(exceptions.ProtocolError, ssl.SSLEOFError):
        return CallFailed("the connection was dropped before a whole reply came")
    if first(ssl.SSLError):
        return CallFailed(f"TLS failed ({chain[-1]}): if the server speaks plain HTTP, write http:// in the endpoint")
    return CallFailed(f"it can't be reached ({chain[-1]})")


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    """The error and its causes, down to the first OSError. Anything beyond that is unrelated context."""
    while error:
        yield error
        if isinstance(error, OSError):
            return
        error = error.__cause__ or error.__context__
