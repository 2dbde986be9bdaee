"""The kfp suite's fields, methods and arguments under their released names."""

from collections.abc import Sequence
from operator import attrgetter

from nightbench.model.measurement import Target
from nightbench.suites.contract import Artifact
from nightbench.suites.kfp.load import LoadLevel
from nightbench.suites.kfp.recorder import Recorder

browsing = property(attrgetter("reader"))
crowd = property(attrgetter("level"))
crowds = property(attrgetter("served"))
survey = property(attrgetter("inventory"))
survive = Recorder.raise_if_fatal


def concurrency_plot(title: str, crowds: Sequence[LoadLevel], too_many: LoadLevel | None, target: Target) -> Artifact:
    from nightbench.suites.kfp.plots import load_plot

    return load_plot(title, crowds, too_many, target)
