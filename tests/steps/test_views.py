"""The views that draw steps, in a browser."""

import re

import pytest
from playwright.sync_api import expect

from nightbench.model.errors import NightbenchError
from nightbench.model.sweep import SweepRequest
from nightbench.night.report import write_report
from nightbench.operations.sweep import next_batch
from nightbench.publishing.sweeps import SweepReporter
from nightbench.store import keys
from tests.browser import faults, open_page
from tests.made_up import make_result, make_run, store_night
from tests.publishing.reading import PHONE, chart, lines, query, rows, visit
from tests.steps.project import REPORTS, data


def report(context, nights):
    """Each night is a day and its values. Returns the runs."""
    runs = [store_night(context.store, day, values) for day, values in nights]
    write_report(context, runs[-1])
    return runs


def id_of(benchmark):
    return next(each["id"] for each in data("catalog")["series"] if each["benchmark"] == benchmark)


def test_a_sweep_has_a_page_and_its_steps_are_marked_between_levels_on_an_axis_of_commits(project, page):
    for cost in (20, 20, 60):
        project.change(work=cost)
    project.commit("Broken", "exit 9")
    project.change(work=60)
    project.sweep()
    visit(page, "index.html")
    page.click("nav >> text=Sweeps")
    rows(page, "main").get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("finished")
    expect(rows(page)).to_have_text([re.compile("tool work.*3× worse.*“Change 2”.*sweep")])
    expect(rows(page, "#skipped")).to_have_text([re.compile("“Broken”")])
    assert faults(page) == []

    page.locator(".graphs a").click()
    assert lines(page) == [pytest.approx([20, 20, 60, 60])]
    names = chart(
        page, "Object.fromEntries(chart.layout.xaxis.tickvals.map((x, n) => [x, chart.layout.xaxis.ticktext[n]]))"
    )
    assert names["2"].startswith(f"{project.commits[2][:10]} “Change 2”")
    assert chart(page, "chart.data.filter((e) => e.meta === 'steps').map((e) => [e.name, e.x])") == [
        ["worse, in a sweep", [2]]
    ]
    shape, *levels = chart(page, "chart.data.filter((e) => e.meta === 'levels').flatMap((e) => [e.line.shape, ...e.y])")
    assert (shape, levels) == ("hv", pytest.approx([20, 60, 60]))
    page.get_by_label("Axis").select_option("")
    page.wait_for_function("document.querySelector('.chart').layout.xaxis.type === 'date'")


def test_a_sweep_s_page_shows_its_progress_and_then_its_failure(project, page, context, monkeypatch):
    for cost in (20, 60):
        project.change(work=cost)
    show, seen = SweepReporter.show, []

    def look_and_fail(reporter, state):
        show(reporter, state)
        visit(page, f"sweeps/{state.sweep.id}.html")
        seen.append(page.inner_text("main"))
        raise NightbenchError("The <b>disk</b> is full")

    monkeypatch.setattr(SweepReporter, "show", look_and_fail)
    with pytest.raises(NightbenchError):
        next_batch(context.open(), SweepRequest(suite="tool", commits="main"))
    assert re.search("running.*0 of 2 revisions measured", seen[0], re.DOTALL)
    page.reload()
    expect(page.locator("h1")).to_contain_text("failed")
    expect(page.locator(".warning")).to_have_text("The <b>disk</b> is full")


def test_a_suite_s_change_column_has_no_step_of_an_earlier_release_and_sorts_empty_cells_last(project, page):
    for cost in (60, 20, 20):
        project.change(a=10, b=cost, c=10)
    project.sweep()
    project.change(a=10, b=20, c=30)
    visit(page, f"{project.night().run}/suite-tool.html")
    cells = page.locator("[data-steps-of]")
    expect(cells).to_have_text(["–", "–", re.compile("3× worse.*“Change 3”")])
    for _ in "up", "down":
        page.locator("#measurements ~ .scroll").first.get_by_role("button", name="Change").click()
        expect(cells).to_have_text([re.compile("3×"), "–", "–"])


