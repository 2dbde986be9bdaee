from concurrent.futures import ThreadPoolExecutor

import pytest

from nightbench.model.errors import InputError, NotStored
from nightbench.store import keys
from nightbench.store.locations import open_objects
from tests.made_up import make_result, make_run


def test_objects_come_back_as_written(store):
    store.objects.check()
    store.objects.write("a/b/é c.txt", b"one")
    store.objects.write("a/b/é c.txt", b"two")
    store.objects.write("ab/d", b"")
    assert store.objects.read("a/b/é c.txt") == b"two"
    assert [(each.key, each.size) for each in store.objects.entries("a/")] == [("a/b/é c.txt", 3)]
    store.objects.delete(["a/b/é c.txt", "never/there"])
    assert [each.key for each in store.objects.entries()] == ["ab/d"]
    with pytest.raises(NotStored):
        store.objects.read("a/b/é c.txt")


def test_more_than_a_page_of_objects(store):
    names = [f"{number:04d}" for number in range(1100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: store.objects.write(f"many/{name}/x", b"."), names))
    assert store.objects.folders("many/") == names
    assert store.objects.folders("many/", after="0990") == names[990:]
    store.objects.delete([each.key for each in store.objects.entries("many/")])
    assert list(store.objects.entries("many/")) == []


@pytest.mark.parametrize("key", ["../outside", "a/../../outside", "/etc/passwd", "a\\..\\b", "a\0", ""])
def test_no_key_reaches_outside(store, tmp_path, key):
    (tmp_path / "outside").write_text("private")
    with pytest.raises(NotStored):
        store.objects.read(key)


def test_no_link_reaches_outside(tmp_path):
    (tmp_path / "outside").write_text("private")
    (tmp_path / "store").mkdir()
    (tmp_path / "store/link").symlink_to(tmp_path / "outside")
    with pytest.raises(NotStored):
        open_objects(str(tmp_path / "store")).read("link")


def test_wrong_credentials_are_named(s3, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(InputError, match="refused the credentials"):
        open_objects(s3.url).check()


@pytest.mark.parametrize(
    ("tries", "counted"),
    [
        (["ok", "partial"], "0"),
        (["partial", "ok", "ok"], "2"),
        (["partial", "partial", "failed"], "1"),
        (["failed"] * 2, "1"),
    ],
)
def test_the_newest_complete_try_counts_else_the_newest_partial_one(store, tries, counted):
    run = make_run(0)
    for attempt, status in enumerate(tries):
        store.put_result(make_result(run, {"a": 1}, attempt=str(attempt), status=status))
    store.objects.write(keys.attempt_folder(run.id, "demo", "9") + "plot.png", b"its result was never written")
    assert store.results(run.id).counted["demo"].attempt == counted
