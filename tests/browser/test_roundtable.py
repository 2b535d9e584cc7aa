import json
import threading

from playwright.sync_api import expect

from tests.browser.actions import from_menu, open_page, press, reply_box, sees, sending, settle
from tests.browser.test_lab import HOSTILE
from tests.support.claude import Say
from tests.support.lab import POSTS
from tests.support.loopback import wait_until
from tests.support.seats import said, seat

WRONG = "Seedlings are short of light. Keep a lamp 50 cm above the leaves."


def test_a_draft_goes_before_the_table_and_takes_its_change(
    desk, profile, claude, garden, page, url
):
    draft = desk.drafts.write(desk.inbox.paste(profile, POSTS[0]).id, WRONG)
    thinking = threading.Event()
    slow = Say(json.dumps(said(keyPoints=[HOSTILE])), pause=thinking)
    seat(claude, said("Revise it.", change="Say 5 cm."), said(), slow)
    claude.writes = lambda body: WRONG.replace("50", "5")
    page.goto(f"{url}/drafts")
    from_menu(page, "Roundtable")
    sees(page, "9 answers in about")
    page.get_by_text("Seats", exact=True).click()
    with sending(page, "You are a beginner."):
        page.get_by_label("Perspective").nth(1).fill("You are a beginner.")
    press(page, "Start")
    sees(page, "Revise it.")
    sees(page, "No answer yet.")
    thinking.set()
    sees(page, "Verify. Consensus is medium")
    sees(page, "Every seat is claude-sonnet-5-6")
    sees(page, HOSTILE)
    assert "You are a beginner." in str(claude.analysis_requests)
    expect(page.get_by_test_id("stVegaLiteChart")).to_contain_text("Agreement")
    expect(page.get_by_text("Debug: the roundtable")).to_have_count(0)
    page.locator("ins").first.click()
    expect(reply_box(page)).to_have_value(WRONG.replace("50", "5"))
    wait_until(lambda: desk.drafts.get(draft.id).text == WRONG.replace("50", "5"))
    settle(page)

    seat(claude, said())
    desk.configuration.save(debug=True)
    press(page, "Continue")
    press(page, "Hold them")
    sees(page, "Proceed as the seats advise. Consensus is high")
    sees(page, "Round 4")
    sees(page, "Debug: the roundtable")
    open_page(page, "Telemetry")
    sees(page, "Roundtable answers")


def test_a_roundtable_on_the_embedded_model_completes(tiny_model, garden, page, url):
    page.goto(f"{url}/roundtable")
    page.get_by_label("A question or topic").fill(POSTS[0])
    page.get_by_role("spinbutton", name="Rounds").fill("1")
    page.keyboard.press("Enter")
    sees(page, "3 answers in about")
    settle(page)
    press(page, "Start")
    expect(page.get_by_text("It ran every round.")).to_be_visible(timeout=300_000)
    sees(page, "Consensus is")
    sees(page, "Round 1")
