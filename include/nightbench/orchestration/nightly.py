"""The tasks of the nightly DAG. Each calls a step of `nightbench.night`, and only store keys pass between them."""

from collections.abc import Callable, Collection
from datetime import timedelta
from functools import partial
from pathlib import PurePosixPath
from typing import Any, get_args

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import BaseOperator, Param, get_current_context
from airflow.sdk.definitions.mappedoperator import MappedOperator
from airflow.sdk.definitions.param import ParamsDict
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.run import Preset, Run, Trigger
from nightbench.model.summary import Receipt, Summary
from nightbench.orchestration.links import ReportLink
from nightbench.orchestration.wiring import (
    context_despite_mistakes,
    deployed_settings,
    has_the_real_store,
    log_outcome,
    task_context,
    task_defaults,
    this_dag_run,
)
from nightbench.report import outcomes
from nightbench.settings import Settings
from nightbench.settings.context import Context
from nightbench.store import keys

PRIORITY = 100
"""Above the backfill's, so that a night goes ahead of clusters that wait for the pool."""

_QUIET: dict[str, Any] = {"show_return_value_in_logs": False}
"""A log ends with the task's outcome, and not with a store key."""


def parameters(settings: Settings) -> ParamsDict:
    suites = Param(
        list(settings.enabled),
        type="array",
        items={"type": "string", "enum": list(settings.enabled)},
        examples=list(settings.enabled),
        minItems=1,
        title="Suites",
        description="The suites to measure. The others are skipped.",
    )
    preset = Param(
        settings.airflow.preset,
        type="string",
        enum=list(get_args(Preset)),
        title="Preset",
        description="smoke takes minutes and keeps series of its own; full takes hours.",
    )
    return ParamsDict({"suites": suites, "preset": preset})


def defaults(settings: Settings) -> dict[str, Any]:
    return task_defaults(settings) | {
        "priority_weight": PRIORITY,
        "weight_rule": "absolute",
        "retries": 2,
        "retry_delay": timedelta(seconds=settings.airflow.retry_delay),
    }


def step(function: Callable[[], str | None], **options: Any) -> BaseOperator:
    name = function.__name__
    return PythonOperator(task_id=name, python_callable=function, doc_md=function.__doc__, **_QUIET, **options)


def suite(settings: Settings, name: str, **options: Any) -> BaseOperator:
    """It has no execution_timeout: the suite's own timeout starts once it has the host to itself."""
    declared = settings.suite(name)
    options |= {"task_id": name, "retries": declared.settings.retries, "doc_md": declared.description}
    options |= {"queue": queue} if (queue := declared.settings.queue) else {}
    if queue in settings.queues:  # it need not wait for other machines, and the host's lock keeps it alone on its own
        options.pop("pool", None)
    if declared.uses_spark:
        from nightbench.orchestration.spark import SparkStepOperator

        return SparkStepOperator(step=lambda _, submit: _measure(name, submit), **options)
    return PythonOperator(python_callable=partial(_measure, name), **_QUIET, **options)


class ScreeningOperator(PythonOperator):
    operator_extra_links = (ReportLink(),)


def screenings(settings: Settings, **options: Any) -> list[MappedOperator]:
    """The tasks that run the experiments side by side: `analysis.workers` for each queue. With one, `confirm` does."""
    if settings.analysis.workers == 1 and not settings.queues:
        return []
    own = {name for names in settings.queues.values() for name in names}
    places: dict[str, tuple[list[str], dict[str, Any]]] = {
        "screen.default": ([name for name in settings.enabled if name not in own], {}),
        **{f"screen.on-{queue}": (names, {"queue": queue}) for queue, names in settings.queues.items()},
    }
    return [
        ScreeningOperator.partial(
            task_id=task, python_callable=_screen, doc_md=_screen.__doc__, **_QUIET, **place, **options
        ).expand(op_args=[[names, number, settings.analysis.workers] for number in range(settings.analysis.workers)])
        for task, (names, place) in places.items()
        if names
    ]


def confirm_on_queues(settings: Settings, **options: Any) -> list[BaseOperator]:
    """For DAG files of 0.1.0, in place of `screenings`: a `confirm` for each queue that a suite has of its own."""
    return [
        PythonOperator(
            task_id=f"confirm.{queue}",
            python_callable=partial(_confirm, names),
            queue=queue,
            doc_md=confirm.__doc__,
            **_QUIET,
            **options,
        )
        for queue, names in settings.queues.items()
    ]


def begin() -> str:
    """Checks the settings and the store, and opens the run."""
    from nightbench.night.begin import begin, plan_run

    context, params = task_context(), get_current_context()["params"]
    planned = plan_run(context, params["preset"], params["suites"], trigger=_trigger(), airflow=this_dag_run())
    run = begin(context, planned)
    log_outcome(outcomes.begun(run))
    return keys.run_record(run.id)


