"""A slowdown leads to the lines that did it, with real profilers."""

import shutil
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.lab import NightLab
from tests.experiments.planted_code import LANGUAGES
from tests.experiments.scripted import message
from tests.programs import require

COARSE = "--minimum-effect", "0.4"
ASV = LANGUAGES["python"]
NEEDS = {"python": (), "c": ("cc", "valgrind", "addr2line"), "rust": ("rustc", "valgrind", "addr2line"), "go": ("go",)}


@pytest.mark.parametrize("name", LANGUAGES)
def test_the_planted_function_comes_first_among_twenty_harmless_edits(files, name, shared_environments):
    language = LANGUAGES[name]
    for program in NEEDS[name]:
        require(program)
    files.declare(language.settings)
    files.commit("The start", language.files(is_edited=False))
    commit = files.commit("Tidy up", language.files(is_edited=True))
    found = files.compare(*COARSE, "--json")

    (culprit,) = found["culprits"]
    listed = [(each["function"], each["is_nearest"]) for each in culprit["lines"]]
    assert listed[:1] == [("planted", True)], found["unprofiled"]
    assert ("middle", False) in listed
    first, source = culprit["lines"][0], (files.folder / language.file).read_text().splitlines()
    assert (first["file"], source[first["line"] - 1]) == (language.file, language.harmless)
    assert first["link"] == f"https://github.com/example/tool/blob/{commit}/{language.file}#L{first['line']}"
    assert any(each.startswith("+") and "50" in each for each in first["diff"].splitlines())
    assert first["head"] > 10 * first["base"]
    assert "planted" in Path(found["flame_graphs"][0]).read_text()


def test_gos_allocations_lead_to_their_line(files):
    require("go")
    go = LANGUAGES["go"]
    code = "package lib\nvar held []byte\nfunc outer(x uint32) uint32 {\n\theld = make([]byte, %d)\n\treturn x\n}\n"
    rule = '[[suites.tool.rules]]\nmatch = "*"\nmetric = "time"\nignore = true'
    files.declare(f"{go.settings.replace('-bench .', '-bench . -benchmem')}\n{rule}")
    files.commit("The start", {go.file: code % 1024, **go.other_files})
    files.commit("More room", {go.file: code % 8192})
    (lines,) = files.compare(*COARSE, "--json")["culprits"][0]["lines"]
    assert (lines["function"], lines["line"], lines["head"]) == ("outer", 4, pytest.approx(8192, rel=0.1))


CALLER = """
def callee(): return sum(range(20_000))
def other(): return sum(range(20_000)) + {edit}
def caller():
    for _ in range({times}):
        callee()
def outer(_): caller(); other()
"""


def test_a_caller_is_named_for_calling_more_often_in_the_terminal_and_in_the_comment(files, shared_environments):
    files.declare(ASV.settings)
    files.commit("The start", {"tool.py": CALLER.format(times=1, edit=0), **ASV.other_files})
    files.commit("Retry", {"tool.py": CALLER.format(times=5, edit=1)})
    printed = files.compare(*COARSE)
    assert [each.split(",")[0] for each in printed.splitlines() if "Changed:" in each] == [
        "Changed: caller in tool.py:5"
    ]
    assert "  -    for _ in range(1):\n  +    for _ in range(5):\n" in printed
    assert "```diff\n@@ line 5\n def caller():\n-    for _ in range(1):\n" in files.compare(*COARSE, "--markdown")


LEAK = """
seen = []
def parse():
    data = bytearray(b"x") * 1_000_000
    {leak}
def other(): return bytearray(b"x") * 2_000_000 + b"{edit}"
def outer(_):
    for _ in range(80): parse(); other()
"""


def test_a_leak_leads_to_the_line_that_keeps_the_memory(files, shared_environments):
    files.declare(ASV.settings)
    benchmark = {"benchmarks/speed.py": "import tool\ndef peakmem_all(): tool.outer(1)\n"}
    files.commit("The start", {"tool.py": LEAK.format(leak="", edit=""), **ASV.other_files, **benchmark})
    files.commit("Remember", {"tool.py": LEAK.format(leak="seen.append(data)", edit="y")})
    (lines,) = files.compare(*COARSE, "--json")["culprits"][0]["lines"]
    assert (lines["function"], lines["unit"], lines["head"]) == ("parse", "B", pytest.approx(80e6, rel=0.05))
    assert "+    seen.append(data)" in lines["diff"]


