"""Times the job on the nightly's input, and checks that its totals equal those of earlier nights."""

import hashlib
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from nightbench.harness.environment import Environment
from nightbench.model.document import digest
from nightbench.model.errors import InputError, NightbenchError
from nightbench.model.measurement import CPU_TIME, PEAK_MEMORY, TIME, Measurement, Metric, Parameters, Target
from nightbench.model.profile import Profile
from nightbench.model.redaction import without_login
from nightbench.model.result import Note, Omission
from nightbench.model.run import Preset
from nightbench.model.usage import ATTRIBUTIONS, Engine, Usage
from nightbench.store.locations import open_objects
from nightbench.suites.contract import Answer, Artifact, Components, Event, Job, Remember
from nightbench.suites.passes import in_passes
from nightbench.suites.trace import definition, synthetic
from nightbench.suites.trace.duckdb.rounds import time_on_duckdb
from nightbench.suites.trace.input.files import Files, TraceFile
from nightbench.suites.trace.machine import Machine
from nightbench.suites.trace.outputs import output_files, table
from nightbench.suites.trace.plan import Question, TracePlan, make_plan
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark.engine import Spark
from nightbench.suites.trace.spark.stages import event_log_conf, read_stages
from nightbench.suites.trace.spark.submission import Master, find_master, spark_submit
from nightbench.suites.trace.tally import conclude
from nightbench.suites.trace.timing import Rounds

QUERY = "usage"
FIRST_QUERY = "usage-with-start-up"

_PROFILED_ROUNDS = 3
_TITLES = ("Totals by last ending", "Totals in normalised hours", "All totals, with data quality")


@dataclass(frozen=True)
class Size:
    events: int
    samples: int


SIZES: dict[Preset, Size] = {"smoke": Size(20_000, 2), "nightly": Size(1_000_000, 5), "full": Size(4_000_000, 5)}


def measure(settings: TraceSettings, job: Job, engine: Engine, caveat: str | None) -> Iterator[Event]:
    if not any(map(job.selection.wants, (QUERY, FIRST_QUERY))):
        return
    if caveat:
        yield Note(text=caveat)
    wanted = find_master(settings, job.connections) if engine == "spark" else Master()
    if (master := usable_master(settings, wanted)) is not wanted:
        yield Note(text=f"The generated trace ran on a local master: {wanted.address} needs `spark_exchange` for it.")
    files = Files(job.s3, settings.gs_endpoint)
    plan, identity = _input(settings, job, files, master)
    samples = 1 if job.brief else settings.samples or SIZES[job.preset].samples
    machine = Machine.of(job.workspace.subfolder("scratch"), settings.memory)

    where = f"spark {without_login(master.address)}" if engine == "spark" else engine
    target = Target(name=f"{where}, {settings.input or 'generated trace'}", label=plan.question.label)
    spark = _spark(settings, job, master, files, machine)
    usages: list[Usage] = []

    def one_pass(number: int, samples: int) -> Iterator[Event]:
        started = time.perf_counter()
        if engine == "spark":
            timed = spark.run(plan, rounds=1 + samples, resumable=False)
        else:
            limits = job.workspace, job.deadline, job.pass_env
            timed = time_on_duckdb(plan, files, machine, 1 + samples, *limits, _duckdb_packages(job.environment))
        elapsed = time.perf_counter() - started
        usages.extend(conclude(plan, each.tally, engine) for each in timed.rounds)
        yield Components({name: version for name, version in timed.versions.items() if name != "duckdb"})
        if not number and not job.brief:
            yield from _outputs(usages[0])
        if any(other.totals != usages[0].totals for other in usages):
            raise NightbenchError(f"The totals differ between rounds on the same input, so {engine} can't be trusted")
        yield Answer(identity, "totals", _totals(usages[0]))
        yield _checked(usages[0], f"totals/{identity}", job)
        yield from _measurements(timed, elapsed, master, target, {"events": usages[0].quality.rows, "input": identity})

    # At the smoke preset the engine's start is nearly all of the time, and a remote master's is a wait in its queue.
    yield from in_passes(samples, one_pass) if master.is_local and job.preset != "smoke" else one_pass(0, samples)


def stages(settings: TraceSettings, job: Job) -> Profile | Note:
    """Run the job again with Spark's event log on, which would slow the timed rounds."""
    master = usable_master(settings, find_master(settings, job.connections))
    if master.deploy_mode == "cluster":
        return Note(text="in cluster mode Spark's event log is on the cluster")
    files, folder = Files(job.s3, settings.gs_endpoint), job.workspace.subfolder("events")
    plan, _ = _input(settings, job, files, master)
    logged = replace(master, conf={**master.conf, **event_log_conf(folder)})
    machine = Machine.of(job.workspace.subfolder("scratch"), settings.memory)
    _spark(settings, job, logged, files, machine).run(plan, rounds=1 + _PROFILED_ROUNDS, resumable=False)
    with next(folder.glob("[!.]*")).open(encoding="utf-8") as lines:
        found = read_stages(lines)
    stacks = {f"{each.name.partition(',')[0]};{each.name}": round(each.seconds * 1000) for each in found}
    return Profile(benchmark=QUERY, process="Spark's tasks", rate=1000, calls=1, stacks=stacks, stages=found)


