"""Each released-*.txt has a line for each module of one release: its name, then its public names.

A function comes with its arguments, of which those that end in `=` are optional. Never change the files.

Version 0.1.0 was released twice, as 1f52654 (released-0.1.0.txt) and as 8bfdb5d. Each has a second file, -more.txt, for
what its first leaves out: the top of the package, constructors, and the programs that run in a child.
"""

import ast
import inspect
import subprocess
import sys
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path

from nightbench.compat.names import MOVED
from tests.made_up import compared, store_night
from tests.programs import ROOT

RELEASED = defaultdict(list)
for listing in Path(__file__).parent.glob("released-*.txt"):
    for released_module, *its_names in map(str.split, listing.read_text().splitlines()):
        RELEASED[released_module] += its_names


def fault(module, released):
    path, _, arguments = released.rstrip(")").partition("(")
    *owners, name = path.split(".")
    owner = import_module(module)
    for part in owners:
        owner = getattr(owner, part, None)
    if any(name in inspect.get_annotations(base) for base in getattr(owner, "__mro__", ())):
        return None
    if not hasattr(owner, name):
        return "is gone"
    if "(" not in released or not callable(function := getattr(owner, name)):
        return None
    if inspect.isclass(owner) and not inspect.ismethod(function) and not is_static(owner, name):
        function = function.__get__(object())
    positional, _, keywords = ([word for word in part.split(",") if word] for part in arguments.partition("*"))
    signature = inspect.signature(function)
    try:
        for given in (lambda word: True, lambda word: "=" not in word):
            named = {word.rstrip("="): word.rstrip("=") for word in filter(given, keywords)}
            bound = signature.bind(*(word.rstrip("=") for word in filter(given, positional)), **named)
            if any(key != value for key, value in bound.arguments.items()):
                return "has renamed an argument"
    except TypeError as error:
        return f"refuses its old arguments: {error}"
    return None


def is_static(owner, name):
    return isinstance(inspect.getattr_static(owner, name), staticmethod)


def test_every_released_name_imports_and_takes_its_old_arguments():
    """In a process of its own, since importing Airflow rewires logging."""
    ran = subprocess.run([sys.executable, "-m", "tests.compat.test_names"], cwd=ROOT, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_the_table_holds_released_names_only():
    known = {module.removeprefix("nightbench."): names for module, names in RELEASED.items()}
    names = {f"{module}:{name.partition('(')[0]}" for module, listed in known.items() for name in listed}
    assert MOVED.keys() - known.keys() - names == set()


def test_a_program_written_against_the_release_still_runs(context):
    from nightbench.analysis.findings import advance
    from nightbench.analysis.recovery import follow
    from nightbench.night.triage import stored_ledger, with_decisions

    from nightbench.cli.findings import ack
    from nightbench.night.analyse import Past, analyse

    store = context.store
    runs = [store_night(store, day, {"a": cost}, versions={"lib": str(cost)}) for day, cost in enumerate([1, 3, 1])]
    past = Past.of(context, runs[1])
    (finding,) = advance(past.ledger, past.history, runs[1], [compared({"a": 3})], 0.03).findings
    assert (finding.state, finding.news) == ("confirmed", "new")
    assert follow(finding.but(timeline=()), Past.of(context, runs[2]).history, runs[2].id, 0.03).state == "resolved"
    ack(analyse(context, runs[1]).findings[0].id)
    assert with_decisions(store, stored_ledger(store, [runs[1].id])).findings[0].state == "acknowledged"

    everything = {}
    exec("from nightbench.night.whole import *", everything)
    assert {"run_night", "Outcome"} <= everything.keys()


def test_the_kfp_suites_renamed_fields_still_read():
    from nightbench.suites.kfp.browsing import Browsing
    from nightbench.suites.kfp.crowd import Crowd, Rush

    from nightbench.suites.kfp.concurrency import Ramp

    ramp = Ramp(Browsing("inventory", ""), None, None, None, [Crowd(4)])
    assert (ramp.browsing.survey, ramp.crowds[0].clients) == ("inventory", 4)
    assert Rush(None, None, None, Crowd(2), 1, 1).crowd.clients == 2


def test_no_two_classes_have_one_name():
    trees = (ast.parse(path.read_text()) for path in (ROOT / "include").rglob("*.py"))
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, times in names.items() if times > 1 and not name.startswith("_")] == []


if __name__ == "__main__":
    faults = [(module, name, fault(module, name)) for module in RELEASED for name in ["__name__", *RELEASED[module]]]
    sys.exit("\n".join(f"{module}.{name} {found}" for module, name, found in faults if found) or 0)
