"""A repository whose commits say what their benchmarks report. Its rounds take milliseconds, and are counted."""

from pathlib import Path

import nightbench
from tests.repository import Repository

COMMAND = 'command = "git rev-parse HEAD >> {calls}; (echo benchmark,value,unit; sh report.sh) > {{result}}"'


class Scripted(Repository):
    def __init__(self, parent):
        super().__init__(parent, "tool")
        self.log = parent / "calls"
        self.log.touch()
        self.declare()

    def declare(self, suite="", general=""):
        command = COMMAND.format(calls=self.log)
        Path("nightbench.toml").write_text(f'{general}\n[suites.tool]\nrepo = "tool"\n{command}\n{suite}\n')

    def write(self, cost, builds=True):
        """`cost` is a shell script, or the value of each benchmark, which may be a shell's expression."""
        lines = cost if isinstance(cost, str) else "\n".join(f'echo "{name},{each},s"' for name, each in cost.items())
        (self.folder / "report.sh").write_text(f"{lines}\n")

    def night(self):
        self.log.write_text("")
        return nightbench.run_suites("tool")

    @property
    def calls(self):
        """The commit of each run of the command in the last night."""
        return self.log.read_text().split()


def message(summary):
    return Path(f".nightbench/store/reports/{summary.run}/message.txt").read_text()


def titles(finding):
    return [commit.title for culprit in finding.culprits for commit in culprit.commits]
