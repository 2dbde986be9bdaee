import pytest

from nightbench.harness.waits import without_waits


@pytest.mark.parametrize("scope", ["", "Class."])
def test_waiting_goes_and_polling_keeps_the_time_in_which_no_thread_worked(scope):
    thread, polling = f"{scope}_bootstrap (threading.py)", f"call (a.py);{scope}_retrieve (joblib/parallel.py)"
    stacks = {
        f"{thread};{scope}select (selectors.py)": 70,
        f"{thread};{scope}wait (threading.py)": 100,
        f"{thread};worker (multiprocessing/pool.py);wait (a.py)": 30,
        polling: 100,
    }
    assert without_waits(stacks) == {f"{thread};worker (multiprocessing/pool.py);wait (a.py)": 30, polling: 70}
    assert polling not in without_waits(stacks | {polling: 20})
