"""A repository whose commits are given as their files, as the suite `tool`."""

import json
from pathlib import Path

from tests.readers.samples import save
from tests.repository import Repository


class FileRepository(Repository):
    def __init__(self, parent, cli):
        super().__init__(parent, "tool")
        self.git("remote", "add", "origin", "https://github.com/example/tool.git")
        self.cli = cli

    def declare(self, suite, general=""):
        Path("nightbench.toml").write_text(f'{general}\n[suites.tool]\nrepo = "tool"\n{suite}\n')

    def write(self, cost, builds=True):
        for name, text in cost.items():
            save(self.folder / name, text)

    def compare(self, *options):
        """The last commit with the one before, which must be better."""
        ran = self.cli("compare", "tool", "--base-ref", "HEAD^", "--head-ref", "HEAD", *options)
        assert ran.returncode == 3, ran.stdout + ran.stderr
        return json.loads(ran.stdout) if "--json" in options else ran.stdout
