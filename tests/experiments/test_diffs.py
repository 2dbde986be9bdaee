"""Which functions count as changed, in which order, and what is shown of them. The profiles are made up."""

import textwrap
from types import SimpleNamespace

import pytest

from nightbench.analysis.blame import MarkedProfile, blamed
from nightbench.experiments.diffs import LONGEST_LINE, MOST_LINES, short_diff
from nightbench.experiments.explaining import _scaled
from nightbench.harness.definitions import SourceFile
from nightbench.harness.links import line_page
from nightbench.harness.sources import FunctionChange, SourceChanges, Sources
from nightbench.model.experiment import Comparison
from nightbench.model.lines import ChangedLines
from nightbench.model.profile import Profile, grown_frames
from nightbench.report.comparison import _lines
from tests.readers.samples import save


@pytest.fixture
def changes(tmp_path):
    """Takes each side's files and stacks, and gives the changed functions on the path, by name."""

    def side(name, files, stacks):
        for file, text in files.items():
            save(tmp_path / name / file, textwrap.dedent(text))
        paths = {f"checkout/{file}": tmp_path / name / file for file in files}
        contents = SimpleNamespace(files=paths, name_of=str, environment=SimpleNamespace(python=tmp_path))
        return Sources(contents), Profile(benchmark="b", process="p", rate=100, calls=1, stacks=stacks)

    def found(old, new, before, after):
        (base, first), (head, second) = side("base", old, before), side("head", new, after)
        both = SourceChanges(base, head, (first, second))
        order = blamed(
            MarkedProfile(first, both.of_base), MarkedProfile(second, both.of_head), FunctionChange.was_added_by, most=5
        )
        return {each.head.definition.name: each for each in order}

    return found


@pytest.fixture
def diff(changes):
    def of_f(old, new, file="a.py", callees=()):
        found = changes({file: old}, {file: new}, {f"f ({file})": 100}, {f"f ({file})": 900})
        return short_diff(found["f"], callees, str)[1] if found else None

    return of_f


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        (
            "a.py",
            "def f():\n  'Old.'\n  return g('x')\n",
            '\n# New\ndef f():\n    """New."""\n    return g(\n"x")  # new\n',
        ),
        ("a.py", "__version__ = 1\nN = 1\ndef f(): __version__\n", "__version__ = 2\nN = 2\ndef f(): __version__\n"),
        ("a.py", "def f():\n  def g(): 1\n", "def f():\n  def g(): 2\n"),
        ("a.c", "int f(void) { return 1; }", "/* New */ int\nf(void)\n{\n  return 1; // new\n}"),
    ],
)
def test_comments_layout_versions_and_other_code_are_no_change(diff, file, old, new):
    assert diff(old, new, file) is None


@pytest.mark.parametrize(
    ("file", "old", "new", "shown"),
    [
        ("a.py", "@cache\ndef f(): 1\n", "def f(): 1\n", "-@cache"),
        ("a.py", "def f():\n  for _ in x:\n    a\n  b\n", "def f():\n  for _ in x:\n    a\n    b\n", "+  b"),
        ("a.py", "N = 1\ndef f(): range(N)\n", "N = 9\ndef f(): range(N)\n", "+N = 9"),
        ("a.py", "def f[T](a: T): 1\n", "def f[T](a: T): 2\n", "+def f[T](a: T): 2"),
        ("a.py", "def f():\r\n  1\r\n", "def f():\r\n  2\r\n", "+  2"),
        ("a.c", "#define N 1\nint *f(void) { g(N); }\n", "#define N 9\nint *f(void) { g(N); }\n", "+#define N 9"),
        ("a.rs", "const N: u8 = 1;\nfn f() { g(N) }\n", "const N: u8 = 9;\nfn f() { g(N) }\n", "+const N: u8 = 9;"),
        (
            "a.go",
            "package a\nvar n = 1\nfunc f() { g(n) }\n",
            "package a\nvar n = 9\nfunc f() { g(n) }\n",
            "+var n = 9",
        ),
    ],
)
def test_decorators_indentation_and_the_constants_that_it_uses_are(diff, file, old, new, shown):
    assert shown in diff(old, new, file).split("\n")


@pytest.mark.parametrize(
    ("file", "source", "frame"),
    [
        ("a.py", "class A:\n  def f(s): 1\nclass B:\n  def f(s): 2\ndef f(): 3", "B.f.<locals>.<listcomp>"),
        ("a.cc", "struct A { void f() {} };\ntemplate<class T> T *B<T>::f(T x) {}\nvoid g() {}", "n::B<g>::f<g>"),
        (
            "a.rs",
            "impl A { fn f() {} }\nimpl<T> Work for B<T> { fn f() {} }",
            "<tool::B<T> as tool::Work>::f::{{closure}}",
        ),
        ("a.go", "package a\nfunc (a A) f() {}\nfunc (b *B[T]) f() {}\n", "a.(*B[go.shape.int]).f.func1"),
    ],
)
def test_a_frame_finds_its_own_method(file, source, frame):
    assert [each.name for each in SourceFile(file, source.encode()).named(frame)] == ["B.f"]


