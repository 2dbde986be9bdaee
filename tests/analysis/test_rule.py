import random

import numpy as np
import pytest

from benchmarks import compare_simulation as simulated
from nightbench.analysis.odds import SIZES
from nightbench.analysis.rule import LOOKS, Policy, judge
from nightbench.experiments.cases import PairedCase
from nightbench.experiments.driver import RoundDriver
from nightbench.experiments.logbook import RoundLog
from nightbench.experiments.pairing import Pairing
from nightbench.experiments.pairs import RoundValues, SideValues
from nightbench.experiments.symptoms import search_policy
from nightbench.model.errors import TimedOut
from nightbench.model.measurement import PEAK_MEMORY, TIME, Metric
from nightbench.model.rounds import Builds

RATE = Metric(name="rate", unit="tasks/s", better="higher")
EVERY_NOISE = pytest.mark.parametrize("noise", simulated.NOISES)
EVERY_USE = pytest.mark.parametrize("use", simulated.USES)


def noisy(ratio, sigma, rounds, seed=0, base=1.0):
    dice = random.Random(seed)
    return [(base * dice.lognormvariate(0, sigma), base * ratio * dice.lognormvariate(0, sigma)) for _ in range(rounds)]


@pytest.mark.parametrize(
    ("metric", "pairs", "outcome", "is_final"),
    [
        (TIME, noisy(1, 0.002, 3), "cleared", True),
        (TIME, noisy(1.02, 0.002, 6), "cleared", True),
        (TIME, noisy(1.1, 0.002, 4), "undecided", False),
        (TIME, noisy(1.1, 0.002, 6), "worse", True),
        (TIME, noisy(0.9, 0.002, 6), "better", True),
        (TIME, noisy(0.9, 0.002, 4), "cleared", False),
        (RATE, noisy(0.9, 0.002, 6), "worse", True),
        (TIME, noisy(1.04, 0.04, 13), "bounded", False),
        (TIME, noisy(1, 0.5, 60), "undecided", False),
        (TIME.but(minimum_effect=0.2), noisy(1, 0.05, 13), "cleared", True),
        (TIME, [*noisy(1, 0.002, 5), (1, 5)], "cleared", True),
        (TIME, [(1, 1)] * 4, "undecided", False),
        (TIME, [(0, 0)] * 6, "cleared", True),
        (TIME, [(0, 1)] * 6, "worse", True),
        (TIME, [(-2, -1)] * 6, "worse", True),
        (PEAK_MEMORY, [(4096, 65536)] * 6, "cleared", True),
        (TIME, noisy(1.5, 0.002, 5) + noisy(1, 0.002, 5), "undecided", False),
    ],
)
def test_outcomes(metric, pairs, outcome, is_final):
    found = judge(pairs, metric, Policy())
    assert (found.outcome, found.is_final) == (outcome, is_final)


@EVERY_USE
@EVERY_NOISE
def test_a_slowdown_of_a_tenth_is_cleared_less_than_once_in_a_hundred(noise, use):
    assert simulated.wrongly_cleared(random.Random(1), simulated.NOISES[noise], use, trials=500, budget=30) < 0.01


@EVERY_USE
@EVERY_NOISE
def test_unchanged_code_ends_changed_in_less_than_one_whole_comparison_in_a_hundred(noise, use):
    assert simulated.false_alarms(random.Random(1), simulated.NOISES[noise], use, trials=201, budget=13) < 0.01


@pytest.mark.parametrize("rounds", [3, 1])
@EVERY_NOISE
def test_a_sweep_keeps_steps_of_30_percent_or_says_that_it_cannot_tell(noise, rounds):
    confirmed, named = simulated.steps_kept(random.Random(1), simulated.NOISES[noise], rounds, trials=300)
    is_quiet = noise in ("2%", simulated.SHARED_MACHINE, "ties: ticks of 5%")
    assert (confirmed if is_quiet else named) >= 0.95


@EVERY_USE
def test_twice_as_slow_among_thirty_takes_a_median_of_six_rounds_on_a_shared_machine(use):
    noise = simulated.NOISES[simulated.SHARED_MACHINE]
    assert simulated.rounds_to_confirm(random.Random(1), noise, use, 2, trials=400, budget=13) == 6


def test_a_step_of_a_search_ends_however_long_its_slowdown_took():
    assert judge(noisy(1.02, 1, 1200), TIME, search_policy(0.02, 750)).is_final


def test_ties_leave_an_interval_of_some_width():
    found = judge([(8, 9)] * 5 + [(9, 8)], TIME, Policy())
    assert (found.outcome, found.interval[0] < 1 < found.interval[1]) == ("undecided", True)


@pytest.mark.parametrize("seed", range(20))
def test_the_figures_agree_and_a_change_is_measured_until_it_is_known_within_a_quarter(seed):
    pairs = noisy(1.1, 0.05, 200, seed, base=187e-6)
    found = next(each for look in LOOKS if (each := judge(pairs[:look], TIME, Policy())).is_final)
    low, middle, high = np.log([found.interval[0], found.ratio, found.interval[1]])
    assert (found.outcome, found.head / found.base) == ("worse", pytest.approx(found.ratio))
    assert (high - low) / 2 <= middle / 4


