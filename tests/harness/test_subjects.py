import subprocess

import pytest

from nightbench.harness.deadline import Deadline
from nightbench.harness.subjects import Subjects, WillNotBuild
from tests.repository import Repository


@pytest.fixture
def subjects(tmp_path, space):
    return Subjects(tmp_path / "home", space, Deadline(600))


def cost(environment):
    return float(subprocess.check_output([environment.python, "-I", "-c", "import slowpoke; print(slowpoke.COST)"]))


def test_a_branch_is_resolved_afresh_and_an_earlier_night_can_be_rebuilt(subjects, tmp_path):
    repository = Repository(tmp_path)
    first = repository.commit("First", 1)
    monday = subjects.prepare([repository.at("main")], ())
    assert subjects.prepare([repository.at("main")], ()).python == monday.python
    repository.commit("Second", 2)
    tuesday = subjects.prepare([repository.at("main")], ())
    assert (cost(monday), cost(tuesday)) == (1, 2)
    assert monday.subject.pins == {"slowpoke": f"slowpoke @ {repository.at(first)}"}

    elsewhere = Subjects(tmp_path / "another worker", subjects.workspace, subjects.deadline)
    assert cost(elsewhere.build(monday.subject.pins.values())) == 1


def test_a_local_folder_is_pinned_to_its_commit_or_else_to_a_snapshot(subjects, tmp_path):
    repository = Repository(tmp_path)
    commit = repository.commit("First", 1)
    assert commit in subjects.prepare([str(repository.folder)], ()).subject.pins["slowpoke"]
    repository.write(2)
    edited = subjects.prepare([str(repository.folder)], ())
    assert subjects.prepare([str(repository.folder)], ()).subject == edited.subject
    repository.write(3)
    assert cost(subjects.prepare([str(repository.folder)], ())) == 3
    assert cost(subjects.build(edited.subject.pins.values())) == 2


def test_what_will_not_build_gives_the_resolver_s_message(subjects):
    with pytest.raises(WillNotBuild, match=r"No solution found.*joblib==1\.5\.3"):
        subjects.prepare(["joblib==1.5.3", "joblib==1.4.2"], ())


def test_bytecode_is_made_for_all_but_tests_and_runs_no_start_up_hook(subjects, tmp_path):
    ran = tmp_path / "ran"
    site = subjects.prepare([], ()).site_packages
    files = {"tool/fast.py": "", "tool/template.py": "{% if", "tool/tests/test_fast.py": ""}
    for name, text in (files | {"hook.pth": f"import os; os.mkdir({str(ran)!r})"}).items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text)
    subjects._compile_bytecode(site.parents[2])
    assert ([each.name.partition(".")[0] for each in site.glob("tool/**/*.pyc")], ran.exists()) == (["fast"], False)
