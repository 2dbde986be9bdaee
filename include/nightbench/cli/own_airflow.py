"""Asks the user's own Airflow through its CLI, if this shell is set up for one."""

import json
import os
import subprocess
from dataclasses import dataclass
from typing import Any

from nightbench.cli.local_airflow import AIRFLOW
from nightbench.harness.processes import Workspace
from nightbench.model.connection import Connection
from nightbench.model.errors import NightbenchError
from nightbench.night.doctor import Caveat
from nightbench.settings.schema import POOL

_SIGNS = ("AIRFLOW_HOME", "AIRFLOW_CONFIG", "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN")
_CREATE = f"airflow pools set {POOL} 1 'timed work'"


@dataclass(frozen=True)
class OwnAirflow:
    space: Workspace

    @property
    def is_set_up(self) -> bool:
        return any(name in os.environ for name in _SIGNS)

    def check_pool(self) -> str:
        if not self.is_set_up:
            return "This shell is set up for no Airflow; `nightly` and `up` need none, and make the pool themselves"
        pools = self._ask("pools", "list")
        if pools is None:
            raise Caveat(f"Airflow's database can't be asked from here. Where it can, run: {_CREATE}")
        slots = next((int(each["slots"]) for each in pools if each["pool"] == POOL), None)
        if slots != 1:
            problem = "is missing, so no suite is ever scheduled" if slots is None else f"has {slots} slots, not one"
            raise NightbenchError(f"The pool {POOL} {problem}. Run: {_CREATE}")
        return f"{POOL} has one slot"

    def connection(self, conn_id: str) -> Connection | None:
        if not (self.is_set_up and (found := self._ask("connections", "get", conn_id))):
            return None
        row = {key: None if value in ("None", "") else value for key, value in found[0].items()}
        port = int(row["port"]) if row["port"] else None
        extra = row["extra_dejson"] or {}
        return Connection(row["host"], port, row["schema"], row["login"], row["password"], extra, row["conn_type"])

    def _ask(self, *arguments: str) -> list[dict[str, Any]] | None:
        # Through a pipe, not the workspace's log file: the answer may hold a password.
        command, env = [*AIRFLOW, *arguments, "--output", "json"], os.environ | self.space.marker
        try:
            printed = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120, check=True).stdout
            rows: list[dict[str, Any]] = json.loads(printed.strip().splitlines()[-1])
        except (subprocess.SubprocessError, ValueError, IndexError):
            return None
        return rows
