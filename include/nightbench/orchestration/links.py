"""Addresses inside the Airflow UI."""

from typing import Any
from urllib.parse import urlencode, urlsplit

from airflow.sdk import DAG, BaseOperator, BaseOperatorLink
from airflow.sdk.configuration import conf

MOUNT = "/nightbench"


def address(path: str) -> str:
    """From the host's root, which Airflow itself may be some way below."""
    return urlsplit(conf.get("api", "base_url", fallback=None) or "").path.rstrip("/") + MOUNT + path


class ReportLink(BaseOperatorLink):
    name = "Report"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return address("/run?" + urlencode({"dag": ti_key.dag_id, "run": ti_key.run_id, "task": ti_key.task_id}))


def link_tasks(dag: DAG) -> None:
    """A mapped task has the links of its operator's class."""
    for task in dag.tasks:
        if isinstance(task, BaseOperator):
            task.operator_extra_links = (ReportLink(),)
