import pytest
from playwright.sync_api import expect, sync_playwright

from rejoinder.api.auth import cookie_for
from tests.support.machine import dashboard, program

expect.set_options(timeout=60_000)


@pytest.fixture
def page(home):
    """Signed in. Fails its test if the page shows a traceback, or calls another address."""
    chromium = program("chromium", "chromium-browser", "google-chrome")
    # For each test: while Playwright is running, this thread can start no other event loop.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        context = browser.new_context(
            viewport={"width": 1280, "height": 900},
            permissions=["clipboard-read", "clipboard-write"],
        )
        context.add_cookies([cookie_for(home)._asdict() | {"domain": "127.0.0.1", "path": "/"}])
        context.set_default_timeout(60_000)
        page, elsewhere = context.new_page(), []

        def refuse(route):
            elsewhere.append(route.request.url)
            route.abort()

        context.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)
        browser.close()
    assert elsewhere == []


@pytest.fixture
def url():
    """Ask for this after the fixtures that set variables."""
    with dashboard() as url:
        yield url
