import json
import signal
import sys
import venv

import psutil
import pytest

from nightbench.exchange.importing import plan_import
from nightbench.exchange.incoming import Placement, read_all
from nightbench.harness.deadline import Deadline
from nightbench.harness.environment import Environment
from nightbench.model.errors import InputError, NightbenchError, TimedOut
from nightbench.model.history import History
from nightbench.model.measurement import Measurement
from nightbench.model.subject import Subject
from nightbench.night.begin import begin, plan_run
from nightbench.night.measure import measure_suite
from nightbench.readers.reading import Hints
from nightbench.settings import load_settings
from nightbench.settings.context import Context
from nightbench.suites.contract import Components, Selection
from tests.readers import samples
from tests.readers.samples import save
from tests.repository import Repository


@pytest.fixture
def declare(configure):
    def suite(**settings):
        lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
        configure("[suites.mine]\n" + "".join(lines))
        return load_settings().suite("mine")

    return suite


def night():
    context = Context.open()
    return measure_suite(context, begin(context, plan_run(context, "smoke", ["mine"])), "mine")


def by_metric(events):
    return {each.metric.name: each for each in events if isinstance(each, Measurement)}


def test_a_command_is_timed_from_outside(declare, make_job, tmp_path):
    work = "import time; b = b'x' * 150_000_000; time.sleep(0.2); open('runs', 'a').write('.')"
    found = by_metric(declare(command=["python", "-c", work], samples=2, version=2).measure(make_job()))
    assert (len(found["time"].samples), len(found["time"].warmups), found["time"].version) == (2, 1, 2)
    assert (tmp_path / "runs").read_text() == "..."
    assert 0 < found["cpu time"].value < found["time"].value - 0.1
    assert 150e6 < found["peak memory"].value < 200e6


def test_a_small_command_s_memory_is_its_own_and_not_the_timer_s(declare, make_job):
    assert by_metric(declare(command="true").measure(make_job()))["peak memory"].value < 4e6


def test_a_command_gets_its_variables_and_signals_as_from_a_shell_and_no_other_descriptor(
    declare, make_job, monkeypatch, request
):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # tests that run in the background ignore it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    check = "import os, signal; assert (os.environ['a.b'], len(os.listdir('/proc/self/fd'))) == ('1', 4)"
    check += "; assert signal.getsignal(signal.SIGINT) is signal.default_int_handler"
    monkeypatch.setenv("a.b", "1")
    assert by_metric(declare(command=["python", "-c", check]).measure(make_job()))


def test_a_brief_round_of_one_metric(declare, make_job):
    job = make_job(brief=True, selection=Selection(exactly=frozenset({("mine", "time")})))
    found = by_metric(declare(command="true").measure(job))
    assert (list(found), len(found["time"].samples)) == (["time"], 1)
    assert not list(declare(command="false").measure(make_job(selection=Selection(globs=("other",)))))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": "echo broken >&2; exit 3"}, "The command exited with code 3: broken"),
        ({"command": "echo broken; exit 3 # {result}"}, "The command exited with code 3: broken"),
        ({"command": "kill -9 $$"}, "killed by signal 9"),
        ({"command": ["no-such-program"]}, "Could not start no-such-program"),
        ({"command": "true {result}"}, "wrote nothing to {result}"),
        ({"command": "echo '{' > {result}"}, "The command's result: it is not valid JSON"),
        ({"command": "true", "cwd": "absent"}, "correct suites.mine.cwd"),
    ],
)
def test_failures_name_their_cause(declare, make_job, settings, cause):
    with pytest.raises(NightbenchError, match=cause):
        list(declare(**settings).measure(make_job()))


@pytest.mark.parametrize("ending", ["", "# {result}"])
def test_a_timeout_ends_the_whole_tree(declare, make_job, tmp_path, ending):
    suite = declare(command=f"sleep 600 & echo $! > pid; wait {ending}")
    with pytest.raises(TimedOut):
        list(suite.measure(make_job(deadline=Deadline(5))))
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("tool", samples.TOOLS)
def test_live_results_and_imports_are_the_same_series(declare, tmp_path, tool):
    file = save(tmp_path / "kept.json", tool([0.1, 0.2]))
    declare(command="cp kept.json {result}")
    live = night()
    incoming = read_all([file], Hints(), Placement(suite="mine", testbed=live.testbed.name))
    [imported] = plan_import(History(), incoming).results
    assert live.status == "ok"
    assert History.of(live, "manual").series == History.of(imported, "import").series


def test_results_of_a_command_that_fails_later_are_kept(declare, tmp_path):
    save(tmp_path / "kept.json", samples.hyperfine([0.1]))
    declare(command="cp kept.json {result}; echo 1 failed; exit 1")
    result = night()
    assert (result.status, result.reason) == ("partial", "The command exited with code 1: 1 failed")
    assert result.measurements[0].samples == (0.1,)


def test_only_what_this_run_wrote_is_read(declare, make_job, tmp_path):
    save(tmp_path / "out/old.json", samples.hyperfine([9], "old"))
    save(tmp_path / "kept.json", samples.hyperfine([1], "new"))
    with pytest.raises(NightbenchError, match="wrote nothing to out"):
        list(declare(command="true", result="out").measure(make_job()))
    events = declare(command="cp kept.json out/new.json", result="out/*.json").measure(make_job())
    assert [each.benchmark for each in events] == ["new"]


