"""Reads the site of the folder store in a browser."""

from pathlib import Path
from urllib.parse import parse_qs, urlsplit

PHONE = {"width": 390, "height": 800}


def visit(page, path):
    page.goto(f"{Path('.nightbench/store/reports').absolute().as_uri()}/{path}")


def query(page):
    return {name: values[0] for name, values in parse_qs(urlsplit(page.url).query).items()}


def chart(page, expression):
    page.wait_for_selector(".chart .scatterlayer .trace")
    return page.locator(".chart").evaluate(f"chart => {expression}")


def lines(page):
    return chart(page, "chart.data.filter((each) => each.meta === 'values').map((each) => each.y)")


def rows(page, inside="#list"):
    return page.locator(f"{inside} tr:has(td)")
