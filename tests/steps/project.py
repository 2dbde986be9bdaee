"""A repository whose commits and nights have dates, through real nights, searches and sweeps."""

from datetime import timedelta
from pathlib import Path

from nightbench.findings.triage import decide
from nightbench.model.sweep import SweepRequest
from nightbench.night.order import run_night
from nightbench.operations.sweep import whole_sweep
from nightbench.publishing.site import refresh_findings_page
from nightbench.report.site_data import content_of
from nightbench.settings.context import Context
from tests.experiments.scripted import Scripted
from tests.made_up import START, make_run

REPORTS = Path(".nightbench/store/reports")


def data(name):
    return content_of((REPORTS / f"data/{name}.js").read_bytes())


def listed_steps():
    """By benchmark, as the site has them."""
    steps = data("steps")["series"]
    return {each["benchmark"]: steps.get(each["id"], []) for each in data("catalog")["series"] if each["judged"]}


class DatedProject(Scripted):
    def __init__(self, parent, monkeypatch):
        super().__init__(parent)
        monkeypatch.setattr("nightbench.report.night_pages.suite_plots", lambda _: ())
        monkeypatch.setattr("nightbench.suites.command.suite.CommandSuite.profile", lambda *_: iter(()))
        self.monkeypatch, self.commits, self.runs = monkeypatch, [], []

    def change(self, **milliseconds):
        """A commit on the day before the next night."""
        time = START + timedelta(days=len(self.runs) - 0.5, minutes=len(self.commits))
        self.monkeypatch.setenv("GIT_COMMITTER_DATE", time.isoformat())
        costs = {name: each / 1000 for name, each in milliseconds.items()}
        self.commits.append(self.commit(f"Change {len(self.commits)}", costs))

    def night(self):
        self.runs.append(make_run(len(self.runs), suites=("tool",), preset="smoke"))
        return run_night(Context.open(), self.runs[-1]).summary

    def exclude(self, run):
        decide(store := Context.open().store, "exclude", run.id, who="tester", why="A backup ran")
        refresh_findings_page(store)

    def sweep(self, commits="main"):
        return whole_sweep(Context.open(), SweepRequest(suite="tool", commits=commits))
