from contextlib import contextmanager

from playwright.sync_api import expect


def settle(page):
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def at_rest(page):
    """Until nothing slides or scrolls any more. A spinner never ends, and is not waited for."""
    page.evaluate("""async () => {
        const frame = () => new Promise(requestAnimationFrame);
        const ending = (each) =>
            each.playState === "running" && each.effect.getComputedTiming().endTime < Infinity;
        for (let still = 0; still < 3; await frame())
            still = document.getAnimations().some(ending) ? 0 : still + 1;
    }""")


@contextmanager
def sending(page, *texts):
    """Until the browser has told the server these: a live box does so after a pause in typing."""
    with page.socket.expect_event("framesent", lambda sent: all(t.encode() in sent for t in texts)):
        yield
    settle(page)


def open_page(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
    expect(page.get_by_role("heading", name=name, level=1)).to_be_visible()
    settle(page)


def button(page, name):
    # An icon's name comes before the label.
    return page.get_by_role("button").filter(has=page.get_by_text(name, exact=True)).first


def press(page, name):
    button(page, name).click()


def choose(page, label, option):
    settle(page)
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()
    at_rest(page)  # a scroll would close the list
    box.click()
    page.get_by_role("option", name=option).click()


def unfold(page, label):
    settle(page)
    page.locator("summary").filter(has_text=label).first.click()
    at_rest(page)  # it slides open
    settle(page)


def sees(page, text):
    expect(page.get_by_text(text).first).to_be_visible()


def start_pasting(page):
    open_page(page, "Opportunities")
    press(page, "Paste a post")


def from_menu(page, name):
    press(page, "More")
    press(page, name)


def keys(page, *pressed):
    for key in pressed:
        page.keyboard.press(key)


def paste(page, text, action="Draft a reply", point=""):
    start_pasting(page)
    page.get_by_label("Paste a post").fill(text)
    page.get_by_label("Your point (optional)").fill(point)
    press(page, action)


def reply_box(page):
    return page.get_by_role("textbox", name="Reply", exact=True)
