"""
### The nightly benchmarks

Measures each suite, screens what changed, writes the report and sends it. Open a run's **Report** tab to read
it, and **Bench** in the navigation for earlier nights and for triage.

A run is red when a suite failed or measured nothing, or when the report could not be stored or sent.
A regression leaves it green, unless `fail_on_regression` is set.

| If | Then |
|---|---|
| `begin` failed | The settings or the store are wrong, and its log says how. Fix that, and clear the run. |
| The DAG has an import error | The settings file is missing, is not valid TOML, or has a mistake in `[airflow]`. |
| A suite failed | The report names the cause. Fix it, and clear that task with its downstream: it counts once. |
| A suite stays scheduled | The one-slot pool is busy, or missing: `airflow pools set nightbench 1 "timed work"`. |
| `screen` or `confirm` failed | The report still came, and says what is undecided. The next night goes on with that. |
| `notify` failed | The report is stored. Clear the task; a channel that has had the message does not get it again. |
| The machine was busy | `nightbench exclude RUN` takes that night out of the history. |

`nightbench doctor` checks a worker, and `nightbench run SUITE` repeats one suite without Airflow.
"""

from airflow.sdk import DAG, CronTriggerTimetable, chain

from nightbench.orchestration import nightly as tasks
from nightbench.orchestration.links import link_tasks
from nightbench.orchestration.wiring import POOL, dag_id, deployed_settings

settings = deployed_settings()

with DAG(
    dag_id(settings, "nightly"),
    description="Measures every suite, and reports what got slower and why",
    doc_md=__doc__,
    schedule=CronTriggerTimetable(settings.airflow.schedule, timezone=settings.airflow.timezone),
    catchup=False,
    allowed_run_types=["scheduled", "manual"],  # type: ignore[list-item]  # a timing can't be backfilled
    max_active_runs=1,
    params=tasks.parameters(settings),
    default_args=tasks.defaults(settings),
    tags={"nightbench"},
) as dag:
    begin = tasks.step(tasks.begin)
    suites = [tasks.suite(settings, name, pool=POOL) for name in settings.enabled]

    # From here on each task runs whatever happened before it, so that the report always comes.
    analyse = tasks.step(tasks.analyse, trigger_rule="all_done")
    screenings = tasks.screenings(settings, trigger_rule="all_done", retries=1)  # only with several workers or queues
    confirm = tasks.step(tasks.confirm, trigger_rule="all_done", pool=POOL, retries=0)
    report = tasks.step(tasks.report, trigger_rule="all_done")
    notify = tasks.step(tasks.notify, trigger_rule="all_done")
    verdict = tasks.step(tasks.verdict, trigger_rule="all_done", retries=0)

    chain(begin, suites, analyse, confirm, report, notify, verdict)
    chain(analyse, screenings, confirm)

link_tasks(dag)
