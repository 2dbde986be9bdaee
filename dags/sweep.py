"""
### A history for a suite, from its past releases or commits

Measures past revisions into the series that the nights fill, each at its own date, and confirms the steps between
them. It sends no message and opens no finding. The run's **Report** tab shows its progress, and then its steps
and their graphs.

Trigger it with a suite, and either **Releases** or **Commits**. For a long range set **Steps**: that many are measured,
and where two differ it narrows to the revision that did it.

`measure` works in batches of `airflow.sweep_batch`, and is *up for reschedule* between them. A night goes first then.

| If | Then |
|---|---|
| `check` failed | The form, the settings or the store are wrong. Its log says how. |
| `measure` failed | Its log names the cause. Fix it, and clear the task: nothing is measured twice. |
| It was interrupted | Trigger it again with the same form. It goes on where it stopped. |
| A revision was skipped | It would not build or run, and the log says why. The next sweep tries it again. |
| The machine was busy | Trigger it with **Force**, which replaces the points. |
| `measure` stays scheduled | The pool is busy, or missing: `airflow pools set nightbench 1 "timed work"`. |

`nightbench sweep SUITE --releases SPEC` does the same without Airflow.
"""

from airflow.sdk import DAG

from nightbench.orchestration import sweep as tasks
from nightbench.orchestration.links import link_tasks
from nightbench.orchestration.wiring import POOL, dag_id, deployed_settings

settings = deployed_settings()

with DAG(
    dag_id(settings, "sweep"),
    description="Measures past releases or commits into the nightly's series",
    doc_md=__doc__,
    schedule=None,
    max_active_runs=1,
    params=tasks.parameters(settings),
    default_args=tasks.defaults(settings),
    tags={"nightbench"},
) as dag:
    tasks.check() >> tasks.measure(settings, pool=POOL)

link_tasks(dag)
