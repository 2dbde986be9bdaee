"""Released functions whose work is now done by others."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Annotated, Any, Self

import typer

from nightbench.analysis.settings import AnalysisSettings
from nightbench.cli import findings as commands
from nightbench.cli.options import decider
from nightbench.experiments import rounds
from nightbench.findings.evidence import gather
from nightbench.findings.folding import apply_evidence
from nightbench.findings.grouping import GivenIds
from nightbench.findings.recovery import follow_ups
from nightbench.findings.references import Background
from nightbench.findings.replay import Replay
from nightbench.findings.triage import decide
from nightbench.findings.updating import before_run
from nightbench.harness.environment import Environment
from nightbench.measuring.jobs import Bench
from nightbench.model.experiment import Case, Experiment
from nightbench.model.finding import Action, Finding, Ledger, NightEvidence, State
from nightbench.model.history import Floats, History
from nightbench.model.measurement import Measurement
from nightbench.model.result import Omission
from nightbench.model.run import Run
from nightbench.model.sweep import Sweep
from nightbench.operations.own_airflow import open_context
from nightbench.publishing.site import refresh_findings_page
from nightbench.readers.formats import FORMATS
from nightbench.report.site_data import File, site_data_files
from nightbench.settings.context import Context
from nightbench.steps.listing import list_steps
from nightbench.store.index import load_history
from nightbench.store.store import Store
from nightbench.suites.contract import Selection
from nightbench.suites.trace.backfill.results import write_comparison

Document = dict[str, Any]
TOOLS = {each.name: (each.recognises, each.read) for each in FORMATS if each.takes is dict and each.name != "asv"}

FindingId = Annotated[str, typer.Argument(metavar="ID", help="The finding's id, or the start of it.")]


def publish_comparison(context: Context, unfinished: Sequence[str] = ()) -> str:
    return write_comparison(context.store, unfinished)


def _with_news_of(before: Ledger, ledger: Ledger) -> Ledger:
    earlier = {each.id: each.news for each in before.findings}
    return ledger.but(findings=tuple(each.but(news=each.news or earlier.get(each.id)) for each in ledger.findings))


def advance(before: Ledger, history: History, run: Run, experiments: Sequence[Experiment], effect: float) -> Ledger:
    policy = AnalysisSettings().model_copy(update={"minimum_effect": effect})
    evidence = gather(Background(run.id, before, history, history), run, experiments, policy, GivenIds())
    return _with_news_of(before, apply_evidence(before, evidence))


def follow(finding: Finding, history: History, run: str, minimum_effect: float) -> Finding:
    before = Ledger(run=finding.opened, findings=(finding,))
    evidence = NightEvidence(run=run, follow_ups=tuple(follow_ups(finding, history, run, minimum_effect)))
    return next(iter(_with_news_of(before, apply_evidence(before, evidence)).findings), finding)


def untriaged_state(finding: Finding) -> State:
    return "confirmed" if finding.is_established else "suspected"


def stored_ledger(store: Store, runs: list[str]) -> Ledger:
    return Replay(store).through(runs)


def with_decisions(store: Store, ledger: Ledger, today: date | None = None) -> Ledger:
    return Replay(store).up_to_date(ledger, today)


@dataclass(frozen=True)
class Past:
    history: History
    ledger: Ledger

    @classmethod
    def of(cls, context: Context, run: Run, whole: History | None = None) -> Self:
        found = before_run(Replay(context.store), whole or load_history(context.store), run.id)
        return cls(found.history, found.ledger.announced())


def record(action: Action, about: str, who: str | None, why: str, until: date | None = None) -> str:
    store = open_context().store
    decision = decide(store, action, about, who=decider(who), why=why, until=until)
    refresh_findings_page(store)
    return decision.about


def ack(finding: str, why: str = "", who: str | None = None) -> None:
    commands.triage("ack", commands.COMMANDS["ack"][1], [finding], (), (), why, who)


def accept(finding: str, why: str = "", who: str | None = None) -> None:
    commands.triage("accept", commands.COMMANDS["accept"][1], [finding], (), (), why, who)


def mute(finding: str, until: datetime | None = None, why: str = "", who: str | None = None) -> None:
    commands.mute_all([finding], until, why=why, who=who)


def one_round(
    bench: Bench, environment: Environment, selection: Selection
) -> tuple[dict[Case, Measurement], list[Omission]]:
    (side,) = rounds.one_round([rounds.Side(bench, environment)], selection)
    return side.found, side.omitted


Detector = Callable[[Floats], list[int]]


def history_files(
    history: History, excluded: Collection[str], sweeps: Iterable[Sweep], detect: Detector
) -> Iterator[File]:
    """The list of steps has a detector of its own."""
    named = [each.but(id=each.id or str(number)) for number, each in enumerate(sweeps)]
    return site_data_files(history, excluded, list_steps(history, Ledger(excluded=tuple(excluded)), {}, named))


def task_scheduler(cluster: Any) -> int:
    return int(cluster.schedulers("load-balanced")["scheduler"][0])


OUTPUT_KEPT = 4000
STAGING_VERSION = 2
"""Of the staged files' layout. The trace job goes by a digest of its code."""
