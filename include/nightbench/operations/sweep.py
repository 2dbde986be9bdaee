"""Runs a sweep in batches, between which a night can go first, and draws its graphs."""

import time

from nightbench.experiments.sweep.batch import sweep_batch
from nightbench.model.errors import NightbenchError
from nightbench.model.run import AirflowRun
from nightbench.model.sweep import Sweep, SweepRequest
from nightbench.publishing.messages import report_address
from nightbench.publishing.site import write_site
from nightbench.publishing.sweeps import SweepReporter
from nightbench.report.addresses import suite_address, sweep_address
from nightbench.settings.context import Context
from nightbench.store.index import load_history

_GIVING_WAY = 0.2
"""Seconds in which a process that waits for the host's lock takes it."""


def next_batch(context: Context, request: SweepRequest, airflow: AirflowRun | None = None) -> Sweep:
    with (reporter := SweepReporter(context, request, airflow)).showing_failure():
        sweep = sweep_batch(context, request, context.settings.airflow.sweep_batch, reporter.show)
        if not sweep.finished:
            return sweep
        reporter.state = sweep
        if not sweep.placed:
            raise NightbenchError(f"No revision could be measured. {next(iter(sweep.skipped.values()))}")
        write_site(context.store, load_history(context.store))
        reporter.show(sweep)
    return sweep


def whole_sweep(context: Context, request: SweepRequest) -> Sweep:
    while not (sweep := next_batch(context, request)).finished:
        time.sleep(_GIVING_WAY)
    return sweep


def graphs_address(context: Context, suite: str) -> str:
    return report_address(context, suite_address(suite))


def page_address(context: Context, sweep: Sweep) -> str:
    return report_address(context, sweep_address(sweep.id))
