"""`nightbench nightly` and `nightbench up`, through the real Airflow."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from nightbench.settings.context import Context
from nightbench.store.index import load_history
from tests.made_up import BUILT_IN, DIAL, latest_summary, only, turn_dial
from tests.programs import another_python, free_ports, require, wait_until
from tests.scheduler import Airflow

SMALL = """
[suites.joblib]
datasets = ["array"]
shape = [100, 100]
parallel = ["tasks"]
tries = 2
[suites.ipyparallel]
tasks = [10]
data_bytes = []
arguments = []
tries = 1
[suites.trace]
events = 1000
samples = 1
"""


@pytest.mark.parametrize(
    "sizes", [pytest.param(SMALL, id="small"), pytest.param("", id="smoke", marks=pytest.mark.slow)]
)
def test_a_whole_night_runs_on_s3(cli, configure, s3, sizes):
    require("java")
    configure(f'store = "{s3.url}/nights"\n{sizes}')
    ran = cli("nightly")
    assert ran.returncode == 0, ran.stdout + ran.stderr

    def read(key):
        return s3.client.get_object(Bucket=s3.name, Key=f"nights/reports/{key}")["Body"].read().decode()

    summary = json.loads(read("latest.json"))
    assert {name: each["status"] for name, each in summary["suites"].items()} == dict.fromkeys(BUILT_IN, "ok")
    labels = {name: each["labels"] for name, each in summary["suites"].items() if each["labels"]}
    assert labels == {"kfp": ["stand-in"], "trace": ["synthetic"], "taskvine": ["sample"]}
    assert ran.stdout.splitlines()[-1] == f"Report: {s3.url}/nights/reports/{summary['run']}/index.html"
    for name in BUILT_IN:
        assert "<img" in read(f"{summary['run']}/suite-{name}.html")
    assert "spark" in Context.open().store.results(summary["run"]).counted["trace"].subject.components


def test_under_up_a_failed_suite_turns_the_run_red_a_retry_counts_once_and_ctrl_c_leaves_nothing(configure, tmp_path):
    port, closed = free_ports(2)
    flaky = "[suites.flaky]\ncommand = 'test -e tried || { touch tried; exit 1; }; cp dial.json {result}'\n"
    kfp = f'[suites.kfp]\nsubject = []\nendpoint = "http://127.0.0.1:{closed}"\nretries = 0\n'
    configure(f'[airflow]\nretry_delay = 1\nschedule = "0 0 29 2 *"\n{only("kfp", "joblib")}{kfp}{flaky}')
    turn_dial(tmp_path, work=1)
    command = [sys.executable, "-m", "nightbench", "up", "--port", str(port)]
    up = subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    try:
        printed = dict(re.findall(r"(\w+): +(\S+)", "".join(up.stdout.readline() for _ in range(3))))
        airflow = Airflow(printed["Airflow"], {"admin": printed["Password"]})
        run = airflow.trigger("nightly", {"suites": ["kfp", "flaky"], "preset": "smoke"})
        assert airflow.wait("nightly", run) == "failed"
        tasks = {each["task_id"]: (each["state"], each["try_number"]) for each in airflow.tasks("nightly", run)}
        link = airflow.get(f"dags/nightly/dagRuns/{run}/taskInstances/kfp/links").json()["extra_links"]["Report"]
        assert "refused" in airflow.admin.get(airflow.address + link).text
        processes = psutil.Process(up.pid).children(recursive=True)
        sockets = [each for each in psutil.net_connections() if each.pid in {process.pid for process in processes}]
        assert {each.laddr for each in sockets if each.status == "LISTEN"} == {("127.0.0.1", port)}
    finally:
        up.send_signal(signal.SIGINT)
        up.communicate(timeout=120)
    assert up.returncode == 0
    assert [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []

    assert {name: tasks[name] for name in ("kfp", "flaky", "joblib", "notify", "verdict")} == {
        "kfp": ("failed", 1),
        "flaky": ("success", 2),
        "joblib": ("skipped", 1),
        "notify": ("success", 1),
        "verdict": ("failed", 1),
    }
    summary = latest_summary(tmp_path)
    assert (summary["verdict"], f"127.0.0.1:{closed}" in summary["suites"]["kfp"]["reason"]) == ("failed", True)
    assert [each.values.tolist() for each in load_history(Context.open().store).tracks.values()] == [[1]]


@pytest.mark.slow
def test_a_typo_in_notify_is_mailed_and_listed_and_the_cleared_run_takes_its_place(
    configure, scheduler, mailbox, tmp_path
):
    settings = f"[airflow]\nretry_delay = 1\n{only()}{DIAL}{mailbox.settings}"
    configure(settings)
    turn_dial(tmp_path, work=1)
    with scheduler() as airflow:
        site = f"{airflow.address}/nightbench/reports"
        configure(f'{settings}whn = "news"')
        run = airflow.trigger("nightly")
        assert airflow.wait("nightly", run) == "failed"
        (mail,) = mailbox.messages
        report_tab = airflow.admin.get(
            f"{airflow.address}/nightbench/run", params={"dag": "nightly", "run": run}, headers={"Accept": "text/html"}
        )
        pages = [airflow.admin.get(f"{site}/{name}.html").text for name in ("index", "nights")]
        for text in (mail.get_body(["plain"]).get_content(), report_tab.text, *pages):
            assert re.search("The settings have a mistake: .*notify.whn", text)

        configure(settings)
        cleared = airflow.admin.post(
            f"{airflow.address}/api/v2/dags/nightly/dagRuns/{run}/clear", json={"dry_run": False}
        )
        assert (cleared.ok, airflow.wait("nightly", run)) == (True, "success")
        assert "mistake" not in airflow.admin.get(f"{site}/nights.html").text
    assert Context.open().store.run_ids() == [latest_summary(tmp_path)["run"]]


@pytest.mark.slow
def test_a_night_goes_on_after_up_is_restarted(configure, scheduler, tmp_path):
    slow = "[suites.slow]\ncommand = 'test -e hanging || { touch hanging; sleep 600; }; cp dial.json {result}'\n"
    configure(f"[airflow]\nretry_delay = 1\n{only()}{slow}{DIAL}")
    turn_dial(tmp_path, work=1)
    with scheduler() as airflow:
        run = airflow.trigger("nightly")
        wait_until(Path("hanging").exists, "the slow suite", 300)
    with scheduler() as airflow:
        assert airflow.wait("nightly", run) == "success"
    assert latest_summary(tmp_path)["verdict"] == "ok"


@pytest.mark.slow
def test_a_night_goes_on_after_the_scheduler_is_killed(configure, scheduler, tmp_path):
    slow = "[suites.slow]\ncommand = 'test -e hanging || { touch hanging; sleep 600; }; cp dial.json {result}'\n"
    first = "[suites.first]\ncommand = 'cp dial.json {result}'\n"
    configure(f"[airflow]\nretry_delay = 1\n{only()}{first}{slow}")
    turn_dial(tmp_path, work=1)
    impatient = {
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "30",
        "AIRFLOW__SCHEDULER__ORPHANED_TASKS_CHECK_INTERVAL": "10",
    }
    with scheduler(**impatient) as airflow:
        run = airflow.trigger("nightly")
        wait_until(Path("hanging").exists, "the slow suite", 300)
        killed = psutil.Process(airflow.services.children["scheduler"].process.pid)
        victims = [killed, *killed.children(recursive=True)]
        for each in victims:
            if "python" in each.exe():
                each.kill()
    with scheduler(**impatient) as airflow:
        assert airflow.wait("nightly", run) == "success"

    store = Context.open().store
    assert (len(store.run_ids()), latest_summary(tmp_path)["verdict"]) == (1, "ok")
    assert {each.series.suite: each.values.tolist() for each in load_history(store).tracks.values()} == {
        "first": [1],
        "slow": [1],
    }
    assert [each for each in victims if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
    assert [
        each for pattern in ("work/*", "spool/*/*") for each in Path(".nightbench").glob(pattern) if each.is_dir()
    ] == []


def test_a_night_runs_joblib_under_two_pythons_as_two_tasks(configure, scheduler, tmp_path, shared_environments):
    version = another_python()[1]
    small = 'datasets = ["array"]\nshape = [100, 100]\nbackends = []\ntries = 1\nprofile = false'
    variant = f'[suites.joblib.variants.other]\npython = "{version}"\nqueue = "second"'
    configure(f'[airflow]\npreset = "smoke"\n{only("joblib")}[suites.joblib]\n{small}\n{variant}')
    with scheduler() as airflow:
        run = airflow.trigger("nightly")
        assert airflow.wait("nightly", run) == "success"
        queues = {
            each["task_id"]: each["queue"] for each in airflow.tasks("nightly", run) if each["state"] == "success"
        }
    assert [queues[name] for name in ("joblib", "screen.default", "joblib.other", "screen.on-second")] == [
        "default"
    ] * 2 + ["second"] * 2
    results = Context.open().store.results(latest_summary(tmp_path)["run"]).counted
    pythons = [results[name].subject.python.rpartition(".")[0] for name in ("joblib", "joblib.other")]
    assert pythons == ["{}.{}".format(*sys.version_info), version]
