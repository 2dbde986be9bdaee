import json

from tests.suites.trace.reference import ONE_TASK, write


def test_one_bad_cluster_does_not_stop_the_rest_and_a_second_run_resumes(cli, configure, tmp_path):
    configure('store = "store"\nnotify.base_url = "https://example.org/r/"\n[clusters]\nbad = "bad"\ngood = "good"\n')
    write(tmp_path / "good/events.json", ONE_TASK)
    write(tmp_path / "bad/events.json", b"{<script>\n")

    def comparison():
        return json.loads((tmp_path / "store/reports/clusters/clusters.json").read_text())

    first = cli("backfill", "bad", "good", "synthetic-1")
    assert first.returncode == 2, first.stderr
    assert "No result for bad" in first.stderr
    assert "Comparison: https://example.org/r/clusters/index.html" in first.stdout
    assert [(each["name"], each["label"]) for each in comparison()["clusters"]] == [
        ("good", None),
        ("synthetic-1", "synthetic"),
    ]
    assert "line 1: the line is corrupt" in comparison()["failures"]["bad"]

    write(tmp_path / "bad/events.json", ONE_TASK)
    second = cli("backfill", "bad", "good", "synthetic-1")
    assert second.returncode == 0, second.stderr
    for line in ("bad: done", "good: unchanged, so skipped", "synthetic-1: unchanged, so skipped"):
        assert line in second.stdout
    assert comparison()["failures"] == {}
    assert not (tmp_path / "store/runs").exists()


def test_no_cluster_is_chosen_by_default(cli):
    done = cli("backfill")
    assert done.returncode == 2
    assert "Choose one or more clusters of synthetic-1" in done.stderr
