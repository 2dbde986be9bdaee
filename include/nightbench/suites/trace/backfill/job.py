"""The trace job from end to end, as `nightbench trace` and the backfill run it."""

import logging
from dataclasses import dataclass
from pathlib import Path

from nightbench.harness.deadline import Deadline, enforced
from nightbench.harness.processes import workspace
from nightbench.model.errors import InputError
from nightbench.model.usage import Engine, Usage
from nightbench.suites.trace.duckdb.engine import run_on_duckdb
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.input.shards import Shards
from nightbench.suites.trace.machine import Machine
from nightbench.suites.trace.plan import Question, make_plan
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark.engine import Spark
from nightbench.suites.trace.spark.submission import Master, Submit, spark_obstacle, spark_submit
from nightbench.suites.trace.tally import conclude

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TraceJob:
    settings: TraceSettings
    home: Path
    files: Files
    engine: Engine
    master: Master
    submit: Submit = spark_submit

    def run(self, question: Question, shards: Shards, deadline: Deadline) -> Usage:
        if self.engine == "spark" and (obstacle := spark_obstacle(java_home=self.settings.java_home)):
            raise InputError(f"Spark can't run here: {obstacle}. Install what is missing, or choose the engine duckdb")
        for remark in shards.remarks:
            log.info(remark)
        plan = make_plan(question, shards, self.files)
        machine = Machine.of(self.settings.scratch or self.home / "scratch", self.settings.memory)
        if self.engine == "duckdb":
            with enforced(deadline, grace=0):
                tally = run_on_duckdb(plan, self.files, machine)
        else:
            with workspace(self.home) as space:
                spark = Spark(self.settings, self.master, self.files, machine, space, deadline, self.submit)
                tally = spark.run(plan).rounds[0].tally
        return conclude(plan, tally, self.engine)
