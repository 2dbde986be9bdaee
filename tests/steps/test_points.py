"""Steps that only the points show."""

import numpy as np
import pytest

from nightbench.model.finding import Ledger
from nightbench.model.history import History
from nightbench.model.step import NightSteps, SeriesStep
from nightbench.steps.listing import list_steps
from tests.made_up import make_result, make_run


def steps_of(values, excluded=(), nights=None):
    runs = [make_run(day) for day in range(len(values))]
    parts = (History.of(make_result(run, {"a": each}), "manual") for run, each in zip(runs, values, strict=True))
    ledger = Ledger(excluded=tuple(runs[day].id for day in excluded))
    days = {run.id: day for day, run in enumerate(runs)}
    found = list_steps(History.merged(list(parts)), ledger, nights or {}, ())
    return [(days[step.run], step) for own in found.values() for step in own]


@pytest.mark.parametrize("seed", range(20))
def test_in_noise_each_step_is_found_once_between_values_that_were_measured(seed):
    random = np.random.default_rng(seed)
    levels, lengths = random.permutation([10, 20, 30, 60, 100])[:4], random.integers(12, 30, 4)
    values = np.repeat(levels, lengths) * random.normal(1, 0.02, lengths.sum())
    busy = [int(each) - 5 for each in lengths.cumsum()]
    values[busy] *= 3
    steps = steps_of(values.tolist(), excluded=busy)
    assert [day for day, step in steps if step.is_settled] == lengths.cumsum()[:-1].tolist()
    measured = np.delete(values, busy)
    for _, step in steps:
        assert all(np.isclose(measured, each, rtol=1e-6).any() for each in (step.before, step.after))


def test_a_step_is_not_settled_until_its_level_has_lasted():
    steady = [1 + day % 3 / 200 for day in range(15)]
    assert [(day, step.is_settled) for day, step in steps_of([*steady, 2])] == [(15, False)]
    assert [(day, step.is_settled) for day, step in steps_of([*steady, *[2] * 6])] == [(15, True)]
    assert steps_of([*steady, 2, 1]) == []


def test_a_recovery_that_the_points_barely_show_is_no_step():
    first, last = make_run(0), make_run(15)
    (series,) = History.of(make_result(first, {"a": 1}), "manual").series
    seen = SeriesStep(
        series=series, since=first.id, run=last.id, before=2, after=1, evidence="history", is_recovery=True
    )
    nights = {last.id: NightSteps(tries="", steps=(seen,))}
    assert [day for day, _ in steps_of([*[2] * 15, 1], nights=nights)] == [15]
    assert steps_of([*[1] * 15, 0.99], nights=nights) == []
