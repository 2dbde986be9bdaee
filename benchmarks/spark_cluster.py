"""Spark against the embedded engine on a synthetic cluster: the totals, and how even Spark's tasks are.

For a remote master, set `suites.trace.master` and `spark_jars` in the environment, and give --bucket.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import shaped_trace
from whole_cluster import Cost, checked_usage, run

from nightbench.store.access import S3Access
from nightbench.store.locations import open_objects
from nightbench.suites.trace.spark.stages import event_log_conf

SPARK_CONF = "NIGHTBENCH_SUITES__TRACE__SPARK_CONF"


def upload(trace: Path, prefix: str) -> str:
    objects = open_objects(prefix, S3Access())
    for path in trace.iterdir():
        objects.write(path.name, path.read_bytes())
    return prefix


def print_tasks(log: Path, huge: int) -> None:
    seconds: dict[int, list[float]] = defaultdict(list)
    with log.open() as lines:
        for event in (json.loads(line) for line in lines if line.startswith('{"Event":"SparkListenerTaskEnd"')):
            took = (event["Task Info"]["Finish Time"] - event["Task Info"]["Launch Time"]) / 1000
            if event["Task Metrics"]["Shuffle Read Metrics"]["Total Records Read"] >= huge:
                print(f"  the task with the huge history: {took:.1f} s")
            else:
                seconds[event["Stage ID"]].append(took)
    stages = [(max(each) / statistics.median(each), stage, each) for stage, each in seconds.items()]
    for ratio, stage, each in sorted(stages, reverse=True)[:4]:
        print(f"  stage {stage}, {len(each)} tasks: the longest {max(each):.2f} s, {ratio:.1f} times the median")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the shards, which are kept, and the scratch space")
    parser.add_argument("--shards", type=int, default=400)
    parser.add_argument(
        "--bucket", help="an empty prefix that Spark reads the shards from, such as s3://bucket/scratch"
    )
    asked = parser.parse_args()
    folder = asked.folder.absolute()
    trace = shaped_trace.generate(folder, asked.shards)
    embedded = run(trace, folder, Cost())
    expected = checked_usage(folder, asked.shards)
    with tempfile.TemporaryDirectory() as logs:
        os.environ[SPARK_CONF] = json.dumps(json.loads(os.environ.get(SPARK_CONF, "{}")) | event_log_conf(Path(logs)))
        spark = run(upload(trace, asked.bucket) if asked.bucket else trace, folder, Cost(), "--engine", "spark")
        usage = checked_usage(folder, asked.shards)
        if any(usage[key] != expected[key] for key in ("by_tier", "quality", "window")):
            sys.exit("The engines differ")
        print(f"{asked.shards} million events: the engines agree, and the totals are exact")
        for name, cost in (("embedded", embedded), ("Spark", spark)):
            print(f"  {name}: {cost.seconds:.0f} s, {cost.cpu:.0f} CPU s here, scratch {cost.scratch / 1e9:.1f} GB")
        print_tasks(next(Path(logs).glob("[!.]*")), asked.shards * shaped_trace.OF_THE_HUGE_TASK)


if __name__ == "__main__":
    main()
