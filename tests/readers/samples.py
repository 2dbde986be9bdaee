"""Small files in each tool's form, built around the samples that a test gives, in seconds."""

import json
import statistics

DATE = "2024-03-04T15:30:00+00:00"
MILLISECONDS = 1709566200000
COMMIT = "0123abc"


def pytest_benchmark(samples, name="sort", date=DATE):
    statistic = {"median": statistics.median(samples), "mean": 999, "rounds": len(samples), "data": samples}
    return {
        "machine_info": {"node": "ci-17", "python_version": "3.12.1", "cpu": {"brand_raw": "Fast(R) CPU 9"}},
        "commit_info": {"id": COMMIT},
        "benchmarks": [{"name": "short", "fullname": name, "params": None, "stats": statistic}],
        "datetime": date,
        "version": "5.1.0",
    }


def pyperf(samples, name="sort"):
    runs = [{"metadata": {"date": "2024-03-04 15:30:00"}, "warmups": [[1, 999.0]]}]
    runs += [{"metadata": {"date": "2024-03-04 15:31:00"}, "values": [each]} for each in samples]
    return {
        "version": "1.0",
        "metadata": {"name": name, "loops": 8, "commit_id": COMMIT},
        "benchmarks": [{"runs": runs}],
    }


def hyperfine(samples, name="sort"):
    return {"results": [{"command": name, "mean": 999, "times": samples, "exit_codes": [0] * len(samples)}]}


def google_benchmark(samples, name="sort"):
    shared = {"run_name": name, "iterations": 100, "threads": 1, "time_unit": "s"}
    entries = [{**shared, "name": name, "run_type": "iteration", "real_time": each} for each in samples]
    entries.append(
        {**shared, "name": f"{name}_mean", "run_type": "aggregate", "aggregate_name": "mean", "real_time": 999}
    )
    return {"context": {"date": DATE, "host_name": "ci-17"}, "benchmarks": entries}


def asv(samples, name="time_sort"):
    return {
        "version": 2,
        "commit_hash": COMMIT,
        "date": MILLISECONDS,
        "env_name": "virtualenv-py3.12",
        "params": {"machine": "bench-1"},
        "result_columns": ["result", "params", "version", "samples"],
        "results": {name: [[statistics.median(samples)], [], "f" * 64, [samples]]},
    }


def github_action(samples, name="sort"):
    bench = {"name": name, "value": statistics.median(samples), "unit": "sec"}
    entry = {"commit": {"id": COMMIT}, "date": MILLISECONDS, "tool": "customSmallerIsBetter", "benches": [bench]}
    return {"lastUpdate": MILLISECONDS, "entries": {"Benchmark": [entry]}}


TOOLS = (pytest_benchmark, pyperf, hyperfine, google_benchmark, asv, github_action)


def save(path, content):
    if isinstance(content, dict):
        content = json.dumps(content, indent=1)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def data_js(tool, benches, days=1):
    entries = [
        {"commit": {"id": f"{day:040}"}, "date": MILLISECONDS + day * 86_400_000, "tool": tool, "benches": benches}
        for day in range(days)
    ]
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'Benchmark': entries}})}"
