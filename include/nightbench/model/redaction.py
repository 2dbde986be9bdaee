"""Keeps secrets out of text that is stored or logged."""

import re
from collections.abc import Iterable

_LOGIN_IN_URL = re.compile(r"(?<=://)(?!git@)[^/\s@'\"]+@")
_SHORTEST_SECRET = 6  # masking anything shorter would blank out ordinary words and numbers


def without_login(text: str) -> str:
    """Drop `user:password@` and `token@` from every address in the text."""
    return _LOGIN_IN_URL.sub("", text)


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return without_login(text)
