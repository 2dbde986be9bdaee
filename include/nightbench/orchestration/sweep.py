"""The tasks of the sweep DAG. They call `nightbench.operations.sweep`."""

import logging
from datetime import timedelta
from typing import Any, get_args

from airflow.providers.standard.sensors.python import PythonSensor
from airflow.sdk import BaseOperator, Param, get_current_context, task
from airflow.sdk.definitions.param import ParamsDict
from airflow.sdk.exceptions import AirflowFailException

from nightbench.model.errors import InputError
from nightbench.model.run import Preset
from nightbench.model.sweep import SweepRequest
from nightbench.orchestration.wiring import AFTER_THE_NIGHT, log_outcome, task_context, task_defaults, this_dag_run
from nightbench.settings import Settings
from nightbench.suites.contract import SubjectSettings

log = logging.getLogger(__name__)

_BETWEEN_BATCHES = timedelta(seconds=20)
"""A worker may take five seconds to report a batch's end. If the next is queued before that, Airflow fails the try."""
_LONGEST = timedelta(days=30)


def parameters(settings: Settings) -> ParamsDict:
    suites = [name for name in settings.enabled if isinstance(settings.suites[name], SubjectSettings)]
    text = ["null", "string"]
    return ParamsDict(
        {
            "suite": Param(
                "joblib" if "joblib" in suites else next(iter(suites), ""),
                type="string",
                enum=suites or [""],
                title="Suite",
                description="Only those whose subject can be built again are listed.",
            ),
            "releases": Param(
                None,
                type=text,
                title="Releases",
                description="Such as `joblib>=1.3`, or `>=1.3` for the subject's first package. Give this or Commits.",
            ),
            "commits": Param(
                None,
                type=text,
                title="Commits",
                description="Such as `v1.0..main`: those after the first and up to the second, along first parents.",
            ),
            "steps": Param(
                None,
                type=["null", "integer"],
                minimum=2,
                title="Steps",
                description="Measure this many, evenly spread, and narrow where they differ. Empty measures all.",
            ),
            "only": Param(
                None,
                type=["null", "array"],
                items={"type": "string"},
                title="Only",
                description="Globs of the benchmarks to measure, one on each line. Empty measures all.",
            ),
            "preset": Param(
                settings.airflow.preset,
                type="string",
                enum=list(get_args(Preset)),
                title="Preset",
                description="The points join the series of nights at this preset.",
            ),
            "force": Param(
                False, type="boolean", title="Force", description="Measure again what earlier sweeps have measured."
            ),
        }
    )


def defaults(settings: Settings) -> dict[str, Any]:
    retry_delay = timedelta(seconds=settings.airflow.retry_delay)
    return task_defaults(settings) | AFTER_THE_NIGHT | {"retries": 2, "retry_delay": retry_delay}


@task.branch(retries=0)
def check() -> str:
    """Checks the form and the store, and picks the task on the suite's queue."""
    from nightbench.experiments.sweep.planning import check_request
    from nightbench.publishing.sweeps import SweepReporter

    context, request = task_context(), _request()
    with SweepReporter(context, request, this_dag_run()).showing_failure():
        check_request(context.settings, request)
    context.store.objects.check()
    queue = next((queue for queue, names in context.settings.queues.items() if request.suite in names), None)
    log_outcome(f"The request to sweep {request.suite} over {request.releases or request.commits} is in order.")
    return f"measure.{queue}" if queue else "measure"


def measure(settings: Settings, **options: Any) -> list[BaseOperator]:
    """One task for each queue. It is a sensor, since Airflow frees a rescheduled sensor's slot in the pool."""
    options |= {"mode": "reschedule", "poke_interval": _BETWEEN_BATCHES, "timeout": _LONGEST, "doc_md": _batch.__doc__}
    return [
        PythonSensor(task_id="measure", python_callable=_batch, **options),
        *(
            PythonSensor(task_id=f"measure.{queue}", python_callable=_batch, queue=queue, **options)
            for queue in settings.queues
        ),
    ]


def _batch() -> bool:
    """Measures for `airflow.sweep_batch` at a time, and gives the pool back in between. Its log ends with the steps."""
    from nightbench.operations.sweep import next_batch, page_address
    from nightbench.report.sweep import remarks, steps_table

    context = task_context()
    try:
        sweep = next_batch(context, _request(), this_dag_run())
    except InputError as error:  # a retry would be refused alike
        raise AirflowFailException(context.explain(error)) from None
    if not sweep.finished:
        log.info("This batch is over. The sweep goes on when the pool is free.")
        return False
    for row in steps_table(sweep).rows:
        log.info("%s, %s: %s %s went from %s to %s (%s, %s)", *row)
    *notes, outcome = remarks(sweep)
    for note in notes:
        log.info("%s", note)
    log_outcome(f"{outcome} Report: {page_address(context, sweep)}")
    return True


def _request() -> SweepRequest:
    params = dict(get_current_context()["params"])
    return SweepRequest.model_validate(params | {"only": sorted(set(filter(None, params["only"] or ())))})
