import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import nightbench
from nightbench.experiments.sweep.planning import spread
from nightbench.findings.references import Background
from nightbench.findings.replay import current_ledger
from nightbench.settings.context import Context
from nightbench.store.index import load_history
from tests.programs import wait_until
from tests.repository import Repository

REPORT = """
echo $(git rev-parse HEAD) >> "$CALLS"
. ./costs.sh
printf 'benchmark,value,unit\\nwork,%s,s\\nother,%s,s\\n' $WORK $OTHER > "$1"
"""


class Tool(Repository):
    """A repository whose benchmarks report the costs that each commit gives them, and log which commit ran."""

    def write(self, cost, builds=True):
        work, other = cost if isinstance(cost, tuple) else (cost, 1)
        (self.folder / "costs.sh").write_text(f"WORK={work} OTHER={other}\n" if builds else "exit 9\n")
        (self.folder / "report.sh").write_text(REPORT)

    def commits(self, costs):
        return [self.commit(f"Change {number}", cost or 1, cost is not None) for number, cost in enumerate(costs)]

    @property
    def calls(self):
        return Path("calls").read_text().split() if Path("calls").exists() else []


@pytest.fixture
def tool(tmp_path, configure, mailbox):
    suite = 'repo = "tool"\nbuild = "sh costs.sh"\ncommand = "sh report.sh {result}"\n'
    configure(f'{mailbox.settings}\n[suites.tool]\n{suite}env = {{CALLS = "{tmp_path}/calls"}}\n')
    return Tool(tmp_path, "tool")


def track(benchmark="work"):
    (found,) = (
        each for each in load_history(Context.open().store).tracks.values() if each.series.benchmark == benchmark
    )
    return found


def swept(cli, *options, suite="tool"):
    ran = cli("sweep", suite, "--json", *options)
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


def steps_of(sweep):
    return [
        (step["after"]["commit"]["id"], step["among"], [(e["benchmark"], e["verdict"]) for e in step["comparisons"]])
        for step in sweep["steps"]
    ]


def test_ten_commits_swept_twice_with_a_kill_between_give_ten_points_and_the_next_night_its_reference(
    tool, cli, mailbox
):
    costs = [1, 1, 1, 1, 2, 2, 2, 2, 2, 2]
    start, *commits = tool.commits([5, *costs])
    arguments = ["sweep", "tool", "--commits", f"{start}..main"]
    with subprocess.Popen([sys.executable, "-m", "nightbench", *arguments], stderr=subprocess.DEVNULL) as first:
        wait_until(lambda: len(tool.calls) >= 12, "the second round", pause=0.005)
        first.send_signal(signal.SIGKILL)
    assert first.returncode == -signal.SIGKILL

    ran = cli(*arguments)
    assert ran.returncode == 0, ran.stderr
    assert "Round 1" not in ran.stderr
    assert f"{commits[4][:10]} “Change 5” by Test" in ran.stdout
    assert "Graphs: file://" in ran.stdout
    assert track().values.tolist() == costs
    assert [each.revision[:10] for each in track().origins] == [each[:10] for each in commits]
    assert all(each.time < each.measured for each in track().origins)
    # Each round has every commit, in an order of its own.
    assert sorted(tool.calls[:10]) == sorted(commits) != tool.calls[:10] != commits

    calls = tool.calls
    assert swept(cli, *arguments[2:])["measured"] == 0
    assert (tool.calls, len(track())) == (calls, 10)
    store = Context.open().store
    assert (nightbench.read_findings(), mailbox.messages) == ([], [])
    assert not (store.objects.root / "reports/latest.json").exists()

    night = nightbench.run_suites("tool")
    assert (night.verdict, night.findings, night.notes) == ("ok", (), ())
    assert (track().values.tolist(), night.suites["tool"].coverage.unchanged) == ([*costs, 2], 2)
    references = Background.of(current_ledger(store), load_history(store), night.run).references
    assert {each.revision[:10] for each in references.values()} == {commits[-1][:10]}