def _measure(name: str, submit_spark: Callable[[Any], None] | None = None) -> str:
    from nightbench.night.measure import measure_suite

    context, run = _opened()
    if name not in run.suites:
        raise AirflowSkipException(f"{name} was not chosen for this run")
    result = measure_suite(context, run, name, submit_spark)
    if any(context.store.objects.entries(keys.report(run.id, ""))):  # it was cleared, perhaps without its downstream
        from nightbench.night.report import write_report

        write_report(context, run)
    log_outcome(outcomes.measured(result))
    if result.status != "ok":
        raise NightbenchError(f"{name} is {result.status}: {result.reason}")
    return keys.attempt_folder(run.id, name, result.attempt) + keys.RESULT


def analyse() -> str:
    """Adds the results to the history, and finds the suspects."""
    from nightbench.night.analyse import analyse

    ledger = analyse(*_opened())
    log_outcome(outcomes.analysed(ledger))
    return keys.findings(ledger.run)


def _screen(suites: Collection[str], number: int, among: int) -> None:
    """Runs one worker's share of the experiments, on a machine of the kind that measured their suites."""
    from nightbench.experiments.shares import Share
    from nightbench.night.confirm import screen

    screen(*_opened(), suites, Share(number, among))
    log_outcome(f"Share {number + 1} of {among} of the experiments of {', '.join(suites)} is stored.")


def confirm() -> str:
    """Screens each changed subject, looks for causes and repeats suspects, unless `screen` has. Writes the findings."""
    settings, tasks = deployed_settings(), get_current_context()["dag"].task_ids
    if any(each.startswith("screen.") and each not in settings.suites for each in tasks):
        return _confirm(())
    elsewhere = {name for queue, names in settings.queues.items() if f"confirm.{queue}" in tasks for name in names}
    return _confirm(settings.suites.keys() - elsewhere)


def _confirm(suites: Collection[str]) -> str:
    from nightbench.night.confirm import confirm
    from nightbench.store.store import stored_experiments

    context, run = _opened()
    ledger = confirm(context, run, suites)
    log_outcome(outcomes.confirmed(ledger, stored_experiments(context.store, run.id)))
    return keys.findings(run.id)


def report() -> str:
    """Writes the summary, the plots and the pages, whatever became of the suites."""
    from nightbench.night.report import write_report
    from nightbench.publishing.messages import report_address

    context, run = _opened()
    summary = write_report(context, run)
    log_outcome(f"{summary.headline} Report: {report_address(context, f'{run.id}/index.html')}")
    return keys.summary(run.id)


def notify() -> str:
    """Sends the message by each channel that has not had it yet, or says that there is no report."""
    from nightbench.night.notify import notify, notify_of_no_report
    from nightbench.publishing.messages import report_address

    if not (key := _output_of("report")):
        context = context_despite_mistakes()
        reason = _why_it_failed(context, "report" if _output_of("begin") else "begin")
        link = report_address(context, "nights.html") if _record_failure(context, reason) else ""
        notify_of_no_report(context, f"Airflow run {get_current_context()['dag_run'].run_id}", reason, link)
        raise AirflowFailException("There is no report to send")
    context = task_context()
    sent = notify(context, summary := context.store.get(key, Summary))
    listed = (entry.key for entry in context.store.objects.entries(keys.receipts(summary.run)))
    earlier = {PurePosixPath(key).stem: found for key in listed if (found := context.store.find_intact(key, Receipt))}
    log_outcome(outcomes.notified(sent, context.settings.notify.has_channels, earlier))
    return key


def verdict() -> None:
    """The only leaf, so it decides the run's colour."""
    from nightbench.night.verdict import exit_code

    if not (key := _output_of("notify")):
        if _output_of("report"):  # notify may have ended before it could say why
            context = context_despite_mistakes()
            _record_failure(context, _why_it_failed(context, "notify"))
        raise AirflowFailException("The report could not be stored or sent: see the report and notify tasks")
    context = task_context()
    summary = context.store.get(key, Summary)
    if exit_code(summary, context.settings):
        raise AirflowFailException(summary.headline)
    log_outcome(f"The night is {summary.verdict}, and the run is green. {summary.headline}")


def _why_it_failed(context: Context, task: str) -> str:
    try:
        task_context()
    except InputError as error:
        return f"The settings have a mistake: {context.explain(error)}"
    return f"Its {task} task failed, and that task's log names the cause."


def _record_failure(context: Context, reason: str) -> bool:
    """Return whether the site now shows it. Nothing is written where a mistake may have hidden the real store."""
    from nightbench.night.begin import run_that_never_began
    from nightbench.publishing.setbacks import if_possible, record_failure

    with if_possible(context):
        if has_the_real_store(context):
            airflow, preset = this_dag_run(), get_current_context()["params"]["preset"]
            context.store.objects.check()
            run = context.store.run_of(airflow) or run_that_never_began(preset, _trigger(), airflow)
            record_failure(context.store, run, reason)
            return True
    return False


def _trigger() -> Trigger:
    return "scheduled" if get_current_context()["dag_run"].run_type == "scheduled" else "manual"


def _output_of(task: str) -> str | None:
    key: str | None = get_current_context()["ti"].xcom_pull(task_ids=task)
    return key


def _opened() -> tuple[Context, Run]:
    if not (key := _output_of("begin")):
        raise AirflowFailException("The run was never opened: see the begin task")
    context = task_context()
    return context, context.store.get(key, Run)
