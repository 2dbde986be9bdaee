"""The site in a browser, from a folder."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nightbench.report.site import page as drawn_page
from nightbench.settings import load_settings
from nightbench.settings.context import Context
from nightbench.suites.trace.backfill.results import write_comparison
from tests.browser import faults, open_page
from tests.experiments.test_sweep import Tool
from tests.publishing.reading import PHONE, chart, lines, query, rows, visit
from tests.publishing.story import HOSTILE, every_page, tell


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    home = tmp_path_factory.mktemp("story")
    return home, tell(Context.open(load_settings({"NIGHTBENCH_HOME": str(home)})))


@pytest.fixture
def story(told, tmp_path):
    shutil.copytree(told[0], tmp_path / ".nightbench")
    return told[1]


def test_the_clusters_tab_comes_with_the_first_backfill_also_on_earlier_nights(story, page):
    visit(page, f"{story.summary.run}/index.html")
    page.evaluate("addTabs()")
    assert "Clusters" not in page.inner_text("nav")
    write_comparison(Context.open().store)
    page.reload()
    page.click("nav >> text=Clusters")
    expect(page.locator("nav [aria-current]")).to_have_text("Clusters")
    assert faults(page) == []


@pytest.mark.parametrize(("viewport", "scheme"), [(PHONE, "dark"), ({"width": 1280, "height": 800}, "light")])
def test_every_page_fits_is_accessible_and_loads_nothing_from_elsewhere(story, viewport, scheme):
    with open_page(viewport=viewport, color_scheme=scheme) as (page, errors):
        page.on("request", lambda asked: asked.url.startswith(("file:", "data:")) or errors.append(asked.url))
        for path, ready in every_page(story).items():
            visit(page, path)
            page.wait_for_selector(ready)
            assert faults(page) == [], path
            assert HOSTILE in page.inner_text("main") or path.startswith("series/index.html?s"), path
            assert not page.locator("main b, main img:not(figure img)").count()
        visit(page, f"{story.summary.run}/suite-demo.html")
        is_inverted = "invert" in page.locator("figure img").first.evaluate("each => getComputedStyle(each).filter")
        assert is_inverted == (scheme == "dark")
    assert errors == []


def test_the_front_page_has_the_verdict_the_findings_the_nights_and_the_trends(story, page):
    visit(page, "index.html")
    expect(page.locator(".verdict")).to_contain_text(story.summary.headline)
    expect(page.locator(".key")).to_have_text("29 series are judged by history alone")
    assert (rows(page, "main").count(), page.locator("td .spark").count()) == (2, 2)
    assert [page.locator(f".strip .{each}").count() for each in ("regressed", "excluded")] == [3, 1]
    card = page.locator(".cards article").first
    worse = re.search(r"([\d.]+)% worse than on 2026-01-01", card.inner_text())[1]
    assert float(worse) == pytest.approx(100 * (6 ** (1 / 14) - 1), abs=1)
    card.locator(".history").hover(position={"x": 1, "y": 30})
    expect(card.locator("output")).to_have_text("2026-01-01 02:00: 100 %")
    page.locator(".strip a").last.click()
    expect(page.locator(".cards .history")).to_have_count(3)


def test_the_explorer_searches_overlays_and_zooms_and_its_address_holds_the_view(story, page):
    visit(page, "series/index.html")
    page.get_by_label("Search").fill("LOAD demo")
    page.get_by_label("Metric").select_option("time")
    expect(rows(page)).to_have_count(2)
    page.locator("select[name=suite]").select_option("demo")
    rows(page).get_by_role("link", name="load").click()
    (line,) = lines(page)
    assert (len(line), round(line[0]), round(line[-1])) == (19, 20, 60)
    marks = chart(page, "Object.fromEntries(chart.data.filter((e) => e.name).map((e) => [e.name, e.x.length]))")
    assert marks == {"version change": 5, "excluded night": 1, "worse": 1}
    assert chart(page, "[chart.layout.xaxis.type, chart.data.some((each) => each.error_y?.visible)]") == ["date", True]

    page.get_by_role("button", name="Overlay demo.py313").click()
    page.get_by_label("Log scale").check()
    page.wait_for_function("document.querySelector('.chart').layout.yaxis.type === 'log'")
    box = page.locator(".nsewdrag").first.bounding_box()

    def drag(start, end):
        before = page.url
        page.mouse.move(box["x"] + start * box["width"], box["y"] + box["height"] / 2)
        page.mouse.down()
        page.mouse.move(box["x"] + end * box["width"], box["y"] + box["height"] / 2, steps=5)
        page.mouse.up()
        page.wait_for_function("before => location.href !== before", arg=before)
        return query(page)

    zoomed = drag(0.5, 0.9)
    assert "2026-01-09" < zoomed["from"] < zoomed["to"] < "2026-01-20"
    page.get_by_role("button", name="Pan").click()
    panned = drag(0.3, 0.6)
    assert panned["from"] < zoomed["from"]

    page.get_by_role("button", name="Copy link").click()
    page.goto(page.get_by_label("The link to this view").input_value())
    assert [round(each[0]) for each in lines(page)] == [20, 16]
    assert chart(page, "[chart.layout.yaxis.type, ...chart.layout.xaxis.range]") == [
        "log",
        panned["from"],
        panned["to"],
    ]
    expect(rows(page)).to_have_count(1)


def test_hostile_names_stay_text_in_a_chart(story, page):
    visit(page, f"series/index.html?s={story.series[HOSTILE]},{story.series['load']}")
    said = []
    for trace, point in (("each.meta === 'values'", 3), ("each.name === 'version change'", 2)):
        where = f"{{curveNumber: chart.data.findIndex((each) => {trace}), pointNumber: {point}}}"
        chart(page, f"Plotly.Fx.hover(chart, [{where}], ['xy', 'xy2'])")
        expect(page.locator(".hovertext")).to_contain_text("<b>x</b>")
        said.append("".join(page.locator(".hovertext").text_content().split()))
        assert not page.locator(".hovertext tspan:not(.line), .chart a[href]").count()
        chart(page, "Plotly.Fx.unhover(chart)")
    assert all("".join(HOSTILE.split()) in each for each in said), said


def test_the_changes_of_a_period_are_listed_by_size_with_their_causes(story, page):
    visit(page, "changes.html")
    expect(rows(page)).to_have_count(5)
    expect(rows(page).first).to_have_text(re.compile(r"demo load time.*3× worse.*lib 1.2 → 1.3.*experiment"))
    expect(rows(page).filter(has_text="server")).to_have_text(re.compile(r"stand-in.*better.*No version changed"))
    page.get_by_label("To", exact=True).fill("2026-01-08")
    expect(rows(page)).to_have_text([re.compile(r"demo dump time.*worse.*lib 1.0 → 1.1.*resolved")])
    page.reload()
    page.get_by_role("link", name="Its two ends side by side").click()
    expect(page.locator("#sum")).to_contain_text("1 worse, 0 better")
    assert (query(page)["base"], query(page)["head"]) == tuple(f"until:{story.runs[at].id}" for at in (0, 7))


def test_two_nights_or_two_variants_stand_side_by_side_with_the_versions_that_differ(story, page):
    visit(page, "compare.html")
    expect(rows(page).first).to_contain_text(HOSTILE)
    expect(rows(page, "#versions").first).to_have_text("libdemo1.31.4")
    page.locator("[name=base_suite]").select_option("demo@bench")
    page.locator("[name=head_suite]").select_option("demo.py313@bench")
    expect(page.locator("#sum")).to_have_text("14 cases are on both sides. Beyond the noise: 0 worse, 13 better.")
    page.reload()
    expect(rows(page, "#versions")).to_have_text(["runtime3.123.13"])
    rows(page).first.get_by_role("link").click()
    assert len(lines(page)) == 2


def test_a_finding_has_a_page_with_its_evidence_also_after_it_has_closed(story, page):
    visit(page, f"finding.html?id={story.findings['dump']}")
    assert max(lines(page)[0]) == pytest.approx(75, rel=0.03)
    expect(page.locator("#finding .state[data-finding]")).to_have_text("resolved")
    expect(page.locator("dl")).to_have_text(re.compile("side by side with its reference.*lib 1.0 → 1.1", re.DOTALL))
    expect(page.locator(".timeline li")).to_have_text([re.compile("Confirmed"), re.compile("Back at its baseline")])
    visit(page, f"finding.html?id={story.findings[HOSTILE]}")
    page.locator("iframe").scroll_into_view_if_needed()
    expect(page.frame_locator("iframe").locator("g.frame", has_text="parse")).to_be_visible()
    for path in ("finding.html?id=constructor", "series/index.html?s=none", "compare.html?head=none"):
        visit(page, path)
        expect(page.get_by_role("alert")).to_contain_text(re.compile("(has|is) no "))


def test_after_a_decision_no_page_contradicts_it(story, page, cli):
    run, load = story.summary.run, story.findings["load"]
    assert cli("findings", "accept", load, "--why", "<i>It is worth it</i>").returncode == 0
    assert cli("findings", "ack", story.findings[HOSTILE]).returncode == 0
    for path, ready in every_page(story).items():
        visit(page, path)
        page.wait_for_selector(ready)
        if path != "nights.html":
            expect(page.locator(":is(h1, h2, h3, td, p:not(.legend)) .state:is(.confirmed, .regressed)")).to_have_count(
                0
            )
    visit(page, f"{run}/index.html")
    expect(page.locator("h1")).to_contain_text(re.compile("regressed, since (accepted|acknowledged) or ac"))
    expect(page.locator(f"[data-decision='{load}']")).to_contain_text("<i>It is worth it</i>")
    assert cli("exclude", run).returncode == 0
    page.reload()
    expect(page.locator("main")).to_contain_text("This night has been excluded")


def test_a_suite_s_page_agrees_with_the_message_and_is_not_ok_above_a_regression(story, page, cli):
    visit(page, f"{story.summary.run}/suite-demo.html")
    expect(page.locator("h1")).to_have_text("demo regressed")
    message = Path(f".nightbench/store/reports/{story.summary.run}/message.txt").read_text()
    table = page.locator("#measurements ~ .scroll table").first
    for name in ("load", HOSTILE):
        change = table.locator("tr", has_text=name).first.locator(".delta").inner_text().split()[0]
        assert f"demo {name} time {change}\n" in message
    table.get_by_role("button", name="Median").click()
    expect(table.locator("tr:has(td)").first).to_contain_text("parse-0")
    page.get_by_role("searchbox").first.fill("parse-3")
    expect(table.locator("tr:visible")).to_have_count(2)
    visit(page, f"{story.summary.run}/suite-demo.py313.html")
    expect(page.locator("h1")).to_have_text("demo.py313 ok")


def test_the_addresses_of_earlier_versions_lead_to_their_content(story, page):
    path, content = drawn_page(f"series/{story.series['load']}.html", "notice.html", title="Stale", text="")
    Path(".nightbench/store/reports", path).write_bytes(content)
    visit(page, path)
    expect(page.locator("h1")).to_have_text("demo load time")
    visit(page, f"findings.html#{story.findings['load']}")
    expect(page.locator("h1")).to_have_text("demo load time 3×")


def test_a_sweep_s_graphs_and_steps_are_on_the_site_before_any_night(page, cli, configure, tmp_path):
    commits = Tool(tmp_path, "tool").commits([1, 1, 2])
    configure('[suites.tool]\nrepo = "tool"\ncommand = "sh report.sh {result}"\nenv = {CALLS = "/dev/null"}')
    page.goto(cli("sweep", "tool", "--commits", "main").stdout.rpartition("Graphs: ")[2].strip())
    page.locator(".graphs a", has_text="work").click()
    assert lines(page) == [[1, 1, 2]]
    expect(rows(page, "#details")).to_have_text([re.compile(f"2× worse.*{commits[2][:10]} “Change 2”.*experiment")])
    visit(page, "index.html")
    expect(page.locator(".cards")).to_contain_text("41.4% worse")
