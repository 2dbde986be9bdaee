import gzip
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from nightbench.analysis.rule import Policy, judge
from nightbench.model.measurement import PEAK_MEMORY, TIME
from nightbench.readers import files
from nightbench.readers.units import unit_of
from tests.readers import samples
from tests.readers.samples import COMMIT, DATE, TOOLS, save

SECONDS = [0.3, 0.1, 0.2]
NAN = float("nan")


def points(reading):
    return {(each.benchmark, each.metric.name): each.samples for each in reading.measurements}


def omissions(reading):
    return {each.benchmark: each.failed for each in reading.omissions}


@pytest.mark.parametrize("tool", TOOLS)
def test_samples_time_and_commit(read, tool):
    [reading] = read(tool(SECONDS))
    [found] = reading.measurements
    assert (found.metric, found.samples) == (TIME, (0.2,) if tool is samples.github_action else tuple(SECONDS))
    assert reading.time == (None if tool is samples.hyperfine else datetime.fromisoformat(DATE))
    assert reading.versions.get("commit") == (None if tool in (samples.hyperfine, samples.google_benchmark) else COMMIT)
    assert "ci-17" not in reading.testbed


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_encodings_line_ends_and_gzip(read, encoding):
    document = samples.hyperfine(SECONDS, "tri à bulles")
    content = json.dumps(document, ensure_ascii=False, indent=1).replace("\n", "\r\n").encode(encoding)
    assert read(content) == read(gzip.compress(content)) == read(document)


@pytest.mark.parametrize("data", [None, [0.1], [0.1, 0.1, "... omitted"]])
def test_pytest_benchmark_without_all_its_samples_gives_its_median(read, data):
    document = samples.pytest_benchmark(SECONDS)
    document["benchmarks"][0]["stats"]["data"] = data
    assert points(read(document)[0]) == {("sort", "time"): (0.2,)}


def test_pytest_benchmark_keeps_parameters_that_are_the_same_each_run(read):
    document = samples.pytest_benchmark(SECONDS, date="2024-03-04T15:30:00")
    document["benchmarks"][0]["params"] = {
        "n": 10,
        "kind": "a",
        "f": "UNSERIALIZABLE[<function f at 0x7f12>]",
        "l": [1],
    }
    [reading] = read(document, timezone=ZoneInfo("Asia/Tokyo"))
    assert reading.measurements[0].parameters == {"n": 10, "kind": "a"}
    assert (reading.testbed, reading.time) == ("fast-cpu-9", datetime.fromisoformat(DATE))


def test_pyperf_keeps_warm_ups_apart_and_knows_bytes(read):
    document = samples.pyperf(SECONDS)
    document["benchmarks"].append({"metadata": {"name": "heap", "unit": "byte"}, "runs": [{"values": [4096]}]})
    [reading] = read(document, timezone=ZoneInfo("Europe/Zurich"))
    timed, memory = reading.measurements
    assert (timed.warmups, memory.benchmark, memory.metric, memory.value) == ((999,), "heap", PEAK_MEMORY, 4096)
    assert reading.time == datetime.fromisoformat("2024-03-04T14:30:00Z")


def test_hyperfine_leaves_out_failed_runs_and_keeps_namesakes_apart(read):
    cases = [
        {"command": "a", "times": [1, 9, 9], "exit_codes": [0, 1, None], "user": 1, "system": 1},
        {"command": "a", "times": [2], "user": 1, "system": 0.5, "memory_usage_byte": [7]},
        {"command": "b", "times": [3], "exit_codes": [2]},
        {"command": "c", "times": [4], "parameters": {"n": "4"}},
    ]
    [reading] = read({"results": cases})
    assert points(reading) == {
        ("a", "time"): (1,),
        ("a #2", "time"): (2,),
        ("a #2", "cpu time"): (1.5,),
        ("c", "time"): (4,),
    }
    assert (omissions(reading), reading.measurements[-1].parameters) == ({"b": True}, {"n": "4"})


def test_microseconds_of_hyperfines_cpu_time_are_no_slowdown(read):
    [reading] = read({"results": [{"command": "a", "times": [0.02], "user": 0.001, "system": 0.0007}]})
    [metric] = [each.metric for each in reading.measurements if each.metric.name == "cpu time"]
    for slower, outcome in {0.0001: "cleared", 0.002: "worse"}.items():
        pairs = [(0.0017 + each / 1e6, 0.0017 + slower - each / 1e6) for each in range(6)]
        assert judge(pairs, metric, Policy()).outcome == outcome


def test_google_benchmark(read):
    entries = [
        {"name": "old/8", "real_time": 10, "cpu_time": 9, "bytes_per_second": 5e6, "misses": 3, "label": "x"},
        {"name": "old/8_mean", "real_time": 999},
        {"name": "old_BigO", "cpu_coefficient": 2.5, "big_o": "N"},
        {"name": "old_RMS", "rms": 0.1},
        {"name": "find_median", "run_type": "iteration", "real_time": 4.1, "time_unit": "ms"},
        {"name": "short_mean", "run_type": "aggregate", "real_time": 999},
        {"name": "short_median", "run_type": "aggregate", "real_time": 2, "time_unit": "us"},
        {"name": "broken", "error_occurred": True, "error_message": "no disk", "real_time": 0},
        {"name": "gpu", "skipped": True, "real_time": 0},
    ]
    [reading] = read({"context": {}, "benchmarks": entries})
    assert points(reading) == {
        ("old/8", "time"): (1e-8,),
        ("old/8", "cpu time"): (9e-9,),
        ("old/8", "throughput"): (5e6,),
        ("old/8", "counter misses"): (3,),
        ("find_median", "time"): (0.0041,),
        ("short", "time"): (2e-6,),
    }
    assert omissions(reading) == {"broken": True, "gpu": False}