def test_a_step_that_is_too_new_says_so(context, page):
    report(context, [(day, {"a": 2 if day == 14 else 1 + day % 3 / 200}) for day in range(15)])
    visit(page, "changes.html")
    expect(rows(page)).to_have_text([re.compile("not settled.*too new to tell")])
    expect(page.locator("#sum")).to_contain_text("0 steps in judged series")


def test_the_usual_period_hides_not_all_steps_and_a_link_keeps_its_period(context, page):
    report(context, [(30 * month, {"a": 1 if month < 8 else 2}) for month in range(20)])
    visit(page, "changes.html")
    expect(rows(page)).to_have_count(1)
    link = page.url
    assert (query(page)["from"], query(page)["to"]) == ("2026-01-01", "2027-07-25")
    report(context, [(600 + day, {"a": 5}) for day in range(8)])
    page.goto(link)
    expect(rows(page)).to_have_text([re.compile("2× worse")])


def test_the_grid_has_every_graph_and_a_benchmark_is_plotted_against_its_parameter(context, page):
    costs = {f"sort({size}, '{kind}')": size * each for size in (1, 10, 100) for kind, each in (("a", 0.1), ("b", 0.2))}
    report(context, [(day, costs | {"alone": 1}) for day in range(3)])
    visit(page, "index.html")
    page.locator(".cards h3 a").click()
    expect(page.locator(".graphs svg")).to_have_count(7)
    page.locator(".graphs a", has_text="sort(10, 'b')").click()
    page.wait_for_selector(".plot .trace")
    drawn = page.locator(".plot").evaluate("plot => plot.data.map((each) => [each.name, each.x, each.y])")
    assert drawn == [["b", [1, 10, 100], pytest.approx([0.2, 2, 20])], ["a", [1, 10, 100], pytest.approx([0.1, 1, 10])]]
    assert faults(page) == []
    page.locator("select[name=parameter]").select_option("parameter 2")
    page.wait_for_function("document.querySelector('.plot').data.length === 3")
    page.locator(".graphs a", has_text="alone").click()
    expect(page.locator("#parameters")).to_be_hidden()


def test_compare_pairs_each_suite_with_its_own_run_before(context, page):
    runs = []
    for day in range(20):
        runs.append(run := make_run(day, suites=(suite := "ab"[day % 2],)))
        context.store.put(keys.run_record(run.id), run)
        context.store.put_result(make_result(run, {"x": 3 if day >= 10 else 1}, suite=suite))
    write_report(context, runs[-1])
    visit(page, "compare.html")
    expect(page.locator("#sum")).to_have_text("2 cases are on both sides. Across a step: 0 worse, 0 better.")
    visit(page, f"compare.html?head={runs[10].id}")
    expect(rows(page)).to_have_text([re.compile("a x time.*3× worse")])
    visit(page, f"compare.html?head={runs[0].id}")
    expect(page.locator("#sum")).to_contain_text("nothing before them")
    visit(page, "changes.html?suite=b")
    page.get_by_role("link", name="Its two ends side by side").click()
    expect(rows(page)).to_have_text([re.compile("b x time.*3× worse")])


def test_a_phone_is_not_told_to_hold_shift_and_its_tables_name_their_cells(context):
    report(context, [(day, {"a": 1 if day < 8 else 2}) for day in range(16)])
    with open_page(viewport=PHONE, has_touch=True, is_mobile=True) as (page, errors):
        visit(page, f"series/index.html?s={id_of('a')}")
        cells = page.locator("#details .stacked td")
        expect(cells).to_have_count(5)
        names = cells.evaluate_all("all => all.map((each) => getComputedStyle(each, '::before').content)")
        assert [each.strip('" ') for each in names] == ["Change", "Values", "Date", "Cause", "Evidence"]
        assert ("Shift" in page.inner_text("main"), "Tap a point" in page.inner_text("main")) == (False, True)
    assert errors == []


def test_the_steps_are_the_same_without_the_cache_of_the_nights(project):
    for cost in (20, 60, 60, 60, 60, 20):
        project.change(work=cost)
        project.night()
    cached = data("steps")["series"]
    (REPORTS / "steps.json").write_text("damaged")
    project.night()
    assert data("steps")["series"] == cached != {}
