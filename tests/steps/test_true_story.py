"""The list of steps, against what the commits really did."""

import random
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from tests.publishing.reading import rows, visit
from tests.steps.project import data, listed_steps

LEVELS = (10, 20, 30, 60, 100)


def told(step):
    """Its two values in milliseconds, and the number of the commit that it names."""
    named = re.search(r"“Change (\d+)”", step["cause"]) if "no single" not in step["cause"] else None
    return *map(float, re.findall(r"([\d.]+) ms", step["values"])), named and int(named[1])


def test_each_step_has_its_own_values_and_its_own_commit_also_a_recovery_and_after_a_sweep(project):
    for cost in (20, 30, 60, 10):
        project.change(work=cost)
        project.change(work=cost)
        project.night()
    story = [(20, 30, 2), (30, 60, 4), (60, 10, 6)]
    assert [*map(told, listed_steps()["work"])] == story
    assert [each["size"] for each in listed_steps()["work"]] == ["+50.0%", "2×", "−83.3%"]
    project.sweep()
    assert [*map(told, listed_steps()["work"])] == story


def test_an_improvement_s_finding_names_its_commit(project):
    project.change(work=60)
    project.night()
    for cost in (60, 20, 20):
        project.change(work=cost)
    (finding,) = project.night().findings
    assert (finding.kind, [each.title for each in finding.culprits[0].commits]) == ("improvement", ["Change 2"])


def make_history(project, seed):
    """Commits, nights, exclusions and sweeps in a random order. Returns each commit's costs."""
    chance, costs = random.Random(seed), [{"a": 20, "b": 30}]
    project.change(**costs[0])
    project.night()
    for _ in range(6):
        for _ in range(chance.randint(0, 2)):
            moved = {name: chance.choice([costs[0][name], *LEVELS]) for name in "ab" if chance.random() < 0.45}
            costs.append(costs[-1] | moved)
            project.change(**costs[-1])
        project.night()
        if chance.random() < 0.2:
            project.exclude(project.runs[-1])
        if chance.random() < 0.2 and len(costs) > 2:
            project.sweep(f"{chance.choice(project.commits[:-2])}..main")
    project.night()
    return costs


@pytest.mark.parametrize("seed", range(3))
def test_every_value_was_measured_and_each_step_is_listed_once_and_alike_on_every_page(project, page, seed):
    costs = make_history(project, seed)
    real = {
        name: [(old[name], new[name], at) for at, (old, new) in enumerate(pairwise(costs), 1) if old[name] != new[name]]
        for name in "ab"
    }
    for name, steps in listed_steps().items():
        found = [*map(told, steps)]
        # Each starts where the one before it ended, which a step that is missing or listed twice would break.
        ends = [costs[0][name], *(value for step in found for value in step[:2]), costs[-1][name]]
        assert ends[::2] == ends[1::2], (real[name], steps)
        assert set(ends) <= {each[name] for each in costs}
        assert {each[2] for each in found} <= {None, *(each[2] for each in real[name])}
    sweep = project.sweep()
    assert {name: [*map(told, steps)] for name, steps in listed_steps().items()} == real
    assert_that_pages_agree(page, sweep)


def assert_that_pages_agree(page, sweep):
    steps = data("steps")["series"]
    every = [step for own in steps.values() for step in own]

    def assert_shown(found, wanted):
        expect(found).to_have_count(len(wanted))
        texts = found.all_text_contents()
        for step in wanted:
            assert sum(all(step[part] in text for part in ("size", "values", "cause")) for text in texts) >= 1, texts

    for path in ("changes.html", f"sweeps/{sweep.id}.html"):
        visit(page, path)
        assert_shown(rows(page), every)
    for key, own in steps.items():
        visit(page, f"series/index.html?s={key}")
        assert_shown(rows(page, "#details"), own)
    for finding in {step["finding"] for step in every if "finding" in step}:
        visit(page, f"finding.html?id={finding}")
        assert_shown(rows(page, "#steps"), [step for step in every if step.get("finding") == finding])
    for night in {night for step in every for night in step["nights"]}:
        visit(page, f"{night}/suite-tool.html")
        own = [step for step in every if night in step["nights"]]
        for step in own:
            expect(page.locator(".step", has_text=step["cause"]).filter(has_text=step["values"])).not_to_have_count(0)
