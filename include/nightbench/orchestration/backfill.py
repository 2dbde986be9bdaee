"""The tasks of the trace_backfill DAG. Each calls a function of `nightbench.operations.backfill`."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, get_args

from airflow.sdk import Context, Param, get_current_context, task
from airflow.sdk.definitions.param import ParamsDict
from airflow.sdk.exceptions import AirflowFailException, AirflowRescheduleException, AirflowRuntimeError

from nightbench.harness.giving_way import GaveWay
from nightbench.model.backfill import ClusterProgress, ClusterStatus
from nightbench.model.errors import InputError, StoreError
from nightbench.model.units import count
from nightbench.operations import backfill
from nightbench.orchestration.spark import SparkStepOperator
from nightbench.orchestration.wiring import (
    AFTER_THE_NIGHT,
    dag_id,
    log_outcome,
    task_context,
    task_defaults,
    this_dag_run,
)
from nightbench.publishing.backfills import record_progress
from nightbench.publishing.messages import report_address
from nightbench.settings import Settings
from nightbench.store import keys
from nightbench.store.store import Store
from nightbench.suites.trace.backfill.results import result_key, write_comparison
from nightbench.suites.trace.settings import EngineChoice
from nightbench.suites.trace.spark.submission import Submit

HERE, REMOTE = "cluster", "remote_cluster"
"""The ids of the two mapped tasks. A pool is fixed when the DAG is parsed, before the master can be looked up."""

PRIORITY = AFTER_THE_NIGHT["priority_weight"]
_AFTER_GIVING_WAY = timedelta(minutes=1)
_ENGINE_NAMES = {"spark": "Spark", "duckdb": "DuckDB"}


def parameters(settings: Settings) -> ParamsDict:
    known = backfill.known_clusters(settings)
    clusters = Param(
        [],
        type="array",
        items={"type": "string", "enum": list(known)},
        minItems=1,
        examples=list(known),
        values_display={name: f"{name} ({place})" for name, place in known.items()},
        title="Clusters",
        description="A real cluster takes hours. The synthetic ones take a minute, and need no data.",
    )
    engine = Param(
        backfill.trace_settings(settings).engine,
        type="string",
        enum=list(get_args(EngineChoice)),
        title="Engine",
        description="Both give the same totals. spark needs Java, duckdb does not, and auto takes Spark if it can run.",
    )
    force = Param(False, type="boolean", title="Force", description="Run even those whose input is unchanged.")
    return ParamsDict({"clusters": clusters, "engine": engine, "force": force})


def defaults(settings: Settings) -> dict[str, Any]:
    return (
        task_defaults(settings)
        | AFTER_THE_NIGHT
        | {
            "retries": settings.suites["trace"].retries,
            "retry_delay": timedelta(seconds=settings.airflow.retry_delay),
        }
    )


def _report(store: Store, name: str, status: ClusterStatus, remark: str = "") -> None:
    """Tell the run's Report tab. A store that fails here must neither stop the work nor hide another error."""
    with suppress(StoreError):
        record_progress(store, this_dag_run(), ClusterProgress(cluster=name, status=status, remark=remark))


def _chosen(here: bool) -> list[str]:
    context, airflow = task_context(), get_current_context()
    names: list[str] = []
    try:
        context.store.objects.check()
        names = backfill.check_clusters(context.settings, airflow["params"]["clusters"])
        engine = backfill.backfill_engine(context.settings, airflow["params"]["engine"])
        chosen = [name for name in names if backfill.runs_here(context, name, engine) == here]
    except InputError as error:
        for name in names:
            _report(context.store, name, "failed", context.explain(error))
        raise AirflowFailException(context.explain(error)) from None
    for name in chosen:  # a run that was cleared still has what its last try said
        _report(context.store, name, "waiting")
    log_outcome(f"To run on {'this host' if here else 'the remote master'}: {', '.join(chosen) or 'none'}.")
    return chosen


@task(show_return_value_in_logs=False)
def choose() -> list[str]:
    """Checks the choice and the store, and lists the clusters that will run on this host."""
    return _chosen(here=True)


@task(show_return_value_in_logs=False)
def choose_remote() -> list[str]:
    """Lists the clusters that go to a remote master."""
    return _chosen(here=False)


def spark(task_id: str, names: Any, **options: Any) -> Any:
    """It has no execution_timeout: `backfill_timeout` starts once the cluster has the host to itself."""
    each = SparkStepOperator.partial(task_id=task_id, step=_cluster, map_index_template="{{ task.item }}", **options)
    return each.expand(item=names)


def _night_is_on(airflow: Context, nightly: str) -> bool:
    """A paused DAG's run stays `running`, but starts no task. One that is still at work holds the host's lock."""
    with suppress(AirflowRuntimeError):  # as while the API server restarts; it is asked again soon
        task = airflow["ti"]
        return task.get_dr_count(nightly, states=["running"]) > 0 and not task.get_dag(nightly).is_paused
    return False


def _cluster(airflow: Context, submit: Submit, name: str) -> str:
    context, params = task_context(), airflow["params"]
    report = partial(_report, context.store, name)
    night_is_on = partial(_night_is_on, airflow, dag_id(context.settings, "nightly"))
    try:
        engine = backfill.backfill_engine(context.settings, params["engine"])
        report("running", f"On {_ENGINE_NAMES[engine]}, since {datetime.now(UTC):%Y-%m-%d %H:%M} UTC.")
        done = backfill.backfill_until_wanted(context, name, params["force"], engine, submit, night_is_on)
    except GaveWay:
        log_outcome(outcome := f"{name} gives way to a night or other timed work, and goes on by itself afterwards.")
        report("waiting", outcome)
        raise AirflowRescheduleException(datetime.now(UTC) + _AFTER_GIVING_WAY) from None  # type: ignore[no-untyped-call]
    except Exception as error:
        report("failed", context.explain(error))
        if isinstance(error, InputError):  # a retry would read the same bad input
            raise AirflowFailException(str(error)) from None
        raise
    rows = count(done.usage.quality.rows, "row")
    added = f"Added up {rows} of {name} on {_ENGINE_NAMES[engine]}."
    log_outcome(outcome := f"{name} is unchanged, so its result of {rows} stands." if done.skipped else added)
    report("ok", outcome)
    return done.key


@task(trigger_rule="all_done", show_return_value_in_logs=False)
def compare() -> str:
    """Writes the page that compares all stored clusters. As the only leaf, it is red if a chosen one has no result."""
    context, airflow = task_context(), get_current_context()
    chosen = list(dict.fromkeys(airflow["params"]["clusters"]))
    if not chosen:
        raise AirflowFailException("No cluster was chosen: trigger the DAG with one or more")
    stored = {key for mapped in (HERE, REMOTE) for key in _outputs(airflow, mapped)}
    unfinished = [name for name in chosen if result_key(name) not in stored]
    page = write_comparison(context.store, unfinished)
    have = f"{len(chosen) - len(unfinished)} of {count(len(chosen), 'chosen cluster')}"
    log_outcome(f"There are results for {have}. Comparison: {report_address(context, page.removeprefix(keys.REPORTS))}")
    if unfinished:
        raise AirflowFailException(f"No result for {', '.join(unfinished)}: the page and the tasks' logs say why")
    return page


def _outputs(airflow: Context, task_id: str) -> list[str]:
    pulled = airflow["ti"].xcom_pull(task_ids=task_id)
    return [pulled] if isinstance(pulled, str) else list(pulled or ())
