import numpy as np
import pytest

from nightbench.analysis.changepoints import change_points, change_points_of_each


def noisy(levels, seed=0, sigma=0.02):
    return np.array(levels) * (1 + sigma * np.random.default_rng(seed).standard_normal(len(levels)))


@pytest.mark.parametrize(
    ("values", "changes"),
    [
        ([], []),
        ([1, 1, 1, 9, 9, 9], []),
        ([5] * 50, []),
        ([0] * 50, []),
        ([1000] * 20 + [1050] * 3, [20]),
        ([1000] * 20 + [1005] * 20, []),
        ([0] * 20 + [0.1] * 4, [20]),
        ([0] * 20 + [0.1, 0.12, 0.09, 0.11], [20]),
        ([-5] * 10 + [5] * 10, [10]),
        ([1, None] * 10 + [None, 2, float("nan"), 2, 2], [21]),
        ([1e-300] * 10 + [1e300] * 10, [10]),
        (noisy([1] * 40 + [1.2] * 30 + [0.9] * 30), [40, 70]),
        (noisy([1] * 40 + [3, 3] + [1] * 30), []),
        (noisy([1] * 40 + [3, 3]), []),
    ],
)
def test_levels_are_found_and_spikes_are_not(values, changes):
    assert change_points(values) == changes


def test_noise_alone_seldom_gives_a_change():
    assert sum(bool(change_points(noisy([1] * 80, seed))) for seed in range(300)) <= 2


def test_the_unit_makes_no_difference():
    values = noisy([1] * 30 + [1.1] * 30, seed=3)
    assert change_points(values) == change_points(values * 1e9) == change_points(values * 1e-9) == [30]


@pytest.mark.parametrize("nights", [4, 5, 8])
def test_a_plateau_stays_found_after_it_has_ended(nights):
    values = 1 + 0.01 * np.random.default_rng(1).standard_normal(120)
    values[60 : 60 + nights] *= 1.2
    assert change_points(values) == [60, 60 + nights]


def test_series_that_are_searched_together_have_the_changes_that_each_has_alone():
    many = [noisy([1] * (seed % 40) + [1 + seed % 3] * 30, seed) for seed in range(60)] + [[], [1, None, 2]]
    assert change_points_of_each(many) == [change_points(each) for each in many]
