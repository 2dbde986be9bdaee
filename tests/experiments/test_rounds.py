from pathlib import Path

import pytest

from nightbench.experiments.rounds import Side, one_round
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench
from nightbench.model.measurement import TIME, Measurement
from nightbench.settings.context import Context
from nightbench.suites.contract import Selection


@pytest.fixture
def side(configure, space, own_environment):
    def make(name, then="true"):
        command = f"echo {name} >> calls; sleep 0.05; echo {name} >> calls; {then}"
        configure(f'[suites.work]\ncommand = "{command}"\nwarmups = 3')
        context = Context.open()
        return Side(Bench(context, context.settings.suite("work"), "smoke", space, Deadline(60)), own_environment)

    return make


def test_the_sides_alternate_and_never_run_at_once(side):
    sides = one_round([side("a"), side("b")], Selection())
    calls = "".join(Path("calls").read_text().split())
    assert calls in ("aabb" * 4, "bbaa" * 4)
    assert all(("work", "time") in each.found for each in sides)


def test_a_side_that_crashes_leaves_the_other_to_finish(side):
    sound, crashed = one_round([side("a"), side("b", "exit 7")], Selection())
    assert Path("calls").read_text().count("a") == 8
    assert ("work", "time") in sound.found
    assert not crashed.found
    assert "exited with code 7" in crashed.omitted[0].reason


@pytest.mark.parametrize(("took_turns", "slower", "ratio"), [(True, 1, 1), (True, 1.1, 1.1), (False, 1, 2)])
def test_a_slow_spell_that_tips_one_median_does_not_tip_the_round(side, took_turns, slower, ratio):
    base, head, case = side("a"), side("b"), ("work", "time")
    for each, samples in ((base, [2, 2, 1, 1, 1]), (head, [slower * seconds for seconds in (2, 2, 2, 1, 1)])):
        each.found, each.took_turns = {case: Measurement(benchmark="work", metric=TIME, samples=samples)}, took_turns
    assert (base.value(case, base), head.value(case, base)) == pytest.approx((1, ratio))
