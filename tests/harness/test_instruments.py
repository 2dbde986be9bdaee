"""The probe's instruments, used as a worker uses them: in a real child process."""

import textwrap
import time
from pathlib import Path

import pytest

from nightbench.harness import profiling
from nightbench.harness.instruments import TimedCall, sample
from nightbench.harness.instruments.page_cache import ColdReads, cached_pages
from nightbench.harness.profiling import OWN_CODE, Profiler, check_profiler, fold
from nightbench.model.errors import NightbenchError
from nightbench.model.result import Note


@pytest.fixture
def work(make_job, tmp_path):
    def run(body, **request):
        (tmp_path / "worker").mkdir(exist_ok=True)
        source = "import ctypes, os, time\ndef main(probe):\n" + textwrap.indent(textwrap.dedent(body), "    ")
        (tmp_path / "worker/__init__.py").write_text(source)
        return list(make_job().run_worker(tmp_path / "worker", request))

    return run


def test_peak_memory_sees_a_short_peak_and_forgets_an_earlier_one(work):
    (message,) = work("""
        len(b"x" * 200_000_000)
        probe.send("peak", bytes=probe.peak_memory(lambda: len(b"x" * 50_000_000)))
    """)
    assert message["bytes"] == pytest.approx(50e6, rel=0.03)


def test_peak_memory_counts_what_the_allocator_had_in_reserve(work):
    fresh, used = work("""
        def peak(): return probe.peak_memory(lambda: [bytes(200) for _ in range(40_000)])
        probe.send("peak", bytes=peak())
        pinning_every_arena = [bytes(100) for _ in range(200_000)][::2000]
        probe.send("peak", bytes=peak())
    """)
    assert used["bytes"] == pytest.approx(fresh["bytes"], rel=0.1)


def test_a_case_apart_loses_only_itself_and_leaves_no_state(work):
    messages = work("""
        state = []
        def unavailable(): raise probe.Unavailable("no room")
        done = [
            probe.apart("killed", lambda: os.kill(os.getpid(), 9)),
            probe.apart("raises", lambda: 1 / 0),
            probe.apart("skipped", unavailable),
            probe.apart("fine", lambda: state.append(1)),
        ]
        probe.send("end", done=done, state=state)
    """)
    assert [(each["benchmark"], each["reason"], each["failed"]) for each in messages[:-1]] == [
        ("killed", "Its process was killed by signal 9", True),
        ("raises", "ZeroDivisionError: division by zero", True),
        ("skipped", "no room", False),
    ]
    assert messages[-1] == {"kind": "end", "done": [False, False, False, True], "state": []}


def test_sampling_stops_at_enough_but_not_before_one_sample(work):
    (message,) = work('probe.send("times", **probe.time(lambda: time.sleep(0.02), samples=9, enough=0.01))')
    assert (len(message["warmups"]), len(message["samples"])) == (1, 1)


def test_a_cold_read_is_verified(tmp_path):
    file = tmp_path / "data"
    file.write_bytes(b"x" * 1_000_000)
    assert cached_pages(file) > 0
    reads = ColdReads(file)
    reads.evict()
    if reads.doubt:
        pytest.skip(f"the temporary folder is not on a disk: {reads.doubt}")
    assert cached_pages(file) == 0
    file.read_bytes()
    reads.confirm()
    assert reads.doubt is None
    reads.evict()
    reads.confirm()
    assert "nothing was read from storage" in reads.doubt


def test_a_profile_counts_waiting_and_gives_the_time_of_one_call(work):
    profiler = Profiler(samples=100, longest=30, waits=True)
    (message,) = work(
        """
        def nap(): time.sleep(0.02)
        probe.profile("nap", nap, {"process": os.getpid()}, before=lambda: time.sleep(0.02))
        """,
        profiler=profiler.request(),
    )
    profile = profiler.read(message)
    assert max(profile.stacks, key=profile.stacks.get).endswith("nap (worker/__init__.py)")
    assert not any("<lambda>" in stack or "sampler.py" in stack for stack in profile.stacks)
    assert profile.samples * profile.seconds_per_sample >= 0.019, "a call sleeps for 20 ms"


