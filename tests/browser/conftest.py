import re

import pytest
from playwright.sync_api import expect, sync_playwright

from rejoinder.api.auth import cookie_for
from tests.support.loopback import QuietHandler, serving
from tests.support.machine import dashboard, program

expect.set_options(timeout=60_000)
ELSEWHERE = re.compile(r"^(?!http://127\.0\.0\.1:)")
# Chromium would spend a second of each test on its own toolbar. This list replaces Playwright's.
FEATURES_OFF = (
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "InitialWebUI"),
    *("HttpsUpgrades", "MediaRouter", "OptimizationHints", "PaintHolding", "Translate"),
)
FLAGS = ["--disable-gpu", f"--disable-features={','.join(FEATURES_OFF)}"]


@pytest.fixture(scope="package")
def browser():
    """For this folder only: while Playwright is running, its thread can start no other loop."""
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture(autouse=True)
def no_model_unasked(desk):
    """Or this machine's own models would be found, and draft behind each test."""
    with serving(QuietHandler) as nothing:
        desk.configuration.save(draft_when_free=False, server_url=nothing)
        yield


@pytest.fixture
def page(browser, home):
    """Signed in. Fails its test if the page shows a traceback, or calls another address."""
    with browser.new_context(
        viewport={"width": 1280, "height": 900},
        permissions=["clipboard-read", "clipboard-write"],
    ) as context:
        context.add_cookies([cookie_for(home)._asdict() | {"domain": "127.0.0.1", "path": "/"}])
        context.set_default_timeout(60_000)
        page, elsewhere = context.new_page(), []

        def refuse(route):
            elsewhere.append(route.request.url)
            route.abort()

        context.route(ELSEWHERE, refuse)
        page.on("websocket", lambda socket: setattr(page, "socket", socket))
        yield page
        expect(page.get_by_test_id("stException")).to_have_count(0)
    assert elsewhere == []


@pytest.fixture
def url():
    """Ask for this after the fixtures that set variables."""
    with dashboard() as url:
        yield url
