"""The kfp suite's fields, methods and arguments under their released names."""

from collections.abc import Sequence
from operator import attrgetter

from nightbench.model.measurement import Target
from nightbench.suites.contract import Artifact, Job
from nightbench.suites.kfp.load import LoadLevel
from nightbench.suites.kfp.measured_server import MeasuredServer
from nightbench.suites.kfp.recorder import Recorder
from nightbench.suites.kfp.server import Server
from nightbench.suites.kfp.server_benchmarks import ServerBenchmarks
from nightbench.suites.kfp.settings import KfpSettings

browsing = property(attrgetter("reader"))
crowd = property(attrgetter("level"))
crowds = property(attrgetter("served"))
survey = property(attrgetter("inventory"))
survive = Recorder.raise_if_fatal


class Visit(ServerBenchmarks):
    server = property(attrgetter("measured.server"))
    package = property(attrgetter("measured.package"))
    spacing = property(attrgetter("measured.spacing"))

    def __init__(self, server: Server, target: Target, settings: KfpSettings, job: Job) -> None:
        super().__init__(MeasuredServer(server, target, settings), job)


def concurrency_plot(title: str, crowds: Sequence[LoadLevel], too_many: LoadLevel | None, target: Target) -> Artifact:
    from nightbench.suites.kfp.plots import load_plot

    return load_plot(title, crowds, too_many, target)