def test_the_first_night_is_screened_against_the_newest_swept_commit(tool, cli):
    tool.commits([1, 3, 3])
    swept(cli, "--commits", "..main")
    slow = tool.commit("Slower", 6)
    (finding,) = nightbench.run_suites("tool").findings
    assert (finding.evidence, finding.worst.baseline, finding.worst.level) == ("experiment", 3, 6)
    assert [each.id for each in finding.culprits[0].commits] == [slow]


def test_a_sweep_among_the_nights_changes_no_finding_and_no_reference(tool, cli):
    tool.commits([9, 1])
    first = nightbench.run_suites("tool")
    tool.commits([4, 1])
    assert len(swept(cli, "--commits", "main")["steps"]) == 3
    assert cli("report").returncode == 0
    store = Context.open().store
    assert json.loads(store.objects.read("reports/latest.json"))["run"] == first.run
    night = nightbench.run_suites("tool")
    references = Background.of(current_ledger(store), load_history(store), night.run).references
    assert (night.findings, night.notes, {each.run for each in references.values()}) == ((), (), {first.run})


def test_twelve_steps_find_two_commits_among_two_hundred(tool, cli):
    commits = tool.commits([(1 if n < 61 else 2, 1 if n < 147 else 0.7) for n in range(200)])
    sweep = swept(cli, "--commits", "main", "--steps", 12)
    assert steps_of(sweep) == [(commits[61], 1, [("work", "worse")]), (commits[147], 1, [("other", "better")])]
    assert sweep["measured"] == len(set(tool.calls)) < 40
    names = [each.revision[:10] for each in track().origins]
    assert {commits[n][:10] for n in (0, 60, 61, 146, 147, 199)} <= set(names)
    assert names == [each[:10] for each in commits if each[:10] in names]

    calls = tool.calls
    assert steps_of(swept(cli, "--commits", "main", "--steps", 12)) == steps_of(sweep)
    assert tool.calls == calls


def test_what_will_not_build_is_listed_and_a_step_beside_it_is_left_among_them(tool, cli):
    commits = tool.commits([None, 1, 1, 1, None, 2, 2, 4, 4])
    sweep = swept(cli, "--commits", "main", "--steps", 2)
    assert [step[:2] for step in steps_of(sweep)] == [(commits[5], 2), (commits[7], 1)]
    assert sweep["skipped"].keys() == {commits[0], commits[4]}
    printed = cli("sweep", "tool", "--commits", "main", "--steps", 2).stdout
    assert f"Skipped {commits[4][:10]} “Change 4” by Test: tool.git will not build" in printed
    assert f"one of 2 after {commits[3][:10]}, up to {commits[5][:10]}" in printed


def test_other_benchmarks_join_the_same_runs_and_force_replaces_the_points(tool, cli, monkeypatch):
    monkeypatch.setenv("NIGHTBENCH_AIRFLOW__SWEEP_BATCH", "0")  # each piece of work is a batch of its own
    tool.commits([(1, "${SLOW:-1}")] * 3)
    swept(cli, "--commits", "main", "--only", "work")
    assert len(load_history(Context.open().store).tracks) == 1
    swept(cli, "--commits", "main")
    assert swept(cli, "--commits", "main", "--only", "oth*")["measured"] == 0
    monkeypatch.setenv("SLOW", "3")
    assert swept(cli, "--commits", "main", "--only", "other", "--force")["measured"] == 3
    assert (track().values.tolist(), track("other").values.tolist()) == ([1, 1, 1], [3, 3, 3])


