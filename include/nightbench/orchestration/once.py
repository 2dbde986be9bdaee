"""Runs the nightly DAG once in this process, as `airflow dags test` does. `nightbench nightly` starts it.

Usage: python -m nightbench.orchestration.once PRESET PROGRESS_DESCRIPTOR OUTCOME_FILE
"""

import json
import logging
import os
import sys
from pathlib import Path

from airflow.utils import db
from airflow.utils.cli import get_bagged_dag

from nightbench.orchestration.wiring import dag_id, deployed_settings


def main(preset: str, descriptor: str, outcome: str) -> None:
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
