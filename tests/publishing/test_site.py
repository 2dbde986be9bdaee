import json
import re
from urllib.parse import unquote, urlsplit

import jsonschema
import pytest

from nightbench.findings.triage import decide
from nightbench.model.measurement import TIME, Measurement, Metric, Target
from nightbench.night.analyse import analyse
from nightbench.night.report import write_report
from nightbench.report.plots import distinct_labels
from nightbench.report.site_data import content_of
from nightbench.report.trends import trends
from nightbench.store.index import load_history
from tests.made_up import store_night


@pytest.fixture
def reports(tmp_path):
    return tmp_path / ".nightbench/store/reports"


@pytest.mark.parametrize("kind", ["quiet", "regressed", "failed"])
def test_the_summary_fits_its_schema_and_every_link_is_relative_and_alive(report_of, reports, kind):
    summary = report_of(kind)[1]
    stored = json.loads((reports / "latest.json").read_text())
    jsonschema.validate(stored, json.loads((reports / "summary.schema.json").read_text()))
    assert (stored["run"], stored["verdict"]) == (summary.run, kind.replace("quiet", "ok"))

    pages = [page for page in reports.rglob("*.html") if page.name != "message.html"]
    links = [
        (page, urlsplit(link))
        for page in pages
        for link in re.findall(r'(?:href|src)="(?!data:)([^"]+)"', page.read_text())
    ]
    assert len(links) > 100
    assert [link for _, link in links if link.scheme or link.netloc or link.path.startswith("/")] == []
    assert [link.path for page, link in links if not (page.parent / unquote(link.path)).exists()] == []


def test_the_latest_profile_stands_beside_the_first(report_of, reports):
    summary = report_of("quiet")[1]
    page = (reports / summary.run / "suite-demo.html").read_text()
    assert re.findall(r'<iframe src="demo/([^"]+)"', page) == ["p.svg", "p-first.svg"]
    assert "First recorded</a>, 2026-01-01" in page


def test_every_page_that_shows_a_stand_in_s_figures_labels_them(context, reports):
    found = Measurement(benchmark="get", metric=TIME, samples=[1], target=Target(name="x", label="stand-in"))
    summary = write_report(context, store_night(context.store, 0, {}, measurements=[found]))
    assert summary.suites["demo"].labels == ("stand-in",)
    unlabelled = [
        page.name for page in reports.rglob("*.html") if not re.search("stand-in|<noscript>", page.read_text())
    ]
    assert sorted(unlabelled) == ["findings.html"]  # there is no finding


def test_a_new_testbed_and_a_short_history_are_said(context):
    store_night(context.store, 0, {"a": 1})
    summary = write_report(context, store_night(context.store, 1, {"a": 9}, testbed="other"))
    suite = summary.suites["demo"]
    assert (suite.earlier_testbed, suite.readings[0].standing, summary.has_news) == (
        "bench",
        "not enough history",
        True,
    )


def test_a_trend_is_the_geometric_mean_and_a_series_that_starts_or_skips_a_run_moves_nothing(context):
    rate = Metric(name="rate", unit="tasks/s", better="higher")
    for day, (times, tasks) in enumerate([({"a": 1}, 8), ({"a": 8, "b": 5}, 4), ({"b": 5}, 4), ({"a": 1, "b": 5}, 4)]):
        found = [Measurement(benchmark=name, metric=TIME, samples=[each]) for name, each in times.items()]
        found += [
            Measurement(benchmark="c", metric=rate, samples=[tasks]),
            Measurement(benchmark="shown only", metric=TIME.but(alerts=False), samples=[100**day]),
        ]
        store_night(context.store, day, {}, measurements=found)
    assert trends(load_history(context.store))["demo"].track.values == pytest.approx([1, 4, 4, 2])


def test_the_number_of_files_does_not_grow_with_the_series(context, reports):
    write_report(context, store_night(context.store, 0, {"a": 1, "b": 1}))
    few = len([each for each in reports.rglob("*.*") if each.relative_to(reports).parts[0][0] != "2"])
    write_report(context, store_night(context.store, 1, {f"case-{number}": 1 for number in range(300)}))
    assert len([each for each in reports.rglob("*.*") if each.relative_to(reports).parts[0][0] != "2"]) == few


def test_a_finding_keeps_its_page_after_the_ledger_has_dropped_it_and_after_that_file_is_damaged(report_of, reports):
    context, summary = report_of("regressed")
    (finding,) = summary.findings
    decide(context.store, "accept", finding.id, who="tester", why="It is worth it")
    for day in (13, 200, 201):
        run = store_night(context.store, day, {"load": 0.25}, versions={"lib": "2"})
        ledger = analyse(context, run)
        write_report(context, run)
        (file,) = (each for each in reports.glob("data/finding-pages-*") if finding.id in each.read_text())
        page = content_of(file.read_bytes())[finding.id]
        assert (page["state"]["label"], "It is worth it" in page["html"]) == ("accepted", True)
        if day == 200:
            file.write_text("damaged")
    assert ledger.findings == ()


def test_long_labels_are_cut_where_they_are_alike():
    names = [f"{'a' * 60}[{kind}]{'z' * 60}" for kind in ("json", "yaml")]
    labels = distinct_labels([*names, "short", "b" * 90, "short"])
    assert ["json" in labels[0], "yaml" in labels[1], len(set(labels))] == [True, True, 5]
    assert max(map(len, labels)) <= 48
