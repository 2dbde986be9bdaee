"""
### The trace job for whole clusters

Adds up the CPU and RAM that each chosen cluster's tasks requested, by how they ended, and writes a page that compares
all stored clusters: **Bench**, then **Clusters**. A run's **Report** tab shows its progress, and then its result. It
sends no message, and no timing comes of it.

Trigger it with one or more clusters. `synthetic-1` to `synthetic-3` are generated, and show in minutes how it works.
`a` to `h` are Google's public buckets, unless `[clusters]` in the settings says otherwise, and take hours each.

On DuckDB or a local Spark master the clusters run one at a time as `cluster`, in the pool of the timed tasks. When a
night starts, the running one stops, is *up for reschedule* until the night ends or is paused, and then resumes. On a
remote master they run as `remote_cluster`, outside the pool. Whichever of the two has no work is skipped.

| If | Then |
|---|---|
| `choose` failed | The settings or the store are wrong, and its log says how. |
| A cluster failed | The others went on, and the Report tab names the cause. Fix it, and trigger them again. |
| Spark can't run here | Install Java, or trigger it with the **Engine** `duckdb`. |
| It was interrupted | Trigger it again. Clusters whose input and definition are unchanged are skipped. |
| A result must be made again | Trigger it with **Force**. |
| A file has bad rows | Fetch it again, or set `suites.trace.skip_bad_rows` to count them and go on. |
| A cluster stays scheduled | The pool is busy, or missing: `airflow pools set nightbench 1 "timed work"`. |

`nightbench backfill CLUSTER...` does the same without Airflow.
"""

from airflow.sdk import DAG

from nightbench.orchestration import backfill as tasks
from nightbench.orchestration.links import link_tasks
from nightbench.orchestration.wiring import POOL, dag_id, deployed_settings

settings = deployed_settings()

with DAG(
    dag_id(settings, "trace_backfill"),
    description="Runs the trace job for whole clusters, and compares them",
    doc_md=__doc__,
    schedule=None,
    max_active_runs=1,
    params=tasks.parameters(settings),
    default_args=tasks.defaults(settings),
    tags={"nightbench"},
) as dag:
    here = tasks.spark(tasks.HERE, tasks.choose(), pool=POOL)
    remote = tasks.spark(tasks.REMOTE, tasks.choose_remote())

    [here, remote] >> tasks.compare()

link_tasks(dag)
