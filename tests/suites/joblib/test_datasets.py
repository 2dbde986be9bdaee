import numpy as np
import pytest

from nightbench.suites.joblib.worker.datasets import build, same

GRID = np.arange(6.0).reshape(2, 3)


def test_random_integers_differ_and_repeat():
    facts = {"kind": "list", "values": "ints", "size": 100}
    assert len(set(build(facts))) == 100
    assert build(facts) == build(facts)


@pytest.mark.parametrize(
    ("loaded", "original"),
    [
        (GRID + 1, GRID),
        (GRID.astype("f4"), GRID),
        (np.asfortranarray(GRID), GRID),
        (GRID.tolist(), GRID),
        ([GRID], [GRID, GRID]),
        ({"a": GRID}, {"b": GRID}),
        ([GRID, {"0": 1}], [GRID, {"0": 2}]),
        (np.array(["a"], dtype=object), np.array([b"a"], dtype=object)),
    ],
)
def test_a_changed_round_trip_is_noticed(loaded, original):
    assert not same(loaded, original)


def test_nan_and_byte_order_are_no_change():
    assert same(np.array([np.nan, 1], "<f4"), np.array([np.nan, 1], ">f4"))
