import shutil

import pytest

from nightbench.model.measurement import TIME, Measurement
from nightbench.store import index, keys
from nightbench.store.index import load_history
from tests.made_up import make_result, store_night


def values(store, **options):
    return {each.series.benchmark: each.values.tolist() for each in load_history(store, **options).tracks.values()}


def index_files(store):
    return [each.key for each in store.objects.entries(keys.HISTORY)]


def test_results_join_the_history_in_the_order_of_their_runs(store):
    store_night(store, 1, {"a": 2, "b": 5})
    assert values(store) == {"a": [2], "b": [5]}
    store_night(store, 2, {"a": 3})
    store_night(store, 0, {"a": 1})
    assert values(store) == values(store, rebuild=True) == {"a": [1, 2, 3], "b": [5]}
    assert len(index_files(store)) == 1


def test_a_retried_task_counts_once(store):
    run = store_night(store, 0, {"a": 1}, status="partial")
    load_history(store)
    store.put_result(make_result(run, {"a": 2, "b": 3}, attempt="2"))
    assert values(store) == {"a": [2], "b": [3]}


def test_input_that_was_seen_before_is_no_point(store):
    store_night(store, 0, {"a": 1})
    store_night(store, 1, {}, measurements=[Measurement(benchmark="a", metric=TIME, samples=[1], repeated=True)])
    assert values(store) == {"a": [1]}


@pytest.mark.parametrize(
    "damage", [lambda _: None, lambda whole: whole[:-50], lambda whole: whole[:30] + b"xx" + whole[32:]]
)
def test_a_lost_or_damaged_index_is_rebuilt(store, damage):
    for day in range(3):
        store_night(store, day, {"a": day + 1})
    load_history(store)
    (key,) = index_files(store)
    content = damage(store.objects.read(key))
    store.objects.write(key, content) if content else store.objects.delete([key])
    store_night(store, 3, {"a": 4})
    assert values(store) == {"a": [1, 2, 3, 4]}


def test_a_run_deleted_by_hand_leaves_the_history(context):
    store = context.store
    runs = [store_night(store, day, {"a": day + 1}) for day in range(3)]
    load_history(store)
    shutil.rmtree(store.objects.root / keys.run_folder(runs[1].id))
    assert values(store) == {"a": [1, 3]}


def test_two_writers_at_once_lose_nothing(store):
    first = store_night(store, 0, {"a": 1})
    write = store.objects.write

    def overtaken(key, content):
        monkeypatch.undo()
        store.put_result(make_result(first, {"b": 2}, suite="other"))
        load_history(store)
        write(key, content)

    monkeypatch = pytest.MonkeyPatch()
    monkeypatch.setattr(store.objects, "write", overtaken)
    load_history(store)
    assert len(index_files(store)) == 2
    assert values(store) == {"a": [1], "b": [2]}


def test_the_first_value_of_a_remembered_fact_stays(store):
    store_night(store, 0, {"a": 1}, remembered={"totals": "first"})
    store_night(store, 1, {"a": 1}, remembered={"totals": "second", "log": "seen"})
    assert load_history(store).memory("demo") == {"totals": "first", "log": "seen"}


def test_only_the_last_of_a_facts_dated_keys_is_remembered(store):
    for day, key in enumerate(["a on 2026-01-01", "b on 2026-01-01", "a on 2026-01-02", "a on 2026-01-02"]):
        store_night(store, day, {"a": 1}, remembered={key: str(day)})
    assert load_history(store).memory("demo") == {"a on 2026-01-02": "3", "b on 2026-01-01": "1"}


@pytest.mark.parametrize("nights", [0, 1, 5])
def test_an_index_written_in_groups_reads_back_whole(store, monkeypatch, nights):
    monkeypatch.setattr(index, "_GROUP", 5)
    for day in range(nights):
        store_night(store, day, {"a": day + 1, "b": day + 11})
    history, _ = index._decode(index._encode(load_history(store), []), "index")
    found = {each.series.benchmark: each.values.tolist() for each in history.tracks.values()}
    assert found == ({"a": [1, 2, 3, 4, 5][:nights], "b": [11, 12, 13, 14, 15][:nights]} if nights else {})
