"""Keeps secrets out of text that is stored or logged."""

import json
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

_ADDRESS = re.compile(r"[a-z+]+://[^\s'\"]+")
_LOGIN = re.compile(r"(?<=://)(?:(?<!ssh://)[^/\s'\"]+|[^/\s'\":]*:[^/\s'\"]+)@")  # a bare SSH user is no secret
_QUERY = re.compile(r"(https?://[^\s'\"?]+)\?[^\s'\"#]*=[^\s'\"#]*")
SHORTEST_SECRET = 6  # masking anything shorter would blank out ordinary words and numbers


def without_login(text: str) -> str:
    """Drop `user:password@`, `token@` and the query, which may hold a token, from every address in the text."""
    return _QUERY.sub(r"\1", _LOGIN.sub("", text))


def with_login(text: str, sources: Iterable[str]) -> str:
    """Put back what `without_login` dropped, from the addresses in `sources`."""
    for address in (urlsplit(found) for source in sources for found in _ADDRESS.findall(source)):
        host = address.netloc.rpartition("@")[2]
        if address.query and "?" not in text:
            text = text.replace(host + address.path, f"{host}{address.path}?{address.query}")
        text = text.replace(f"{address.scheme}://{host}/", f"{address.scheme}://{address.netloc}/")
    return text


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Also replaces what UTF-8 can't hold, such as the bytes of a badly encoded file name."""
    # A secret may be printed as JSON, and one of several lines may be printed in part.
    spellings = {each.strip() for secret in secrets for each in (secret, json.dumps(secret)[1:-1], *secret.split("\n"))}
    for secret in sorted(spellings, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return without_login(text).encode(errors="replace").decode()
