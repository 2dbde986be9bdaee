from itertools import pairwise
from types import SimpleNamespace

import nightbench
from nightbench.suites.kfp import transport
from nightbench.suites.kfp.standin import stand_in
from tests.suites.kfp.front import ANYTHING, GET_VERSION, RUNS_PAGE, first, page, serving


def test_two_servers_are_called_in_turn_and_only_the_slower_call_is_reported(configure, front, monkeypatch):
    """On a clock that only the servers move, so that a busy machine can't blur it."""
    now, order = [0.0], []
    monkeypatch.setattr(transport, "time", SimpleNamespace(perf_counter=lambda: now[0]))

    def takes(seconds, server):
        return first(lambda: (now.__setitem__(0, now[0] + seconds), order.append(server)))

    with stand_in() as backend, serving(backend.endpoint) as slow:
        front.on(ANYTHING, takes(0.005, "usual"))
        slow.on(GET_VERSION, takes(0.025, "slow"))
        slow.on(ANYTHING, takes(0.005, "slow"))
        configure(
            f'[suites.kfp]\nendpoint = "{front.endpoint}"\n[suites.kfp.variants.slow]\nendpoint = "{slow.endpoint}"'
        )
        found = nightbench.compare("kfp", other="kfp.slow")
        assert backend.catalogue.items == {}
    assert [(each.benchmark, each.verdict) for each in found.comparisons if each.verdict != "same"] == [
        ("get-version", "worse")
    ]
    assert sum(one != other for one, other in pairwise(order)) > len(order) / 3


def test_a_list_that_times_out_on_the_head_alone_is_reported_as_failing(configure, front, backend, takes):
    with serving(backend.endpoint) as sick:
        sick.on(RUNS_PAGE, takes(30, page(504, "timeout")))
        configure(
            f'[suites.kfp]\nendpoint = "{front.endpoint}"\n[suites.kfp.variants.sick]\nendpoint = "{sick.endpoint}"'
        )
        found = nightbench.compare("kfp", other="kfp.sick", only=["list-runs", "get-run"])
    assert list(found.failures) == ["list-runs"]
    assert "it times out, after 30 s" in found.failures["list-runs"]
