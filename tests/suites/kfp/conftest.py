import os
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement
from nightbench.model.result import Note, Omission
from nightbench.suites.kfp import SUITE, cleanup, load, recorder, transport
from nightbench.suites.kfp.settings import KfpSettings
from nightbench.suites.kfp.standin import stand_in
from tests.suites.kfp.front import first, forward, serving


@dataclass
class Outcome:
    events: list = field(default_factory=list)
    error: str = ""

    def of(self, kind):
        return [each for each in self.events if isinstance(each, kind)]

    def metric(self, name):
        return {each.benchmark: each for each in self.of(Measurement) if each.metric.name == name}

    @property
    def counts(self):
        return {name: len(each.samples) for name, each in self.metric("latency").items()}

    @property
    def errors(self):
        return {name: each.value for name, each in self.metric("error rate").items() if each.value}

    @property
    def omitted(self):
        """Whether each is a failure, by benchmark."""
        return {each.benchmark: each.failed for each in self.of(Omission)}

    @property
    def said(self):
        return "\n".join([self.error, *(n.text for n in self.of(Note)), *(o.reason for o in self.of(Omission))])


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(cleanup, "RETRY_PAUSES", (0.01, 0.01))
    monkeypatch.setattr(cleanup, "SETTLING", 0.01)
    monkeypatch.setattr(recorder, "RECOVERY_PAUSES", (0.01, 0.01))
    monkeypatch.setattr(load, "PAUSE_AFTER_A_FAILURE", 0.01)
    for name in os.environ:
        if name.lower().endswith("_proxy") or name.startswith("KF_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def without_the_sdk(monkeypatch):
    """It takes seconds to build and to measure."""
    monkeypatch.setenv("NIGHTBENCH_SUITES__KFP__SUBJECT", "[]")


@pytest.fixture
def backend():
    with stand_in() as server:
        yield server


@pytest.fixture
def front(backend):
    with serving(backend.endpoint) as server:
        yield server


@pytest.fixture
def takes(monkeypatch):
    """Makes a front's actions that take time, on a clock that only they move, so that a busy machine can't blur it."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(transport, "time", clock)
    return lambda seconds, then=forward: first(lambda: setattr(clock, "now", clock.now + seconds), then)


@pytest.fixture
def measure(make_job, monkeypatch):
    """Two pipelines of two versions. Plots are slow, so they are drawn only on request."""

    def run(endpoint=None, job=None, plots=False, **settings):
        sizes = {"pipelines": 2, "versions": 2, "reads": 4, "subject": ()}
        suite = SUITE("kfp", KfpSettings(endpoint=endpoint, **sizes | settings))
        outcome = Outcome()
        with monkeypatch.context() as patch:
            if not plots:
                patch.setattr("nightbench.suites.kfp.plots.plots", lambda *_: ())
            try:
                for event in suite.measure(make_job(**job or {})):
                    outcome.events.append(event)
            except NightbenchError as error:
                outcome.error = str(error)
        return outcome

    return run
