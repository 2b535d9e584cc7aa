import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import (
    at_rest,
    button,
    choose,
    open_page,
    paste,
    press,
    reply_box,
    sees,
    sending,
    settle,
)
from tests.support.lab import ANSWER, CLOSER, CURE, POSTS, drafted, obedient

HOSTILE = "![x](http://example.org/a.png) <img src=http://example.org/b.png> {{ 7 * 7 }}"


@pytest.fixture
def history(desk, claude, garden):
    desk.configuration.save(alarm_drafts=8)
    claude.writes = obedient
    return [drafted(desk, post) for post in (*POSTS[:9], f"{POSTS[9]} {HOSTILE}")]


def loaded_ace(page):
    settle(page)
    editor = page.frame_locator("iframe").locator(".ace_editor")
    expect(editor.locator("textarea")).to_be_editable()
    at_rest(page)
    return editor


def type_in_ace(page, text):
    loaded_ace(page).click()
    page.keyboard.press("Control+A")
    page.keyboard.insert_text(text)


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_from_a_climbing_rate_to_a_better_prompt(desk, history, claude, page, url):
    page.goto(url)
    open_page(page, "Telemetry")
    expect(page.get_by_role("alert")).to_contain_text("100% of first outputs break a rule")
    page.get_by_test_id("stVegaLiteChart").first.locator("g.mark-rect path").first.click(
        position={"x": 20, "y": 4}
    )
    expect(page.locator("mark").first).to_have_text(CLOSER)
    page.get_by_text("Trace", exact=True).first.click()
    sees(page, "seedlings.md, relevance")
    press(page, "Add to a test set")
    sees(page, "Cases in “From Telemetry” now: 1.")
    press(page, "Add all 10 to the test set")
    sees(page, "Cases in “From Telemetry” now: 10.")
    with page.expect_download() as download:
        press(page, "Export as CSV")
    assert download.value.path().read_text(encoding="utf-8-sig").count("closer.generic") == 10

    open_page(page, "Lab")
    page.get_by_role("radio", name="Verification").click()
    sees(page, "What to check before answering.")
    type_in_ace(page, "Check it.\n{{ post }}")
    sees(page, "Line 2 of the verification layer: post is other people's text")
    expect(button(page, "Save as a new version")).to_be_disabled()
    type_in_ace(page, CURE)
    sees(page, CURE)  # in the preview, as the editor has a frame of its own
    page.reload()
    sees(page, CURE)
    loaded_ace(page)  # its frame pushes the button down
    press(page, "Try")
    expect(page.get_by_text("your edit", exact=True)).to_have_count(5)
    expect(page.locator("mark")).to_have_count(5)
    press(page, "Save as a new version")
    expect(page.get_by_role("dialog").locator("ins").first).to_be_visible()
    page.get_by_label("What did you change, and why?").fill("No closers")
    press(page, "Save")
    sees(page, "What v1 changed from built-in")

    tab(page, "Experiments")
    sees(page, "20 outputs in about")
    press(page, "Run")
    sees(page, "v1 breaks a rule less often than built-in: 0% against 100% on 10 cases")
    press(page, "Activate v1")
    sees(page, "v1 is active.")

    open_page(page, "Opportunities")
    paste(page, POSTS[11])
    expect(reply_box(page)).to_have_value(ANSWER)
    assert CURE in claude.requests[-1]["system"][0]["text"]
    open_page(page, "Telemetry")
    expect(page.get_by_test_id("stVegaLiteChart").nth(1)).to_contain_text("drafting v1")
    choose(page, "Prompt version", "drafting v1")
    sees(page, re.compile(r"^0 of 1;"))


def test_a_proposal_is_judged_chosen_blind_and_split(desk, history, claude, page, url):
    better = "They are short of light, which makes seedlings floppy."
    claude.writes = lambda body: better if obedient(body) == ANSWER else obedient(body)
    claude.shapes["layer"] = lambda body: {"reason": HOSTILE, "layer": "verification", "text": CURE}
    claude.shapes["verdict"] = lambda body: {"reason": HOSTILE, "verdict": "pass"}
    page.goto(f"{url}/lab")
    tab(page, "Test sets")
    press(page, "Make the set")
    sees(page, HOSTILE)
    tab(page, "Experiments")
    page.get_by_role("radio", name="Propose a better prompt").click()
    sees(page, "The model studies")
    page.locator(".st-key-start-experiment button").click()
    sees(page, "Made from 5 cases, and tested on 5 others")
    press(page, "Judge by a rubric")
    with sending(page, "It names a cause."):
        page.get_by_label("What makes a reply pass").fill("It names a cause.")
    press(page, "Judge the outputs")
    sees(page, "Passes the rubric")
    page.get_by_text("Choose blind between the two").click()
    sees(page, "1 of 5. Post:")
    expect(page.get_by_text("the proposal", exact=True)).to_have_count(0)
    press(page, "The left one")
    sees(page, "2 of 5. Post:")
    page.get_by_text("Choose blind between the two").click()
    sees(page, "Choosing blind, you preferred")
    press(page, "Save it as a version")
    sees(page, "Saved as v1.")
    tab(page, "Prompts")
    choose(page, "Version", "v1")
    settle(page)
    press(page, "A/B split")
    at_rest(page)  # a click while it opens may miss
    press(page, "Start the split")
    sees(page, "A split is on")
    open_page(page, "Telemetry")
    expect(page.get_by_role("table", name="A/B split")).to_contain_text("No clear difference")


def test_a_click_outlives_the_editor_reporting_that_it_has_loaded(history, page, url):
    page.goto(f"{url}/lab")
    loaded_ace(page)
    button(page, "Try").evaluate("""async (button) => {
        const frame = document.querySelector("iframe").contentWindow;
        const report = new frame.Function("said", "parent.postMessage(said, '*')");
        button.click();
        await new Promise((done) => setTimeout(done, 5));
        report({isStreamlitMessage: true, type: "streamlit:setComponentValue", value: "late"});
    }""")
    expect(page.locator("mark")).to_have_count(5)
