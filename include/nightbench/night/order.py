"""A whole night without Airflow: the DAG's steps, in the DAG's order."""

import logging
from collections.abc import Callable

from nightbench.model.errors import InputError, NightbenchError, StoreError
from nightbench.model.result import Result
from nightbench.model.run import Run
from nightbench.model.summary import NightOutcome, Summary
from nightbench.night.begin import begin
from nightbench.night.confirm import confirm
from nightbench.night.measure import measure_suite
from nightbench.night.notify import notify
from nightbench.night.report import write_report
from nightbench.publishing.setbacks import if_possible, record_failure
from nightbench.settings.context import Context

log = logging.getLogger(__name__)


def run_night(context: Context, run: Run, measured: Callable[[Result], None] = lambda _: None) -> NightOutcome:
    run = begin(context, run)
    try:
        summary = _up_to_the_report(context, run, measured)
    except StoreError:
        raise
    except BaseException as error:
        reason = f"It ended early: {context.explain(error)}" if isinstance(error, Exception) else "It was stopped."
        with if_possible(context):
            record_failure(context.store, run, reason)
        raise
    try:
        notify(context, summary)
    except NightbenchError as error:
        return NightOutcome(summary, str(error))
    return NightOutcome(summary)


def _up_to_the_report(context: Context, run: Run, measured: Callable[[Result], None]) -> Summary:
    for name in run.suites:
        try:
            measured(measure_suite(context, run, name))
        except InputError:
            raise
        except NightbenchError as error:
            log.warning("%s: %s", name, context.explain(error))
    try:
        confirm(context, run)
    except Exception as error:
        log.warning("The suspects were not checked: %s", context.explain(error))
    return write_report(context, run)
