"""The dashboard in Chromium, beside a Streamlit page with one button."""

import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Locator, Page, sync_playwright

from bench.data import Row
from bench.year.processes import Server, dashboard, serving
from rejoinder import Desk, tasks
from rejoinder.social.predrafting import TOP

PAUSE_MS, READING_MS = 250, 1000
STEPS = 20
# Drawn: the title is there, the script has ended, nothing is stale or a placeholder, each chart has
# its marks, and a frame has been painted since.
WATCH = """title => { window.drawn = new Promise(done => {
  let clicked = performance.now()
  addEventListener("click", event => clicked = event.timeStamp, {capture: true, once: true})
  const all = selector => [...document.querySelectorAll(selector)]
  const inbox = () => all(".st-key-inbox *").find(each => each.shadowRoot)?.shadowRoot
  const ready = () => (title == "Inbox" ? inbox()?.querySelector(".inbox[data-open]")
      : all("h1").some(each => each.textContent.trim() == title))
    && all("[data-test-script-state=notRunning]").length
    && !all("[data-stale=true], [data-testid=stSkeleton]").length
    && all("[data-testid=stVegaLiteChart]").every(each => each.querySelector("svg, canvas"))
  const look = () => ready()
    ? setTimeout(() => done(performance.now() - clicked)) : requestAnimationFrame(look)
  requestAnimationFrame(look)
}) }"""
# From just before the key to the frame after the one that shows another post.
NEXT_POST = """() => { window.drawn = new Promise(done => {
  const host = [...document.querySelectorAll(".st-key-inbox *")].find(each => each.shadowRoot)
  const inbox = host.shadowRoot.querySelector(".inbox"), before = inbox.dataset.open
  const started = performance.now()
  const look = () => ![before, ""].includes(inbox.dataset.open)
    ? setTimeout(() => done(performance.now() - started)) : requestAnimationFrame(look)
  requestAnimationFrame(look)
}) }"""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def pages(browser: Browser, desk: Desk, rounds: int) -> Row:
    """Milliseconds from a click in the menu. A first round, which loads code, is kept apart."""
    times: dict[str, list[float]] = defaultdict(list)
    with ThreadPoolExecutor(1) as beside:  # this thread has Playwright's event loop
        beside.submit(_draft_from_notes, desk).result()
    with (
        _plain("one_button") as button,
        _plain("one_button_pages") as menu,
        dashboard(desk) as ours,
    ):
        pressed, walked = _open(browser, button, "Presses: 0"), _open(browser, menu, "PageA")
        page = _open(browser, ours, "Inbox")
        _wait_until_quiet(ours)
        steps = list(zip(_menu(page), _menu(walked), strict=True))
        for (title, link), (plain_title, plain_link) in [*steps[1:], steps[0]] * (rounds + 1):
            press, presses = pressed.get_by_text("Press", exact=True), len(times["press"]) + 1
            times["press"].append(_click(pressed, press, f"Presses: {presses}"))
            times["change"].append(_click(walked, plain_link, plain_title))
            times[title].append(_click(page, link, title))
    press_ms, change_ms = median(times.pop("press")), median(times.pop("change"))
    return {"pressMs": round(press_ms), "changeOfPageMs": round(change_ms)} | {
        title: {
            "ms": round(median(rest)),
            "ofAChange": round(median(rest) / change_ms, 1),
            "ofAPress": round(median(rest) / press_ms, 1),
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
            seconds(lambda: _plain("one_button"), "Presses: 0"),
            seconds(lambda: dashboard(desk), "Inbox"),
        )
        for _ in range(rounds)
    ]
    plain, ours = map(median, zip(*pairs, strict=True))
    return {"seconds": round(ours, 2), "baseline": round(plain, 2), "ratio": round(ours / plain, 2)}


def drafted_ahead(browser: Browser, desk: Desk) -> Row:
    """The time to the next post, by J and by dismissing. Also the dashboard's memory."""
    profile_id, opened, waits = desk.profiles.find().id, [], 0
    top = [each.opportunity.id for each in desk.inbox.find(profile_id).posts[:TOP]]
    with dashboard(desk, draft_after_poll=True) as server:
        while not all(map(desk.drafts.versions, top)):
            time.sleep(0.5)
        page = _open(browser, server, "Inbox")
        _, *others = _menu(page)
        _wait_until_quiet(server)
        for number in range(STEPS):
            runs = desk.telemetry.runs(profile_id, example=False)
            filled = page.get_by_role("textbox", name="Reply", exact=True).input_value()
            if page.locator(".inbox").get_attribute("data-open") in top:
                waits += not filled or desk.telemetry.runs(profile_id, example=False) > runs
            page.wait_for_timeout(READING_MS)
            page.evaluate(NEXT_POST)
            page.keyboard.press("j" if number < STEPS / 2 else "d")
            opened.append(page.evaluate("window.drawn"))
        post = desk.inbox.paste(profile_id, "Does beer keep better in cans or in bottles?")
        tasks.draft.submit(desk, post.id)
        while not desk.drafts.versions(post.id):
            time.sleep(0.1)
        memory = {"dailyMegabytes": server.megabytes}
        for title, link in others:
            _click(page, link, title)
        memory["everyPageMegabytes"] = server.megabytes
        page.close()
    next_post = {"median": round(median(opened)), "slowest": round(max(opened))}
    return {"waitsForAModel": waits, "nextPostMs": next_post} | memory


def _draft_from_notes(desk: Desk) -> None:
    """So that the inbox has all its parts."""
    ranked = desk.inbox.find(desk.profiles.find().id).posts
    drafts = (desk.drafting.draft(each.opportunity.id) for each in ranked)
    next(draft for draft in drafts if draft.metadata.citations)


def _plain(name: str) -> AbstractContextManager[Server]:
    script = str(Path(__file__).with_name(f"{name}.py"))
    flags = ("--server.headless=true", "--server.address=127.0.0.1", "--logger.level=error")
    quiet = "--browser.gatherUsageStats=false"
    return serving(
        [sys.executable, "-m", "streamlit", "run", script, *flags, quiet, "--server.port"]
    )


def _menu(page: Page) -> list[tuple[str, Locator]]:
    links = page.get_by_test_id("stSidebarNav").get_by_role("link").all()
    return [(link.inner_text().split()[-1], link) for link in links]


def _wait_until_quiet(server: Server) -> None:
    """Models load behind the first page."""
    time.sleep(3)
    while server.process.cpu_percent(1) > 15:
        pass


def _open(browser: Browser, server: Server, title: str) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    if cookie := server.cookie:
        page.context.add_cookies([{"name": cookie.name, "value": cookie.value, "url": server.url}])
    page.goto(server.url, wait_until="commit")
    page.evaluate(WATCH, title)
    page.evaluate("window.drawn")
    return page


def _click(page: Page, target: Locator, title: str) -> float:
    page.wait_for_timeout(PAUSE_MS)
    page.evaluate(WATCH, title)
    target.click()
    return float(page.evaluate("window.drawn"))
