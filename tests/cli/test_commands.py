import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from nightbench.night.begin import plan_run
from nightbench.night.order import run_night
from nightbench.night.report import write_report
from nightbench.settings.context import Context
from tests.made_up import DIAL, START, latest_summary, only, store_night, turn_dial
from tests.programs import free_ports


def assert_one_line(ran, code, *parts):
    assert (ran.returncode, ran.stdout, len(ran.stderr.splitlines())) == (code, "", 1), ran.stderr
    for part in parts:
        assert part in ran.stderr


@pytest.mark.parametrize("command", [("nightly",), ("run", "taskvine")])
def test_bad_settings_and_stores_get_one_line_before_anything_is_measured(cli, configure, s3, command):
    Path("a-file").touch()
    for text, message in {
        "[suites.joblib]\ntreis = 3": "did you mean 'tries'?",
        'store = "a-file/store"': "can't be written (Not a directory)",
        'store = "s3://no-such-bucket/x"': "the bucket 'no-such-bucket' does not exist",
    }.items():
        configure(text)
        assert_one_line(cli(*command), 2, message)
    assert not Path(".nightbench").exists()


def test_unknown_names_are_refused(cli):
    assert_one_line(cli("run", "jobilb"), 2, "did you mean 'joblib'?")
    assert_one_line(cli("report"), 2, "holds no run yet")
    assert_one_line(cli("exclude", "../x"), 2, "has no run '../x'")
    assert_one_line(cli("findings", "ack", "abc"), 2, "There is no finding 'abc'")


def test_a_run_that_measures_nothing_fails(cli, configure, tmp_path):
    configure(DIAL)
    turn_dial(tmp_path, work=1)
    ran = cli("run", "dial", "--only", "other*")
    assert (ran.returncode, "no benchmark matches other*" in ran.stdout) == (1, True)


def test_help_imports_nothing_heavy():
    code = "import sys, nightbench.cli; print(*{name.split('.')[0] for name in sys.modules})"
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "typer" in imported
    assert not imported & {
        "airflow",
        "boto3",
        "duckdb",
        "matplotlib",
        "numpy",
        "pandas",
        "pyarrow",
        "pydantic",
        "seaborn",
    }


def test_triage_from_the_terminal(cli, configure, tmp_path):
    configure("fail_on_regression = true\n" + DIAL)

    def night(seconds):
        turn_dial(tmp_path, work=seconds)
        return cli("run", "dial").returncode

    context = Context.open()
    for seconds in (1, 1, 1, 1, 1, 2, 2):
        turn_dial(tmp_path, work=seconds)
        assert run_night(context, plan_run(context, "smoke", ["dial"])).summary.verdict == "ok"
    assert night(2) == 3
    (finding,) = json.loads(cli("findings", "--json").stdout)
    assert_one_line(cli("findings", "mute", finding["id"], "--until", "2020-01-01"), 2, "in the future")
    assert cli("findings", "ack", finding["id"][:4], "--why", "looking", "--who", "kim").returncode == 0
    assert "Acknowledged by kim" in cli("findings").stdout
    assert "Acknowledged by kim" in Path(".nightbench/store/reports/findings.html").read_text()
    assert (night(2), latest_summary(tmp_path)["verdict"]) == (0, "ok")
    assert cli("findings", "accept", finding["id"]).returncode == 0
    assert cli("findings").stdout == "No finding is open.\n"
    assert cli("exclude", context.store.run_ids()[0]).returncode == 0
    assert cli("report").returncode == 0
    assert 'class="state excluded"' in Path(".nightbench/store/reports/index.html").read_text()


def test_check_looks_at_scheduled_nights_only(cli, context):
    today = (datetime.now(UTC) - START).total_seconds() / 86400
    assert_one_line(cli("check"), 1, "no report of a scheduled night")
    write_report(context, store_night(context.store, today - 2, {"a": 1}, trigger="scheduled"))
    write_report(context, store_night(context.store, today, {"a": 1}))
    assert_one_line(cli("check"), 1, "ago, and the limit is 26 h")
    assert cli("check", "--max-age", "3d").returncode == 0


def test_detect(cli):
    lines = [{"id": "step", "values": [1] * 10 + [None] + [2] * 5}, {"id": 7, "values": []}]
    Path("in.jsonl").write_text("\r\n\r\n".join(map(json.dumps, lines)), encoding="utf-16")
    answers = list(map(json.loads, cli("detect", "in.jsonl").stdout.splitlines()))
    assert answers == [{"id": "step", "changes": [11]}, {"id": 7, "changes": []}]
    assert_one_line(
        cli("detect", "-", input='{"id": 1, "values": []}\n{"id": 2, "values": ["1,5"]}'), 2, "line 2", '"1,5"'
    )
    assert_one_line(cli("detect", "-", input="{"), 2, "line 1 is not usable JSON")


def test_doctor_names_each_remedy(cli, configure, monkeypatch):
    closed, other = free_ports(2)
    mail = f'[notify]\nto = "a@example.org"\nsmtp_host = "127.0.0.1"\nsmtp_port = {other}\n'
    configure(f'{mail}{only("kfp", "trace")}[suites.kfp]\nsubject = []\nendpoint = "http://127.0.0.1:{closed}"')
    monkeypatch.setenv("JAVA_HOME", "/nowhere")
    monkeypatch.delenv("AIRFLOW_HOME")
    ran = cli("doctor")
    lines = {line.split()[1]: line for line in ran.stdout.splitlines()}
    assert ran.returncode == 1
    assert lines.keys() >= {"settings", "store", "pool", "java", "spark", "ptrace", "kfp", "mail", "disk", "noise"}
    assert lines["java"].startswith("warning")
    assert "install" in lines["java"]
    assert lines["kfp"].startswith("failed")
    assert str(closed) in lines["kfp"]
    assert lines["mail"].startswith("failed")
    assert "Check the host" in lines["mail"]


def test_init_never_replaces_the_settings(cli):
    assert cli("init", "project").returncode == 0
    for name in ("nightbench.toml", "dags/nightly.py"):
        Path("project", name).write_text("# mine")
    assert "differs" in cli("init", "project").stdout
    cli("init", "project", "--update")
    assert Path("project/nightbench.toml").read_text() == "# mine"
    assert "with DAG(" in Path("project/dags/nightly.py").read_text()


def test_a_fatal_error_cannot_steer_the_terminal(cli):
    ran = cli("trace", "\x1b[2Jnowhere", "--cluster", "a", "--out", "out")
    assert ("nowhere" in ran.stderr, "\x1b" in ran.stderr) == (True, False)
