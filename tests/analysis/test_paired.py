import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.compare_simulation import simulate
from nightbench.analysis.bisection import narrow
from nightbench.analysis.paired import PairedTally, judge, trimmed_interval
from nightbench.model.measurement import PEAK_MEMORY, TIME, Measurement, Metric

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


def test_self_comparisons_with_bursty_outliers_raise_at_most_one_false_alarm_in_a_hundred():
    assert sum(any(each.verdict == "worse" for each in trial) for trial in simulate(400, slowdown=0, seed=1)) <= 4


def test_a_tenth_slower_is_found_at_least_95_times_in_a_hundred():
    found = [each for trial in simulate(20, slowdown=0.1, seed=1) for each in trial]
    assert sum(each.verdict == "worse" for each in found) >= 0.95 * len(found)
    assert (len(found), max(each.rounds for each in found) <= 60) == (600, True)


@pytest.mark.parametrize("first_bad", range(1, 9))
@pytest.mark.parametrize("broken", range(1, 8))
def test_bisection_steps_round_what_cannot_be_told(first_bad, broken):
    *_, (good, bad) = narrow(8, lambda step: None if step == broken else step >= first_bad)
    assert good < first_bad <= bad
    assert list(range(good + 1, bad)) == ([broken] if broken in (first_bad - 1, first_bad) else [])


def test_a_slowdown_is_known_while_its_interval_is_still_being_narrowed():
    def side(**seconds):
        return {(name, "time"): Measurement(benchmark=name, metric=TIME, samples=[s]) for name, s in seconds.items()}

    tally = PairedTally()
    for noise in WOBBLE[:6] ** 50:
        tally.add(side(slowed=1, unchanged=1), side(slowed=10 * noise, unchanged=noise))
    assert (tally.slower, tally.decided) == ({("slowed", "time")}, {})
