"""Checks what a night needs on this machine. Each check says what it found, or raises with the remedy."""

import os
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Literal

from nightbench.harness.clones import Clone
from nightbench.harness.deadline import Deadline
from nightbench.harness.processes import Workspace
from nightbench.harness.profiling import check_profiler
from nightbench.harness.subjects import local_path
from nightbench.harness.testbed import describe_testbed
from nightbench.measuring.circumstances import frozen_subject
from nightbench.measuring.jobs import Bench
from nightbench.model.errors import Caveat, NightbenchError
from nightbench.model.units import count, quantity
from nightbench.publishing.delivery import MailServer, webhook_address
from nightbench.settings.context import Context
from nightbench.suites.project import ProjectSettings
from nightbench.suites.trace.spark.submission import java_obstacle

LEAST_FREE_DISK = 5e9
MOST_NOISE = 0.05
_NOISE_SAMPLES = 40


@dataclass(frozen=True)
class Diagnosis:
    name: str
    state: Literal["ok", "warning", "failed"]
    text: str


Checks = dict[str, Callable[[], str]]


def diagnose(context: Context, space: Workspace, more: Checks) -> Iterator[Diagnosis]:
    of_spark: Checks = {
        "java": partial(_for_spark, partial(_java_obstacle, context), "install one, such as openjdk-17-jre-headless"),
        "spark": partial(_for_spark, _spark_obstacle, "install nightbench with its `spark` extra"),
    }
    checks: Checks = {
        "settings": partial(_settings, context),
        "store": partial(_store, context),
        **more,
        **(of_spark if any(context.settings.suite(name).uses_spark for name in context.settings.enabled) else {}),
        "ptrace": partial(_ptrace, space),
        **{name: partial(_suite, context, space, name) for name in context.settings.enabled},
        "mail": partial(_mail, context),
        "webhook": partial(_webhook, context),
        "disk": partial(_disk, context),
        "noise": _noise,
    }
    for name, check in checks.items():
        try:
            yield Diagnosis(name, "ok", context.redact(check()))
        except Exception as error:
            yield Diagnosis(name, "warning" if isinstance(error, Caveat) else "failed", context.explain(error))


def _settings(context: Context) -> str:
    settings = context.settings
    if settings.file is None:
        raise Caveat("There is no nightbench.toml here or in NIGHTBENCH_CONFIG: `nightbench init` writes one")
    testbed = describe_testbed(settings.testbed).name
    return f"{settings.file}, with {count(len(settings.enabled), 'suite')}, on testbed {testbed}"


def _store(context: Context) -> str:
    context.store.objects.check()
    found = f"{context.store.objects.location} can be written, and holds {count(len(context.store.run_ids()), 'run')}"
    if context.settings.store is None:
        raise Caveat(f"{found}. It is the default: set `store` before you deploy the DAGs")
    return found


def _for_spark(obstacle: Callable[[], str | None], remedy: str) -> str:
    if found := obstacle():
        raise Caveat(f"{found}. Traces run on DuckDB until you {remedy}")
    return "It is installed, and new enough"


def _java_obstacle(context: Context) -> str | None:
    return java_obstacle(dict(context.settings.suites.get("trace", ())).get("java_home"))


def _spark_obstacle() -> str | None:
    return None if find_spec("pyspark") else "There is no pyspark"


def _ptrace(space: Workspace) -> str:
    try:
        return check_profiler(space)
    except NightbenchError as error:
        raise Caveat(str(error)) from error


def _suite(context: Context, space: Workspace, name: str) -> str:
    bench = Bench(context, context.settings.suite(name), "smoke", space, Deadline(600))
    environment = bench.configured_subject()
    found = ". ".join([bench.suite.diagnose(bench.job(environment)) or "Its subject is ready", *_of_other_users(bench)])
    caveats = [frozen] if (frozen := frozen_subject(bench.suite)) else []
    caveats += [f"{each} Only this worker can build it again" for each in environment.subject.snapshots]
    if isinstance(bench.suite.settings, ProjectSettings) and bench.suite.settings.inherits_secrets:
        caveats.append(f"It gets every secret of this worker: set `suites.{name}.pass_env`, even to []")
    if caveats:
        raise Caveat(". ".join([found, *caveats]))
    return found


def _of_other_users(bench: Bench) -> Iterator[str]:
    lines = bench.subjects.configured if isinstance(bench.subjects.configured, tuple) else ()
    for path in filter(None, map(local_path, [*lines, bench.mirror.address if bench.mirror else ""])):
        if (clone := Clone(path)).owner not in (None, os.getuid()) and clone.git.settings:
            yield f"{path} belongs to another user, and is read without `safe.directory`, since its code is run anyway"


def _mail(context: Context) -> str:
    owners = [address for section in context.settings.suites.values() for address in section.notify.to]
    settings = context.settings.notify.model_copy(update={"to": (*context.settings.notify.to, *owners)})
    if not settings.to:
        raise Caveat("No mail is sent: set notify.to, and notify.smtp_host or Airflow's SMTP connection")
    server = MailServer.of(settings, context.connections)
    try:
        with server.connected() as client:
            client.noop()
    except NightbenchError as error:
        raise NightbenchError(f"{error}. Check the host, the port, notify.smtp_security and the login") from error
    if not settings.base_url:
        raise Caveat(f"{server.host}:{server.port} answers, but links will point into the store: set notify.base_url")
    return f"{server.host}:{server.port} answers; nothing was sent"


def _webhook(context: Context) -> str:
    return (
        "It is set; nothing was sent"
        if webhook_address(context.settings.notify, context.connections)
        else "None is set"
    )


def _disk(context: Context) -> str:
    free = shutil.disk_usage(context.settings.home).free
    found = f"{quantity(free, 'B')} free in {context.settings.home}"
    if free < LEAST_FREE_DISK:
        raise Caveat(f"Only {found}, so large cases will be skipped: run `nightbench prune`, or move NIGHTBENCH_HOME")
    return found


def _noise() -> str:
    def spin() -> float:
        start = time.perf_counter()
        sum(number * number for number in range(600_000))
        return time.perf_counter() - start

    deciles = statistics.quantiles([spin() for _ in range(_NOISE_SAMPLES)], n=10)
    spread = (deciles[-1] - deciles[0]) / deciles[4] / 2
    found = f"A fixed loop's time varies by ±{spread:.1%}"
    if spread > MOST_NOISE:
        raise Caveat(f"{found}, so small changes take longer to confirm: stop other work, or use a machine of its own")
    return found
