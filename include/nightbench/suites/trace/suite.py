"""The trace suite: times the trace job on one fixed input."""

import sys
from collections.abc import Iterator
from pathlib import Path

from nightbench.model.document import digest
from nightbench.model.errors import InputError
from nightbench.model.result import Note
from nightbench.model.usage import Engine
from nightbench.suites.contract import Event, Job, Suite
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark.submission import find_master, spark_obstacle


def choose_engine(settings: TraceSettings, python: Path = Path(sys.executable)) -> tuple[Engine, str | None]:
    """The engine to use, and a note for the report if DuckDB has to replace Spark."""
    if _wants_duckdb(settings):
        return "duckdb", None
    obstacle = spark_obstacle(python, settings.java_home)
    if obstacle and (settings.engine == "spark" or settings.subject or settings.java_home):
        remedy = 'set suites.trace.engine to "duckdb"'
        raise InputError(f"Spark can't run here: {obstacle}. Install what is missing, or {remedy}")
    if obstacle:
        return "duckdb", f"The same query ran on DuckDB instead of Spark: {obstacle}."
    return "spark", None


def _wants_duckdb(settings: TraceSettings) -> bool:
    """A subject that names DuckDB and no PySpark chooses the engine, if the settings leave that open."""
    named = " ".join(settings.subject).lower() if isinstance(settings.subject, tuple) else ""
    return settings.engine == "duckdb" or (settings.engine == "auto" and "duckdb" in named and "pyspark" not in named)


class TraceSuite(Suite[TraceSettings]):
    settings_type = TraceSettings
    description = "Requested resource-time in a Google cluster trace, on Spark"
    needs = ("duckdb", "isal", "pyarrow", "pyspark")
    uses_spark = True
    follows_releases = False

    def measure(self, job: Job) -> Iterator[Event]:
        from nightbench.suites.trace.nightly import measure

        return measure(self.settings, job, *choose_engine(self.settings, job.environment.python))

    def profile(self, job: Job) -> Iterator[Event]:
        from nightbench.suites.trace.nightly import stages

        if job.selection.exactly:
            is_spark = choose_engine(self.settings, job.environment.python)[0] == "spark"
            yield stages(self.settings, job) if is_spark else Note(text="only Spark's stages are profiled, not DuckDB")

    def installs(self) -> tuple[str, ...]:
        return ("duckdb", "isal", "pyarrow") if _wants_duckdb(self.settings) else ("pyspark",)

    @property
    def measures_all(self) -> bool:
        return True

    def has_subject(self, job: Job) -> bool:
        """A remote master runs the cluster's own Spark."""
        return _wants_duckdb(self.settings) or find_master(self.settings, job.connections).is_local

    def benchmarks_version(self) -> str:
        from nightbench.suites.trace import definition

        return digest(definition.fingerprint(), length=8)

    def diagnose(self, job: Job) -> str | None:
        from nightbench.suites.trace.input.files import Files
        from nightbench.suites.trace.plan import Question, make_plan

        engine, caveat = choose_engine(self.settings, job.environment.python)
        runs_on = f"Spark on {find_master(self.settings, job.connections).address}" if engine == "spark" else "DuckDB"
        reads = "a generated trace"
        if self.settings.input:
            files, question = Files(job.s3, self.settings.gs_endpoint), Question("nightly", (self.settings.input,))
            reads = make_plan(question, question.shards(files), files).extent
        return f"{runs_on}, reading {reads}" + (f". {caveat}" if caveat else "")
