from pathlib import Path
from urllib.parse import urlsplit

import pytest


@pytest.mark.parametrize(("options", "words"), [((), "Width is time"), (("--memory",), "Width is memory")])
def test_one_benchmark_gets_a_flame_graph_and_nothing_is_stored(cli, options, words, shared_environments):
    ran = cli("profile", "joblib", "--only", "object-array/raw/d*p", *options)
    assert ran.returncode == 0, ran.stderr
    graph = Path(urlsplit(ran.stdout.rpartition("Flame graph: ")[2].strip()).path)
    assert words in graph.read_text()
    assert "(joblib/numpy_pickle.py)" in graph.with_suffix(".folded").read_text()
    assert not [*Path(".nightbench/store").glob("runs/*")]


@pytest.mark.parametrize(("glob", "said"), [("array/raw/*", "among array/raw/dump, "), ("x", "no such benchmark")])
def test_it_takes_exactly_one(cli, glob, said):
    ran = cli("profile", "joblib", "--only", glob)
    assert (ran.returncode, said in ran.stderr) == (2, True)


def test_a_tools_own_work_and_imports_are_left_out(cli, configure, monkeypatch):
    monkeypatch.setattr("nightbench.suites.command.profiling._SECONDS", 1)
    Path("slow_start.py").write_text("import time\ntime.sleep(0.3)\n")
    Path("bench.py").write_text("import slow_start, time\ndef work(): time.sleep(0.3)\nwork()\n")
    configure('[suites.own]\ncommand = "python bench.py {result}"')
    ran = cli("profile", "own", "--only", "work")
    assert ("work (bench.py)" in ran.stdout, "slow_start" in ran.stdout) == (True, False), ran.stderr
