"""Real Chromium."""

from contextlib import contextmanager

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.programs import require


@contextmanager
def open_page(**options):
    """Yields a page, and the list of its console errors."""
    program = require("chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        browser = playwright.chromium.launch(executable_path=program, args=quiet)
        page, errors = browser.new_page(**options), []
        page.set_default_timeout(60_000)
        page.on(
            "console",
            lambda said: errors.append(f"{said.text} at {said.location['url']}") if said.type == "error" else None,
        )
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: errors.append(f"A dialog said {dialog.message}"))
        expect.set_options(timeout=60_000)
        yield page, errors
        browser.close()


def faults(frame):
    """What a reader would stumble on: sideways scrolling, a clipped table or plot, and axe-core's serious findings."""
    frame.wait_for_function("!document.querySelector('.faint[role=status]')?.textContent.startsWith('Loading')")
    wide = frame.evaluate("""() => [document.documentElement, ...document.querySelectorAll(".scroll, .chart, figure")]
        .filter((each) => each.scrollWidth > each.clientWidth + 1)
        .map((each) => `too wide: ${each.outerHTML.slice(0, 200)}`)""")
    found = (
        Axe()
        .run(frame, options={"resultTypes": ["violations"], "iframes": False, "preload": False})
        .response["violations"]
    )
    serious = (each for each in found if each["impact"] in ("serious", "critical"))
    return [*wide, *(f"{each['id']}: {each['nodes'][0]['html'][:200]}" for each in serious)]


def log_in(page, airflow, user="admin"):
    page.fill("input[name=username]", user)
    page.fill("input[name=password]", airflow.passwords[user])
    page.click("button[type=submit]")
