"""The house rules, held against the DAG files as Airflow parses them."""

import json
import os
import subprocess
import sys

import pytest

from tests.made_up import DIAL
from tests.programs import ROOT

PARSE = """
import json, runpy, sys
from airflow.sdk import DAG

def no_network(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event

sys.addaudithook(no_network)
from airflow.sdk.definitions._internal.contextmanager import DagContext
DagContext.current_autoregister_module_name = "dags"
sys.modules["dags"] = sys.modules["__main__"]
for path in sys.argv[1:]:
    runpy.run_path(path)
dags = {
    dag.dag_id: {
        "doc": dag.doc_md,
        "params": {name: dag.params.get_param(name).description for name in dag.params},
        "leaves": [task.task_id for task in dag.leaves],
        "tasks": {
            task.task_id: [task.pool, task.queue, task.executor_config, [x.name for x in task.operator_extra_links]]
            for task in dag.tasks
        },
    }
    for dag, _ in DagContext.autoregistered_dags
}
print(json.dumps({"dags": dags, "modules": sorted({name.split(".")[0] for name in sys.modules})}))
"""


def parse():
    files = sorted((ROOT / "dags").glob("*.py"))
    return subprocess.run([sys.executable, "-c", PARSE, *files], capture_output=True, text=True, env=os.environ)


def test_the_dags_follow_the_settings_and_parse_lightly(configure):
    airflow = '[airflow]\ndag_prefix = "team_"\nqueue = "quiet"\nexecutor_config = {size = "large"}\n'
    configure(f'store = "s3://bucket/x"\n{airflow}[suites.taskvine]\nenabled = false\n{DIAL}')
    ran = parse()
    assert ran.returncode == 0, ran.stderr
    parsed = json.loads(ran.stdout.splitlines()[-1])
    assert not set(parsed["modules"]) & {"pandas", "matplotlib", "kfp", "pyspark", "duckdb", "scipy", "seaborn"}
    assert parsed["dags"].keys() == {"team_nightly", "team_sweep", "team_trace_backfill"}
    for dag in parsed["dags"].values():
        assert len(dag["doc"]) > 300
        assert all(dag["params"].values())
        assert [task[1:] for task in dag["tasks"].values()] == [["quiet", {"size": "large"}, ["Report"]]] * len(
            dag["tasks"]
        )

    nightly = parsed["dags"]["team_nightly"]
    assert (nightly["leaves"], nightly["params"].keys()) == (["verdict"], {"suites", "preset"})
    pooled = {name for name, task in nightly["tasks"].items() if task[0] == "nightbench"}
    assert pooled == {"kfp", "trace", "joblib", "ipyparallel", "dial", "confirm"}


def test_workers_and_queues_screen_side_by_side_and_outside_the_pool(configure):
    configure('store = "s3://bucket/x"\nanalysis.workers = 3\n[suites.joblib]\nqueue = "big"')
    tasks = json.loads(parse().stdout.splitlines()[-1])["dags"]["nightly"]["tasks"]
    assert {name: (task[1], task[3]) for name, task in tasks.items() if name.startswith("screen")} == {
        "screen.default": ("default", ["Report"]),
        "screen.on-big": ("big", ["Report"]),
    }
    assert {name for name, task in tasks.items() if task[0] == "nightbench"} == {
        *("kfp", "trace", "ipyparallel", "taskvine", "confirm")
    }


@pytest.mark.parametrize(("settings", "message"), [(None, "nightbench has no settings"), ("", "sets no `store`")])
def test_in_an_existing_airflow_the_defaults_are_an_error(configure, settings, message):
    if settings is not None:
        configure(settings)
    ran = parse()
    assert (ran.returncode, message in ran.stderr) == (1, True)


@pytest.mark.parametrize("typo", ['stroe = "x"', "[suites.joblib]\ntrise = 3", "[suites.jobilb]", "[notify]\nto = 3"])
def test_a_typo_leaves_the_dags_in_place_for_their_first_task_to_name_it(configure, typo):
    configure(f'airflow.dag_prefix = "team_"\n{typo}\n{DIAL}')
    ran = parse()
    assert ran.returncode == 0, ran.stderr
    assert {"begin", "joblib", "dial"} < json.loads(ran.stdout.splitlines()[-1])["dags"]["team_nightly"]["tasks"].keys()


@pytest.mark.parametrize("typo", ['[airflow]\ndag_prefx = "team_"', '[airflwo]\ndag_prefix = "team_"', "store = x"])
def test_a_typo_that_may_hide_the_dags_names_is_an_import_error(configure, typo):
    configure(typo)
    ran = parse()
    assert (ran.returncode, "nightbench.toml" in ran.stderr.splitlines()[-1]) == (1, True)
