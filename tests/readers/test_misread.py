"""What tools print and write beside their results, which must not change or lose a result."""

import json
import time

import pytest

from nightbench.exchange.incoming import Placement, read_all
from nightbench.model.errors import InputError
from nightbench.readers.reading import Hints
from tests.readers import samples
from tests.readers.samples import data_js, save


def values(reading):
    return {(each.benchmark, each.metric.name): each.samples for each in reading.measurements}


def failures(reading):
    return {each.benchmark: each.reason for each in reading.omissions if each.failed}


def test_the_derived_rows_of_google_benchmark_in_a_data_js_are_left_out(read):
    rows = [("BM_fill/8", 40), ("BM_fill/8", 60), ("BM_fill/8_mean", 50), ("BM_fill/8_stddev", 9)]
    benches = [{"name": name, "value": value, "unit": "ns/iter"} for name, value in rows]
    benches += [{"name": "BM_fill_BigO", "unit": "ns/iter"}, {"name": "BM_fill_RMS", "unit": "undefined/iter"}]
    [reading] = read(data_js("googlecpp", benches))
    assert (values(reading), reading.omissions) == ({("BM_fill/8", "time"): (40e-9, 60e-9)}, [])


def test_another_entry_with_no_value_loses_only_itself(read):
    [reading] = read(data_js("cargo", [{"name": "a", "value": 3, "unit": "ns/iter"}, {"name": "b", "unit": "ns/iter"}]))
    assert (values(reading), failures(reading)) == ({("a", "time"): (3e-9,)}, {"b": "it has no value"})


@pytest.mark.parametrize("one_by_one", [True, False])
def test_gos_figures_in_a_data_js_are_those_of_its_own_output(read, one_by_one):
    benches = []
    for value in (30, 10):
        name, extra = "BenchmarkJoin/big (example.org/m)", "500 times\n8 procs"
        benches.append({"name": name, "value": value, "unit": "ns/op\t 16 B/op", "extra": extra})
        for each, unit in [(value, "ns/op"), (16, "B/op")] * one_by_one:
            benches.append({"name": f"{name} - {unit}", "value": each, "unit": unit, "extra": extra})
    printed = "pkg: example.org/m\n" + "".join(f"BenchmarkJoin/big-8 \t500\t{n} ns/op\t16 B/op\n" for n in (30, 10))
    assert read(data_js("go", benches))[0].measurements == read(printed)[0].measurements


def test_jmhs_parameters_in_a_data_js_leave_its_name(read):
    [found] = read(data_js("jmh", [{"name": 'a.B.c ( {"n":"5"} )', "value": 2, "unit": "ms/op"}]))[0].measurements
    assert (found.benchmark, found.parameters, found.value) == ("a.B.c", {"n": "5"}, 0.002)


DOTNET_CSV = "Method;Job;Mean;Error\nSum;DefaultJob;7.00 ns;0.1 ns\n"
DOTNET_JSON = {"HostEnvironmentInfo": {}, "Benchmarks": [{"FullName": "sort", "Statistics": {"Median": 2e9}}]}


@pytest.mark.parametrize(
    "files",
    [
        {"M-report-full.json": DOTNET_JSON, "M-report.csv": DOTNET_CSV},
        {"M-report.json": DOTNET_JSON, "M-measurements.csv": "Target_Method,Measurement_Value\nSum,7\n"},
        {"out.json": samples.hyperfine([2]), "out.csv": "command,mean,stddev,median\nsort,2,0,2\n"},
        {
            "new/sample.json": {"iters": [1], "times": [2e9]},
            "new/benchmark.json": {"full_id": "sort"},
            "new/raw.csv": "group,sample_measured_value,unit,iteration_count\nsort,2000000000,ns,1\n",
        },
    ],
)
@pytest.mark.parametrize("timed", [True, False])
def test_a_tools_own_csv_beside_its_json_is_passed_over(tmp_path, files, timed):
    for name, content in files.items():
        save(tmp_path / "results" / name, content)
    [found] = read_all([tmp_path / "results"], Hints(timed=timed), Placement())
    assert values(found.reading) == {("sort", "time"): (2,)}


def test_benchmarkdotnets_csv_alone_says_how_to_get_the_json(refusal):
    assert "--exporters json" in refusal(DOTNET_CSV, timed=False)


def test_the_marks_of_a_quiet_cargo_lose_no_result(read):
    lines = ["i.test a ... bench:  5.00 ns/iter (+/- 1.00)", "b --- FAILED", "test c ... bench: 6 ns/iter (+/- 1)"]
    [reading] = read("\n".join(lines))
    assert (values(reading), list(failures(reading))) == ({("a", "time"): (5e-9,), ("c", "time"): (6e-9,)}, ["b"])


