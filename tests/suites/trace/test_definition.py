import random

import numpy as np
import pytest

from nightbench.suites.trace.duckdb import engine as on_duckdb
from nightbench.suites.trace.duckdb import kernel, staging
from nightbench.suites.trace.duckdb.events import Events
from nightbench.suites.trace.spark import request as spark_request
from tests.suites.trace import reference
from tests.suites.trace.reference import AFTER, FORMS, OPENS, Event, at, write

ANOTHER_TASK = at(0, 100, instance_index=1)
BYSTANDER = {"cpu-None": 0, "ram-None": 0}


def both(ending, amount):
    return {f"cpu-{ending}": amount, f"ram-{ending}": amount}


FAULTS = {
    "an alloc is not counted": ([at(3, 0, collection_type=1), at(6, 100, collection_type=1)], {}),
    "each interval has its own request": ([at(3, 0, 0.1), at(10, 100, 0.5), at(6, 200)], both(6, 60)),
    "no request on the ending": ([at(3, 0), at(6, 100, None)], both(6, 50)),
    "an absent request keeps the known one": (
        [at(3, 0), at(10, 100), at(10, 200, None), at(6, 300, None)],
        both(6, 150),
    ),
    "only cpus is given": ([at(3, 0, memory=None), at(6, 100, memory=None)], {"cpu-6": 50, "ram-6": 0}),
    "a tie": ([at(3, 0), at(0, 0), at(6, 100)], both(6, 50)),
    "a tie at an ending": ([at(3, 0), at(0, 100), at(4, 100)], both(4, 50)),
    "started before the window": ([Event(0, 3), at(6, 100)], both(6, 50)),
    "ended after the window": ([at(3, 0), Event(AFTER, 8), ANOTHER_TASK], both(8, 50) | BYSTANDER),
    "still running when it ends": ([at(3, 0), ANOTHER_TASK], both(None, 50)),
}


@pytest.mark.parametrize(("events", "right"), FAULTS.values(), ids=FAULTS)
def test_the_cases_that_a_naive_script_gets_wrong(run, engine, tmp_path, events, right):
    assert reference.totals(events)[0] == right
    assert run(write(tmp_path / "events.json.gz", events)).by_last_ending == right


def random_events(dice, tasks):
    """Few distinct times and requests, so that ties abound; and requests that land on halves, or beyond 2^64."""
    times = [0, 5, OPENS, *(OPENS + dice.randrange(10**size) for size in (1, 1, 1, 3, 6, 12, 13)), AFTER]
    requests = [None, None, 0.0, 0.5, 0.25, 0.1, 1 / 3, dice.random(), 1e-9, 987654321.123, 1e12]
    events = []
    for _ in range(tasks):
        collection = dice.choice([1, 2, 2**40, 2**63 - 1, -7, dice.randrange(10**12)])
        index = dice.choice([dice.randrange(60), 2**20, -1])
        for _ in range(dice.randrange(1, 10)):
            event = Event(
                dice.choice(times),
                dice.choice([*range(11), 3, 3, 10, None]),
                collection,
                index,
                dice.choice([None, 0, 0, 0, 0, 1]),
                dice.choice([None, 0, 99, 100, 116, 120]),
                dice.choice(requests),
                dice.choice(requests),
            )
            absent = dice.choice(["time", "collection_id", "instance_index"])
            events.append(event._replace(**{absent: None}) if dice.random() < 0.03 else event)
    return events


def scatter(dice, events, folder, form):
    shuffled, shards = dice.sample(events, len(events)), dice.randrange(1, 6)
    for shard in range(shards):
        write(folder / f"instance_events-{shard:012d}.{form}", shuffled[shard::shards])
    return folder


