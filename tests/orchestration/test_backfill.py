import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from nightbench.model.usage import Usage
from nightbench.operations import backfill
from nightbench.settings.context import Context
from nightbench.suites.trace.synthetic import generate
from tests.orchestration.standalone import connection, s3a_jars, standalone
from tests.programs import ROOT, require, wait_until
from tests.suites.trace.reference import write

DESCRIBE = """
import json, runpy, sys
from airflow.sdk import DAG
dag = next(each for each in runpy.run_path(sys.argv[1]).values() if hasattr(each, "operator_class")).dag
print(json.dumps({
    "clusters": dag.params.get_param("clusters").dump(),
    "engine": dag.params["engine"],
    "tasks": {each.task_id: [each.pool, each.priority_weight] for each in dag.tasks},
    "leaves": [each.task_id for each in dag.leaves],
    "heavy": [name for name in ("pandas", "matplotlib", "pyspark", "duckdb", "pyarrow") if name in sys.modules],
}))
"""


def test_the_dag_chooses_nothing_by_default_pools_only_local_work_and_parses_lightly(configure):
    configure('store = "store"\n[clusters]\nmine = "s3://traces/mine/"\n[suites.trace]\nengine = "duckdb"\n')
    command = [sys.executable, "-c", DESCRIBE, ROOT / "dags/trace_backfill.py"]
    dag = json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1])
    assert (dag["clusters"]["value"], dag["clusters"]["schema"]["minItems"]) == ([], 1)
    assert {"mine", "synthetic-1", "h"} < set(dag["clusters"]["schema"]["items"]["enum"])
    assert (dag["tasks"]["cluster"], dag["tasks"]["remote_cluster"]) == (["nightbench", 1], ["default_pool", 1])
    assert (dag["engine"], dag["leaves"], dag["heavy"]) == ("duckdb", ["compare"], [])


def backfilled(airflow, **conf):
    """The run's state, and each Spark task by its label."""
    run = airflow.trigger("trace_backfill", conf)
    state = airflow.wait("trace_backfill", run)
    mapped = [each for each in airflow.tasks("trace_backfill", run) if each["map_index"] >= 0]
    return state, {each["rendered_map_index"]: (each["state"], each["pool"], each["try_number"]) for each in mapped}


def comparison(context):
    return json.loads(context.store.objects.read("reports/clusters/clusters.json"))


@pytest.mark.slow
def test_on_a_local_master_a_bad_cluster_makes_the_run_red_but_stops_nothing(configure, scheduler, tmp_path):
    require("java")
    configure('[clusters]\nbad = "bad.json.gz"\n')
    write(tmp_path / "bad.json.gz", b"\x1f\x8b\x08")
    with scheduler() as airflow:
        state, tasks = backfilled(airflow, clusters=["bad", "synthetic-1"])
    assert state == "failed"
    assert tasks == {"bad": ("failed", "nightbench", 1), "synthetic-1": ("success", "nightbench", 1)}
    page = comparison(Context.open())
    assert [(each["name"], each["label"]) for each in page["clusters"]] == [("synthetic-1", "synthetic")]
    assert "cut short" in page["failures"]["bad"]


@pytest.mark.slow
def test_three_clusters_on_a_standalone_cluster_through_s3a(configure, scheduler, s3, space, tmp_path, monkeypatch):
    kinds = {"a": "json.gz", "b": "parquet", "c": "json.gz"}
    for seed, (name, kind) in enumerate(kinds.items()):
        for path in generate(tmp_path / name, 20_000, seed=seed, kind=kind).iterdir():
            s3.client.upload_file(str(path), s3.name, f"input/{name}/{path.name}")
    clusters = "".join(f'{name} = "{s3.url}/input/{name}/"\n' for name in kinds)
    # With an exchange, the reply comes back through S3 as it does from a driver that runs elsewhere.
    spark = f'spark_jars = "{s3a_jars()}"\nspark_exchange = "{s3.url}/exchange"\n'
    configure(f'store = "{s3.url}/store"\n[suites.trace]\n{spark}[clusters]\n{clusters}')
    context = Context.open()

    with standalone(space) as cluster:
        monkeypatch.setenv("AIRFLOW_CONN_SPARK_DEFAULT", json.dumps(connection(cluster)))
        with scheduler() as airflow:
            for _ in ("the first run computes", "the second finds them unchanged"):
                state, tasks = backfilled(airflow, clusters=list(kinds))
                assert (state, tasks) == ("success", dict.fromkeys(kinds, ("success", "default_pool", 1)))
                wait_until(lambda: not cluster.running(), "the applications' end")
                ran = sorted(each["name"] for each in cluster.state()["completedapps"])
                assert ran == [f"nightbench-trace-{name}" for name in kinds]

    assert [each["name"] for each in comparison(context)["clusters"]] == list(kinds)
    assert not s3.client.list_objects_v2(Bucket=s3.name, Prefix="exchange/").get("Contents")
    for name in kinds:
        on_spark = context.store.get(backfill.result_key(name), Usage)
        on_duckdb = backfill.backfill_cluster(context, name, engine="duckdb", force=True).usage
        assert (on_spark.engine, on_spark.totals) == ("spark", on_duckdb.totals)


@pytest.mark.slow
def test_a_night_starts_during_a_local_backfill_which_then_ends_by_itself(configure, scheduler, tmp_path):
    require("java")
    generate(tmp_path / "trace", 4_000_000, kind="parquet")
    suites = "".join(f"[suites.{name}]\nenabled = false\n" for name in ("kfp", "trace", "joblib", "ipyparallel"))
    configure(f'[clusters]\na = "trace"\n{suites}')
    context = Context.open()
    with scheduler() as airflow:
        run = airflow.trigger("trace_backfill", {"clusters": ["a"]})
        wait_until(lambda: any(context.settings.home.glob("scratch/trace-a-spark/spill")), "Spark's start")
        night = airflow.trigger("nightly", {"preset": "smoke"})
        assert (airflow.wait("nightly", night), airflow.wait("trace_backfill", run)) == ("success", "success")
        tasks = {
            each["task_id"]: each for each in (*airflow.tasks("nightly", night), *airflow.tasks("trace_backfill", run))
        }
        log = airflow.get(f"dags/trace_backfill/dagRuns/{quote(run)}/taskInstances/cluster/logs/1?map_index=0").text
    print("The night began at", tasks["begin"]["start_date"], "and its suite at", tasks["taskvine"]["start_date"])
    assert tasks["verdict"]["end_date"] < tasks["cluster"]["end_date"]
    assert (tasks["cluster"]["try_number"], "gives way to a night" in log) == (1, True)
    on_spark = context.store.get(backfill.result_key("a"), Usage)
    on_duckdb = backfill.backfill_cluster(context, "a", engine="duckdb", force=True).usage
    assert (on_spark.engine, on_spark.totals) == ("spark", on_duckdb.totals)
