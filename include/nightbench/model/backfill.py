"""How far one run of the backfill DAG is."""

from typing import Literal

from nightbench.model.document import Document, Value

ClusterStatus = Literal["waiting", "running", "ok", "failed", "missing"]


class ClusterProgress(Document):
    """What a backfill's task last said of one cluster."""

    cluster: str
    status: ClusterStatus
    remark: str = ""


class BackfillRun(Value):
    """What Airflow knows of a backfill. Only it can tell that a task was killed, or that a run was stopped."""

    state: Literal["queued", "running", "success", "failed"]
    clusters: tuple[str, ...]
    is_paused: bool = False

    @property
    def has_ended(self) -> bool:
        return self.state in ("success", "failed")