def test_a_hot_function_that_was_renamed_moved_or_split_off_is_not_blamed(changes):
    old = {"a.py": "def old(): x\ndef moved(): y\ndef whole(): z\ndef slow(): 1\n"}
    new = {
        "a.py": "def new(): x\ndef whole(): part()\ndef part(): z; 1\ndef slow(): check()\ndef check(): 2\n",
        "b.py": "def moved(): y\n",
    }
    before = {"old (a.py)": 900, "moved (a.py)": 900, "whole (a.py)": 900}
    after = {"new (a.py)": 900, "moved (b.py)": 900, "whole (a.py);part (a.py)": 900, "slow (a.py);check (a.py)": 300}
    assert list(changes(old, new, before, after)) == ["slow", "check"]


def test_a_new_wrapper_comes_before_an_edited_caller_that_does_not_name_it(changes):
    old, new = {"a.py": "def f(): g(1)\n"}, {"a.py": "def f(): g(2)\ndef check():\n  def wrapper(): 1\n"}
    after = {"f (a.py);check.<locals>.wrapper (a.py)": 900}
    assert list(changes(old, new, {"f (a.py)": 100}, after)) == ["check.wrapper", "f"]


def test_a_function_that_is_cut_gives_the_first_line_shown(diff):
    new = "".join(["def f():\n", *(f"  a{n}\n" for n in range(2, 50)), "  costly()\n"])
    assert diff("def f():\n  1\n", new, callees={"costly"}).startswith("@@ line 38\n+a38\n")


def test_a_frame_finds_its_file_below_an_import_root_and_not_inside_a_package(changes):
    old, new = ({"src/lib/__init__.py": "", "src/lib/pickle.py": f"def dump(): {n}\n"} for n in (1, 2))
    for file, expected in (("lib/pickle.py", ["dump"]), ("pickle.py", [])):
        assert list(changes(old, new, {f"dump ({file})": 100}, {f"dump ({file})": 900})) == expected


def test_two_causes_come_before_their_edited_caller_largest_first(changes):
    old, new = ({"a.py": f"def main(): {n}\ndef f(): {n}\ndef g(): {n}\n"} for n in (1, 2))
    after = {"main (a.py);f (a.py)": 200, "main (a.py);g (a.py);h (json.py)": 600}
    assert list(changes(old, new, {"main (a.py)": 10}, after)) == ["g", "f", "main"]


def test_a_long_diff_is_cut_around_the_call_that_grew_and_stays_text(diff):
    lines = [f"  a{n} = {n}\n" for n in range(300)]
    edited = [each.replace("=", "+=") if n % 10 == 0 else each for n, each in enumerate(lines)]
    edited[255] = f"  costly('\x1b[2J\u202e```', API_KEY='abcdefgh', x={'1' * 500})\n"
    shown = diff("".join(["def f():\n", *lines]), "".join(["def f():\n", *edited]), callees={"costly"})
    assert "costly('\ufffd[2J\ufffd```', API_KEY='***'" in shown
    assert (shown.count("\n") <= MOST_LINES, max(map(len, shown.split("\n")))) == (True, LONGEST_LINE)
    assert shown.endswith("more changed")
    assert _lines(ChangedLines(file="a", function="f", line=1, diff=shown, base=0, head=1)).endswith("changed\n````")


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("git@gitlab.com:a/b.git", "https://gitlab.com/a/b/-/blob/c0/x%20%29.c#L7"),
        ("https://codeberg.org/a/b", "https://codeberg.org/a/b/src/commit/c0/x%20%29.c#L7"),
        ("https://me:secret@bitbucket.org/a/b", "https://bitbucket.org/a/b/src/c0/x%20%29.c#lines-7"),
        ("https://example.org/a/b", None),
    ],
)
def test_links(address, page):
    assert line_page(address, "c0", "x ).c", 7) == page


def test_a_function_that_holds_the_whole_call_is_blamed_for_one_percent():
    base = Profile(benchmark="b", process="p", rate=800, calls=1, stacks={"work;a": 400, "work;b": 400}, covers=1)
    sides = (MarkedProfile(each, {"work": "work"}) for each in (base, base.with_total(1.01)))
    assert blamed(*sides, lambda *_: False, most=5) == {"work": True}


@pytest.mark.parametrize(("metric", "unit"), [("time", "s"), ("instructions", "instructions")])
def test_a_machine_at_half_speed_for_the_heads_profile_makes_no_other_frame_grow(metric, unit):
    base = Profile(benchmark="b", process="p", rate=1000, calls=1, stacks={"steady": 1000}, covers=1)
    head = base.but(stacks={"steady": 2000, "slow": 200})
    figures = {"base": 1, "head": 1.1, "ratio": 1.1, "interval": None, "verdict": "worse", "rounds": 6}
    (grown,) = grown_frames(*_scaled(base, head, Comparison(benchmark="b", metric=metric, unit=unit, **figures)))
    assert (grown.frame, grown.head) == ("slow", pytest.approx(0.1))
