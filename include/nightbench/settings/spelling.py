"""Suggestions for mistyped names."""

from collections.abc import Iterable
from difflib import get_close_matches


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    return next(iter(get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)), None)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    choices = list(known)
    match = nearest(word, choices)
    return f"did you mean {match!r}?" if match else f"the choices are {', '.join(choices)}"