def usable_master(settings: TraceSettings, master: Master) -> Master:
    """A cluster can read the generated trace only through the exchange."""
    return master if master.is_local or settings.input or settings.spark_exchange else Master()


def _spark(settings: TraceSettings, job: Job, master: Master, files: Files, machine: Machine) -> Spark:
    submit = job.submit_spark or spark_submit
    return Spark(settings, master, files, machine, job.workspace, job.deadline, submit, job.environment.python)


def _duckdb_packages(environment: Environment) -> Path | None:
    if environment.python == Path(sys.executable):
        return None
    own = "{}.{}.".format(*sys.version_info)
    if not environment.subject.python.startswith(own):
        raise InputError(f"DuckDB runs inside nightbench, so its subject needs Python {own[:-1]}: remove `python`")
    return environment.site_packages


def _outputs(usage: Usage) -> Iterator[Event]:
    yield from map(Artifact, output_files(usage), _TITLES, output_files(usage).values())
    yield table(usage)
    yield from (Note(text=warning) for warning in usage.warnings)


def _input(settings: TraceSettings, job: Job, files: Files, master: Master) -> tuple[TracePlan, str]:
    """The plan, and a name for the input that changes only when the input does."""
    if settings.input:
        question = Question("nightly", (settings.input,), skip_bad_rows=settings.skip_bad_rows)
        shards = question.shards(files)
        return make_plan(question, shards, files), digest(sorted(map(_content, shards.files)))
    events = settings.events or SIZES[job.preset].events
    folder = synthetic.generate(job.workspace.subfolder("trace"), events)
    location, identity = str(folder), f"generated-{synthetic.VERSION}-{events}"
    if settings.spark_exchange and not master.is_local:
        shared = open_objects(location := f"{settings.spark_exchange.rstrip('/')}/{identity}/", files.s3)
        for shard in folder.iterdir():
            shared.write(shard.name, shard.read_bytes())
    question = Question("nightly", (location,), label="synthetic")
    return make_plan(question, question.shards(files), files), identity


def _content(file: TraceFile) -> str:
    """An identity for the file's content. A local file is hashed, since a fresh checkout changes its time."""
    if file.scheme != "file":
        return f"{file.address} {file.size} {file.version}"
    with Path(file.address).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _totals(usage: Usage) -> dict[str, object]:
    whole = usage.model_dump()
    return {f"{by} {each}": amount for by in ATTRIBUTIONS for each, amount in whole[by].items()}


def _checked(usage: Usage, name: str, job: Job) -> Remember:
    key = f"{name}/definition-{definition.VERSION}"
    totals = _totals(usage)
    known = json.loads(job.memory[key]) if key in job.memory else totals
    if differing := sorted(each for each in known.keys() | totals.keys() if known.get(each) != totals.get(each)):
        first = differing[0]
        raise NightbenchError(
            f"The input is unchanged, but {len(differing)} of its totals are not: {first} was {known.get(first)}, and "
            f"is now {totals.get(first)}. Compare the engines with `nightbench trace --engine`"
        )
    return Remember(key, json.dumps(totals))


def _measurements(
    timed: Rounds, elapsed: float, master: Master, target: Target, parameters: Parameters
) -> Iterator[Event]:
    def measured(benchmark: str, metric: Metric, samples: list[float], warmups: int = 0) -> Measurement:
        return Measurement(
            benchmark=benchmark,
            metric=metric,
            samples=tuple(samples[warmups:]),
            warmups=tuple(samples[:warmups]),
            parameters=parameters,
            target=target,
        )

    seconds = [each.seconds for each in timed.rounds]
    yield measured(QUERY, TIME, seconds, warmups=1)
    yield measured(FIRST_QUERY, TIME, [elapsed - sum(seconds[1:])])
    if not master.is_local:
        yield Note(text="CPU time and peak memory are not measured on a remote master: they are the executors'.")
    elif timed.peak_memory is None:
        yield Omission(benchmark=QUERY, reason="CPU time and peak memory are read from /proc, which is not here")
    else:
        yield measured(QUERY, CPU_TIME.but(alerts=False), [each.cpu_seconds or 0 for each in timed.rounds], warmups=1)
        # A JVM's peak memory depends more on its garbage collector than on the job.
        yield measured(QUERY, PEAK_MEMORY.but(alerts=False), [timed.peak_memory])
