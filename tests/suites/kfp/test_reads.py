"""Reads of what the server holds, and `read_only`."""

import json
from contextlib import closing
from urllib.parse import parse_qsl, unquote, urlsplit

import pytest

from nightbench.model.errors import NightbenchError
from nightbench.model.measurement import Measurement
from nightbench.model.result import Note
from nightbench.suites.contract import Remember, Selection
from nightbench.suites.kfp.access import Access
from nightbench.suites.kfp.calls import PIPELINE_READS, RUN_READS, SKIP_COUNT
from nightbench.suites.kfp.ownership import Owner
from nightbench.suites.kfp.transport import Request, Transport
from tests.suites.kfp.front import GET_RUN, LIST_RUNS, RUNS_PAGE, hang, page, reply

BOTH_APIS = pytest.mark.parametrize("api", ["v2beta1", "v1beta1"])
COUNTED_LISTS = ["list-runs", "list-runs/by-name", "list-runs/in-experiment"]
RUN_LISTS = [*COUNTED_LISTS, *(f"{name}/skip-count" for name in COUNTED_LISTS)]


def only(*globs):
    return {"selection": Selection(globs=globs)}


@pytest.mark.parametrize(
    ("api", "operator", "archived"), [("v2beta1", "operation", "ARCHIVED"), ("v1beta1", "op", "STORAGESTATE_ARCHIVED")]
)
def test_a_filtered_list_is_sent_as_the_ui_sends_it(measure, front, api, operator, archived):
    text = 'a+b "100%" & é'
    outcome = measure(front.endpoint, api=api, name_filter=text, job=only("list-runs/by-name"))
    assert outcome.counts == {"list-runs/by-name": 4}
    query = dict(parse_qsl(urlsplit(next(line for line, _ in front.requests if "IS_SUBSTRING" in line)).query))
    assert json.loads(unquote(query.pop("filter")))["predicates"] == [
        {"key": "name", operator: "IS_SUBSTRING", "string_value": text},
        {"key": "storage_state", operator: "NOT_EQUALS", "string_value": archived},
    ]
    assert query == {"page_size": "10", "sort_by": "created_at desc"}


def last_query(measure, front, benchmark, **settings):
    """That of the benchmark's timed calls. A brief round looks up no sizes after them."""
    outcome = measure(front.endpoint, job=only(benchmark) | {"brief": True}, **settings)
    assert (outcome.said, outcome.counts) == ("", {benchmark: 4})
    lists = [line for line, _ in front.requests if line.startswith("GET") and "nightbench-local" not in line]
    return dict(parse_qsl(urlsplit(lists[-1]).query))


@pytest.mark.parametrize("counted", COUNTED_LISTS)
def test_a_list_that_skips_its_count_differs_in_nothing_else(measure, front, counted):
    usual = last_query(measure, front, counted)
    assert "skip_count" not in usual
    assert last_query(measure, front, f"{counted}/skip-count") == usual | {"skip_count": "true"}


@BOTH_APIS
@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("name", ["list-pipelines", "list-versions"])
def test_the_uis_page_of_ten_is_a_series_beside_the_default_page(measure, front, backend, api, read_only, name):
    backend.catalogue.add("version", backend.catalogue.add("training").id)
    usual, of_the_ui = (
        last_query(measure, front, each, api=api, read_only=read_only) for each in (name, f"{name}/newest-10")
    )
    assert "page_size" not in usual
    assert (of_the_ui["page_size"], of_the_ui["sort_by"]) == ("10", "created_at desc")


@pytest.mark.parametrize(
    ("rows", "rest", "is_right"),
    [
        (10, {"total_size": -1, "next_page_token": "more"}, True),
        (0, {"total_size": -1}, True),
        (10, {"total_size": 200, "next_page_token": "more"}, True),  # an older server counts all the same
        (3, {"total_size": -1, "next_page_token": "more"}, False),
        (3, {"total_size": 200}, False),
    ],
)
def test_a_page_without_a_count_is_still_checked(measure, front, rows, rest, is_right):
    front.on(".*skip_count.*", reply(200, {"runs": [{"run_id": f"r{n}"} for n in range(rows)], **rest}))
    assert bool(measure(front.endpoint, job=only("list-runs/skip-count")).counts) == is_right


