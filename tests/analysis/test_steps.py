import math

import pytest

from nightbench.analysis.steps import settle
from nightbench.model.measurement import TIME


@pytest.mark.parametrize(
    ("ratios", "is_weak", "verdict"),
    [
        ([1.01], True, "cleared"),
        ([1.01], False, None),
        ([1.01, 0.99], False, "cleared"),
        ([2], True, None),
        ([2, 2.01, 1.99, 2], True, "worse"),
    ],
)
def test_only_a_weak_claim_is_cleared_by_one_round(ratios, is_weak, verdict):
    found = settle("work", TIME, [(1.0, ratio) for ratio in ratios], math.log(2), 0.03, is_weak)
    assert (found and found.verdict) == verdict
