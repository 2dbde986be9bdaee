"""docker-compose.yaml: validated by Compose, and its topology run as native processes with its own environment."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from nightbench.settings import load_settings
from tests import servers
from tests.browser import log_in, open_page
from tests.made_up import only
from tests.programs import ROOT, free_ports, require, wait_until
from tests.scheduler import Airflow

NIGHT = {"suites": ["joblib"], "preset": "smoke"}


def compose(*arguments):
    command = [
        require("docker-compose"),
        "--file",
        ROOT / "docker-compose.yaml",
        "--env-file",
        ".env",
        "--profile",
        "spark",
    ]
    return subprocess.run([*command, "config", *arguments], capture_output=True, text=True)


def services():
    subprocess.run([sys.executable, ROOT / "docker/make-env", ".env"], check=True)
    return json.loads(compose("--format", "json").stdout)["services"]


def test_the_compose_file_is_valid_pinned_private_and_has_no_default_password():
    Path(".env").touch()
    assert "run docker/make-env" in compose("--quiet").stderr
    Path(".env").unlink()
    declared = services()
    assert Path(".env").stat().st_mode & 0o077 == 0
    assert services() == declared
    for name, service in declared.items():
        assert re.search(r":v?\d+\.\d+", service["image"]), name
        assert "healthcheck" in service or name == "prepare"
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
    pinned = re.search(r"^apache-airflow==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)[1]
    assert f"FROM apache/airflow:slim-{pinned}-" in (ROOT / "Dockerfile").read_text()


def test_one_service_builds_the_image_and_the_spark_profile_can_read_its_input(monkeypatch):
    assert services()["scheduler"]["environment"]["NIGHTBENCH_SUITES__TRACE__SPARK_EXCHANGE"] == ""
    monkeypatch.setenv("SPARK_MASTER", "spark://spark-master:7077")
    declared = services()
    assert [name for name, service in declared.items() if "build" in service] == ["prepare"]
    assert not any("start_interval" in service.get("healthcheck", ()) for service in declared.values())
    assert declared["scheduler"]["depends_on"]["api-server"]["condition"] == "service_healthy"
    trace = load_settings(declared["scheduler"]["environment"] | {"NIGHTBENCH_CONFIG": ""}).suites["trace"]
    assert trace.spark_exchange.startswith("s3://benchmarks/")
    assert f"--from=jars {trace.spark_jars} {trace.spark_jars}" in (ROOT / "Dockerfile").read_text()


@contextmanager
def deployed(folder, space, s3, mailbox):
    """Each container's command, with its host names and paths turned into this machine's."""
    declared, (port,) = services(), free_ports(1)
    subprocess.run([sys.executable, "-m", "nightbench", "init", folder], check=True)
    (folder / "home").mkdir()
    places = {
        "api-server:8080": f"127.0.0.1:{port}",
        "127.0.0.1:8080": f"127.0.0.1:{port}",
        "http://seaweedfs:8333": s3.endpoint,
        '"mailpit", "port": 1025': f'"127.0.0.1", "port": {mailbox.port}',
        "s3://benchmarks": f"{s3.url}-new",
        "/opt/airflow": str(folder),
        "/opt/nightbench": str(ROOT / "docker"),
        "/var/lib/nightbench": str(folder / "home"),
    }

    def here(text):
        return re.sub("|".join(map(re.escape, places)), lambda match: places[match[0]], text)

    with servers.postgresql() as database, ExitStack() as stack:
        env = {name: here(value) for name, value in declared["prepare"]["environment"].items()} | servers.CREDENTIALS
        env |= {
            "AIRFLOW_HOME": str(folder),
            "AIRFLOW__API__HOST": "127.0.0.1",
            "AIRFLOW__API__PORT": str(port),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database,
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer",
            "AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT": "240",
            "NIGHTBENCH_AIRFLOW__SCHEDULE": "0 0 29 2 *",
            "SPT_NOENV": "1",
        }
        subprocess.run(list(map(here, declared["prepare"]["command"])), env=os.environ | env, check=True)
        for name in ("api-server", "dag-processor", "scheduler"):
            command = [shutil.which("airflow"), *declared[name]["command"]]
            stack.enter_context(space.start(command, env=env, log=folder / f"{name}.log"))

        def answers():
            try:
                return requests.get(f"http://127.0.0.1:{port}/api/v2/monitor/health").ok
            except requests.ConnectionError:
                return False

        wait_until(answers, "Airflow", 300, pause=1)
        yield Airflow(f"http://127.0.0.1:{port}", json.loads((folder / "home/logins.json").read_text())), env


@pytest.mark.slow
def test_two_nights_on_postgresql_s3_and_smtp_then_triage_in_a_browser(tmp_path, space, s3, mailbox, cli_process):
    project = tmp_path / "project"
    project.mkdir()

    def subject(version):
        cheap = 'datasets = ["object-array"]\nlevels = [0]\nmmap_modes = []\nbackends = []\ncached = []\nhashed = []\n'
        joblib = f'[suites.joblib]\nsubject = ["joblib=={version}", "numpy"]\n{cheap}'
        (project / "nightbench.toml").write_text(f"[analysis]\nminimum_effect = 0.9\n{only('joblib')}{joblib}")

    subject("1.5.3")
    with deployed(project, space, s3, mailbox) as (airflow, env):
        assert airflow.wait("nightly", airflow.trigger("nightly", NIGHT)) == "success"
        subject("1.6.0")
        run = airflow.trigger("nightly", NIGHT)
        assert airflow.wait("nightly", run) == "success"

        first, second = mailbox.messages
        assert " ok: " in first["Subject"]
        assert " regressed: joblib object-array/raw/load" in second["Subject"]
        text = second.get_body(["plain"]).get_content()
        assert "Cause: joblib 1.5.3 → 1.6.0" in text
        finding = re.search(r"Details: \S+/reports/finding.html\?id=(\w+)", text)[1]
        link = re.search(r"Report: (\S+)", text)[1]
        assert "One new regression" in airflow.admin.get(link).text

        only_the_logged_in_read_and_only_editors_decide(airflow, link, finding)
        triage_in_a_browser(airflow, run, finding)

        doctor = cli_process("doctor", env=os.environ | env).stdout
        assert re.search(r"^ok +pool +nightbench has one slot", doctor, re.MULTILINE)
        assert re.search(r"^ok +mail ", doctor, re.MULTILINE)


def only_the_logged_in_read_and_only_editors_decide(airflow, report, finding):
    mount, viewer = f"{airflow.address}/nightbench", airflow.session("viewer")
    pages = ["/", "/run?dag=nightly&run=x", "/reports/findings.html", "/reports/index.html", "/reports/assets/site.js"]
    assert {requests.get(mount + path, allow_redirects=False).status_code for path in pages} == {401}
    assert {viewer.get(mount + path).status_code for path in pages} == {200}
    assert {requests.get(mount + path).status_code for path in ("/docs", "/openapi.json")} == {404}
    assert "<form" not in viewer.get(f"{mount}/reports/findings.html").text
    for escape in ("x%2f..%2f..%2fdeployment.json", "..%2fdeployment.json", "%2fetc%2fpasswd"):
        assert viewer.get(f"{mount}/reports/{escape}").status_code == 404
    assert (
        viewer.get(report.replace("index.html", "summary.json"))
        .headers["Content-Security-Policy"]
        .startswith("sandbox allow-scripts ")
    )

    address, body, ours = (
        f"{mount}/findings/{finding}",
        {"action": "accept", "why": "forged"},
        {"X-Nightbench-Triage": "1"},
    )
    assert requests.post(address, json=body, headers=ours).status_code == 401
    assert viewer.post(address, json=body, headers=ours).status_code == 403
    assert airflow.admin.post(address, json=body).status_code == 403
    assert airflow.admin.post(address, json=body, headers=ours | {"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert airflow.admin.post(address, json=body | {"why": " "}, headers=ours).status_code == 400


def triage_in_a_browser(airflow, run, finding):
    with open_page(viewport={"width": 1500, "height": 1100}) as (page, errors):
        page.goto(f"{airflow.address}/auth/login")
        log_in(page, airflow)
        page.get_by_role("link", name="Bench").click()
        report = page.frame_locator("iframe")
        expect(report.locator("h1")).to_have_text("How are we doing?")

        page.goto(f"{airflow.address}/dags/nightly/runs/{run}")
        page.get_by_role("link", name="Report", exact=True).click()
        expect(report.locator("h1")).to_contain_text("regressed")
        report.locator("iframe").first.scroll_into_view_if_needed()
        frame = report.frame_locator("iframe").first.locator("g.frame", has_text="load_short_binunicode").first
        narrow = frame.bounding_box()["width"]
        frame.click()
        assert frame.bounding_box()["width"] > 1.2 * narrow

        report.get_by_role("link", name="joblib", exact=True).click()
        picture = report.locator("figure img").first
        picture.scroll_into_view_if_needed()
        wait_until(lambda: picture.evaluate("image => image.naturalWidth"), "a plot")

        report.locator(f"a[href$='{finding}']").first.click()
        card = report.locator("#finding")
        expect(card.locator(".state[data-finding]")).to_have_text("confirmed")
        card.get_by_role("button", name="Acknowledge", exact=True).click()
        card.get_by_label("Why").fill("<b>the price of a security fix</b>")
        card.get_by_role("button", name="Acknowledge this finding").click()
        expect(card.locator(".state[data-finding]")).to_have_text("acknowledged")
        expect(card).to_contain_text(re.compile("Acknowledged by admin on .*: <b>the price of a security fix</b>"))
    assert errors == []
