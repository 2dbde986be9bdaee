"""The words on the plots' axes."""

import pytest

from nightbench import charts
from nightbench.report.plots import shift_plot, suite_plots
from nightbench.store.index import load_history
from tests.findings.team import Team
from tests.made_up import make_result, make_run


@pytest.fixture
def drawn(monkeypatch):
    """The axes of each plot, as they were when it was rendered."""
    found, render = [], charts.render

    def keep(figure, **options):
        png = render(figure, **options)
        (axes,) = figure.axes
        found.extend(
            (each.get_label_text(), [*map(text_of, each.get_ticklabels())]) for each in (axes.xaxis, axes.yaxis)
        )
        return png

    def text_of(label):
        return label.get_text()

    monkeypatch.setattr(charts, "render", keep)
    return found


def are_numbers(labels):
    return len(labels) > 1 and all(each.strip("−0123456789.,") == "" for each in labels)


@pytest.mark.parametrize(("seconds", "label"), [((100, 200), "time (min);"), ((0.001, 200), "time (ms), log scale;")])
def test_an_axis_of_samples_has_one_unit(drawn, seconds, label):
    list(suite_plots(make_result(make_run(0), dict(zip("ab", seconds, strict=True)))))
    name, ticks = drawn[0]
    assert name.startswith(label)
    assert are_numbers(ticks), ticks


def test_the_mail_s_plot_has_one_unit_and_a_date_with_its_year(context, drawn):
    shift = Team(context).regress().worst
    shift_plot(load_history(context.store).tracks[shift.series.id], shift)
    (_, dates), (unit, ticks) = drawn
    assert (dates, unit, are_numbers(ticks)) == (["2026-01-01", "this run"], "s", True)
