"""Any mix of nights, cleared tasks, exclusions and decisions, on a real store."""

import tempfile
from collections import defaultdict

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from nightbench.findings.decisions import allows
from nightbench.findings.news import pieces
from nightbench.findings.replay import current_ledger
from nightbench.findings.triage import undo
from nightbench.model.errors import NightbenchError
from nightbench.night import notify, report
from nightbench.night.analyse import analyse
from nightbench.publishing import night as publishing
from nightbench.settings import load_settings
from nightbench.settings.context import Context
from tests.findings.team import Team

COSTS = st.dictionaries(st.sampled_from("abc"), st.sampled_from([1, 2, 3, 5]), max_size=2)
STATE_AFTER = {"ack": {"acknowledged"}, "mute": {"muted"}, "accept": {"accepted"}, "reopen": {"confirmed", "suspected"}}


class Nights(RuleBasedStateMachine):
    folder = webhook = None

    @initialize(steady=st.sampled_from([1, 6]))
    def start(self, steady):
        variables = {"NIGHTBENCH_HOME": tempfile.mkdtemp(dir=self.folder), "NIGHTBENCH_NOTIFY__WEBHOOK_URL": "unused"}
        self.team = Team(Context.open(load_settings(variables)))
        self.costs, self.version, self.measured = dict.fromkeys("abc", 1), 1, {}
        self.decided = {}
        """By finding: its decisions, and the events that it had had at the last one."""
        self.told = defaultdict(set)
        for _ in range(steady):
            self.night({}, "nothing", "sent")

    @property
    def findings(self):
        return {each.id: each for each in current_ledger(self.team.store).findings}

    @property
    def standing(self):
        ledger = current_ledger(self.team.store)
        return ledger.anchors, {each.id: (each.state, each.closed, each.decisions) for each in ledger.findings}

    @rule(
        changes=COSTS,
        why=st.sampled_from(["code", "machine", "noise"]),
        delivery=st.sampled_from(["sent", "down", "no"]),
    )
    def night(self, changes, why, delivery):
        values, old = self.costs | changes, self.version
        ratios = {name: cost / self.costs[name] for name, cost in changes.items()} if why == "code" else None
        self.version += why == "code"
        self.costs = self.costs if why == "noise" else values
        self.team.night(values, ratios, version=str(self.version), culprit=str(old))
        self.measured[self.team.runs[-1].id] = values, ratios, old, self.version
        if delivery != "no":
            self.send(self.team.runs[-1], delivery == "sent")

    @rule(ago=st.integers(1, 3), downstream=st.booleans())
    def clear_analyse(self, ago, downstream):
        before, run = self.findings, self.team.runs[-ago:][0]
        analyse(self.team.context, run)
        assert self.findings == before
        if downstream:
            self.send(run, True)

    @rule(ago=st.integers(1, 3), jitter=st.lists(st.sampled_from([0.999, 1.001]), min_size=3, max_size=3))
    def measure_again(self, ago, jitter):
        """The same levels, but enough noise to swap the order of equal slowdowns."""
        before, run = self.findings, self.team.runs[-ago:][0]
        values, ratios, old, version = self.measured[run.id]
        again = {name: value * factor for (name, value), factor in zip(values.items(), jitter, strict=True)}
        attempt = self.team.measure_again(run, again, str(version))
        if ratios:
            self.team.experiment(run, ratios, ("lib", str(old), str(version)), attempt)
        analyse(self.team.context, run)
        mentioned = {*self.decided, *(finding for finding, _ in self.told)} & before.keys()
        assert {key: before[key].state for key in mentioned}.items() <= {
            k: f.state for k, f in self.findings.items()
        }.items()
        self.send(run, True)

    @rule(ago=st.integers(1, 4))
    def exclude_or_include(self, ago):
        run = self.team.runs[-ago:][0].id
        self.team.decide("include" if run in current_ledger(self.team.store).excluded else "exclude", run)

    @precondition(lambda self: any(each.is_open or each.state == "accepted" for each in self.findings.values()))
    @rule(data=st.data(), by_mistake=st.booleans())
    def decide(self, data, by_mistake):
        options = [
            (key, action) for key, each in self.findings.items() for action in STATE_AFTER if allows(each, action)
        ]
        key, action = data.draw(st.sampled_from(sorted(options)))
        before = self.standing
        decision = self.team.decide(action, key)
        if by_mistake:
            undo(self.team.store, [decision.id], who=decision.who)
            assert self.standing == before
            return
        self.decided[key] = [*self.decided.get(key, [[]])[0], decision], len(self.findings[key].timeline)

    def send(self, run, is_up):
        summary = report.write_report(self.team.context, run)
        self.webhook.update(is_up=is_up, sent=None)
        try:
            notify.notify(self.team.context, summary)
        except NightbenchError:
            return
        for finding in self.webhook["sent"].announced if self.webhook["sent"] else ():
            newest = [piece for piece, entry in pieces(finding, run.id).items() if entry.news == finding.news][-1]
            self.told[newest].add(run.id)

    @invariant()
    def no_decision_is_lost(self):
        findings = self.findings
        for key, (decisions, events) in self.decided.items():
            finding, action = findings[key], decisions[-1].action
            assert [each for each in finding.decisions if each in decisions] == decisions
            since = {each.event for each in finding.timeline[events:] if not each.undone}
            is_closed = since & {"recovered", "dismissed", "merged", "withdrawn"}
            is_news = since & {"confirmed", "worsened", "suspected"} and action != "mute"
            assert is_closed or is_news or finding.state in STATE_AFTER[action]

    @invariant()
    def no_news_is_announced_by_two_nights(self):
        assert {piece: runs for piece, runs in self.told.items() if len(runs) > 1} == {}

    @invariant()
    def a_replay_from_the_first_night_equals_the_live_state(self):
        assert current_ledger(self.team.store, from_the_start=True) == current_ledger(self.team.store)

    def teardown(self):
        """One night that is delivered leaves no confirmed finding unannounced."""
        if hasattr(self, "team"):
            self.night({}, "nothing", "sent")
            confirmed = {key for key, each in self.findings.items() if each.is_open and each.state == "confirmed"}
            heard_of = {finding for finding, event in self.told if not event.startswith("suspected")}
            assert confirmed - self.decided.keys() <= heard_of
            self.no_news_is_announced_by_two_nights()


def test_no_decision_is_lost_ids_are_stable_news_comes_once_and_a_replay_agrees(tmp_path, monkeypatch):
    """Pages are not drawn, and the webhook is a variable: thousands of either would take minutes."""
    webhook = {}

    def compose(_, summary):
        webhook["composed"] = summary
        return notify.Message("", "ok", "", "")

    def call(*_):
        if not webhook["is_up"]:
            raise NightbenchError("down")
        webhook["sent"] = webhook["composed"]

    monkeypatch.setattr(notify, "message_of", compose)
    monkeypatch.setattr(notify, "call", call)
    monkeypatch.setattr(publishing, "publish_night", lambda *_: None)
    monkeypatch.setattr(report, "write_site", lambda *_: None)
    monkeypatch.setattr("os.fsync", lambda _: None)
    Nights.folder, Nights.webhook = tmp_path, webhook
    limits = {
        "max_examples": 25,
        "stateful_step_count": 20,
        "deadline": None,
        "suppress_health_check": list(HealthCheck),
    }
    run_state_machine_as_test(Nights, settings=settings(derandomize=True, database=None, **limits))
