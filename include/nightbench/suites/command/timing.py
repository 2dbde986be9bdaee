"""A command that nightbench times itself."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from nightbench.harness.counting import NO_COUNTER, STEADY, find_counter, not_counted
from nightbench.harness.processes import exit_error
from nightbench.harness.worker import Message
from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import CPU_TIME, INSTRUCTIONS, PEAK_MEMORY, TIME, Measurement, Metric
from nightbench.model.result import Omission
from nightbench.suites.command.settings import SAMPLES, CommandSettings, arguments
from nightbench.suites.contract import Job, Turn

TIMER = Path(__file__).with_name("timer")

METRICS: dict[str, Metric] = {
    "wall": TIME,
    "cpu": CPU_TIME.but(resolution=0.02),  # some kernels count it in ticks of 10 ms
    "memory": PEAK_MEMORY,
}


def time_command(
    name: str, settings: CommandSettings, job: Job, env: Mapping[str, str]
) -> Iterator[Measurement | Turn]:
    if not any(job.selection.wants(name, each.name) for each in METRICS.values()):
        return
    samples = 1 if job.brief else settings.samples or SAMPLES[job.preset]
    command = arguments(settings.command, Path())
    request = {"benchmark": name, "command": command, "cwd": str(settings.cwd), "runs": settings.warmups + samples}
    runs: list[Message] = []
    for message in job.run_worker(TIMER, request, env, in_turns=job.in_turns):
        match message["kind"]:
            case "unstarted":
                raise NightbenchError(f"Could not start {command[0]}: {message['reason']}")
            case "failure":
                raise exit_error("The command", message["code"], message["output"], secrets=settings.secrets())
            case "turn":
                yield Turn.of(message)
            case _:
                runs.append(message)
    for key, metric in METRICS.items():
        values = tuple(run[key] for run in runs)
        if job.selection.wants(name, metric.name):
            warmups, kept = values[: settings.warmups], values[settings.warmups :]
            yield Measurement(benchmark=name, metric=metric, samples=kept, warmups=warmups, version=settings.version)


def count_command(
    name: str, settings: CommandSettings, job: Job, env: Mapping[str, str]
) -> Iterator[Measurement | Omission]:
    """The instructions of one more run, in all of its processes."""
    if not (settings.instructions and job.selection.wants(name, INSTRUCTIONS.name)):
        return
    if not (counter := find_counter()):
        yield NO_COUNTER
        return
    folder = job.workspace.subfolder("counts")
    command = [*counter.prefix(folder, with_children=True), *arguments(settings.command, Path())]
    request = {"command": command, "cwd": str(settings.cwd), "counter": counter.request(folder)}
    for message in job.run_worker(TIMER, request, STEADY | dict(env)):
        if message["kind"] == "count":
            yield counter.marked(
                Measurement(benchmark=name, metric=INSTRUCTIONS, samples=(message["count"],), version=settings.version)
            )
        else:
            yield not_counted(
                name, str(exit_error("The command", message["code"], message["output"], secrets=settings.secrets()))
            )
