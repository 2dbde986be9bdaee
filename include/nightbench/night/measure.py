"""Runs one suite for one run, and stores its result whatever happens."""

import logging
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from nightbench.findings.needed import cache_limit
from nightbench.findings.replay import current_ledger
from nightbench.harness.deadline import Deadline, enforced
from nightbench.harness.testbed import describe_testbed
from nightbench.measuring.continuing import EarlierSeries
from nightbench.measuring.earlier_samples import EarlierSamples
from nightbench.measuring.jobs import Bench, alone_on_host
from nightbench.measuring.recorder import SuiteRecorder
from nightbench.measuring.spool import deliver_spooled, journalled
from nightbench.model.errors import NightbenchError
from nightbench.model.result import Result
from nightbench.model.run import Run
from nightbench.model.units import count
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from nightbench.suites.contract import IMPORTED_ENVIRONMENT, Selection

log = logging.getLogger(__name__)


def measure_suite(context: Context, run: Run, name: str, submit_spark: Callable[[Any], None] | None = None) -> Result:
    """A suite's failure is in the result that this returns; only a failure to store it is raised."""
    for result in deliver_spooled(context):
        if (result.run, result.suite, result.status) == (run.id, name, "ok"):
            return result  # an earlier try measured everything, and only the store was down
    suite = context.settings.suite(name)
    history = load_history(context.store, save=False)
    excluded = current_ledger(context.store).excluded
    memory = history.without([run.id, *excluded]).memory(name)
    deployment = context.store.deployment()

    with (
        alone_on_host(context, cache_limit(context)) as space,
        journalled(context, _blank(context, run, name)) as journal,
    ):
        log.info("Measuring %s (%s)", name, run.preset)
        testbed = journal.result.testbed.name
        earlier = EarlierSeries(history, name, testbed, suite.settings.rules)
        bench = Bench(context, suite, run.preset, space, Deadline(suite.settings.timeout), deployment, earlier=earlier)
        samples = EarlierSamples(context.store, history, journal.result, excluded)
        try:
            with enforced(bench.deadline):
                environment = bench.configured_subject()
                if imported := history.imported_environment(name, testbed, environment.subject.python):
                    memory[IMPORTED_ENVIRONMENT] = imported
                job = bench.job(
                    environment,
                    selection=Selection(globs=run.only),
                    memory=memory,
                    submit_spark=submit_spark,
                    earlier_samples=lambda found: samples.of(bench.as_point(found)),
                )
                SuiteRecorder(bench, job, journal).record_all(run)
        except Exception as error:
            if not isinstance(error, NightbenchError):
                log.debug("%s failed", name, exc_info=True)
            journal.close("failed", context.explain(error))
        except BaseException:
            journal.close("failed", "Its task was stopped before it finished")
            raise
        else:
            reason = _shortfall(journal.result, run)
            journal.close("failed" if reason else "ok", reason)
    return journal.result


def _blank(context: Context, run: Run, name: str) -> Result:
    now = datetime.now(UTC)
    return Result(
        run=run.id,
        suite=name,
        attempt=f"{now:%Y%m%dT%H%M%S%f}-{uuid.uuid4().hex[:4]}",
        status="failed",
        started=now,
        finished=now,
        testbed=describe_testbed(context.settings.testbed_of(name)),
    )


def _shortfall(result: Result, run: Run) -> str | None:
    if failures := [each for each in result.omissions if each.failed]:
        more = f" (and {count(len(failures) - 1, 'other benchmark')})" if len(failures) > 1 else ""
        return f"{failures[0].benchmark}: {failures[0].reason}{more}"
    if result.measurements:
        return None
    if result.omissions:
        return f"It measured nothing: {result.omissions[0].reason}"
    return f"It measured nothing: no benchmark matches {', '.join(run.only)}" if run.only else "It measured nothing"
