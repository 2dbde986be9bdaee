"""An Airflow connection, in a form that needs no Airflow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Connection:
    host: str | None = None
    port: int | None = None
    scheme: str | None = None
    login: str | None = None
    password: str | None = field(default=None, repr=False)
    extra: Mapping[str, Any] = field(default_factory=dict, repr=False)
    kind: str | None = None
    """Airflow's connection type."""


Connections = Callable[[str], Connection | None]
"""Looks a connection up by its id."""


def no_connections(_: str) -> None:
    """The look-up outside Airflow."""
