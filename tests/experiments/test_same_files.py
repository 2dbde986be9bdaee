"""A command suite is not traced, so it is the same code only where both sides have the same files."""

from pathlib import Path

import pytest

import nightbench
from tests.experiments.toy import Toy
from tests.programs import require
from tests.readers.samples import save
from tests.repository import Repository

PROGRAM = """
#include <stdio.h>
int main(int count, char **words) {
    return !fputs("benchmark,value,unit\\nwork,1,s\\n", fopen(words[1], "w"));
}
"""
START = {"tool.c": PROGRAM, "README.md": "", "docs/a.md": "", "docs/input.md": "", "data/a.bin": "", "cases/a.h": ""}


@pytest.mark.parametrize(
    ("command", "edited", "is_same_code"),
    [
        ("./tool {result}", "tool.c", True),
        ("true; ./tool {result}", "tool.c", False),
        ("true; ./tool {result}", "README.md", True),
        ("./tool {result}", "data/a.bin", False),
        ("./tool {result} docs/a.md", "docs/a.md", False),
        ("./tool {result} cases", "cases/a.h", False),
        ("./tool {result}", "docs/input.md", False),
    ],
)
def test_only_docs_and_the_sources_of_an_identical_program_do_not_count(tmp_path, command, edited, is_same_code):
    require("cc")
    repository = Repository(tmp_path, "tool")
    for name, text in (START | {"list": "docs/input.md"}).items():
        save(repository.folder / name, text)
    repository.commit("Start", 1)
    save(repository.folder / edited, START[edited] + "/* more */")
    repository.commit("Edit", 1)
    Path("nightbench.toml").write_text(
        f'[suites.tool]\nrepo = "tool"\nbuild = "cc -o tool tool.c"\ncommand = "{command}"'
    )
    (found,) = nightbench.compare("tool", base_ref="HEAD~1").comparisons
    assert (found.verdict, found.basis == "same code") == ("same", is_same_code)


def test_a_night_has_no_rounds_for_a_commit_that_installs_the_same_files(tmp_path, monkeypatch):
    toy = Toy(tmp_path, monkeypatch)
    toy.night()
    save(toy.repository.folder / "tests/test_it.py", "")
    toy.commit("Add a test", 1)
    summary = toy.night()
    assert (summary.suites["toy"].coverage.same_code, toy.calls, summary.headline) == (2, 1, "Nothing got slower.")