def test_of_a_file_that_grows_the_newest_run_counts(declare, make_job, tmp_path):
    save(tmp_path / "log.csv", "date,commit,score\n2024-03-04,c1,1\n")
    suite = declare(command="echo 2024-03-05,c2,2 >> log.csv", result="log.csv", higher=["score"])
    commit, found, *_ = suite.measure(make_job())
    assert (commit, found.value, found.metric.better) == (Components({"commit": "c2"}), 2, "higher")


def test_without_a_subject_the_commit_of_its_folder_is_recorded(declare, make_job, tmp_path):
    project = Repository(tmp_path)
    commit = project.commit("Start", 1)
    assert Components({"commit": commit[:10]}) in declare(command="true", cwd=project.name).measure(make_job())


def test_a_brief_command_is_told_which_benchmarks_as_plain_words(declare, make_job, tmp_path):
    name = "t[a b; touch $PWD/ran {result}]"
    save(tmp_path / "kept.json", {"results": [{"command": each, "times": [1]} for each in (name, "other")]})
    brief = "printf '%s\\n' {benchmarks} > asked; cp kept.json {result}"
    suite = declare(command="cp kept.json {result}", brief_command=brief)
    assert len(list(suite.measure(make_job(brief=True)))) == 2
    assert not (tmp_path / "asked").exists()
    events = suite.measure(make_job(brief=True, selection=Selection(exactly=frozenset({(name, "time")}))))
    assert [each.benchmark for each in events] == [name]
    assert ((tmp_path / "asked").read_text(), (tmp_path / "ran").exists()) == (f"{name}\n", False)


def test_the_subject_comes_before_the_path_and_before_a_checkout(declare, make_job, tmp_path):
    venv.create(tmp_path / "subject", symlinks=True)
    [packages] = (tmp_path / "subject").glob("lib/*/site-packages")
    for folder, value in ((packages, 1), (tmp_path, 2)):
        save(folder / "mylib.py", f"VALUE = {value}")
        save(folder / "benchmarks/__init__.py", f"VALUE = {value}")
    code = "import mylib, benchmarks; print('a,b,c'); print(mylib.VALUE, benchmarks.VALUE, $N, sep=',')"
    suite = declare(command=f'python -c "{code}" > {{result}}', **{"env.N": "3"})
    events = suite.measure(make_job(environment=Environment(tmp_path / "subject/bin/python", Subject())))
    assert [each.value for each in events if isinstance(each, Measurement)] == [1, 2, 3]


def test_real_pytest_benchmark(declare, tmp_path):
    test = (
        "import pytest\n@pytest.mark.parametrize('n', [10, 99])\ndef test_sum(benchmark, n): benchmark(sum, range(n))\n"
    )
    save(tmp_path / "project/test_speed.py", test)
    declare(command="pytest --benchmark-max-time 0.02 --benchmark-json {result}; cp {result} copy.json", cwd="project")
    result = night()
    stated = json.loads((tmp_path / "project/copy.json").read_text())["benchmarks"]
    assert (result.status, len(stated)) == ("ok", 2)
    assert [(each.benchmark, each.parameters, each.value, len(each.samples)) for each in result.measurements] == [
        (each["fullname"], each["params"], each["stats"]["median"], each["stats"]["rounds"]) for each in stated
    ]


def test_real_pyperf(declare, tmp_path):
    import pyperf

    options = "--name sum --processes 2 --values 3 --warmups 1 --loops 10"
    declare(
        command=f"{sys.executable} -m pyperf timeit {options} -o {{result}} 'sum(range(99))' && cp {{result}} c.json"
    )
    result = night()
    [found], stated = result.measurements, pyperf.Benchmark.load(str(tmp_path / "c.json"))
    assert (result.status, found.benchmark, len(found.warmups)) == ("ok", "sum", 2)
    assert (found.samples, found.value) == (stated.get_values(), stated.median())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"command": " "}, "it is empty"),
        ({"command": ["sleep", 1]}, "a list of strings"),
        ({"command": "a {result}", "result": "b"}, "not both"),
        ({"command": "a {result}", "samples": 3}, "for a command that is timed"),
        ({"command": "a", "brief_command": "b"}, "for a command that writes results"),
        ({"command": "a {result}", "brief_command": "b"}, "as `command` does"),
        ({"command": "a {benchmarks} {result}"}, "belongs in `brief_command`"),
    ],
)
def test_mistaken_settings(declare, settings, cause):
    with pytest.raises(InputError, match=f"suites.mine.*{cause}"):
        declare(**settings)


def test_diagnose_looks_for_the_program_and_runs_nothing(declare, make_job, tmp_path):
    assert "touch will run in" in declare(command="touch ran").diagnose(make_job())
    assert "The shell" in declare(command="N=1 touch ran").diagnose(make_job())
    assert not (tmp_path / "ran").exists()
    with pytest.raises(InputError, match="no-such-program is not found"):
        declare(command="no-such-program --fast").diagnose(make_job())


@pytest.mark.parametrize("ending", ["", "# {result}"])
def test_of_endless_output_the_start_and_the_end_are_kept_and_no_disk_is_used(declare, make_job, ending):
    flood = "ulimit -f 100; printf FIRST; head -c 300000000 /dev/zero | tr '\\0' x; printf '\\033[31mLAST'; exit 1"
    with pytest.raises(NightbenchError, match=r"code 1: FIRSTx{195} … x{1996}LAST$"):
        list(declare(command=f"{flood} {ending}").measure(make_job()))
