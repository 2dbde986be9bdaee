import io
import random

import pyarrow.parquet as pq
import pytest

from nightbench.model.errors import InputError, NightbenchError
from nightbench.store.access import S3Access
from nightbench.suites.trace.input import ahead, remote
from nightbench.suites.trace.input.files import Files
from nightbench.suites.trace.input.pieces import pieces
from nightbench.suites.trace.machine import Machine
from nightbench.suites.trace.plan import Question, make_plan
from nightbench.suites.trace.settings import TraceSettings
from nightbench.suites.trace.spark.conf import conf
from nightbench.suites.trace.spark.submission import Master
from tests.programs import wait_until
from tests.suites.trace.reference import FORMS, ONE_TASK, ONE_TASKS_TOTALS, at, json_lines, parquet

BUCKET = {
    f"instance_events-{number:012d}.{form}": FORMS[form]([event])
    for number, event in enumerate(ONE_TASK)
    for form in ("json.gz", "parquet.gz")
} | {"machine_events-000000000000.parquet.gz": b"never read"}


def test_a_public_bucket_is_read_as_parquet_with_no_credentials(run, engine, google):
    google.buckets["clusterdata_2019_a"] = BUCKET
    assert run("gs://clusterdata_2019_a").by_last_ending == ONE_TASKS_TOTALS
    read = [path for path, _ in google.requests if "alt=media" in path]
    assert read
    assert all("instance_events" in path and ".parquet.gz" in path for path in read)
    assert not any("Authorization" in headers for _, headers in google.requests)


def test_a_passing_fault_is_tried_again_and_a_lasting_one_named(run, google, monkeypatch):
    monkeypatch.setattr(remote, "PAUSES", (0, 0))
    google.buckets["b"], google.faults = BUCKET, [503, 503]
    assert run("gs://b/*.json.gz").by_last_ending == ONE_TASKS_TOTALS
    google.faults = [503] * 3
    with pytest.raises(NightbenchError, match=r"Could not read gs://b: .*503"):
        run("gs://b")
    google.faults = [403]
    with pytest.raises(InputError, match="gs://b is not public"):
        run("gs://b")
    with pytest.raises(InputError, match="gs://typo does not exist"):
        run("gs://typo")


def test_ranges_give_the_objects_bytes_however_they_are_read(google):
    dice = random.Random(1)
    content = dice.randbytes(100_000)
    google.buckets["b"] = {"a b/c": content}
    stream = remote.Ranges(remote.GoogleBucket("b", google.endpoint), "a b/c", len(content))
    assert b"".join(iter(lambda: stream.read(100), b"")) == content
    assert len(google.requests) < 15
    for start in dice.sample(range(len(content)), 20):
        stream.seek(start)
        assert content[start:].startswith(stream.read(5000) or b"nothing")


@pytest.mark.parametrize("place", ["a", "a/", "a/instance_events-", "a/*.json.gz"])
def test_an_s3_prefix_stands_for_its_own_objects_only(run, s3, place):
    for folder in ("a", "ab"):
        for name, content in BUCKET.items():
            s3.client.put_object(Bucket=s3.name, Key=f"{folder}/{name}", Body=content)
    usage = run(f"{s3.url}/{place}")
    assert (usage.by_last_ending, usage.quality.rows) == (ONE_TASKS_TOTALS, 3)


def test_a_missing_s3_bucket_is_named(run, s3):
    with pytest.raises(InputError, match="the bucket 'absent' does not exist"):
        run("s3://absent/a")


def test_spark_is_told_to_use_googles_connector(tmp_path):
    found = conf(TraceSettings(), Master(), Machine.of(tmp_path, None), tmp_path, 1, {"gs"})
    assert found["spark.hadoop.fs.gs.impl"] == "com.google.cloud.hadoop.fs.gcs.GoogleHadoopFileSystem"
    assert found["spark.hadoop.fs.gs.block.size"].isdigit()


@pytest.mark.parametrize("form", ["parquet", "json"])
def test_only_the_needed_bytes_are_fetched_ahead_once_and_within_the_buffer(google, monkeypatch, form):
    dice, events = random.Random(1), [at(3, micros) for micros in range(4000)]
    table = pq.read_table(io.BytesIO(parquet(events))).add_column(2, "x", [[dice.randbytes(600) for _ in events]])
    pq.write_table(table, packed := io.BytesIO(), row_group_size=1000)
    content = packed.getvalue() if form == "parquet" else json_lines(events)
    google.buckets["b"] = {f"instance_events-{number:012d}.{form}": content for number in range(20)}
    monkeypatch.setattr(ahead, "BUFFER", 400_000)
    monkeypatch.setattr(ahead, "_BLOCK", 100_000)
    files, question = Files(S3Access(), google.endpoint), Question("a", ("gs://b",))
    sources = make_plan(question, question.shards(files), files).sources
    google.requests.clear()

    def ranges():
        return [(path, *map(int, headers["Range"][6:].split("-"))) for path, headers in google.requests]

    with ahead.FetchAhead(files, sources) as fetching:
        fetching.open(sources[0].file)
        wait_until(lambda: sum(last + 1 - first for _, first, last in ranges()) > 300_000, "the first blocks")
        assert sum(last + 1 - first for _, first, last in ranges()) <= 400_000
        assert [sum(map(len, pieces(source, fetching))) for source in sources] == [4000] * 20
    assert len(set(ranges())) == len(ranges()) == 20 * (9 if form == "parquet" else -(-len(content) // 100_000))
    fetched = sum(last + 1 - first for _, first, last in ranges()) / (20 * len(content))
    assert fetched < 0.1 if form == "parquet" else fetched == 1
