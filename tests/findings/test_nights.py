import random
from datetime import date

import pytest

from nightbench.analysis.settings import AnalysisSettings
from nightbench.findings.decisions import apply_decisions
from nightbench.findings.environment import environment_rulings
from nightbench.findings.evidence import gather
from nightbench.findings.folding import apply_evidence
from nightbench.findings.grouping import GivenIds
from nightbench.findings.references import Background
from nightbench.findings.suspects import find_suspects
from nightbench.model.experiment import Experiment, Repeat
from nightbench.model.finding import Decision, Ledger
from nightbench.model.history import History
from nightbench.model.measurement import Metric
from nightbench.model.subject import Circumstances
from tests.made_up import START, compared, make_result, make_run

OLD, NEW, NEWER = {"lib": "1"}, {"lib": "2"}, {"lib": "3"}


class Nights:
    def __init__(self):
        self.history, self.ledger, self.day, self.random = History(), Ledger(), 0, random.Random(5)
        self.news = []

    def night(self, values, experiment=None, trigger="manual", **fields):
        self.run = make_run(self.day)
        self.day += 1
        self.history = History.merged([self.history, History.of(make_result(self.run, values, **fields), trigger)])
        if trigger != "import":
            background = Background.of(self.ledger, self.history, self.run.id)
            evidence = gather(background, self.run, [experiment] if experiment else [], AnalysisSettings(), GivenIds())
            self.ledger = apply_evidence(self.ledger, evidence)
            self.news += [(each.kind, each.news) for each in self.ledger.findings if each.news]

    def many(self, count, sigma=0.01, levels=None, **fields):
        for _ in range(count):
            self.night(
                {name: level * self.random.gauss(1, sigma) for name, level in (levels or {"a": 1}).items()}, **fields
            )

    def regress(self):
        self.night({"a": 1, "b": 1, "c": 1}, versions=OLD)
        self.night({"a": 3, "b": 2, "c": 1}, compared({"a": 3, "b": 2}, culprit=("lib", "1", "2")), versions=NEW)
        return self.only

    def decide(self, action, about, today=date(2026, 1, 3), **fields):
        decision = Decision(id=f"{len(self.ledger.applied)}", time=START, action=action, about=about, who="w", **fields)
        self.ledger = apply_decisions(self.ledger, [decision], today)

    @property
    def open(self):
        return [each for each in self.ledger.findings if each.is_open]

    @property
    def only(self):
        (finding,) = self.open
        return finding


@pytest.fixture
def nights():
    return Nights()


def repeated(value):
    return Experiment(
        suite="demo",
        attempt="1",
        cases=[("a", "time")],
        repeats=[Repeat(benchmark="a", metric="time", values=[value] * 3)],
    )


def test_one_earlier_run_is_enough_and_one_cause_is_one_finding(nights):
    finding = nights.regress()
    assert (finding.state, finding.news, finding.culprits[0].package) == ("confirmed", "new", "lib")
    assert [(each.series.benchmark, each.ratio) for each in finding.shifts] == [("a", 3), ("b", 2)]


def test_it_is_announced_once_stays_open_on_its_baseline_and_resolves_itself(nights):
    opened = nights.regress()
    nights.many(450, levels={"a": 3, "b": 2, "c": 1}, versions=NEW)
    assert (nights.only.id, nights.only.worst.baseline) == (opened.id, 1)
    nights.night({"a": 1, "b": 2, "c": 1}, versions=NEWER)
    assert nights.only.state == "confirmed"
    nights.many(20, levels={"a": 1, "b": 1, "c": 1}, versions=NEWER)
    assert nights.news == [("regression", "new"), ("regression", "resolved")]


def test_a_suite_that_did_not_run_resolves_nothing(nights):
    nights.regress()
    nights.night({}, versions=OLD, status="failed")
    assert nights.only.state == "confirmed"


def test_a_further_slowdown_is_announced_again_even_if_acknowledged(nights):
    opened = nights.regress()
    nights.decide("ack", opened.id)
    nights.night({"a": 3, "b": 2}, versions=NEW)
    assert nights.only.state == "acknowledged"
    nights.night({"a": 6, "b": 2}, compared({"a": 2}, base=3, culprit=("lib", "2", "3")), versions=NEWER)
    assert (nights.only.id, nights.only.state, nights.only.news, nights.only.worst.ratio) == (
        opened.id,
        "confirmed",
        "worsened",
        6,
    )


def test_a_noisy_night_is_dismissed(nights):
    nights.night({"a": 1}, versions=OLD)
    nights.night({"a": 2}, compared({"a": 1}), versions=NEW)
    assert (nights.open, len(nights.ledger.dismissed)) == ([], 1)
    nights.night({"a": 9}, repeated(1.1), versions=NEW)
    assert nights.news == []


