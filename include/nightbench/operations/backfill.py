"""Backfills the clusters that the settings name."""

import logging
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from nightbench.harness.deadline import Deadline, graceful_termination
from nightbench.harness.giving_way import GaveWay, until_wanted, wait_until_idle
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.usage import ClusterFailure, Engine, Usage
from nightbench.settings import Settings
from nightbench.settings.context import Context
from nightbench.settings.spelling import did_you_mean
from nightbench.store import keys
from nightbench.suites.trace.backfill.clusters import GENERATED, PUBLIC, generated_folder
from nightbench.suites.trace.backfill.results import failure_key, result_key
from nightbench.suites.trace.outputs import output_files
from nightbench.suites.trace.settings import EngineChoice, TraceSettings
from nightbench.suites.trace.spark.submission import Master, Submit, find_master, spark_submit
from nightbench.suites.trace.suite import choose_engine

if TYPE_CHECKING:  # the DAG imports this module whenever it is parsed, and the job brings DuckDB and Arrow
    from nightbench.suites.trace.backfill.job import TraceJob

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackfillOutcome:
    usage: Usage
    key: str
    skipped: bool
    """The stored result already stood for this input and definition."""


def trace_settings(settings: Settings) -> TraceSettings:
    section = settings.suites["trace"]
    assert isinstance(section, TraceSettings)
    return section


def known_clusters(settings: Settings) -> dict[str, str]:
    """Each name that can be backfilled, with where its events are."""
    return settings.clusters | {
        name: place
        for name, place in (dict.fromkeys(GENERATED, "generated here") | PUBLIC).items()
        if name not in settings.clusters
    }


def check_clusters(settings: Settings, names: Sequence[str]) -> list[str]:
    known = known_clusters(settings)
    if not names:
        raise InputError(f"Choose one or more clusters of {', '.join(known)}. The synthetic ones need no data")
    for name in names:
        if name not in known:
            raise InputError(f"There is no cluster {name!r} under [clusters]; {did_you_mean(name, known)}")
    return list(dict.fromkeys(names))


def _is_generated(settings: Settings, name: str) -> bool:
    return name in GENERATED and name not in settings.clusters


def backfill_engine(settings: Settings, choice: EngineChoice) -> Engine:
    """`auto` chooses as a night does, except that a backfill has no subject."""
    if choice != "auto":
        return choice
    engine, caveat = choose_engine(trace_settings(settings).model_copy(update={"engine": choice, "subject": None}))
    if caveat:
        log.info("%s", caveat)
    return engine


def runs_here(context: Context, name: str, engine: Engine = "spark") -> bool:
    """Whether the work would disturb this host's timings. A generated cluster is only on this host's disk."""
    if engine == "duckdb" or _is_generated(context.settings, name):
        return True
    return find_master(trace_settings(context.settings), context.connections).is_local


def trace_job(context: Context, engine: Engine, submit: Submit = spark_submit) -> "TraceJob":
    from nightbench.suites.trace.backfill.job import TraceJob
    from nightbench.suites.trace.input.files import Files

    section = trace_settings(context.settings)
    master = find_master(section, context.connections) if engine == "spark" else Master()
    store = context.store.objects.location
    if master.deploy_mode == "cluster" and not section.spark_exchange and store.startswith("s3://"):
        section = section.model_copy(update={"spark_exchange": f"{store}/{keys.TRACES}.exchange"})
    return TraceJob(section, context.settings.home, Files(context.s3, section.gs_endpoint), engine, master, submit)


def backfill_cluster(
    context: Context, name: str, *, force: bool = False, engine: Engine = "spark", submit: Submit = spark_submit
) -> BackfillOutcome:
    """Work on this host stops for timed work, and then goes on. A failure is stored for the page, and raised."""
    while True:
        try:
            return backfill_until_wanted(context, name, force, engine, submit)
        except GaveWay:
            wait_until_idle(context.settings.host_lock)


def backfill_until_wanted(
    context: Context, name: str, force: bool, engine: Engine, submit: Submit, night_is_on: Callable[[], bool] = bool
) -> BackfillOutcome:
    """Raises GaveWay if it stopped for timed work. The next call resumes."""
    from nightbench.suites.trace.plan import check_name

    check_name(name)
    failure = failure_key(name)
    try:
        with graceful_termination():
            outcome = _compute(context, name, force, trace_job(context, engine, submit), night_is_on)
    except Exception as error:
        log.debug("Cluster %s failed", name, exc_info=True)
        reason = context.explain(error)
        context.store.put(failure, ClusterFailure(cluster=name, reason=reason))
        raise (type(error) if isinstance(error, NightbenchError) else NightbenchError)(reason) from None
    context.store.objects.delete([failure])
    return outcome


def _compute(
    context: Context, name: str, force: bool, job: "TraceJob", night_is_on: Callable[[], bool]
) -> BackfillOutcome:
    from nightbench.suites.trace.plan import Question

    settings = context.settings
    if _is_generated(settings, name):
        question = Question(name, (str(generated_folder(settings.home, name)),), label="synthetic")
        job = job if job.master.is_local else replace(job, master=Master())
    else:
        question = Question(name, (known_clusters(settings)[name],), skip_bad_rows=job.settings.skip_bad_rows)
    key = result_key(name)
    shards = question.shards(job.files)
    stored = None if force else context.store.find_intact(key, Usage)
    if stored and stored.input.fingerprint == question.fingerprint(shards):
        log.info("Cluster %s: skipped, since its input and the definition are unchanged", name)
        return BackfillOutcome(stored, key, skipped=True)
    with until_wanted(settings.host_lock, night_is_on) if job.master.is_local else nullcontext():
        usage = job.run(question, shards, Deadline(job.settings.backfill_timeout))
    for file, content in output_files(usage).items():
        context.store.objects.write(f"{keys.TRACES}{name}/{file}", content)
    return BackfillOutcome(usage, key, skipped=False)
