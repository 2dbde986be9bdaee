"""Opens a run, once it is sure that results can be stored."""

import uuid
from collections.abc import Sequence
from datetime import UTC, datetime

from nightbench.measuring.spool import deliver_spooled
from nightbench.model.errors import InputError
from nightbench.model.run import AirflowRun, Preset, Run, Trigger, run_id
from nightbench.settings.context import Context
from nightbench.store import keys


def plan_run(
    context: Context,
    preset: Preset,
    suites: Sequence[str] | None = None,
    *,
    only: Sequence[str] = (),
    trigger: Trigger = "manual",
    airflow: AirflowRun | None = None,
) -> Run:
    """Return a new run of these suites, or of every enabled one. Nothing is stored yet."""
    settings = context.settings
    chosen = settings.enabled if suites is None else tuple(settings.suite(name).name for name in dict.fromkeys(suites))
    if not chosen:
        raise InputError("No suite is enabled or chosen, so there is nothing to measure")
    now = datetime.now(UTC)
    return Run(
        id=run_id(now, airflow.origin if airflow else uuid.uuid4().hex),
        started=now,
        preset=preset,
        trigger=trigger,
        suites=chosen,
        skipped={
            name: "not chosen for this run" if section.enabled else "disabled in the settings"
            for name, section in settings.suites.items()
            if name not in chosen
        },
        only=tuple(only),
        airflow=airflow,
    )


def begin(context: Context, run: Run) -> Run:
    """Store the run and return it. For a DAG run that was cleared, return the run that it opened before."""
    context.store.objects.check()
    context.store.deployment()
    deliver_spooled(context)
    if run.airflow and (earlier := context.store.run_of(run.airflow)):
        if not earlier.failure:
            return earlier
        run = run.but(id=earlier.id, started=earlier.started) if earlier.never_began else earlier.but(failure=None)
    context.store.put(keys.run_record(run.id), run)
    return run


def run_that_never_began(preset: Preset, trigger: Trigger, airflow: AirflowRun) -> Run:
    """For the record of a DAG run whose `begin` failed."""
    now = datetime.now(UTC)
    return Run(id=run_id(now, airflow.origin), started=now, preset=preset, trigger=trigger, suites=(), airflow=airflow)
