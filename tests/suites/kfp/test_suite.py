import csv
import io
import subprocess
import sys
import time

import pytest

from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement, Target
from nightbench.model.result import Table
from nightbench.suites.contract import Artifact, Components, Selection
from nightbench.suites.kfp import SUITE
from nightbench.suites.kfp.calls import Call, Operation
from nightbench.suites.kfp.latencies import Latencies
from nightbench.suites.kfp.settings import KfpSettings
from tests.suites.kfp.front import GET_VERSION, HEALTH, LIST_RUNS, UPLOAD_VERSION, first, page, reply

COUNTS = {
    "create-pipeline": 2,
    "create-version/upload": 4,
    "get-pipeline": 4,
    "get-version": 4,
    "list-pipelines": 4,
    "list-pipelines/newest-10": 4,
    "list-versions": 4,
    "list-versions/newest-10": 4,
    "delete-version": 4,
    "delete-pipeline": 2,
    "list-runs": 4,
    "list-runs/by-name": 4,
    "list-runs/in-experiment": 4,
    "list-runs/skip-count": 4,
    "list-runs/by-name/skip-count": 4,
    "list-runs/in-experiment/skip-count": 4,
    "get-run": 4,
    "list-experiments": 4,
    "list-recurring-runs": 4,
}


def test_without_an_endpoint_the_stand_in_is_measured_and_labelled(measure):
    outcome = measure(plots=True)
    assert (outcome.error, outcome.counts, outcome.errors) == ("", COUNTS, {})
    assert {each.target for each in outcome.of(Measurement)} == {
        Target(name="the stand-in (v2beta1)", label="stand-in")
    }
    assert {each.metric.name for each in outcome.of(Measurement) if each.metric.alerts} == {"latency", "error rate"}
    assert all(len(each.warmups) == 1 for each in outcome.metric("latency").values())
    assert [row[0] for row in outcome.of(Table)[0].rows] == list(COUNTS)
    files = {each.file: each.content for each in outcome.of(Artifact)}
    assert files["latency-histograms.png"].startswith(b"\x89PNG")
    assert files["latency-ecdf.png"].startswith(b"\x89PNG")
    assert files["latency-by-call.png"].startswith(b"\x89PNG")
    calls = list(csv.DictReader(io.StringIO(files["calls.csv"].decode())))
    kept = [float(row["seconds"]) for row in calls if (row["operation"], row["warmup"]) == ("get-version", "false")]
    assert tuple(kept) == outcome.metric("latency")["get-version"].samples


def test_percentiles_and_error_rate_leave_out_warm_ups_and_failures():
    get = Operation.GET_PIPELINE
    calls = [Call(0, get, True, 999), *(Call(n, get, False, n) for n in range(101))]
    calls += [Call(0, get, False, failure="HTTP 500")] * 101
    events = Latencies(get, calls).events({}, Target())
    values = {each.metric.name: each.value for each in events if isinstance(each, Measurement)}
    assert values == {"latency": 50, "p90 latency": 90, "p99 latency": 99, "error rate": 0.5}


def test_time_added_to_one_operation_shows_in_that_one_alone(measure, front, takes):
    front.on(GET_VERSION, takes(0.05))
    medians = {name: each.value for name, each in measure(front.endpoint).metric("latency").items()}
    assert medians == pytest.approx(dict.fromkeys(COUNTS, 0) | {"get-version": 0.05})


@pytest.mark.parametrize("unknown", [reply(404, {"code": 5}), page(200, "Kubeflow Pipelines")])
def test_an_older_server_is_measured_through_v1beta1(measure, front, backend, unknown):
    front.on(r".* /apis/v2beta1/.*", unknown)
    outcome = measure(front.endpoint)
    counted = {name: calls for name, calls in COUNTS.items() if "skip-count" not in name}
    assert not front.seen(".*skip_count.*")
    assert outcome.counts == counted | {"delete-version": 6}  # each pipeline comes with a version
    assert outcome.of(Measurement)[0].target == Target(name=f"{front.endpoint} (v1beta1)")
    assert backend.catalogue.items == {}


@pytest.mark.parametrize(
    "health",
    [
        {"tag_name": "2.5.0", "commit_sha": "abc"},
        {"apiServerReady": True, "apiServerTagName": "2.5.0", "apiServerCommitHash": "abc", "frontendTagName": "2.4"},
    ],
)
def test_the_servers_version_is_recorded(measure, front, health):
    front.on(HEALTH, reply(200, health))
    assert measure(front.endpoint).of(Components) == [Components({"kfp server": "2.5.0", "kfp server commit": "abc"})]


