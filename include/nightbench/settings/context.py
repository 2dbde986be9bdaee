"""What every step needs: the settings, the store, and a way to look up connections."""

import os
from dataclasses import dataclass, field
from typing import Self

from nightbench.model.connection import Connection, Connections, no_connections
from nightbench.model.credentials import secrets_in
from nightbench.model.errors import explain
from nightbench.model.redaction import redact
from nightbench.settings import Settings, load_settings
from nightbench.store.access import S3Access
from nightbench.store.locations import open_objects
from nightbench.store.store import Store
from nightbench.suites.contract import SuiteSettings


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    s3: S3Access
    connections: Connections = no_connections
    secrets: set[str] = field(default_factory=set, repr=False)
    """Grows with each connection that is looked up."""
    earlier_values: set[str] = field(default_factory=set, repr=False)
    """Hidden settings that earlier subjects are built with. They may be secrets too."""

    @classmethod
    def open(cls, settings: Settings | None = None, connections: Connections = no_connections) -> Self:
        settings = settings or load_settings()
        secrets = settings.secrets() | secrets_in(os.environ)

        def look_up(conn_id: str) -> Connection | None:
            if connection := connections(conn_id):
                secrets.update([connection.password or "", *secrets_in(connection.extra)])
            return connection

        s3 = settings.s3.with_connection(look_up)
        return cls(settings, Store(open_objects(settings.store_location, s3)), s3, look_up, secrets)

    @property
    def known_secrets(self) -> set[str]:
        """Without the values that are only masked in case they are one."""
        sections = self.settings.suites.values()
        certain = secrets_in(os.environ).union(*map(SuiteSettings.secrets, sections))
        return self.secrets.difference(*(each.secrets() for each in sections)) | certain

    def redact(self, text: str) -> str:
        return redact(text, self.secrets | self.earlier_values)

    def explain(self, error: BaseException) -> str:
        """An error's cause, safe to store."""
        return self.redact(explain(error))
