"""Which benchmarks of the built-in suites an edit of the real joblib or ipyparallel reaches."""

import pytest

from nightbench.experiments.footprints import FootprintBook
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject
from nightbench.settings.context import Context
from tests.suites.planted import plant, repository_of

DUMP, LOAD, ZLIB = (f"dict-strings/{each}" for each in ("raw/dump", "raw/load", "zlib-3/dump"))
POOL, TASKS = "parallel/multiprocessing/tasks", "broadcast/empty-tasks/2"
EDITS = {
    "joblib": [
        ("numpy_pickle.py", "dump", "# a comment", set()),
        ("numpy_pickle.py", "dump", "unused = None", {DUMP, ZLIB, POOL}),
        ("numpy_pickle.py", "dump", "protocol = 2", {DUMP, ZLIB, LOAD, POOL}),
        ("compressor.py", "write", "unused = None", {ZLIB, POOL}),
    ],
    "ipyparallel": [
        ("controller/broadcast_scheduler.py", "send_to_sub_schedulers", "# a comment", set()),
        ("controller/broadcast_scheduler.py", "send_to_sub_schedulers", "unused = None", {TASKS}),
    ],
}


@pytest.mark.parametrize(("suite", "benchmarks"), [("joblib", {DUMP, LOAD, ZLIB, POOL}), ("ipyparallel", {TASKS})])
def test_an_edit_reaches_what_runs_it_and_all_that_starts_a_process(tmp_path, space, suite, benchmarks):
    context, repository, book = Context.open(), repository_of(suite, tmp_path), FootprintBook()

    def committed():
        repository.git("add", ".")
        repository.git("commit", "--no-gpg-sign", "-m", "Edit")
        subject = [repository.at(repository.git("rev-parse", "HEAD"))]
        bench = Bench(context, context.settings.suite(suite), "smoke", space, Deadline(600), subject=subject)
        return BuiltSubject(bench, bench.configured_subject())

    base = committed()
    for file, function, line, reached in EDITS[suite]:
        plant(repository.folder / suite / file, function, line)
        found = book.of([base, committed()], benchmarks, Deadline(600)).benchmarks
        assert ({name for name, (old, new) in found.items() if old != new}, found.keys()) == (reached, benchmarks), line
        repository.git("reset", "--hard", "HEAD~1")