@pytest.mark.parametrize("api", ["v2beta1", "v1beta1"])
def test_versions_by_url_change_no_other_operation(measure, backend, api):
    plain = measure(backend.endpoint, api=api)
    by_url = measure(backend.endpoint, api=api, package_url="https://example.org/p.yaml?signature=hush")
    assert by_url.counts == plain.counts | {"create-version/url": 4}
    assert by_url.metric("latency")["create-version/url"].parameters["url"] == "https://example.org/p.yaml"
    assert backend.catalogue.items == {}


def test_a_refused_url_loses_only_its_own_operation(measure, backend):
    outcome = measure(backend.endpoint, package_url="http://example.org/p.yaml")
    assert (outcome.counts, outcome.errors) == (COUNTS, {"create-version/url": 1})
    assert "Pipeline URL validation failed" in outcome.said


def test_a_selection_makes_only_the_calls_that_it_needs(measure, front):
    outcome = measure(front.endpoint, job={"selection": Selection(globs=("get-pipeline",))})
    assert outcome.counts == {"get-pipeline": 4}
    assert not front.seen(UPLOAD_VERSION)


def test_a_brief_round_joins_the_same_series_with_fewer_calls(measure):
    whole, brief = measure(reads=30), measure(reads=30, job={"brief": True})
    assert (brief.counts["get-version"], brief.counts["create-version/upload"]) == (10, 2)
    assert not brief.of(Artifact | Table)
    assert [m.but(samples=(), warmups=()) for m in brief.of(Measurement)] == [
        m.but(samples=(), warmups=()) for m in whole.of(Measurement) if m.metric.role != "size"
    ]


def test_versions_are_a_pause_apart(measure, front):
    times = []
    front.on(UPLOAD_VERSION, first(lambda: times.append(time.monotonic())))
    outcome = measure(front.endpoint, pause="100ms")
    assert times[-1] - times[0] >= 0.4
    assert outcome.of(Measurement)[0].parameters == {"pipelines": 2, "versions": 2, "pause": 0.1}


def test_a_multi_user_server_needs_a_namespace_and_gets_spaced_calls(measure, front):
    front.on(HEALTH, reply(200, {"multi_user": True}))
    assert "multi-user mode: set suites.kfp.namespace" in measure(front.endpoint).error
    job = {"selection": Selection(globs=("create-pipeline",))}
    found = measure(front.endpoint, job=job, namespace="team-a", pipelines=1).of(Measurement)[0]
    assert (found.parameters["spacing"], found.target.name) == (0.25, f"{front.endpoint} (v2beta1, namespace team-a)")
    assert front.seen(r"GET .*namespace=team-a.*")


def test_a_package_of_ones_own(measure, tmp_path):
    package = tmp_path / "mine.yaml"
    assert "mine.yaml can't be read" in measure(package=package).error
    package.write_text("not a pipeline")
    assert "unknown template format" in measure(package=package).said
    package.write_text("pipelineInfo: {name: mine}")
    assert "package" in measure(package=package).metric("latency")["create-version/upload"].parameters


def test_the_nightly_preset_has_ten_pipelines_of_ten_versions():
    plan = KfpSettings(reads=7).plan("nightly")
    assert (plan.pipelines, plan.versions, plan.reads) == (10, 10, 7)


def test_diagnose_tries_the_login_and_writes_nothing(front, make_job):
    suite = SUITE("kfp", KfpSettings(endpoint=front.endpoint, subject=()))
    assert "lets this login list pipelines and runs" in suite.diagnose(make_job())
    front.on(LIST_RUNS, reply(403), times=1)
    assert "may not list runs, so those calls are skipped" in suite.diagnose(make_job())
    front.on(LIST_RUNS, reply(504))
    with pytest.raises(NightbenchError, match="its list of runs fails: HTTP 504"):
        suite.diagnose(make_job())
    front.on(r"GET .*/pipelines.*", reply(403, {"message": "User 'bench' is not authorized"}))
    with pytest.raises(NightbenchError, match=r"403.*not authorized.*namespace"):
        suite.diagnose(make_job())
    assert not front.seen("(POST|DELETE) .*")


def test_importing_the_suite_is_light():
    check = "import sys, nightbench.suites.kfp; sys.exit(bool({'kfp', 'kfp_server_api', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
