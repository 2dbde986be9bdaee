import pytest

from nightbench.model.profile import Profile, grown_frames


def profile(stacks, calls=1, rate=100):
    return Profile(benchmark="b", process="p", rate=rate, calls=calls, stacks=stacks)


def test_own_time_is_compared_per_call_and_summed_over_callers():
    base = profile({"main;parse": 100, "main;read": 200, "main;gone": 50}, calls=10)
    head = profile({"main;parse": 40, "main;read": 80, "main;parse;read": 40, "main;new": 20}, calls=2, rate=200)
    grown = grown_frames(base, head)
    assert [each.frame for each in grown] == ["read", "new"]
    assert [(each.base, each.head) for each in grown] == [pytest.approx((0.2, 0.3)), pytest.approx((0, 0.05))]
    assert grown_frames(base, head, limit=1) == grown[:1]


def test_a_longer_recording_of_the_same_work_shows_no_growth():
    assert grown_frames(profile({"a;b": 7}, calls=3), profile({"a;b": 49}, calls=21)) == ()


def test_what_sampling_explains_and_what_is_a_small_part_of_the_slowdown_are_not_listed():
    base = profile({"m;noisy": 100, "m;slight": 0, "m;slow": 100})
    assert [each.frame for each in grown_frames(base, profile({"m;noisy": 130, "m;slight": 40, "m;slow": 1100}))] == [
        "slow"
    ]
    assert grown_frames(base, profile({"m;noisy": 125, "m;slow": 115, "m;stray": 4})) == ()


def test_two_recordings_add_up_to_their_mean_call():
    both = profile({"a": 100}, calls=1).plus(profile({"a": 50, "b": 50}, calls=3, rate=50))
    assert (both.stacks, both.total) == ({"a": 150, "b": 50}, pytest.approx(0.75))


def test_frames_that_seem_to_shrink_show_that_a_busy_machines_samples_vary_more():
    base = profile({f"f{n}": 40 for n in range(8)})
    grown = {"f0": 85, "slow": 200}
    for others, listed in ((40, ["slow", "f0"]), (20, ["slow"])):
        head = profile({f"f{n}": others for n in range(8)} | grown)
        assert [each.frame for each in grown_frames(base, head)] == listed
