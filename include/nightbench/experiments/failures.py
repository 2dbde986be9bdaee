"""Traces benchmarks that used to run, and fail tonight, to the change of the subject that broke them."""

from dataclasses import dataclass

from nightbench.experiments.culprits import with_culprits_of_failures
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.lab import NightLab
from nightbench.experiments.logbook import RoundLog
from nightbench.experiments.symptoms import until_it_runs
from nightbench.findings.references import Background
from nightbench.harness.caches import WillNotBuild
from nightbench.model.experiment import Case, Experiment, qualified, with_qualifiers
from nightbench.model.history import Origin


@dataclass(frozen=True)
class NewFailures:
    good: Origin
    tonight: Origin
    cases: frozenset[Case]
    """Those that the last good result has and tonight's lacks."""


def new_failures(background: Background, suite: str) -> NewFailures | None:
    """None unless the suite went wrong tonight, under another subject than when it last went well."""
    history = background.whole
    block = history.blocks[background.run, suite]
    tonight = block.origin
    if tonight.status == "ok" or not tonight.circumstances.rebuildable:
        return None
    wanted = suite, tonight.testbed, "ok", True
    alike = (
        each
        for each in reversed(history.origins)
        if (each.suite, each.testbed, each.status, each.circumstances.rebuildable) == wanted
        and tonight.circumstances.scope in (None, each.circumstances.scope)
    )
    if not (good := next(alike, None)) or background.same_code(good, tonight):
        return None
    every = (history.series[f"{number:016x}"] for number in history.blocks[good.run, suite].series.tolist())
    series = [each for each in every if good.circumstances.is_screened(each.benchmark)]
    measured = set(block.series.tolist())
    lost = (pair for pair in with_qualifiers(series) if pair[0].metric.alerts and int(pair[0].id, 16) not in measured)
    cases = frozenset((qualified(each.benchmark, text), each.metric.name) for each, text in lost)
    return NewFailures(good, tonight, cases) if cases else None


def traced_failures(lab: NightLab, failures: NewFailures) -> Experiment:
    """The failure must first repeat itself tonight, round after round, while the last good subject runs."""
    pairing, asked = lab.pairing(failures.good, RoundLog()), [until_it_runs(each) for each in sorted(failures.cases)]
    pairing.ask(asked)
    RoundDriver([pairing]).run()
    if (obstacle := pairing.obstacle) and obstacle.is_in_the_build:
        raise WillNotBuild(obstacle.reason)
    broken = {each.case: each.reasons.get("head") for each in asked if pairing.fails_on_the_head(each)}
    reasons = {name: each.reason if each else "It gave no value" for (name, _), each in broken.items()}
    experiment = lab.explain(Experiment(suite=lab.bench.suite.name, failures=reasons), failures.good, ())
    if broken:
        return with_culprits_of_failures(lab.trials, experiment, list(broken))
    if any(each.pairs for each in asked):
        return experiment.but(notes=("What failed tonight did not fail when it was tried again.",))
    return experiment.but(
        notes=("What failed tonight fails under the last good subject too, so that is not the cause.",)
    )
