"""What every DAG takes from the settings, and what every task takes from Airflow."""

import logging
import os
from typing import Any

from airflow.sdk import Connection as AirflowConnection
from airflow.sdk import get_current_context
from airflow.sdk.configuration import conf
from airflow.sdk.exceptions import AirflowNotFoundException

from nightbench.model.connection import Connection
from nightbench.model.credentials import secrets_in
from nightbench.model.errors import InputError
from nightbench.model.run import AirflowRun
from nightbench.settings import Settings, load_settings
from nightbench.settings.context import Context
from nightbench.settings.loading import is_sure_of_its_store, sound_settings
from nightbench.settings.schema import LOCAL_AIRFLOW, POOL

__all__ = ["AFTER_THE_NIGHT", "POOL", "dag_id", "deployed_settings", "task_context", "task_defaults"]

log = logging.getLogger(__name__)

AFTER_THE_NIGHT = {"priority_weight": 1, "weight_rule": "absolute"}
"""Below the nightly's priority, so that a night goes ahead of other tasks that wait for the pool."""

_SECRET_OPTIONS = (("core", "fernet_key"), ("api", "secret_key"), ("api_auth", "jwt_secret"))
"""They may be in airflow.cfg, and so in no variable."""


def deployed_settings() -> Settings:
    """The settings that shape the DAGs. A mistake is left to the first task: a DAG that is gone tells nobody."""
    try:
        settings = load_settings()
    except InputError:
        return sound_settings()
    return _for_this_airflow(settings)


def _for_this_airflow(settings: Settings) -> Settings:
    """In someone else's Airflow the defaults would give a green night of stand-ins in a throwaway folder."""
    if os.environ.get(LOCAL_AIRFLOW):
        return settings
    if settings.file is None:
        raise InputError(
            "nightbench has no settings: set NIGHTBENCH_CONFIG to nightbench.toml in every Airflow service"
        )
    if settings.store is None:
        raise InputError(f"{settings.file} sets no `store`: give one that every Airflow worker reaches, such as s3://…")
    return settings


def dag_id(settings: Settings, name: str) -> str:
    return settings.airflow.dag_prefix + name


def task_defaults(settings: Settings) -> dict[str, Any]:
    placement = {"queue": settings.airflow.queue, "executor_config": settings.airflow.executor_config}
    return {"owner": "nightbench"} | {key: value for key, value in placement.items() if value}


def log_outcome(text: str) -> None:
    log.info("Outcome: %s", text)


def this_dag_run() -> AirflowRun:
    run = get_current_context()["dag_run"]
    return AirflowRun(dag_id=run.dag_id, run_id=run.run_id)


def task_context() -> Context:
    return _opened(_for_this_airflow(load_settings()))


def context_despite_mistakes() -> Context:
    """For the message that says that there is no report."""
    return _opened(deployed_settings())


def has_the_real_store(despite_mistakes: Context) -> bool:
    """False where a mistake in the settings may have hidden it."""
    return is_sure_of_its_store() and bool(despite_mistakes.settings.store or os.environ.get(LOCAL_AIRFLOW))


def _opened(settings: Settings) -> Context:
    context = Context.open(settings, _connection)
    context.secrets.update(secrets_in({key: conf.get(section, key, fallback="") for section, key in _SECRET_OPTIONS}))
    if (conn_id := context.settings.s3.conn_id) and not context.connections(conn_id):
        raise InputError(f"s3.conn_id names the connection {conn_id!r}, which Airflow does not have")
    return context


def _connection(conn_id: str) -> Connection | None:
    try:
        found = AirflowConnection.get(conn_id)
    except AirflowNotFoundException:
        return None
    return Connection(
        found.host, found.port, found.schema, found.login, found.password, found.extra_dejson, found.conn_type
    )