@BOTH_APIS
def test_each_list_has_the_unjudged_size_of_its_table_with_what_is_archived(measure, backend, api):
    backend.run_tables.grow(runs=40, recurring_runs=1)
    backend.catalogue.add("training")
    sizes = [each for each in measure(backend.endpoint, api=api).of(Measurement) if each.metric.role == "size"]
    skipping = {
        ("list-runs/skip-count", "runs"): 240,
        ("list-runs/by-name/skip-count", "runs"): 240,
        ("list-runs/in-experiment/skip-count", "runs in the experiment"): 20,
    }
    assert {(each.benchmark, each.metric.name): each.value for each in sizes} == {
        **(skipping if api == "v2beta1" else {}),
        ("list-pipelines", "pipelines"): 1,
        ("list-pipelines/newest-10", "pipelines"): 1,
        ("list-runs", "runs"): 240,
        ("list-runs/by-name", "runs"): 240,
        ("list-runs/in-experiment", "runs in the experiment"): 20,
        ("list-experiments", "experiments"): 12,
        ("list-recurring-runs", "recurring runs"): 13,
    }
    assert not any(each.metric.alerts for each in sizes)


@BOTH_APIS
def test_read_only_sends_nothing_but_gets_from_start_up_to_clean_up(configure, cli, context, front, backend, api):
    leftover = Owner(context.store.deployment(), "ab" * 8, 0x10000000).prefix + "0"
    backend.catalogue.add("version", backend.catalogue.add(leftover).id)
    before = dict(backend.catalogue.items)
    configure(
        f'[suites.kfp]\nendpoint = "{front.endpoint}"\napi = "{api}"\nread_only = true\nconcurrency = [2]\nreads = 2\n'
        'package_url = "https://example.org/p.yaml"'
    )
    ran = cli("run", "kfp", "--no-store")
    assert ran.returncode == 0, ran.stderr
    missing = {name for name in (*PIPELINE_READS, *RUN_READS, "clients-2") if name not in ran.stdout}
    assert missing == (set() if api == "v2beta1" else set(SKIP_COUNT))
    front.on(GET_RUN, reply(401))
    assert cli("run", "kfp", "--no-store").returncode
    assert {line.split()[0] for line, _ in front.requests} == {"GET"}
    assert backend.catalogue.items == before


def test_a_read_only_transport_refuses_to_write(front):
    transport = Transport(Access(front.endpoint), 60, read_only=True).another()
    with closing(transport), pytest.raises(NightbenchError, match="read_only"):
        transport.send(Request("DELETE", "v2beta1/pipelines/any"))
    assert front.requests == []


def test_read_only_keeps_the_series_of_runs_and_starts_new_ones_for_pipelines(measure, backend):
    backend.catalogue.add("version", backend.catalogue.add("training").id)
    usual, viewer = (measure(backend.endpoint, read_only=each).metric("latency") for each in (False, True))
    assert {name: each.identity == usual[name].identity for name, each in viewer.items()} == {
        **dict.fromkeys(PIPELINE_READS, False),
        **dict.fromkeys(RUN_READS, True),
    }


@pytest.mark.parametrize("status", [403, 404, 501])
def test_a_login_that_may_not_list_runs_skips_those_calls_with_a_note(measure, front, status):
    front.on(r"GET /apis/\w+/runs.*", reply(status, {"message": "not for this login"}))
    outcome = measure(front.endpoint)
    assert (outcome.error, outcome.errors, len(outcome.counts)) == ("", {}, 12)
    assert outcome.omitted == dict.fromkeys([*RUN_LISTS, "get-run"], False)
    (note,) = outcome.of(Note)
    assert note.text.startswith("Skipped list-runs, ")
    assert "not for this login" in note.text


def test_an_empty_server_has_its_lists_measured_and_its_gets_skipped(measure, backend):
    for table in vars(backend.run_tables).values():
        table.clear()
    outcome = measure(backend.endpoint, read_only=True)
    assert outcome.omitted == dict.fromkeys(
        ["get-pipeline", "get-version", "get-run", "list-versions", "list-versions/newest-10"]
        + [name for name in RUN_LISTS if "in-experiment" in name],
        False,
    )
    assert (len(outcome.counts), outcome.errors, outcome.metric("runs")["list-runs"].value) == (8, {}, 0)


