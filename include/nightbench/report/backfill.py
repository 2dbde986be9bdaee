"""The page of one backfill: its progress, and then its result."""

from collections.abc import Mapping

from nightbench.model.backfill import BackfillRun, ClusterProgress
from nightbench.model.document import digest
from nightbench.report.clusters import ClusterComparison, render_comparison


def render_backfill(run: BackfillRun, said: Mapping[str, ClusterProgress], comparison: ClusterComparison | None) -> str:
    """It is served from the folder above reports/."""
    names = run.clusters if said or run.state != "success" else ()  # earlier releases kept no progress
    rows = [_row(run, said.get(name) or ClusterProgress(cluster=name, status="waiting")) for name in names]
    if comparison:  # the rows name this backfill's failures, so only those that date some figures are repeated
        shown = {each.name for each in comparison.clusters}
        comparison = comparison.but(failures={name: why for name, why in comparison.failures.items() if name in shown})
    return render_comparison(
        "backfill.html",
        comparison,
        root="reports/",
        folder="reports/clusters/",
        run=run,
        rows=rows,
        stamp=digest(run, rows, comparison),
    )


def _row(run: BackfillRun, said: ClusterProgress) -> ClusterProgress:
    """A task that was killed, or that never started, has not said how it ended."""
    if not run.has_ended or said.status in ("ok", "failed"):
        return said
    return said.but(status="missing", remark="Its task did not say how it ended: see the logs in Airflow.")
