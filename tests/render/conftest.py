"""A real browser to open reports in."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None and not os.environ.get("CI"):
        pytest.skip("Chromium is not on the PATH")
    assert program, "CI must have Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and fails if it logs anything or asks for anything."""
    noise = []

    def opened(result, width=375, **options):
        result.to_html(tmp_path / "report.html")
        assert (tmp_path / "report.html").stat().st_size < 500_000
        page = browser.new_page(viewport={"width": width, "height": 700}, **options)
        page.on("console", lambda message: noise.append(message.text))
        page.on("pageerror", noise.append)
        page.on("request", lambda request: request.is_navigation_request() or noise.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert noise == []
