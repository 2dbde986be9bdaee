"""What the stand-in and a real server must both do. docs/suites/kfp.md says how to give it a real one."""

import os
import uuid
from contextlib import closing
from dataclasses import replace

import pytest

from nightbench.model.result import Note
from nightbench.suites.kfp import cleanup
from nightbench.suites.kfp.access import Access
from nightbench.suites.kfp.dialects import skipping_count
from nightbench.suites.kfp.faults import CallFailed
from nightbench.suites.kfp.pipeline import compiled
from nightbench.suites.kfp.server import connect, listed
from nightbench.suites.kfp.transport import PipelinePackage, Request, Transport

LIVE = {key: os.environ.get(f"NIGHTBENCH_TEST_KFP_{key.upper()}", "") for key in ("endpoint", "namespace", "token")}
NOT_GIVEN = pytest.mark.skipif(not LIVE["endpoint"], reason="NIGHTBENCH_TEST_KFP_ENDPOINT names no real server")

pytestmark = pytest.mark.parametrize("api", ["v2beta1", "v1beta1"])


@pytest.fixture(params=["stand-in", pytest.param("live", marks=NOT_GIVEN)])
def where(request, backend):
    return LIVE if request.param == "live" else {"endpoint": backend.endpoint}


@pytest.fixture
def server(where, api):
    with closing(Transport(Access(**where), timeout=60)) as transport:
        yield connect(transport, api)


def test_the_suite_measures_everything_and_leaves_nothing(measure, where, server, api):
    deployment = uuid.uuid4().hex[:12]
    outcome = measure(**where, api=api, job={"deployment": deployment})
    assert (outcome.error, outcome.errors, outcome.of(Note)) == ("", {}, [])
    assert not any(outcome.omitted.values())
    has_runs = server.transport.send(server.dialect.list_runs()).fields
    assert len(outcome.counts) >= (16 if has_runs else 14)
    assert server.pipelines(deployment) == {}


def test_refusals_and_pages(server, api):
    dialect, name, package = (
        server.dialect,
        f"nightbench-test-{uuid.uuid4().hex}",
        PipelinePackage("p.yaml", compiled()),
    )

    def send(request):
        return server.transport.send(request).fields

    def refusal(request):
        with pytest.raises(CallFailed) as caught:
            send(request)
        return caught.value.status

    pipeline = send(dialect.create_pipeline(name, package))[dialect.pipeline_id]
    try:
        for number in range(21):
            version = send(dialect.upload_version(pipeline, f"{name}-{number}", package))[dialect.version_id]
        page = send(dialect.list_versions(pipeline))
        assert (len(page[dialect.versions]), bool(page["next_page_token"])) == (20, True)
        assert len(server.versions(pipeline)) == page["total_size"] == (21 if api == "v2beta1" else 22)
        assert server.pipelines(name[5:]) == {pipeline: name}
        assert send(dialect.version("DELETE", pipeline, version)) == {}
        expected = [
            (409, dialect.create_pipeline(name, package)),
            (409, dialect.upload_version(pipeline, f"{name}-0", package)),
            (400, dialect.upload_version(pipeline, "junk", PipelinePackage("p.yaml", b"junk"))),
            (400, dialect.upload_version("absent", "orphan", package)),
            (400, dialect.import_version(pipeline, "by-url", "not-an-address")),
            (400, dialect.pipeline("DELETE", pipeline)),
            (400, Request("POST", "v2beta1/pipelines", body={"display_name": f"{name}-2", "colour": "red"})),
            (400, Request("GET", "v2beta1/pipelines", {"page_token": "zz"})),
            (404, dialect.version("GET", pipeline, version)),
            (404, dialect.version("DELETE", pipeline, version)),
            (404, dialect.pipeline("GET", "absent")),
            (404, Request("GET", "v3/healthz")),
        ]
        assert [(refusal(request), request) for _, request in expected] == expected
    finally:
        cleanup.empty(server, pipeline)
        cleanup.delete(server, dialect.pipeline("DELETE", pipeline))
    assert send(dialect.find_pipelines(name)) == {}


@pytest.fixture
def ask(server):
    def send(request):
        return server.transport.send(request).fields

    if send(server.dialect.list_runs()).get("total_size", 0) <= 10:
        pytest.skip("The server needs more than a page of runs")
    return send


def test_the_pages_of_the_ui(server, ask):
    api = server.dialect
    for table, request in (
        (api.runs, api.list_runs()),
        (api.experiments, api.list_experiments()),
        (api.recurring_runs, api.list_recurring_runs()),
    ):
        page, whole = ask(request), ask(api.oldest(table))
        rows, total = listed(page, table.kind, table.key).values(), page.get("total_size", 0)
        assert (len(rows), "next_page_token" in page) == (min(total, 10), total > 10)
        if api.api == "v2beta1":
            assert api.archived not in [each.get("storage_state") for each in rows]
        else:  # a 2.x server does not translate this API's word for archived
            assert total == whole.get("total_size", 0)
        newest, oldest = ([each["created_at"] for each in found.get(table.kind, [])] for found in (page, whole))
        assert (newest, oldest) == (sorted(newest, reverse=True), sorted(oldest))
    in_use = ask(api.oldest_experiments_in_use())["experiments"]
    assert api.archived not in [each.get("storage_state") for each in in_use]


def test_skip_count_changes_nothing_but_the_total(server, ask):
    request = server.dialect.list_runs()
    counted, skipped = ask(request), ask(skipping_count(request))
    assert skipped["runs"] == counted["runs"]
    assert skipped["total_size"] in {counted["total_size"], -1 if server.dialect.has_skip_count else None}


def test_runs_by_name_by_experiment_and_by_id(server, ask):
    api = server.dialect
    run = ask(api.list_runs())["runs"][0]
    key, name = run[api.runs.key], run[api.name]
    assert api.run_in(ask(api.get(api.runs, key)))[api.name] == name

    by_name = listed(ask(api.list_runs(name.upper())), "runs", api.runs.key)
    assert key in by_name
    assert all(name.lower() in each[api.name].lower() for each in by_name.values())
    assert ask(api.list_runs(f'100% "+{uuid.uuid4()}')) == {}

    def experiment_of(row):
        keys = (each["key"] for each in row.get("resource_references", []))
        return row.get("experiment_id") or next(each["id"] for each in keys if each["type"] == "EXPERIMENT")

    experiment = experiment_of(run)
    assert {experiment_of(each) for each in ask(api.list_runs(experiment=experiment))["runs"]} == {experiment}
    assert ask(api.get(api.experiments, experiment))[api.experiments.key] == experiment

    request = api.list_runs()
    unknown_field = request.query["filter"].replace("storage_state", "colour")
    for status, refused in (
        (404, api.get(api.runs, "absent")),
        (404, api.get(api.experiments, "absent")),
        (400, replace(request, query={**request.query, "filter": unknown_field})),
    ):
        with pytest.raises(CallFailed) as caught:
            ask(refused)
        assert (caught.value.status, refused) == (status, refused)
