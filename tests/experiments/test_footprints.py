"""No edit that changes a benchmark's work may leave its footprint as it was.

Each benchmark of a small package returns the work that it did, and each kind of edit turns one of its knobs.
"""

import json
import random
import subprocess
import textwrap
from pathlib import Path

import pytest

from nightbench.experiments.footprints import FootprintBook
from nightbench.harness.deadline import Deadline
from nightbench.measuring.jobs import Bench, BuiltSubject, alone_on_host
from nightbench.settings.context import Context
from tests.programs import another_python, require
from tests.readers.samples import save
from tests.repository import Repository, wheel

PACKAGE = {
    "mylib/__init__.py": '''
        """The docstring, {docstring}."""
        {blank_lines}
        __version__ = "1.{version}"  # a comment, {comment}
        import ctypes, functools, importlib.util, os, subprocess, sys, threading, _thread, time
        from pathlib import Path
        import needed
        from . import limits
        HERE = Path(__file__).parent

        def unused(): return {unused}
        def plain():
            """Its own docstring, {docstring}."""
            return {plain}
        def calls_another(): return helper()
        def helper(): return {helper}
        def constant(): return limits.MOST
        def make_table(): return {import_time}
        TABLE = make_table()
        def import_time(): return TABLE
        def default(size={default}): return size

        class Base:
            size = {attribute}
            def work(self): return self.size
        class Child(Base):
            {override}
        def method(): return Child().work()

        def scaled(factor):
            return lambda function: lambda: function() * factor + {wrapper}
        @scaled({decorator})
        def decorated(): return 1

        @functools.cache
        def expensive(): return {cached}
        def fills_the_cache(): return expensive()
        def uses_the_cache(): return expensive()
        calls = 0
        def later_call():
            global calls
            calls += 1
            return from_the_second_call() if calls > 1 else 0
        def from_the_second_call(): return {later}

        def in_a_thread(found): found.append({thread})
        def thread():
            worker = threading.Thread(target=in_a_thread, args=(found := [],))
            worker.start(), worker.join()
            return found[0]
        def raw_thread():
            _thread.start_new_thread(in_a_thread, (found := [],))
            while not found: time.sleep(0.001)
            return found[0]
        def child(): return int(subprocess.check_output([sys.executable, "-I", "-S", HERE / "script.py"]))
        def native_child(): return ctypes.CDLL(None).system(f"{{sys.executable}} -I -S {{HERE}}/exits.py".encode())

        def data(): return int((HERE / "size.dat").read_text())
        def reads_docs(): return len(next(HERE.parent.glob("READ*")).read_text())
        def reads_source(): return len((HERE / "read.py").read_text())
        def extension(): return ctypes.CDLL(HERE / "native.so").work()
        def never_called(): return {compiled}
        def compiled(): return sum(each for each in never_called.__code__.co_consts if each)
        def lazy():
            from . import late
            return late.work()
        def optional(): return int(bool(importlib.util.find_spec("mylib.extra")))
        def dependency(): return needed.work()
        def variable(): return int(os.environ["SIZE"])
        def interpreter(): return sys.version_info[1]
        def reads_a_docstring(): return len(limits.__doc__)
        ''',
    "mylib/limits.py": '"""{grammar}"""\nMOST = {constant}',
    "mylib/late.py": "def work(): return {lazy}",
    "mylib/script.py": "def work(): return {child}\nprint(work())",
    "mylib/exits.py": "def work(): return {native_child} % 200\nraise SystemExit(work())",
    "mylib/read.py": "# {source}",
    "mylib/size.dat": "{data}",
    "native.c": "int work(void) {{ return {extension}; }}",
    "README.md": "{docs}",
    "CHANGELOG.md": "{changelog}",
}
BENCHMARKS = [
    *("plain", "calls_another", "constant", "import_time", "default", "method", "decorated", "fills_the_cache"),
    *("uses_the_cache", "later_call", "thread", "raw_thread", "child", "native_child", "data", "reads_docs"),
    *("reads_source", "extension", "compiled", "lazy", "optional", "dependency", "variable", "interpreter"),
    "reads_a_docstring",
]
HARMLESS = ["docstring", "blank_lines", "version", "comment", "changelog"]
IN_A_FUNCTION = ["plain", "helper", "cached", "later", "lazy", "compiled", "docs", "source", "grammar", "unused"]
"""Each of these reaches its own benchmarks, and those that could run anything."""
ELSEWHERE = [
    *("constant", "import_time", "default", "attribute", "override", "wrapper", "decorator", "thread", "child"),
    *("native_child", "data", "extension", "optional", "dependency", "variable", "python"),
]
MAY_RUN_ANYTHING = {"thread", "raw_thread", "child", "native_child"}
ORACLE = "import json, mylib, sys; print(json.dumps({n: [getattr(mylib, n)() for _ in 'ab'] for n in sys.argv[1:]}))"