def test_asv_parameters_failures_and_kinds(read, tmp_path):
    document = samples.asv(SECONDS)
    document["results"] = {
        "m.time_op": [[1, None, NAN, 4], [["'a'", "<function f at 0x7f12ab>"], ["1", "2"]]],
        "m.peakmem_op": [[2048], []],
        "m.track_speed": [[5], []],
        "m.time_broken": [None, []],
    }
    [alone] = read(document)
    assert points(alone) == {
        ("m.time_op('a', 1)", "time"): (1,),
        ("m.time_op(<function f>, 2)", "time"): (4,),
        ("m.peakmem_op", "peak memory"): (2048,),
        ("m.track_speed", "value"): (5,),
    }
    assert omissions(alone) == {"m.time_op('a', 2)": True, "m.time_op(<function f>, 1)": False, "m.time_broken": True}
    catalogue = {"version": 2, "m.track_speed": {"type": "track", "unit": "MB/s"}}
    save(tmp_path / "benchmarks.json", catalogue)
    speed = read(document)[0].measurements[-1]
    assert (speed.metric.unit, speed.metric.better, speed.value) == ("B/s", "higher", 5e6)
    assert read(catalogue) == read({"version": 1, "machine": "bench-1", "arch": "x86_64"}) == []


def test_asvs_first_format(read):
    results = {"time_a": 0.5, "time_b": {"result": [1, 2], "params": [["1", "2"]]}, "time_c": None}
    [reading] = read(samples.asv(SECONDS) | {"version": 1, "results": results})
    assert points(reading) == {("time_a", "time"): (0.5,), ("time_b(1)", "time"): (1,), ("time_b(2)", "time"): (2,)}
    assert omissions(reading) == {"time_c": True}


@pytest.mark.parametrize(
    ("tool", "unit", "expected"),
    [
        ("cargo", "ns/iter", ("s", "lower", 2e-9)),
        ("go", "ns/op\t 16 B/op", ("s", "lower", 2e-9)),
        ("pytest", "iter/sec", ("s", "lower", 0.5)),
        ("jmh", "ops/ms", ("ops/s", "higher", 2000)),
        ("customBiggerIsBetter", "points", ("points", "higher", 2)),
        ("customSmallerIsBetter", "errors/s", ("errors/s", "lower", 2)),
    ],
)
def test_data_js_units_and_direction(read, tool, unit, expected):
    document = samples.github_action([2])
    entry = document["entries"]["Benchmark"][0]
    entry["tool"], entry["benches"][0]["unit"] = tool, unit
    found = read(f"window.BENCHMARK_DATA = {json.dumps(document)};\n")[0].measurements[0]
    assert (found.metric.unit, found.metric.better, found.value) == expected


def test_a_unit_that_changes_in_data_js_is_converted_and_pointed_out(read):
    document, later = samples.github_action([2]), samples.github_action([2])["entries"]["Benchmark"][0]
    later["benches"][0]["unit"] = "microseconds"
    document["entries"]["Benchmark"].append(later)
    first, second = read(document)
    assert (first.measurements[0].value, second.measurements[0].value) == (2, 2e-6)
    assert "changes from 'sec' to 'microseconds'" in second.notes[0]


@pytest.mark.parametrize(
    ("written", "name", "one"),
    [("µs", "s", 1e-6), ("MS", "s", 1e-3), ("KiB", "B", 1024), ("Mb/s", "Mb/s", 1), ("ms/MB", "ms/MB", 1), ("", "", 1)],
)
def test_units(written, name, one):
    assert (unit_of(written).name, unit_of(written).convert(1)) == (name, one)
    assert unit_of(name).convert(1) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        ('{"results": [{"command": "a", "ti', "it ends too soon"),
        ('{"results": [,]}', "line 1, column 14"),
        ('{"results": [], "results": [1]}', "gives the key 'results' two values"),
        ('{"results": []}', "holds no results"),
        ('{"name": "package"}', "no known format"),
        ("[1, 2]", "no known format"),
        (b"PK\x03\x04", "save the sheet as CSV"),
        (b"\x1f\x8b\x08junk", "gzip"),
        (b"PAR1junk", "damaged Parquet"),
        (b"\x7fELF\x02\x00\x00", "not text"),
        ('{"a":' * 101 + "1" + "}" * 101, "limit of 100 levels"),
        ('{"a":' + "[" * 1_000_000, "limit of 100 levels"),
        (samples.hyperfine([True]), "results.0.times.0"),
        (samples.hyperfine([NAN]), "no measurement"),
        (samples.hyperfine([1], "\ud800"), "nicode"),
        (samples.pyperf([1]) | {"version": "2.0"}, "at version"),
        (samples.pytest_benchmark([1], date="2999-01-01T00:00:00"), "in the future"),
        (samples.asv([1]) | {"results": {"time_a": [[1], [["1", "2"]]]}}, "1 results for 2 combinations"),
    ],
    ids=lambda value: str(value)[:30].encode("ascii", "replace").decode(),
)
def test_a_bad_file_is_named_with_its_cause(refusal, content, cause):
    assert cause in refusal(content)


def test_the_size_limit_holds_for_what_is_unpacked_too(refusal, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_FILE", 2**20)
    large = b" " * (2**20 + 1)
    assert "limit of 1 MiB" in refusal(large)
    assert "limit of 1 MiB" in refusal(gzip.compress(large))