def test_a_noisy_night_does_not_hide_a_real_slowdown_after_it(nights):
    nights.many(3, sigma=0)
    nights.night({"a": 2}, repeated(1))
    nights.night({"a": 2}, compared({"a": 2}, culprit=("lib", "1", "2")), versions=NEW)
    assert (nights.only.state, nights.only.worst.baseline) == ("confirmed", 1)


def test_what_persists_is_suspected_until_the_history_settles_it(nights):
    nights.many(20)
    states = []
    for _ in range(4):
        nights.night({"a": 1.5}, repeated(1.5))
        states.append((nights.only.id, nights.only.state, nights.only.news))
    first = states[0][0]
    assert states == [
        (first, "suspected", "suspected"),
        (first, "suspected", None),
        (first, "confirmed", "new"),
        (first, "confirmed", None),
    ]


def test_a_suspicion_that_passes_is_closed(nights):
    nights.many(20)
    nights.night({"a": 1.5}, repeated(1.5))
    nights.many(1)
    assert nights.open == []
    assert nights.ledger.findings[0].remark == "The suspicion did not hold up."


def test_a_short_history_settles_in_the_end(nights):
    nights.night({"a": 1})
    nights.many(9, levels={"a": 2})
    assert nights.only.state == "suspected"
    nights.many(1, levels={"a": 2})
    assert nights.only.state == "confirmed"


def test_slow_drift_adds_up_to_a_finding(nights):
    nights.many(30)
    for day in range(60):
        nights.many(1, levels={"a": 1 + 0.002 * day})
    assert nights.only.state == "confirmed"
    assert nights.only.worst.baseline < 1.02


def test_a_metric_is_judged_in_its_own_direction(nights):
    rate = Metric(name="rate", unit="tasks/s", better="higher")
    nights.many(20, levels={"up": 1, "down": 1}, metric=rate)
    nights.many(5, levels={"up": 2, "down": 0.5}, metric=rate)
    assert {each.worst.series.benchmark: each.kind for each in nights.ledger.findings} == {
        "up": "improvement",
        "down": "regression",
    }


def test_an_error_rate_that_leaves_zero_is_a_finding_and_resolves(nights):
    errors = Metric(name="error rate", unit="ratio")
    nights.many(10, levels={"a": 0}, metric=errors)
    nights.many(3, levels={"a": 0.2}, metric=errors)
    assert (nights.only.state, nights.only.worst.ratio) == ("confirmed", None)
    nights.many(1, levels={"a": 0}, metric=errors)
    assert nights.open == []


def test_losing_an_improvement_is_a_regression(nights):
    nights.night({"a": 2}, versions=OLD)
    nights.night({"a": 1}, compared({"a": 0.5}), versions=NEW)
    nights.night({"a": 2}, compared({"a": 2}), versions=OLD)
    assert nights.news == [("improvement", "new"), ("regression", "new")]


def test_an_accepted_level_is_the_new_baseline(nights):
    nights.decide("accept", nights.regress().id)
    nights.many(30, levels={"a": 3}, versions=NEW)
    assert nights.open == []
    nights.night({"a": 6}, compared({"a": 2}), versions=NEWER)
    assert nights.only.worst.baseline == pytest.approx(3, rel=0.02)


def test_a_mute_ends_on_its_day(nights):
    nights.decide("mute", nights.regress().id, until=date(2026, 2, 1))
    assert apply_decisions(nights.ledger, [], date(2026, 1, 31)).findings[0].state == "muted"
    assert apply_decisions(nights.ledger, [], date(2026, 2, 1)).findings[0].state == "confirmed"


def test_an_excluded_run_is_no_baseline(nights):
    nights.night({"a": 0.1})
    lucky = nights.run.id
    nights.night({"a": 1})
    assert nights.only.state == "suspected"
    nights.decide("exclude", lucky)
    nights.many(15)
    assert nights.open == []


def test_a_new_testbed_starts_new_series(nights):
    nights.many(20)
    nights.many(10, levels={"a": 5}, testbed="slower")
    assert nights.news == []


@pytest.mark.parametrize("slow_imports", [1, 2, 20])
def test_changes_in_imported_history_send_no_alert(nights, slow_imports):
    nights.many(20, trigger="import")
    nights.many(slow_imports, levels={"a": 2}, trigger="import")
    nights.many(10, levels={"a": 2})
    assert nights.news == []
    nights.many(5, levels={"a": 4})
    assert nights.only.state == "confirmed"


def test_a_step_from_imported_figures_says_that_they_were_imported(nights):
    nights.many(20, trigger="import")
    nights.many(2, levels={"a": 2})
    assert list(map(str, nights.only.changes)) == ["figures imported → measured here"]