def test_an_interval_that_says_nothing_is_left_out_and_noise_is_named():
    few, many = (judge(noisy(1, 1, rounds), TIME, Policy()) for rounds in (3, 60))
    assert (few.interval, few.is_too_noisy, many.is_too_noisy) == (None, False, True)


class Recorded:
    """Gives each case its rounds from a list, and takes a second to start and one for each case."""

    measures_all = False
    gives_all_metrics = False

    def __init__(self, rounds):
        self.rounds, self.asked = {case: iter(each) for case, each in rounds.items()}, []

    def build(self, afresh):
        return Builds()

    def round(self, selection):
        values = {case: next(self.rounds[case]) for case in selection.exactly}
        self.asked += values
        sides = (SideValues({case: each[side] for case, each in values.items()}) for side in (0, 1))
        return RoundValues(*sides, 1 + len(values))


def test_the_history_enters_no_outcome():
    outcomes = []
    for prior in (-6, 0, 6):
        pairing = Pairing(Recorded({("a", "time"): noisy(1.02, 0.1, 13)}), RoundLog())
        pairing.ask([case := PairedCase(("a", "time"), TIME, Policy(most_rounds=13), np.full(len(SIZES), prior))])
        RoundDriver([pairing]).run()
        outcomes.append(case.judgement)
    assert outcomes == [judge(noisy(1.02, 0.1, 13), TIME, Policy(most_rounds=13))] * 3


@pytest.mark.parametrize("ratio", [0.96, 1.032])
def test_one_costly_case_does_not_take_the_budget_from_the_others(ratio):
    """It changed by little more than the minimum effect, which the budget is too small to confirm."""
    spent, policy = [], Policy(cases=300, false_alarms=0.002)

    class Timed(Recorded):
        def round(self, selection):
            if sum(spent) >= 600:
                raise TimedOut
            spent.append(20 if ("costly", "time") in selection.exactly else 1)
            return super().round(selection)._replace(seconds=spent[-1])

    cases, pairings = [], []
    for name, true, prior in (("costly", ratio, 100), ("cheap", 1.5, 0)):
        pairings.append(Pairing(Timed({(name, "time"): noisy(true, 0.04, 200)}), RoundLog()))
        cases.append(PairedCase((name, "time"), TIME, policy, np.full(len(SIZES), prior)))
        pairings[-1].ask(cases[-1:])
    RoundDriver(pairings).run_and_explain(lambda: 600 - sum(spent), lambda: False, lambda: None)
    assert (cases[0].wants_rounds, cases[1].outcome) == (True, "worse")


def test_a_large_change_is_decided_before_the_rest_get_their_rounds():
    rounds = {(f"{n:03}", "time"): noisy(2.3 if n == 77 else 1, 0.04, 1000, n) for n in range(100)}
    pairing = Pairing(pair := Recorded(rounds), RoundLog())
    pairing.ask(PairedCase(case, TIME, Policy(cases=100)) for case in rounds)
    RoundDriver([pairing]).run(until=lambda: pairing.cases["077", "time"].outcome == "worse")
    assert len(pair.asked) < 130


@pytest.mark.parametrize("metric", [Metric(name="file size", unit="B"), PEAK_MEMORY])
def test_bytes_with_a_steady_history_are_settled_after_a_likely_slowdown_and_before_the_other_times(metric):
    times = {(f"{n:02}", "time"): noisy(2 if n == 7 else 1, 0.1, 1000, n) for n in range(30)}
    pairing = Pairing(pair := Recorded({**times, ("a", metric.name): [(5e7, 5e7)] * 6}), RoundLog())
    pairing.ask(PairedCase(each, TIME, Policy(), np.full(len(SIZES), 6 if each[0] == "07" else -1)) for each in times)
    pairing.ask([steady := PairedCase(("a", metric.name), metric, Policy(), np.full(len(SIZES), -6))])
    RoundDriver([pairing]).run(until=lambda: steady.outcome == "cleared")
    assert (pair.asked[0], len(pair.asked) < 60) == (("07", "time"), True)


def test_equal_sizes_are_cleared_sooner_than_equal_times():
    size = Metric(name="file size", unit="B")
    assert [judge([(5, 5)] * 3, each, Policy()).outcome for each in (size, TIME)] == ["cleared", "undecided"]


@pytest.mark.parametrize("is_the_same_log", [True, False])
def test_kept_rounds_are_added_to_and_never_count_twice(is_the_same_log):
    rounds, log, kept = noisy(1, 0.3, 10), RoundLog(), None
    for start, end in ((0, 4), (4, 10)):
        pairing = Pairing(Recorded({("a", "time"): rounds[start:]}), log if is_the_same_log else RoundLog())
        case = PairedCase(("a", "time"), TIME, Policy(most_rounds=end), footprints=("old", "new"), carried=kept)
        pairing.ask([case])
        RoundDriver([pairing]).run()
        kept = pairing.rounds_to_keep(case)
    assert case.pairs == rounds