class Knobs(Repository):
    def __init__(self, parent, runner, python):
        super().__init__(parent, "mylib")
        self.runner, self.pythons = runner, python

    def write(self, cost, builds=True):
        """`cost` holds the knobs that are turned."""
        knobs = dict.fromkeys([*HARMLESS, *IN_A_FUNCTION, *ELSEWHERE], 1) | cost
        knobs |= {name: "x" * knobs[name] for name in ("docs", "source", "grammar")}
        knobs["blank_lines"] = "\n" * knobs["blank_lines"]
        knobs["override"] = "def work(self): return 0" if "override" in cost else "pass"
        for name, text in PACKAGE.items():
            save(self.folder / name, textwrap.dedent(text).format(**knobs))
        (self.folder / "mylib/extra.py").touch()
        if "optional" not in cost:
            (self.folder / "mylib/extra.py").unlink()
        line = (
            "def time_{0}(): mylib.{0}()" if self.runner == "asv" else "def test_{0}(benchmark): benchmark(mylib.{0})"
        )
        save(self.folder / "benchmarks/test_it.py", "\n".join(["import mylib", *map(line.format, BENCHMARKS)]))
        save(self.folder / "benchmarks/__init__.py", "")

    def built(self, space, turned):
        commit = self.commit("Turn some knobs", turned)
        python = self.pythons["python" in turned]
        Path("nightbench.toml").write_text(
            f'[suites.lib]\nrepo = "mylib"\nref = "{commit}"\nrunner = "{self.runner}"\n{python}\n'
            f'subject = ["needed=={1 + ("dependency" in turned)}"]\nenv.SIZE = "{turned.get("variable", 1)}"\n'
            'build = "cc -shared -o mylib/native.so native.c"\n'
        )
        context = Context.open()
        bench = Bench(context, context.settings.suite("lib"), "smoke", space, Deadline(600))
        return BuiltSubject(bench, bench.configured_subject())

    def benchmark(self, benchmark):
        return f"test_it.time_{benchmark}" if self.runner == "asv" else f"benchmarks/test_it.py::test_{benchmark}"


def work_of(side):
    bench, environment = side
    command = [environment.python, "-B", "-c", ORACLE, *BENCHMARKS]
    return json.loads(subprocess.check_output(command, cwd=environment.checkout, env=bench.suite.settings.env))


@pytest.mark.parametrize(("runner", "is_on_another_python"), [("asv", False), ("pytest", True)])
def test_an_edit_that_changes_the_work_changes_the_footprint(tmp_path, monkeypatch, runner, is_on_another_python):
    require("cc")
    for version in (1, 2):
        wheel(tmp_path / "index", "needed", str(version), f"def work(): return {version}")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "index"))
    monkeypatch.setattr("nightbench.suites.runner.suite._IN_A_TRACE", {"samples": 1})
    pythons = ["", f'python = "{another_python()[0]}"'][:: -1 if is_on_another_python else 1]
    package, dice, book = Knobs(tmp_path, runner, pythons), random.Random(runner), FootprintBook()
    names = {package.benchmark(each): each for each in BENCHMARKS}
    with alone_on_host(Context.open()) as space:
        base = package.built(space, {})
        before = work_of(base)
        for knob in [None, *IN_A_FUNCTION, *ELSEWHERE]:
            chosen = [knob, *dice.sample(HARMLESS, 2)] if knob else HARMLESS
            head = package.built(space, {each: dice.randint(2, 99) for each in chosen})
            changed = {name for name, work in work_of(head).items() if work != before[name]}
            found = book.of([base, head], names, Deadline(600)).benchmarks
            same = {names[name] for name, (old, new) in found.items() if old == new}
            assert bool(changed) == (knob not in (None, "unused")), knob
            assert not changed & same, chosen
            if knob not in ELSEWHERE:
                may_differ = changed | (MAY_RUN_ANYTHING if knob else set())
                assert {*BENCHMARKS} - same - may_differ <= ({"reads_a_docstring"} if "docstring" in chosen else set())