def test_a_modest_regression_that_is_fixed_the_next_day_resolves(nights):
    nights.many(30, sigma=0.03)
    nights.night({"a": 1.16}, compared({"a": 1.15}, culprit=("lib", "1", "2")), versions=NEW)
    nights.many(8, sigma=0.03, versions=NEWER)
    assert nights.news[:2] == [("regression", "new"), ("regression", "resolved")]


def test_a_small_regression_does_not_resolve_on_a_lucky_night(nights):
    nights.many(40, sigma=0.02)
    nights.many(150, sigma=0.02, levels={"a": 1.06})
    assert ("regression", "new") in nights.news
    assert [each.state for each in nights.ledger.findings if each.is_established] == ["confirmed"]


def test_a_noisy_first_night_does_not_make_the_second_a_recovery(nights):
    nights.night({"a": 1}, versions=OLD)
    nights.night({"a": 1.6}, compared({"a": 1.12}, culprit=("lib", "1", "2")), versions=NEW)
    nights.many(20, levels={"a": 1.12}, versions=NEW)
    assert nights.news == [("regression", "new")]


def test_a_return_to_an_earlier_level_is_a_regression(nights):
    nights.night({"a": 4}, versions=OLD)
    nights.night({"a": 2}, compared({"a": 0.5}), versions=NEW)
    nights.night({"a": 0.5}, compared({"a": 0.25}), versions=NEWER)
    nights.night({"a": 2}, compared({"a": 4}), versions={"lib": "4"})
    assert (nights.only.news, nights.only.worst.ratio) == ("new", 4)


def test_a_series_that_has_recovered_can_regress_anew_while_its_finding_is_open(nights):
    nights.decide("ack", nights.regress().id)
    nights.night({"a": 3, "b": 1}, versions=NEWER)
    nights.night(
        {"a": 3, "b": 1.8}, compared({"b": 1.8}, culprit=("other", None, "1")), versions=NEWER | {"other": "1"}
    )
    assert {each.culprits[0].package: each.news for each in nights.open} == {"lib": None, "other": "new"}


def test_excluding_the_run_that_resolved_a_finding_opens_it_again(nights):
    opened = nights.regress()
    nights.night({"a": 1, "b": 1}, versions=OLD)
    assert nights.open == []
    nights.decide("exclude", nights.run.id)
    nights.many(3, levels={"a": 3, "b": 2}, versions=NEW)
    assert (nights.only.id, nights.only.state) == (opened.id, "confirmed")


def test_a_culprit_is_not_lost_beside_a_larger_slowdown_that_has_none(nights):
    nights.night({"a": 1, "b": 1}, versions=OLD)
    experiment = compared({"a": 3, "b": 2}, culprit=("lib", "1", "2"))
    explains_b = experiment.culprits[0].but(cases=[("b", "time")])
    nights.night({"a": 3, "b": 2}, experiment.but(culprits=[explains_b]), versions=NEW)
    assert {each.worst.series.benchmark: len(each.culprits) for each in nights.open} == {"a": 0, "b": 1}


@pytest.mark.parametrize(("moved", "ratio", "told_after"), [(10, 1.1, 3), (1, 1.2, 7), (1, 1.1, None)])
def test_a_change_of_the_environment_in_few_series_must_be_larger_and_last_longer(moved, ratio, told_after):
    nights, names = Nights(), "abcdefghij"
    pinned = Circumstances(rebuildable=True, benchmarks="fixed")
    nights.many(16, 0.002, dict.fromkeys(names, 1), circumstances=pinned)
    told = []
    for night in range(1, 11):
        nights.many(1, 0.002, dict.fromkeys(names, 1) | dict.fromkeys(names[:moved], ratio), circumstances=pinned)
        told += [(night, each.kind) for each in nights.ledger.findings if each.news]
    assert told == ([(told_after, "environment")] if told_after else [])


@pytest.mark.parametrize(("waited", "told"), [(10, ["environment"]), (95, [])])
def test_a_change_in_one_series_that_takes_months_to_clear_is_no_news_of_the_environment(waited, told):
    nights, levels = Nights(), dict.fromkeys("abcde", 1)
    nights.many(16, 0.002, levels, versions=OLD)
    nights.many(waited, 0.002, levels | {"a": 1.2}, versions=NEW)
    background = Background.of(Ledger(), nights.history, nights.run.id)
    moved = find_suspects(Ledger(), nights.history, nights.run.id, 0.03)
    (cleared,) = (each.shift.series.id for each in moved)
    assert [each.suspect.kind for each in environment_rulings(background, moved, {cleared})] == told