def test_commits_with_wrong_clocks_keep_their_order(tool, cli, monkeypatch):
    for number, day in enumerate(["2024-03-01", "2023-01-01", "2099-01-01", "2024-04-01"], 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00+02:00")
        tool.commit(day, number)
    swept(cli, "--commits", "main")
    assert track().values.tolist() == [1, 2, 3, 4]
    assert [f"{each.time:%m-%d %H}" for each in track().origins] == ["03-01 10"] * 3 + ["04-01 10"]


def test_releases_stand_at_their_dates_and_one_gets_the_dependencies_of_its_day(served_index, configure, cli):
    index = served_index.release
    index("base", "1", 0, "OLD = NEW = 1")
    index("lib", "1.0", 10, "from base import OLD as COST", ["base"])
    index("lib", "1.1", 20, "from base import NEW as COST", ["base"])
    index("base", "2", 25, "NEW = 1")
    index("lib", "1.2", 30, "COST = 3", ["base"])
    index("lib", "1.3", 40, "COST = 3", ["missing"])
    write = "import lib, sys; open(sys.argv[1], 'w').write(f'benchmark,value,unit\\\\nwork,{lib.COST},s')"
    configure(f'[suites.lib]\nsubject = ["lib<1.3"]\ncommand = ["python", "-c", "{write}", "{{result}}"]')

    sweep = swept(cli, "--releases", ">=1", suite="lib")
    assert [each["after"]["version"] for each in sweep["steps"]] == ["1.2"]
    assert list(sweep["skipped"]) == ["lib==1.3"]
    assert sweep["notes"] == ["lib 1.0 has the dependencies of 2024-01-11: today's would not do."]
    history = load_history(Context.open().store)
    assert [(f"{each.time:%m-%d}", history.code(each)) for each in track().origins] == [
        ("01-11", {"base": "1", "lib": "1.0"}),
        ("01-21", {"base": "2", "lib": "1.1"}),
        ("01-31", {"base": "2", "lib": "1.2"}),
    ]
    assert nightbench.run_suites("lib").suites["lib"].coverage.unchanged == 1
    assert swept(cli, "--releases", "base>=2", suite="lib")["placed"] == 1
    for spec, said in {"lbi>=1": "lbi is not in the subject of lib", ">9": "has no release of lib>9"}.items():
        ran = cli("sweep", "lib", "--releases", spec)
        assert (ran.returncode, said in ran.stderr) == (2, True), ran.stderr


def test_a_python_package_in_git_is_swept_into_its_nights_series(tmp_path, configure, cli):
    package = Repository(tmp_path)
    commits = [package.commit(f"Cost {cost}", cost) for cost in (1, 2)]
    write = "import slowpoke, sys; open(sys.argv[1], 'w').write(f'benchmark,value,unit\\\\nwork,{slowpoke.COST},s')"
    configure(f'[suites.toy]\nsubject = ["./slowpoke"]\ncommand = ["python", "-Ic", "{write}", "{{result}}"]')
    (step,) = swept(cli, "--commits", "main", suite="toy")["steps"]
    assert (step["after"]["commit"]["id"], step["other_changes"]) == (commits[1], [])
    assert nightbench.run_suites("toy").suites["toy"].coverage.unchanged == 1
    assert track().values.tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["tool"], 2, "Give either releases"),
        (["tool", "--commits", "a...b"], 2, "is no range of commits"),
        (["tool", "--commits", "nothing..main"], 2, "has no branch, tag or commit 'nothing'"),
        (["tool", "--commits", "main..main~1"], 2, "the first must be an ancestor of the second"),
        (["tool", "--commits", "main", "--steps", "1"], 2, "between 2 and 2,000"),
        (["tool", "--releases", ">=1"], 2, "has no packages, so it has no releases"),
        (
            ["tool", "--commits", "main", "--only", "wrok"],
            1,
            "No revision could be measured. No benchmark matches wrok",
        ),
        (["joblib", "--releases", "=>1"], 2, "is no range of releases"),
        (["joblib", "--commits", "main"], 2, "has no repository"),
        (["taskvine", "--releases", ">=1"], 2, "builds nothing"),
    ],
)
def test_a_request_that_cannot_be_met_names_the_cause(tool, cli, arguments, code, said):
    tool.commits([1, 1])
    ran = cli("sweep", *arguments)
    assert (ran.returncode, said in ran.stderr) == (code, True), ran.stderr


def test_the_spread_keeps_both_ends_and_prefers_what_was_measured():
    assert spread(101, 5, lambda _: False) == [0, 25, 50, 75, 100]
    assert spread(105, 5, {0, 25, 50, 75, 100}.__contains__) == [0, 25, 50, 75, 104]
    assert list(spread(3, 5, lambda _: False)) == [0, 1, 2]
