"""The dashboard in Chromium, beside a Streamlit page with one button."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from bench.data import Row
from bench.year.processes import Server, dashboard, serving
from rejoinder import Desk
from rejoinder.inbox.ahead import TOP

ONE_BUTTON = [
    *(sys.executable, "-m", "streamlit", "run", str(Path(__file__).with_name("one_button.py"))),
    *("--server.headless=true", "--server.address=127.0.0.1", "--browser.gatherUsageStats=false"),
    "--server.port",
]
PAUSE_MS = 400  # between clicks, as a quick reader makes
# Drawn: the title is there, the script has ended, nothing is stale or a placeholder, each chart has
# its marks, and a frame has been painted since.
WATCH = """title => { window.drawn = new Promise(done => {
  let clicked = performance.now()
  addEventListener("click", event => clicked = event.timeStamp, {capture: true, once: true})
  const all = selector => [...document.querySelectorAll(selector)]
  const ready = () => all("h1").some(each => each.textContent.trim() == title)
    && all("[data-test-script-state=notRunning]").length
    && !all("[data-stale=true], [data-testid=stSkeleton]").length
    && all("[data-testid=stVegaLiteChart]").every(each => each.querySelector("svg, canvas"))
  const look = () => ready()
    ? setTimeout(() => done(performance.now() - clicked)) : requestAnimationFrame(look)
  requestAnimationFrame(look)
}) }"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def pages(browser: Browser, desk: Desk, rounds: int) -> Row:
    """Milliseconds from a click in the menu. A first round, which loads code, is kept apart."""
    times: dict[str, list[float]] = defaultdict(list)
    with serving(ONE_BUTTON) as plain, dashboard(desk) as ours:
        baseline, page = _open(browser, plain, "Presses: 0"), _open(browser, ours, "Opportunities")
        _wait_until_quiet(ours)
        links = page.get_by_test_id("stSidebarNav").get_by_role("link")
        first, *others = [text.split()[-1] for text in links.all_inner_texts()]
        for title in [*others, first] * (rounds + 1):
            presses = f"Presses: {len(times['baseline']) + 1}"
            times["baseline"].append(
                _click(baseline, baseline.get_by_text("Press", exact=True), presses)
            )
            times[title].append(_click(page, links.filter(has_text=title), title))
        baseline.close()
        page.close()
    usual = median(times.pop("baseline"))
    return {"baselineMs": round(usual)} | {
        title: {
            "ms": round(median(rest)),
            "ratio": round(median(rest) / usual, 2),
            "firstVisitMs": round(first_visit),
        }
        for title, (first_visit, *rest) in times.items()
    }


def start(browser: Browser, desk: Desk, rounds: int) -> Row:
    def seconds(server: Callable[[], AbstractContextManager[Server]], title: str) -> float:
        started = time.perf_counter()
        with server() as running:
            page = _open(browser, running, title)
            took = time.perf_counter() - started
            page.close()
        return took

    pairs = [
        (
            seconds(lambda: serving(ONE_BUTTON), "Presses: 0"),
            seconds(lambda: dashboard(desk), "Opportunities"),
        )
        for _ in range(rounds)
    ]
    plain, ours = map(median, zip(*pairs, strict=True))
    return {"seconds": round(ours, 2), "baseline": round(plain, 2), "ratio": round(ours / plain, 2)}


def drafted_ahead(browser: Browser, desk: Desk) -> Row:
    """Also the dashboard's memory, once it has drafted and shown every page."""
    profile_id, opened, waits = desk.profiles.find().id, [], 0
    top = [each.opportunity.id for each in desk.ranking.listed(profile_id)[:TOP]]
    with dashboard(desk, draft_after_poll=True) as server:
        while not all(map(desk.drafts.versions, top)):
            time.sleep(0.5)
        page = _open(browser, server, "Opportunities")
        links = page.get_by_test_id("stSidebarNav").get_by_role("link")
        for number in range(TOP):
            runs = desk.telemetry.runs(profile_id, example=False)
            opened.append(_click(page, page.get_by_text("Open draft").nth(number), "Drafts"))
            filled = page.get_by_role("textbox", name="Reply", exact=True).input_value()
            waits += not filled or desk.telemetry.runs(profile_id, example=False) > runs
            _click(page, links.first, "Opportunities")
        for link in links.all()[1:]:
            _click(page, link, link.inner_text().split()[-1])
        post = desk.inbox.paste(profile_id, "Does beer keep better in cans or in bottles?")
        desk.background.draft(post.id)
        while not desk.drafts.versions(post.id):
            time.sleep(0.1)
        megabytes = server.megabytes
        page.close()
    return {"waitsForAModel": waits, "openMs": round(median(opened)), "megabytes": megabytes}


def _wait_until_quiet(server: Server) -> None:
    """Models load behind the first page."""
    time.sleep(3)
    while server.process.cpu_percent(1) > 15:
        pass


def _open(browser: Browser, server: Server, title: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.goto(server.url, wait_until="commit")
    page.evaluate(WATCH, title)
    page.evaluate("window.drawn")
    return page


def _click(page: Page, target: Locator, title: str) -> float:
    page.wait_for_timeout(PAUSE_MS)
    page.evaluate(WATCH, title)
    target.click()
    return float(page.evaluate("window.drawn"))
