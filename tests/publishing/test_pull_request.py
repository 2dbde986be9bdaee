from pathlib import Path

import pytest

from tests.github import TOKEN, github


@pytest.fixture
def comments(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    with github(monkeypatch) as found:
        yield found


@pytest.fixture
def post(cli):
    def run(text, *options, number=7):
        Path("comment.md").write_text(text)
        return cli("comment", "comment.md", "--pull-request", number, *options)

    return run


def test_each_name_keeps_one_comment_among_many_and_a_persons_copy_is_left_alone(comments, post):
    copy = {"body": "<!-- nightbench: benchmarks -->\nMine", "user": {"login": "someone", "type": "User"}}
    comments += [dict(copy) for _ in range(150)]
    for text, *options in (["One"], ["Other", "--name", "arm"], ["Two"]):
        assert post(text, *options).returncode == 0
    assert [each["body"].split()[-1] for each in comments] == ["Mine"] * 150 + ["Two", "Other"]


def test_an_empty_file_takes_the_earlier_verdict_away_and_a_long_one_is_cut(comments, post):
    assert post("Fine " * 20_000).returncode == 0
    assert comments[0]["body"].endswith("The job's summary has all of it.)")
    post("")
    assert ["ended without a result" in each["body"] for each in comments] == [True]


def test_any_error_but_a_refused_token_fails_and_none_shows_the_token(comments, post, monkeypatch):
    missing = post("Text", number=8)
    assert (missing.returncode, "404" in missing.stderr, TOKEN in missing.stderr) == (1, True, False)
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    assert (post("Text").returncode, comments) == (0, [])
    monkeypatch.delenv("GITHUB_TOKEN")
    assert "Set GITHUB_TOKEN" in post("Text").stderr