WAIT = """import time
def wait():
    password = "{password}"; note = "</pre><script>alert(1)</script>\\N{{ESCAPE}} {secret}"
    time.sleep({seconds})
"""
SEVERAL_LINES = '''command = """
set -e
python -c 'a = "b";import tool
tool.wait()'
"""'''


@pytest.fixture
def waiting(files, monkeypatch):
    """A night has passed, and then a slow commit."""
    monkeypatch.setenv("DEPLOY_TOKEN", "a-known-secret")
    monkeypatch.setattr("nightbench.suites.command.profiling._SECONDS", 1)
    files.declare(SEVERAL_LINES, "[analysis]\nminimum_effect = 0.5")
    files.commit("The start", {"tool.py": WAIT.format(password="", secret="", seconds=0)})
    nightbench.run_suites("tool")
    files.commit("Wait", {"tool.py": WAIT.format(password="hunter2hunter2", secret="a-known-secret", seconds=0.4)})
    return files


def test_a_command_of_several_lines_gets_its_lines_on_the_page_and_in_the_mail_as_text_without_secrets(waiting):
    summary = nightbench.run_suites("tool")
    assert "  Changed: wait in tool.py:3, " in message(summary)
    assert "    +    time.sleep(0.4)\n" in message(summary)
    for page in ("index.html", "message.html"):
        text = Path(".nightbench/store/reports", summary.run, page).read_text()
        assert "password = &#34;***&#34;; note = &#34;&lt;/pre&gt;&lt;script&gt;" in text
    stored = b"".join(each.read_bytes() for each in Path(".nightbench/store").rglob("*") if each.is_file())
    assert (b"hunter2" in stored, b"a-known-secret" in stored) == (False, False)


def test_an_explanation_that_is_cut_short_is_finished_the_next_night(waiting, monkeypatch):
    monkeypatch.setattr("nightbench.experiments.culprits.OWN_TIME", 0.1)
    (first,) = nightbench.run_suites("tool").findings
    assert (first.culprits[0].commits[0].title, first.lines, first.flame_graph) == ("Wait", (), None)
    assert first.remark == "Its lines and its flame graph follow next night."
    summary = nightbench.run_suites("tool")
    (later,) = summary.findings
    assert (later.id, later.lines[0].function, later.remark) == (first.id, "wait", "")
    assert "Changed: wait in tool.py:3" in message(summary)


def test_a_budget_that_ends_with_the_rounds_leaves_time_to_explain(waiting, monkeypatch):
    def after_the_budget(lab, *arguments, real=NightLab.with_culprits):
        vars(lab.bench.deadline)["seconds"] = lab.bench.deadline.spent
        return real(lab, *arguments)

    monkeypatch.setattr(NightLab, "with_culprits", after_the_budget)
    (finding,) = nightbench.run_suites("tool").findings
    assert finding.lines[0].function == "wait"


def test_a_graph_is_drawn_later_if_its_nights_report_was_never_written(waiting):
    first = nightbench.run_suites("tool")
    shutil.rmtree(Path(".nightbench/store/reports", first.run))
    (finding,) = nightbench.run_suites("tool").listed("open")
    assert "wait (tool.py)" in Path(".nightbench/store/reports", finding.flame_graph).read_text()


def test_it_is_said_if_nothing_changed_lies_on_the_path(files, shared_environments):
    code = "import pathlib\ndef outer(_): sum(range(int(pathlib.Path(__file__).with_name('size').read_text())))\n"
    files.declare(ASV.settings)
    files.commit("The start", {"tool.py": code, "size": "20000", **ASV.other_files})
    files.commit("More", {"tool.py": code + "def unused(): pass\n", "size": "200000"})
    assert "speed.time_all: No changed function lies where the time grew" in files.compare(*COARSE)