def test_cargos_rates_are_read_and_a_result_without_a_name_is_told_of(read):
    [reading] = read("test pack ... bench:  1,500 MB/s (+/- 4)\nbench: 3 ns/iter (+/- 0)\n")
    [found] = reading.measurements
    assert (found.value, found.metric.unit, found.metric.better) == (1.5e9, "B/s", "higher")
    assert "follows no benchmark's name" in reading.notes[0]


@pytest.mark.parametrize(
    "printed",
    [
        "Benchmark is ready\n",
        "BenchmarkA\n",
        "BenchmarkOther\n",
        "no line end",
        "\n",
        "  3 5 apples\n",
        "took 4 9 things\n",
    ],
)
def test_what_a_go_benchmark_prints_changes_no_result(read, printed):
    lines = (f"{printed}Benchmark{name}-4   \t{printed}{printed}     100\t  {n} ns/op\n" for name, n in ["A2", "B7"])
    [reading] = read("goos: linux\n" + "".join(lines) + "PASS\n")
    assert values(reading) == {("BenchmarkA-4", "time"): (2e-9,), ("BenchmarkB-4", "time"): (7e-9,)}
    assert not reading.omissions


@pytest.mark.parametrize(
    ("ending", "reason"),
    [
        ("panic: no luck\n\nexit status 2\n", "panic: no luck"),
        ("fatal error: out of memory\n", "fatal error: out of memory"),
        ("signal: killed\nFAIL\texample.org/m\t0.4s\n", "it started, and gave no result"),
    ],
)
def test_a_go_benchmark_that_dies_is_a_failure(read, ending, reason):
    [reading] = read(f"BenchmarkA-4 \t 10\t 3.0 ns/op\nBenchmarkB-4 \t{ending}")
    assert (values(reading), failures(reading)) == ({("BenchmarkA-4", "time"): (3e-9,)}, {"BenchmarkB-4": reason})


def test_each_commit_and_each_cpu_in_gos_output_is_a_run(read):
    parts = [("commit: c1\ncpu: Old", 1), ("commit: c2\ncpu: Old", 2), ("cpu: New", 3)]
    readings = read("".join(f"{facts}\nBenchmarkA 10 {n} ns/op\n" for facts, n in parts))
    found = [(each.versions["commit"], each.testbed, each.measurements[0].samples) for each in readings]
    assert found == [("c1", "old", (1e-9,)), ("c2", "old", (2e-9,)), ("c2", "new", (3e-9,))]


def test_the_members_of_a_jmh_group_are_better_higher_but_not_its_allocation_rate(read):
    others = {"offer": {"score": 4, "scoreUnit": "ops/ms"}, "gc.alloc.rate": {"score": 9, "scoreUnit": "MB/sec"}}
    case = {"benchmark": "q", "mode": "thrpt", "primaryMetric": others["offer"], "secondaryMetrics": others}
    found = {each.metric.name: each.metric.better for each in read(json.dumps([case]))[0].measurements}
    assert found == {"rate": "higher", "jmh offer": "higher", "jmh gc.alloc.rate": "lower"}


@pytest.mark.parametrize("timed", [True, False])
def test_text_with_grouped_thousands_is_in_no_known_format(read, timed):
    with pytest.raises(InputError, match=r"no known format \(pytest-benchmark, "):
        read("map x 2,000,000 ops/sec ±1% (9 runs sampled)\nset x 3,000 ops/sec ±1% (9 runs sampled)\n", timed=timed)


@pytest.mark.parametrize("nanoseconds", [150, 45_000, 250_000_000, 1_234_567_890, 20_240_304])
def test_a_commands_column_of_nanoseconds_called_time_is_a_figure(read, nanoseconds):
    [reading] = read(f"time,rows\n{nanoseconds},7\n", timed=False, is_fresh=True)
    assert values(reading) == {("time", "value"): (nanoseconds,), ("rows", "value"): (7,)}
    assert "`time (ns)`" in reading.notes[0]


def test_such_a_column_may_group_its_thousands_and_a_bad_cell_in_it_is_named(read, refusal):
    [reading] = read('name,time\na,"1,250,000"\nb,9\n', timed=False, is_fresh=True)
    assert values(reading) == {("a", "value"): (1_250_000,), ("b", "value"): (9,)}
    assert "line 3, column 'time': 'inf'" in refusal("name,time\na,5\nb,inf\n", timed=False, is_fresh=True)


def test_a_commands_column_of_todays_unix_times_is_none(read):
    [reading] = read(f"time,rows\n{time.time_ns()},7\n", timed=False, is_fresh=True)
    assert values(reading) == {("rows", "value"): (7,)}


def test_nanoseconds_beside_a_column_of_values_are_named_as_left_out(read):
    [reading] = read("benchmark,value,time\nsort,7,250000000\n", timed=False, is_fresh=True)
    assert reading.notes == ["These columns were left out: time. --parameter makes series of one."]