def test_runs_that_do_not_open_are_passed_over(measure, front, backend):
    unreported, damaged = (each.id for each in backend.run_tables.runs[:2])
    front.on(f".*/{unreported}", reply(404))
    front.on(f".*/{damaged}", reply(200, {"run_id": damaged, "error": {"message": "no pipeline source"}}))
    outcome = measure(front.endpoint, job=only("get-run"))
    assert (outcome.said, outcome.counts) == ("", {"get-run": 4})


def test_an_experiment_of_ones_own(measure, backend):
    job, chosen = only("list-runs/in-experiment"), backend.run_tables.experiments[-1].id
    (size,) = measure(backend.endpoint, job=job, experiment_id=chosen).metric("runs in the experiment").values()
    assert (size.parameters, size.value) == ({"experiment": chosen}, 16)
    mistyped = measure(backend.endpoint, job=job, experiment_id="Default")
    assert mistyped.omitted == {"list-runs/in-experiment": True}
    assert "suites.kfp.experiment_id names no experiment" in mistyped.said


@pytest.mark.parametrize(("seconds", "samples"), [(0.1, 50), (1, 19), (45, 2)])
def test_a_slow_read_ends_early(measure, front, takes, seconds, samples):
    front.on(RUNS_PAGE, takes(seconds))
    counts = measure(front.endpoint, reads=50, job=only("list-runs", "get-run")).counts
    assert counts == {"list-runs": samples, "get-run": 50}


def test_a_page_that_lacks_its_rows_is_a_failure(measure, front):
    front.on(RUNS_PAGE, reply(200, {"total_size": 200}))
    outcome = measure(front.endpoint, job=only("list-runs"))
    assert (outcome.omitted, outcome.metric("time to fail")) == ({"list-runs": True}, {})


def test_lists_that_end_in_504_give_their_time_to_fail_and_the_other_calls_their_figures(measure, front, takes):
    memory = {each.key: each.value for each in measure(front.endpoint).of(Remember)}
    front.requests.clear()
    front.on(LIST_RUNS, takes(30, page(504, "upstream request timeout")))
    outcome = measure(front.endpoint, job={"memory": memory})
    waits = {name: each.value for name, each in outcome.metric("time to fail").items() if each.value}
    assert waits == dict.fromkeys(RUN_LISTS, 30)
    assert (outcome.error, outcome.omitted) == ("", dict.fromkeys(RUN_LISTS, False))
    assert (len(outcome.counts), outcome.counts["get-run"], len(front.seen(RUNS_PAGE))) == (13, 4, 3)
    assert measure(front.endpoint).omitted["get-run"] is False


def test_the_oldest_runs_are_remembered_again_only_when_they_change(measure, backend):
    (first,) = measure(backend.endpoint, job=only("get-run")).of(Remember)
    job = only("get-run") | {"memory": {f"{first.key.rpartition(' on ')[0]} on 2025-01-01": first.value}}
    assert measure(backend.endpoint, job=job).of(Remember) == []
    del backend.run_tables.runs[0]
    (second,) = measure(backend.endpoint, job=job).of(Remember)
    assert second.value.split() == [each.id for each in backend.run_tables.runs[:10]]


def test_a_list_that_never_answers_fails_after_the_call_timeout(measure, front):
    front.on(RUNS_PAGE, hang)
    outcome = measure(front.endpoint, reads=1, call_timeout=1, job=only("list-runs"))
    assert outcome.metric("time to fail")["list-runs"].value >= 1
    assert "no reply came within 1 s" in outcome.said


def test_the_list_of_pipelines_may_time_out_too(measure, front, backend, takes):
    front.on(r"GET /apis/\w+/pipelines\?.*", takes(15, page(504, "timeout")))
    outcome = measure(front.endpoint)
    assert (outcome.error, len(outcome.counts)) == ("", 17)
    assert outcome.omitted == {"list-pipelines": False, "list-pipelines/newest-10": False}
    assert (outcome.metric("time to fail")["list-pipelines"].value, backend.catalogue.items) == (15, {})


def test_one_failure_while_looking_for_rows_loses_nothing(measure, front):
    front.on(LIST_RUNS, reply(503), times=1)
    assert measure(front.endpoint, job=only("get-run")).counts == {"get-run": 4}
