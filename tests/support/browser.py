"""Real Chromium."""

import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect, sync_playwright

from tests.support.processes import require

FLAGS = ["--disable-background-networking", "--disable-component-update"]
# Only keeps a failure from hanging.
PATIENCE_MS = 120_000
PHONE = {"width": 390, "height": 800}


def in_a_browser(visit, allowed=None):
    """Runs visit(page), and fails on anything that the page writes to its console.

    `allowed` is a pattern for what a failure that the test brings about will write there.
    """
    chromium = require("chromium", "chromium-browser", "google-chrome")

    def browse():
        with sync_playwright() as playwright:
            page, errors = (
                playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page(),
                [],
            )
            page.set_default_timeout(PATIENCE_MS)
            expect.set_options(timeout=PATIENCE_MS)
            page.on("console", lambda message: errors.append(message.text))
            page.on("pageerror", errors.append)
            visit(page)
            return errors

    # Playwright runs an event loop of its own, so it gets a thread of its own.
    with ThreadPoolExecutor(1) as thread:
        errors = thread.submit(browse).result()
    errors = [error for error in errors if not (allowed and re.search(allowed, str(error)))]
    assert not errors, errors