@pytest.mark.parametrize(("seed", "form"), list(enumerate(FORMS)))
def test_both_engines_agree_with_a_plain_reading_in_any_order_and_sharding(run, tmp_path, monkeypatch, seed, form):
    monkeypatch.setattr(staging, "_EVENTS_A_BUCKET", 1000)
    monkeypatch.setattr(staging, "_ROWS_AT_ONCE", 300)
    monkeypatch.setattr(spark_request, "EVENTS_A_THREAD", 1)
    monkeypatch.setattr(spark_request, "SUMMED_A_THREAD", (10_000, 1000)[seed // 2])
    monkeypatch.setattr(on_duckdb, "_LARGEST_SEGMENT", 700)
    monkeypatch.setattr(kernel, "_TASKS_AT_ONCE", 40)
    dice = random.Random(seed)
    events, end = random_events(dice, 1000), (None, OPENS + 5000)[seed == 1]
    found = []
    for turn, (engine, most_for_the_kernel) in enumerate([("duckdb", 10_000), ("duckdb", 0), ("spark", 0)]):
        monkeypatch.setattr(kernel, "MOST_ROWS", most_for_the_kernel)
        found.append(run(scatter(dice, events, tmp_path / f"{turn}", form), engine=engine, window_end=end))
    for usage in found:
        mine = usage.by_last_ending, usage.by_attempt_ending, usage.running_micros["by_last_ending"], usage.tasks
        assert mine == reference.totals(events, end)
        assert (usage.totals, usage.quality) == (found[0].totals, found[0].quality)
        assert sum(tier.total("cpu") for tier in usage.by_tier.values()) == usage.total("cpu")
    assert end or found[0].total("cpu") > 2**64


@pytest.mark.parametrize("seed", range(12))
def test_the_kernel_gives_all_that_the_query_gives(run, tmp_path, monkeypatch, seed):
    if seed % 3 == 0:  # so that tasks share their hashes
        monkeypatch.setattr(Events, "task_hashes", lambda events, _: events.instance_index.astype(np.uint64) << 62)
    dice = random.Random(seed)
    events = [at(0, 0), *random_events(dice, dice.choice([1, 5, 50, 500]))]
    path, end = write(tmp_path / "events.parquet.gz", events), dice.choice([None, OPENS, OPENS + 7, OPENS + 10**12])
    by_kernel = run(path, window_end=end)
    monkeypatch.setattr(kernel, "MOST_ROWS", 0)
    assert by_kernel == run(path, window_end=end).but(computed=by_kernel.computed)


def test_halves_round_to_even(run, tmp_path):
    ends = {4: 1, 5: 3, 6: 5}
    events = [at(*event, instance_index=end) for ending, end in ends.items() for event in ((3, 0), (ending, end))]
    totals = run(write(tmp_path / "events.json", events)).by_last_ending
    assert totals == both(4, 0) | both(5, 2) | both(6, 2)  # from 0.5, 1.5 and 2.5


def test_waste_goes_to_the_attempt_and_to_the_tier_that_it_ran_in(run, tmp_path):
    events = [at(0, 0, priority=25), at(3, 0, priority=25), at(4, 100), at(0, 110), at(3, 200), at(6, 500)]
    usage = run(write(tmp_path / "events.json", events))
    assert usage.by_last_ending == both(6, 200)
    assert usage.by_attempt_ending == both(4, 50) | both(6, 150)
    assert usage.running_micros == {"by_last_ending": {"6": 400}, "by_attempt_ending": {"4": 100, "6": 300}}
    assert {tier: amounts.waste("cpu") for tier, amounts in usage.by_tier.items()} == {"free": 1, "production": 0}
    assert (usage.window.start_micros, usage.window.end_micros, usage.partial) == (OPENS, OPENS + 500, False)


def test_the_tiers_meet_where_the_trace_says(run, tmp_path):
    priorities = [0, 99, 100, 115, 116, 119, 120, None]
    events = [at(0, 0, instance_index=index, priority=priority) for index, priority in enumerate(priorities)]
    tiers = run(write(tmp_path / "events.json", events)).by_tier
    tasks = {tier: amounts.tasks["None"] for tier, amounts in tiers.items()}
    assert tasks == {"free": 2, "best-effort batch": 2, "mid": 2, "production": 1, "unknown": 1}


def test_what_the_data_cannot_settle_is_counted(run, tmp_path):
    histories = [
        [(0, 0), (3, 10), (4, 50), (3, 50), (6, 90)],  # rescheduled in the instant of its eviction
        [(0, 0), (3, 10), (0, 50), (7, 60)],  # an ending is lost
        [(0, 0), (3, 10), (0, 50), (4, 50)],  # resubmitted in the instant of its eviction, which loses nothing
        [(0, 0), (3, 10), (6, 50), (10, 51)],  # drift
        [(3, 10)],
    ]
    events = [at(*event, instance_index=index) for index, history in enumerate(histories) for event in history]
    usage = run(write(tmp_path / "events.json", [*events, Event(None, 3), at(3, 0, collection_type=1)]))
    assert usage.quality.model_dump() == {
        "rows": 20,
        "kept_rows": 18,
        "alloc_rows": 1,
        "incomplete_rows": 1,
        "bad_rows": {},
        "rows_without_request": 0,
        "intervals": 6,
        "histories_without_start": 1,
        "simultaneous_endings": 1,
        "lost_endings": 1,
        "never_ended": 1,
        "drifted_updates": 1,
        "missing_shards": 0,
    }
    assert usage.partial
    assert "1 of 5 tasks first appear inside the window" in usage.warnings[0]
