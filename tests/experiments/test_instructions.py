import subprocess

import pytest

import nightbench
from nightbench.harness import counting
from nightbench.harness.instruments.counters import HardwareCounter
from nightbench.measuring.trying import try_suite
from nightbench.model.measurement import Measurement
from nightbench.settings.context import Context
from tests.experiments.planted_code import LANGUAGES
from tests.programs import require

C = "static volatile int sum;\nint main(void) { for (int i = 0; i < %d; i++) sum += i; }\n"
PYTHON = "def outer(_):\n    for i in range(%d): i * i\n"
PROGRAMS = {
    "c": (LANGUAGES["c"].settings, lambda size: {"tool.c": C % (size * 20_000)}),
    "python": ('runner = "asv"', lambda size: {"tool.py": PYTHON % (size * 200), **LANGUAGES["python"].other_files}),
}
IGNORED = "".join(
    f'[[suites.tool.rules]]\nmatch = "*"\nmetric = "{each}"\nignore = true\n'
    for each in ("time", "cpu time", "peak memory")
)


@pytest.fixture(autouse=True)
def with_valgrind(monkeypatch):
    require("valgrind")
    monkeypatch.setattr(counting, "has_hardware_counter", lambda: False)


def counts():
    events = list(try_suite(Context.open(), "tool", "smoke", ()))
    return [each for each in events if not isinstance(each, Measurement) or each.metric.name == "instructions"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_unchanged_code_counts_the_same_and_one_percent_more_work_shows(files, name, shared_environments):
    settings, program = PROGRAMS[name]
    files.declare(f"{settings}\ninstructions = true")
    files.commit("The start", program(100))
    (once,), (again,) = counts(), counts()
    assert (once.parameters["counter"], once.value) == ("valgrind", pytest.approx(again.value, rel=0.001))
    files.commit("A little more", program(101))
    assert counts()[0].value / once.value == pytest.approx(1.01, abs=0.002)


def test_a_change_of_one_percent_is_confirmed(files):
    settings, program = PROGRAMS["c"]
    files.declare(f"{settings}\ninstructions = true\n{IGNORED}")
    for size in (100, 101):
        files.commit("Work", program(size))
    (found,) = files.compare("--json", "--no-cause")["comparisons"]
    assert (found["metric"], found["verdict"]) == ("instructions", "worse")


def test_a_count_clears_no_time(files):
    files.declare(f"{LANGUAGES['c'].settings}\ninstructions = true")
    for microseconds in (1_000, 100_000):
        files.commit("Wait", {"tool.c": f"#include <unistd.h>\nint main(void) {{ usleep({microseconds}); }}\n"})
    found = files.compare("--json", "--no-cause", "--minimum-effect", "0.5")["comparisons"]
    verdicts = {each["metric"]: each["verdict"] for each in found}
    assert (verdicts["time"], verdicts["instructions"]) == ("worse", "same")


PEDANTIC = """
def test_short(benchmark): benchmark(sum, range(100))
def test_pedantic(benchmark):
    calls = []
    benchmark.pedantic(lambda: calls.append(sum(range(1000))), setup=lambda: sum(range(100_000)) and None, rounds=7)
    assert len(calls) == 7
"""


def test_pytests_benchmarks_are_counted_without_their_set_up(files, shared_environments):
    files.declare('runner = "pytest"\ninstructions = true')
    files.commit("The start", {"benchmarks/test_speed.py": PEDANTIC})
    short, pedantic = (each.value for each in counts())
    assert 2_000 < short < pedantic / 5 < 100_000


def test_without_valgrind_the_times_stand_and_the_remedy_is_given(files, monkeypatch):
    monkeypatch.setattr(
        counting.shutil,
        "which",
        lambda name, real=counting.shutil.which, **more: None if name == "valgrind" else real(name, **more),
    )
    files.declare('command = "true"\ninstructions = true')
    files.commit("The start", {"file": ""})
    suite = nightbench.run_suites("tool").suites["tool"]
    assert (suite.status, len(suite.readings)) == ("ok", 3)
    assert "apt install valgrind" in suite.omissions[0].reason


def test_a_command_that_writes_results_is_refused(files, cli):
    files.declare('command = "true {result}"\ninstructions = true')
    assert "`instructions` is for a command that is timed" in cli("check").stderr


def test_the_kernels_counter_follows_a_command_and_leaves_its_starter_out():
    """With page faults for instructions, since a virtual machine may have no counter of those."""
    try:
        own, of_commands = (HardwareCounter(of_commands=each, event=(1, 2)) for each in (False, True))
    except OSError as error:
        pytest.skip(f"The kernel gives this user no counter: {error}")
    assert bytearray(b"x") * 50_000_000
    before = own.mark()
    assert (before > 0, of_commands.mark()) == (True, 0)
    subprocess.run(["true"], check=True)
    assert 0 < of_commands.mark() <= own.mark() - before
    for each in (own, of_commands):
        each.close()
