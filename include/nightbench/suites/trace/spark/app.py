"""The Spark application. A cluster lacks nightbench, so this imports only pyspark, and is handed its SQL.

Usage: spark-submit app.py EXCHANGE SECONDS REPORT_EVERY

EXCHANGE is a folder that Hadoop can reach. It holds request.json, and is given reply.json. After SECONDS the
application ends itself, in case its submitter can't: that may have died, or have no way to reach the driver.
It prints its progress every REPORT_EVERY seconds.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import threading
import time
import zlib
from functools import reduce
from pathlib import Path
from string import Template
from typing import Any

from pyspark import StatusTracker, StorageLevel
from pyspark.sql import DataFrame, SparkSession

SAYS = "nightbench: "


class Hadoop:
    """Reads and writes small files on any file system that the cluster's Hadoop supports."""

    def __init__(self, spark: SparkSession) -> None:
        context: Any = spark.sparkContext
        self._jvm, self._configuration = context._jvm, context._jsc.hadoopConfiguration()

    def _locate(self, address: str) -> tuple[Any, Any]:
        path = self._jvm.org.apache.hadoop.fs.Path(address)
        return path.getFileSystem(self._configuration), path

    def exists(self, address: str) -> bool:
        system, path = self._locate(address)
        return bool(system.exists(path))

    def read(self, address: str) -> bytes:
        system, path = self._locate(address)
        stream = system.open(path)
        try:
            return bytes(self._jvm.org.apache.commons.io.IOUtils.toByteArray(stream))
        finally:
            stream.close()

    def write(self, address: str, content: bytes) -> None:
        system, path = self._locate(address)
        stream = system.create(path, True)
        stream.write(bytearray(content))
        stream.close()


class JobStep:
    """What the job is doing, as so many Spark jobs of about equal size. Another thread reports it."""

    now: JobStep | None = None

    def __init__(self, spark: SparkSession, name: str, jobs: int = 1, done: int = 0) -> None:
        self.name, self.jobs, self.done, self.before, self.started = name, jobs, done, done, time.monotonic()
        spark.sparkContext.setJobDescription(name)
        JobStep.now = self

    def text(self, tracker: StatusTracker) -> str:
        jobs = filter(None, map(tracker.getJobInfo, tracker.getActiveJobsIds()))
        stages = [stage for job in jobs for stage in map(tracker.getStageInfo, job.stageIds) if stage]
        done = self.done + sum(each.numCompletedTasks / max(1, each.numTasks) / len(stages) for each in stages)
        text = f"{self.name}: {min(100, int(100 * done / max(1, self.jobs)))}% done"
        if not self.before < done < self.jobs:
            return text
        left = (time.monotonic() - self.started) / (done - self.before) * (self.jobs - done)
        return f"{text}; about {f'{left / 60:.0f} min' if left > 120 else f'{left:.0f} s'} left"


def load(spark: SparkSession, batch: dict[str, Any]) -> DataFrame:
    reader: Any = spark.read.options(**batch["options"])
    reader = reader.schema(batch["schema"]) if batch["schema"] else reader
    if not batch["lines_sql"]:
        rows: DataFrame = reader.load(batch["paths"], batch["format"])
        return rows.selectExpr("*", "_metadata.file_path AS _origin")
    # The reader takes a quarter less CPU than from_json. Before Spark 4.2, only Java can hand it a table of lines.
    spark.read.text(batch["paths"]).createOrReplaceTempView("lines")
    java: Any = spark.sparkContext._jvm
    lines = getattr(spark.sql(batch["lines_sql"])._jdf, "as")(java.org.apache.spark.sql.Encoders.STRING())
    # Its rows have no _metadata, but the task still knows which file it is reading.
    return DataFrame(reader._jreader.json(lines), spark).selectExpr("*", "input_file_name() AS _origin")


def judge(spark: SparkSession, batch: dict[str, Any], refusal: str) -> DataFrame:
    load(spark, batch).createOrReplaceTempView("file")
    spark.sql(batch["raw_sql"]).createOrReplaceTempView("raw")
    return spark.sql(batch["events_sql"]).selectExpr(refusal, "* EXCEPT (verdict, origin)")


def seal(path: Path) -> None:
    """As resuming.seal, which can't be imported here. The submitter deletes kept work that does not match its seal."""
    checksum = 0
    for file in sorted(filter(Path.is_file, path.rglob("*"))) if path.is_dir() else [path]:
        checksum = zlib.crc32(file.relative_to(path.parent).as_posix().encode(), checksum)
        with file.open("rb") as stream:
            while block := stream.read(1 << 20):
                checksum = zlib.crc32(block, checksum)
    Path(f"{path}.seal").write_bytes(b"crc32 %010d" % checksum)


def narrow(spark: SparkSession, batch: dict[str, Any], refusal: str, slices: int = 1) -> DataFrame:
    judged = judge(spark, batch, refusal)
    if not batch["staged"]:
        return judged
    if slices > 1:
        judged = judged.selectExpr("*", f"pmod(xxhash64(task, instance_index), {slices}) AS slice")
    if not Hadoop(spark).exists(batch["staged"] + "/_SUCCESS"):
        writer = judged.write.mode("overwrite")
        if slices > 1:  # each slice's open file holds a block in memory
            writer = writer.partitionBy("slice").option("parquet.block.size", 1 << 23)
        writer.parquet(batch["staged"])
        seal(Path(batch["staged"].removeprefix("file://")))
    return spark.read.schema(judged.schema).parquet(batch["staged"])


