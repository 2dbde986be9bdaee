"""Programs that were written against the released rules and loops still run."""

import math

import numpy as np
import pytest
from nightbench.analysis.paired import PairedTally, judge, trimmed_interval
from nightbench.analysis.screening import CaseRounds
from scipy import stats

from nightbench.findings.references import Background
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench
from nightbench.model.finding import Ledger
from nightbench.model.measurement import PEAK_MEMORY, TIME, Metric
from nightbench.store.index import load_history
from nightbench.suites.contract import Selection
from tests.experiments.toy import Toy

WOBBLE = np.array([1, 1.004, 0.997, 1.002, 0.999, 1.001, 0.996, 1.003, 1])
RATE = Metric(name="rate", unit="tasks/s", better="higher")


@pytest.mark.parametrize(
    ("metric", "base", "head", "verdict"),
    [
        (TIME, WOBBLE, 1.1 * WOBBLE[::-1], "worse"),
        (TIME, WOBBLE, 0.9 * WOBBLE[::-1], "better"),
        (RATE, WOBBLE, 0.9 * WOBBLE[::-1], "worse"),
        (TIME, WOBBLE, 1.01 * WOBBLE[::-1], "same"),
        (TIME, WOBBLE, [*WOBBLE[:-1], 5], "same"),
        (TIME, WOBBLE, WOBBLE**60, "inconclusive"),
        (TIME, [1, 1], [9, 9], "inconclusive"),
        (TIME, [0] * 6, [0] * 6, "same"),
        (TIME, [0] * 6, [1] * 6, "worse"),
        (PEAK_MEMORY, [4096] * 6, [65536] * 6, "same"),
    ],
)
def test_verdicts(metric, base, head, verdict):
    assert judge("b", metric, base, head, 0.001, 0.03).verdict == verdict


def test_the_interval_agrees_with_scipy_s():
    values = np.random.default_rng(0).standard_t(3, 30)
    centre, width = trimmed_interval(values, 0.05)
    low, high = stats.mstats.trimmed_mean_ci(values, (0.2, 0.2))
    assert math.isclose(centre, (low + high) / 2)
    assert math.isclose(width, (high - low) / 2, rel_tol=0.02)


@pytest.mark.parametrize(
    ("ratio", "noise", "outcome"), [(1, 0, "cleared"), (1.04, 0, "worse"), (0.9, 0, "better"), (1, 0.3, "inconclusive")]
)
def test_case_rounds_end_and_no_longer_clear_what_is_too_noisy(ratio, noise, outcome):
    rounds, random = CaseRounds(TIME, 0.03), np.random.default_rng(0)
    while rounds.outcome == "undecided":
        rounds.add(*(np.array([1, ratio]) * np.exp(random.normal(0, noise, 2))))
    assert (rounds.outcome, rounds.bound > 0.1) == (outcome, noise > 0)


@pytest.mark.parametrize(("head", "rounds", "verdict"), [(1.3, 9, "worse"), (1, 9, "cleared"), (1.3, 2, None)])
def test_settle(head, rounds, verdict):
    from nightbench.analysis.steps import settle

    found = settle("b", TIME, list(zip(WOBBLE, head * WOBBLE[::-1], strict=True))[:rounds], 0.26, 0.03)
    assert (found and found.verdict) == verdict


def test_the_released_loops_searches_and_labs_find_a_commit(tmp_path, monkeypatch, space):
    from nightbench.experiments.cause import Search
    from nightbench.experiments.comparison import run_experiment
    from nightbench.experiments.lab import BenchLab
    from nightbench.experiments.rounds import paired_rounds
    from nightbench.experiments.screening import Screening

    toy = Toy(tmp_path, monkeypatch)
    toy.night()
    _, slow = toy.commit("Harmless", 1), toy.commit("Slow", 2)
    toy.settings = "[analysis]\nbudget = 0"
    run, context = toy.night().run, toy.context()
    history = load_history(context.store)
    bench = Bench(context, context.settings.suite("toy"), "smoke", space, Deadline(600))
    lab = BenchLab(bench, history.origins[-1])
    (screened,) = Screening(Background.of(Ledger(), history, run), "toy", [], lab, 0.03).run()
    sides, tally = [bench.built(each.pins) for each in (screened.base, screened.head)], PairedTally()
    assert (paired_rounds(*sides, Selection(), tally), tally.finished, tally.slower) == ([], True, {("work", "time")})
    compared = run_experiment(*sides, Selection(), PairedTally())
    causes = Search(bench, screened.base, screened.head).causes(compared.worse)
    assert [[c.id for c in each.commits] for each in (*screened.culprits, *compared.culprits, *causes)] == [[slow]] * 3
