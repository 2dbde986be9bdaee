"""Reads Airflow's own record of a DAG run. Only the API server may: a task has no access to the database."""

from airflow.models.dagrun import DagRun
from airflow.utils.session import create_session

from nightbench.model.backfill import BackfillRun
from nightbench.model.run import AirflowRun


def backfill_run(airflow: AirflowRun) -> BackfillRun | None:
    with create_session(scoped=False) as session:
        found = next(iter(DagRun.find(dag_id=airflow.dag_id, run_id=airflow.run_id, session=session)), None)
        if found is None:
            return None
        clusters = dict.fromkeys((found.conf or {}).get("clusters", ()))
        return BackfillRun(state=found.state, clusters=tuple(clusters), is_paused=found.dag_model.is_paused)
