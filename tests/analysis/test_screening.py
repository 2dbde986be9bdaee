import numpy as np
import pytest

from benchmarks import nights_simulation
from nightbench.analysis.bisection import narrow
from nightbench.analysis.odds import history_fits, log_odds
from nightbench.analysis.pace import Pace


def test_the_history_puts_the_series_that_rose_first_even_on_a_night_when_all_did():
    series = np.random.default_rng(0).normal(0, 0.02, (30, 12))
    series[:, -1] += 0.3
    series[7, -1] += 0.1
    assert np.argmax([log_odds(each, 0) for each in history_fits(series, 0.03)]) == 7


@pytest.mark.parametrize(("each", "fewest", "most"), [(0.5, 4, 12), (0, 300, 300)])
def test_a_round_takes_every_case_if_they_cost_nothing_beside_its_start(each, fewest, most):
    pace = Pace()
    for _ in range(3):
        cases = pace.how_many([None] * 300, 4)
        pace.observe([None] * cases, 0.5 + each * cases)
    assert fewest <= pace.how_many([None] * 300, 4) <= most


def test_simulated_nights_find_each_slowdown_and_announce_nothing_else(monkeypatch):
    monkeypatch.setattr(nights_simulation, "SERIES", 20)
    score = nights_simulation.simulate(seed=1, nights=30, slowdown_every=4)
    assert (score.false, score.delays[0.10], max(score.delays[0.05]) <= 3) == ({}, [1, 1, 1], True)


@pytest.mark.parametrize("first_bad", range(1, 9))
@pytest.mark.parametrize("broken", range(1, 8))
def test_bisection_steps_round_what_cannot_be_told(first_bad, broken):
    *_, (good, bad) = narrow(8, lambda step: None if step == broken else step >= first_bad)
    assert good < first_bad <= bad
    assert list(range(good + 1, bad)) == ([broken] if broken in (first_bad - 1, first_bad) else [])
