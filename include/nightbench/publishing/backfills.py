"""Keeps each backfill's progress, and draws its page from that."""

from nightbench.model.backfill import BackfillRun, ClusterProgress
from nightbench.model.document import digest
from nightbench.model.run import AirflowRun
from nightbench.store import keys
from nightbench.store.store import Store


def record_progress(store: Store, airflow: AirflowRun, progress: ClusterProgress) -> None:
    store.put(_key(airflow, progress.cluster), progress)


def backfill_page(store: Store, airflow: AirflowRun, run: BackfillRun) -> bytes:
    from nightbench.report.backfill import render_backfill
    from nightbench.report.clusters import ClusterComparison

    said = {name: found for name in run.clusters if (found := store.find_intact(_key(airflow, name), ClusterProgress))}
    has_result = run.state == "success" or (run.has_ended and any(each.status == "ok" for each in said.values()))
    comparison = store.find_intact(keys.CLUSTER_COMPARISON, ClusterComparison) if has_result else None
    return render_backfill(run, said, comparison).encode()


def _key(airflow: AirflowRun, cluster: str) -> str:
    """Digests, since either name may hold characters that a key can't."""
    return keys.backfill_progress(digest(airflow.origin), digest(cluster))
