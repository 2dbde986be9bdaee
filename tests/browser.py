"""Real Chromium."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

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
        yield page, errors
        browser.close()
