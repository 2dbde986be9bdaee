"""Runs the nightly DAG once in this process, as `airflow dags test` does. `nightbench nightly` starts it.

Usage: python -m nightbench.orchestration.once PRESET PROGRESS_DESCRIPTOR OUTCOME_FILE
"""

import gc
import json
import logging
import os
import sys
from pathlib import Path


def main(preset: str, descriptor: str, outcome: str) -> None:
    gc.set_threshold(200_000)  # Airflow's imports make a million objects that stay, and each collection visits them
    from airflow.utils import db
    from airflow.utils.cli import get_bagged_dag

    from nightbench.orchestration.wiring import dag_id, deployed_settings

    db.initdb()
    dag = get_bagged_dag(bundle_names=None, dag_id=dag_id(deployed_settings(), "nightly"))
    progress = logging.getLogger("nightbench")
    progress.setLevel(logging.INFO)
    progress.addHandler(logging.StreamHandler(os.fdopen(int(descriptor), "w")))
    dag_run = dag.test(run_conf={"preset": preset})
    failed = [each.task_id for each in dag_run.get_task_instances() if each.state == "failed"]
    Path(outcome).write_text(json.dumps({"dag_id": dag.dag_id, "run_id": dag_run.run_id, "failed": failed}))


if __name__ == "__main__":
    main(*sys.argv[1:])
    sys.stdout.flush()
    os._exit(0)  # taking Airflow apart would take seconds