def test_denied_ptrace_gives_a_note_with_the_remedy(work):
    profiler = Profiler(samples=10, longest=1, waits=True)
    (message,) = work(
        """
        libc = ctypes.CDLL(None)
        libc.prctl(24, 19, 0, 0, 0)  # even root's children lose CAP_SYS_PTRACE
        libc.prctl(4, 0, 0, 0, 0)  # and this process is no longer dumpable
        probe.profile("nap", lambda: None, {"client": os.getpid()})
        """,
        profiler=profiler.request(),
    )
    note = profiler.read(message)
    assert isinstance(note, Note)
    assert "--cap-add SYS_PTRACE" in note.text


def test_the_check_for_doctor(space, tmp_path, monkeypatch):
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if not scope.exists() or scope.read_text().strip() == "0":
        assert check_profiler(space) == "py-spy can attach"
    refusing = tmp_path / "py-spy"
    refusing.write_text("#!/bin/sh\necho 'Permission Denied: Try running again with elevated permissions'\nexit 1\n")
    refusing.chmod(0o755)
    monkeypatch.setattr(profiling, "find_py_spy", lambda: str(refusing))
    with pytest.raises(NightbenchError, match="ptrace_scope=0"):
        check_profiler(space)


def test_frames_are_named_alike_in_any_environment(tmp_path):
    (tmp_path / "check;out (2)/joblib").mkdir(parents=True)
    (tmp_path / "check;out (2)/joblib/__init__.py").touch()
    harness = Path(profiling.__file__).parent
    root = f"main ({harness}/probe.py);profiled_call ({harness}/instruments/sampler.py)"
    raw = f"""\
{root};load (/a/lib/python3.11/site-packages/joblib/numpy_pickle.py);load (/usr/lib/python3.11/pickle.py) 3
{root};load ({tmp_path}/check;out (2)/joblib/numpy_pickle.py);load (/b/lib/python3.13/pickle.py) 4
{root} 2
main ({harness}/probe.py);communicate (/usr/lib/python3.11/subprocess.py) 50
run (/usr/lib/python3.11/threading.py);_load (<frozen importlib._bootstrap>) 5
"""
    workload = {"load (joblib/numpy_pickle.py);load (pickle.py)": 7, OWN_CODE: 2}
    assert fold(raw, only_workload=True) == workload
    assert fold(raw, only_workload=False) == workload | {"run (threading.py);_load (<frozen importlib._bootstrap>)": 5}


def test_a_py_spy_that_cannot_start_gives_a_note(work, tmp_path):
    (tmp_path / "py-spy").touch()
    profiler = Profiler(samples=10, longest=1, waits=True)
    request = profiler.request() | {"program": str(tmp_path / "py-spy")}
    (message,) = work('probe.profile("nap", lambda: None, {"client": os.getpid()})', profiler=request)
    assert "--cap-add SYS_PTRACE" in profiler.read(message).text


def test_the_privileged_py_spy_is_used_only_where_it_starts(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    (privileged := tmp_path / "py-spy-ptrace").write_text("#!/bin/sh\n")
    assert Path(profiling.find_py_spy()).name == "py-spy"
    privileged.chmod(0o755)
    assert profiling.find_py_spy() == "py-spy-ptrace"


def test_a_long_first_call_of_a_primed_benchmark_is_a_sample_on_both_sides(tmp_path):
    def warmups(seconds, shared=None):
        call = TimedCall(lambda: time.sleep(seconds), is_primed=True)
        return len(sample(call, 1, 0.1, lambda step: None, shared)["warmups"])

    assert [warmups(0.11, tmp_path / "a"), warmups(0, tmp_path / "a")] == [0, 0]
    (tmp_path / "b").write_text("0")
    assert warmups(0.11, tmp_path / "b") == 1
