from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from nightbench.model.errors import Damaged, NewerFormat
from nightbench.model.measurement import TIME, Measurement, Target
from nightbench.model.redaction import redact, with_login, without_login
from nightbench.model.run import RUN_ID, Run, run_id
from nightbench.model.series import Series
from nightbench.model.subject import VersionChange
from nightbench.model.units import change, quantity
from tests.made_up import make_run

LOAD = Measurement(benchmark="load", metric=TIME, samples=[3, 1, 2], warmups=[100])


def test_warmups_are_no_part_of_the_value():
    assert (LOAD.value, LOAD.quartiles, LOAD.spread) == (2, (1.5, 2.5), 0.25)


@pytest.mark.parametrize("samples", [[], [float("nan")], [float("inf")]])
def test_a_measurement_needs_finite_samples(samples):
    with pytest.raises(ValidationError):
        Measurement(benchmark="load", metric=TIME, samples=samples)


@pytest.mark.parametrize(
    "difference",
    [{"parameters": {"size": 1}}, {"version": 2}, {"target": Target(name="x")}, {"target": Target(label="sample")}],
)
def test_other_work_or_another_target_is_another_series(difference):
    assert Series.of(LOAD.but(**difference), "s", "t").id != Series.of(LOAD, "s", "t").id


def test_run_ids_sort_by_time():
    start = datetime(2026, 12, 31, 23, 59, 59, 998000, tzinfo=UTC)
    ids = [run_id(start + timedelta(milliseconds=step), f"origin {-step}") for step in range(4)]
    assert ids == sorted(ids)
    assert all(map(RUN_ID.fullmatch, ids))


def test_a_newer_format_is_refused_by_name():
    with pytest.raises(NewerFormat, match=r"runs/x/run\.json has format 4"):
        Run.decode(make_run(0).but(format=4).encode(), "runs/x/run.json")


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\xfd", b"[]", b'{"format": 1}', b'{"format": 1, "id'])
def test_damage_is_named(content):
    with pytest.raises(Damaged, match="the key is damaged"):
        Run.decode(content, "the key")


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.0204, "s", "20.4 ms"),
        (0, "s", "0 s"),
        (77, "s", "77 s"),
        (5400, "s", "90 min"),
        (15_900_000, "B", "15.9 MB"),
        (0.125, "ratio", "12.5%"),
        (12345.6, "tasks/s", "12,346 tasks/s"),
        (-0.002, "s", "-2 ms"),
    ],
)
def test_quantities_read_well(value, unit, text):
    assert quantity(value, unit) == text


def test_changes_read_well():
    assert [change(each) for each in (1.1, 0.5, 2, 7.52, 9.97, 12.4, None)] == [
        "+10.0%", "−50.0%", "2×", "7.5×", "10×", "12×", "from zero",
    ]  # fmt: skip


def test_zero_has_no_minus_sign():
    assert (change(0.99999), quantity(-0.0, "s").startswith("0")) == ("+0.0%", True)


@pytest.mark.parametrize(
    ("version", "shown"),
    [("ab" * 20, "ab" * 5), (f"1.0+{'c1' * 32}", f"1.0+{'c1' * 5}"), ("1" * 40, "1" * 40), ("ab" * 21, "ab" * 21)],
)
def test_a_change_of_version_shows_ten_characters_of_a_hash(version, shown):
    assert str(VersionChange(package="lib", base="1", head=version)) == f"lib 1 → {shown}"


def test_secrets_and_logins_are_redacted():
    text = "https://bob:hunter2@host/x git+ssh://git@host/y said s3cr3t-token"
    assert redact(text, ["s3cr3t-token", ""]) == "https://host/x git+ssh://git@host/y said ***"


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("p @ git+https://u:p@ss@host/p.git@main", "p @ git+https://host/p.git@main"),
        ("p @ git+https://token@host/p.git", "p @ git+https://host/p.git"),
        ("p @ https://host/p.whl?private_token=abc#sha256=1", "p @ https://host/p.whl#sha256=1"),
        ("p @ git+ssh://deploy@host/p.git@main", "p @ git+ssh://deploy@host/p.git@main"),
    ],
)
def test_a_subject_s_login_is_dropped_and_can_be_put_back(given, stored):
    assert without_login(given) == stored
    assert with_login(stored, ["numpy", given]) == given


def test_a_badly_encoded_name_can_be_stored():
    assert redact("caf\udce9.log") == "caf?.log"