def rows_of(spark: SparkSession, sql: str, kept: str | None) -> list[dict[str, Any]]:
    """The query's answer. It is taken from the file `kept` if an earlier try has left it there."""
    if kept and Path(kept).exists():
        return list(json.loads(Path(kept).read_bytes()))
    rows = [row.asDict() for row in spark.sql(sql).collect()]
    if kept:
        Path(kept).write_text(json.dumps(rows))
        seal(Path(kept))
    return rows


def tally(spark: SparkSession, request: dict[str, Any]) -> dict[str, Any]:
    batches, (kept_survey, *kept_sums) = request["batches"], request["kept"]
    staged = [batch for batch in batches if batch["staged"]]
    unread = [batch for batch in staged if not Hadoop(spark).exists(batch["staged"] + "/_SUCCESS")]
    step, parts = JobStep(spark, "Reading the files", len(staged), len(staged) - len(unread)), []
    for batch in batches:
        parts.append(narrow(spark, batch, request["refusal"], len(kept_sums)))
        step.done += batch in unread
    # The rows are scanned twice and parsing text is expensive, so text batches that are not staged are cached.
    # This comes after the loop: each batch replaces the previous one's views, which drops their cached data.
    for batch, part in zip(batches, parts, strict=True):
        if not batch["staged"] and batch["format"] != "parquet":
            part.persist(StorageLevel.DISK_ONLY)
    judged = reduce(DataFrame.unionAll, parts)
    judged.createOrReplaceTempView("judged")
    JobStep(spark, "Checking the rows")
    survey = rows_of(spark, request["survey_sql"], kept_survey)
    seen = [row["latest"] or 0 for row in survey if row["verdict"] == 0]
    end = request["window_end"] or max([request["window_opens"], *seen])

    unsummed = [kept for kept in kept_sums if not kept or not Path(kept).exists()]
    step, groups = JobStep(spark, "Summing the tasks", len(kept_sums), len(kept_sums) - len(unsummed)), []
    for number, kept in enumerate(kept_sums):
        events = judged.where(f"slice = {number}") if len(kept_sums) > 1 else judged
        events.where("verdict = 0").createOrReplaceTempView("events")
        groups += rows_of(spark, Template(request["usage_sql"]).substitute(window_end=end), kept)
        step.done += kept in unsummed
        if len(kept_sums) > 1:
            release_shuffle_files(spark)
    spark.catalog.clearCache()
    return {"survey": survey, "window_end": end, "groups": groups}


def release_shuffle_files(spark: SparkSession) -> None:
    """Spark deletes a query's files only when the JVM has collected the query, which may take half an hour."""
    gc.collect()
    java: Any = spark.sparkContext._jvm
    java.System.gc()


def report_progress(spark: SparkSession, seconds: float = 60) -> None:
    tracker = spark.sparkContext.statusTracker()
    while True:
        time.sleep(seconds)
        if JobStep.now:
            print(SAYS + JobStep.now.text(tracker), flush=True)


def driver_use() -> tuple[float | None, int | None]:
    """The CPU seconds and peak bytes of the JVM that started this process, or None for each without /proc."""
    try:
        folder = Path("/proc", str(os.getppid()))
        ticks = (folder / "stat").read_text().rpartition(")")[2].split()[11:13]
        peak = (folder / "status").read_text().partition("VmHWM:")[2].split()[0]
    except (OSError, IndexError):
        return None, None
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK"), int(peak) * 1024


def answer(spark: SparkSession, request: dict[str, Any]) -> dict[str, Any]:
    rounds = []
    for number in range(request["rounds"]):
        spark.sparkContext.setLocalProperty("nightbench.round", str(number))
        start, before = time.perf_counter(), driver_use()[0]
        found = tally(spark, request)
        seconds, after = time.perf_counter() - start, driver_use()[0]
        rounds.append({"tally": found, "seconds": seconds, "cpu_seconds": after - before if after and before else None})
    system: Any = spark.sparkContext._jvm
    versions = {"spark": spark.version, "java": system.System.getProperty("java.version")}
    return {"rounds": rounds, "peak_memory": driver_use()[1], "versions": versions}


def serve(spark: SparkSession, exchange: str) -> bool:
    hadoop = Hadoop(spark)
    request = json.loads(hadoop.read(f"{exchange}/request.json"))
    try:
        reply = answer(spark, request)
    except Exception as error:  # the submitter can't read a remote driver's log, so the cause goes in the reply
        reply = {"error": str(error)[:20_000]}
    hadoop.write(f"{exchange}/reply.json", json.dumps(reply).encode())
    return "error" not in reply


if __name__ == "__main__":
    alarm = threading.Timer(float(sys.argv[2]), os._exit, (1,))
    alarm.daemon = True
    alarm.start()
    with SparkSession.builder.getOrCreate() as session:
        threading.Thread(target=report_progress, args=(session, float(sys.argv[3])), daemon=True).start()
        served = serve(session, sys.argv[1])
    sys.exit(not served)
