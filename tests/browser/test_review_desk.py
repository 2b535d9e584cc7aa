"""Reviewing, in Chromium."""

import threading

import pytest
from playwright.sync_api import expect

from rejoinder import tasks
from tests.browser.actions import (
    at_rest,
    button,
    choose,
    from_menu,
    keys,
    open_page,
    press,
    reply_box,
    sees,
    sending,
    settle,
)
from tests.support.claude import Say
from tests.support.loopback import wait_until

HOSTILE = "![x](http://elsewhere.example/a.png) <img src=http://elsewhere.example/b.png>"


@pytest.fixture
def opened(page, desk, profile, claude, url):
    """Opens the Drafts page on a reply of the user's own."""

    def open_reply(text, post="When do we meet?"):
        draft = desk.drafts.write(desk.inbox.paste(profile, post).id, text)
        page.goto(f"{url}/drafts")
        expect(reply_box(page)).to_have_value(text)
        settle(page)
        return draft

    return open_reply


def test_one_violation_is_fixed_and_one_ignored(page, opened, desk):
    draft = opened("🌱 I utilize straw, and you utilize bark. Hope this helps!")
    expect(page.locator(".underlines u")).to_have_text(["utilize", "utilize", "Hope this helps!"])
    keys(page, "f", "i")
    fixed = "🌱 I utilize straw, and you utilize bark."
    wait_until(lambda: desk.drafts.get(draft.id).metadata.ignored)
    page.reload()
    expect(reply_box(page)).to_have_value(fixed)
    expect(page.locator(".underlines u")).to_have_count(1)
    assert [v.start for v in desk.drafts.get(draft.id).metadata.violations] == [27]
    press(page, "Show again")
    expect(page.locator(".underlines u")).to_have_count(2)


def test_a_row_still_works_after_a_save(page, opened, desk):
    draft = opened("I utilize mulch.")
    reply_box(page).fill("I utilize mulch. It works.")
    sees(page, "Saved")
    for label, ignored in (("Ignore", 1), ("Show again", 0)):
        press(page, label)
        wait_until(lambda n=ignored: len(desk.drafts.get(draft.id).metadata.ignored) == n)
        settle(page)


def test_typing_goes_on_while_a_model_writes(page, opened, claude, desk):
    draft, pause = opened("Soon"), threading.Event()
    claude.will(Say("Which day suits you?", pause=pause))
    tasks.draft.submit(desk, draft.opportunity_id)
    wait_until(lambda: claude.requests)
    keys(page, "e", "End")
    page.keyboard.type(", or")
    sees(page, "Which ▍")
    pause.set()
    sees(page, "Reply · Version 1")
    page.keyboard.type(" later.")
    wait_until(lambda: desk.drafts.get(draft.id).text == "Soon, or later.")

    keys(page, "Escape", "w")
    expect(reply_box(page)).to_have_value("")
    expect(reply_box(page)).to_be_focused()


def test_the_page_counts_as_the_command_does_and_one_press_copies_what_was_typed(
    page, opened, cli, desk
):
    text = "a" * 250 + " https://example.org/" + "b" * 60
    draft = opened("On Tuesday.")
    reply_box(page).fill(text)
    sees(page, f"{cli('check', text, '--json').json['length']} of 300")
    reply_box(page).fill("👩‍👩‍👧‍👦" * 121)
    sees(page, "3,000-byte limit")
    press(page, "Copy")
    sees(page, "Blocked by a rule, so not copied.")

    reply_box(page).fill("On Tuesday.")
    sees(page, "11 of 300")
    reply_box(page).fill("On Friday.")
    press(page, "Copy")
    sees(page, "Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "On Friday."
    wait_until(lambda: desk.drafts.get(draft.id).text == "On Friday.")


def test_changes_are_taken_by_key_and_click_around_typing(page, opened, claude, desk):
    draft = opened("🌱 teh lamp is to far and teh soil is wet")
    claude.will("🌱 The lamp is too far and the soil is 7 times too wet.")
    keys(page, "2")
    sees(page, "Change 1 of 5: Reason 1.")
    keys(page, "a", "r", "a")
    expect(reply_box(page)).to_have_value("🌱 The lamp is to far and the soil is wet")
    sees(page, "The number 7 is in neither your text nor your notes.")
    keys(page, "e", "Control+Home")
    page.keyboard.type("Argh, fair 1. ")
    page.locator(".change.rejected").click(delay=400)  # the box saves in mid-click
    keys(page, "Shift+A")
    everything = "Argh, fair 1. 🌱 The lamp is too far and the soil is 7 times too wet."
    expect(reply_box(page)).to_have_value(everything)
    wait_until(lambda: desk.drafts.get(draft.id).text == everything)  # `kept` was stored before it
    keys(page, "u")
    kept = "Argh, fair 1. 🌱 The lamp is too far and the soil is wet"
    wait_until(lambda: desk.drafts.get(draft.id).text == kept)
    wait_until(lambda: desk.suggestions.of_draft(draft.id)[0].accepted == ["1", "2", "3"])

    page.reload()
    expect(page.locator(".change.accepted")).to_have_text(["tehThe✓", "totoo✓", "tehthe✓"])
    keys(page, "Shift+A")
    expect(reply_box(page)).to_have_value(everything)
    assert len(desk.drafts.versions(draft.opportunity_id)) == len(claude.requests) == 1


def test_an_undo_that_a_reload_cut_short_keeps_its_decisions(page, opened, claude, desk):
    draft = opened("teh lamp is to far")
    claude.will("The lamp is too far")
    keys(page, "2")
    sees(page, "Change 1 of 2")
    keys(page, "a", "a")
    wait_until(lambda: desk.suggestions.of_draft(draft.id)[0].accepted == ["1", "2"])
    sees(page, "Saved")
    page.evaluate("() => { WebSocket.prototype.send = () => {} }")
    keys(page, "u")

    page.reload()
    wait_until(lambda: desk.drafts.get(draft.id).text == "The lamp is to far")
    wait_until(lambda: desk.suggestions.of_draft(draft.id)[0].accepted == ["1"])
    keys(page, "a")
    expect(reply_box(page)).to_have_value("The lamp is too far")


def test_an_edit_in_another_tab_is_not_overwritten(page, opened, desk):
    draft = opened("On Tuesday.")
    desk.drafts.edit(draft.id, "On Friday.")
    reply_box(page).fill("On Monday.")
    sees(page, "changed in another tab")
    assert [v.text for v in desk.drafts.versions(draft.opportunity_id)] == [
        "On Friday.",
        "On Monday.",
    ]
    keys(page, "Escape", "b")
    expect(page.locator("del")).to_have_text("Friday")


def test_variants_are_shown_side_by_side_and_an_edit_to_one_is_found_again(page, opened, claude):
    opened("Soon.")
    variants = ["Which day suits you?", "Are mornings any good?", "Where would you like to meet?"]
    claude.will(*variants)
    keys(page, "v")
    expect(reply_box(page)).to_have_value(variants[2])
    expect(button(page, "Cancel")).to_be_hidden()  # the page moves up as the job ends
    offered = [page.get_by_role("button", name=each) for each in variants]
    assert len({each.bounding_box()["y"] for each in offered}) == 1
    offered[0].click()
    expect(reply_box(page)).to_have_value(variants[0])
    reply_box(page).fill("Which day is best?")
    sees(page, "Saved")
    open_page(page, "Voice")
    open_page(page, "Inbox")
    page.reload()
    expect(reply_box(page)).to_have_value("Which day is best?")

    keys(page, "b")
    choose(page, "From", "Version 1")
    expect(page.locator("del")).to_have_text("Soon.")


def test_triage_by_keyboard(page, opened, desk, profile):
    desk.inbox.paste(profile, "I have chest pain after my last dive")
    draft = opened("On Tuesday.")
    keys(page, "j")
    sees(page, "Needs care. This may be an emergency.")
    settle(page)
    keys(page, "k")
    expect(reply_box(page)).to_have_value("On Tuesday.")
    settle(page)
    keys(page, "Shift+D")
    sees(page, "Why? (optional)")
    settle(page)
    keys(page, "Shift+Enter")
    sees(page, "Needs care.")
    wait_until(lambda: desk.inbox.count(profile, "dismissed") == 1)  # the page moves on before that
    assert desk.drafts.get(draft.id).status == desk.inbox.get(draft.opportunity_id).status
    press(page, "This flag is wrong")
    expect(page.get_by_text("Needs care")).to_have_count(0)


def test_the_argument_and_templates_are_folded_away_until_wanted(page, opened, claude):
    opened("Hm.", post="Seedlings need no lamp. Mine grew without one.")
    expect(page.get_by_text("Set out the argument")).to_be_hidden()
    from_menu(page, "The post's argument")
    press(page, "Set out the argument")
    sees(page, "What worked on one windowsill")
    claude.will("Which way does yours face?")
    press(page, "Draft against the warrant")
    expect(reply_box(page)).to_have_value("Which way does yours face?")

    from_menu(page, "Templates")
    settle(page)
    at_rest(page)  # while it unfolds, the button moves from under a click
    page.get_by_label("A new template").fill(f"Fixed in {{version}}. {HOSTILE}")
    page.get_by_label("Its name").fill(HOSTILE[:36])
    press(page, "Save template")
    settle(page)  # until then, the old form stands beside the new
    expect(page.get_by_label("Its name").first).to_have_value("")
    choose(page, "Template", HOSTILE[:36])
    press(page, "Fill it in myself")
    sees(page, "Fill in the placeholder")


def test_a_rule_is_tried_saved_and_set(page, url, desk, profile):
    page.goto(f"{url}/rules")
    page.get_by_label("Text to try").fill("A cheap lamp. Hope this helps!")
    sees(page, "no general offer of help")
    page.get_by_role("radiogroup", name="closer.generic").get_by_text("Off").click()
    sees(page, "No violations.")

    page.get_by_role("tab", name="Your own rules").click()
    page.get_by_label("Phrase or pattern").fill("cheap")
    page.get_by_label("Message (optional)").fill(HOSTILE)
    page.get_by_label("Replacement (optional)").fill("affordable")
    sees(page, "An affordable lamp.")
    assert desk.rules.get(profile).own_rules == []
    press(page, "Save the rule")
    sees(page, "cheap → affordable")

    page.get_by_role("tab", name="Word lists").click()
    page.get_by_label("Banned terms").fill("lamp\n\n")
    sees(page, "Blocked: ")
    expect(page.get_by_label("Banned terms")).to_have_value("lamp\n\n")
    page.get_by_role("tab", name="Length and tone").click()
    page.get_by_text("Brief", exact=True).click()
    expect(page.get_by_label("Most sentences")).to_have_value("2")
    assert desk.rules.get(profile).actions == {"closer.generic": "off"}


def test_pasted_markdown_and_a_batch_of_files(page, claude, url, desk, profile):
    page.goto(f"{url}/suggestions")
    page.get_by_label("Your text or Markdown").fill(f"# Teh title\n\nteh end {HOSTILE}")
    page.get_by_label("Your own instruction").fill("tidier")
    claude.will(f"# The title\n\nThe end {HOSTILE}", "One.", "Two.")
    press(page, "Rewrite")
    sees(page, "Change 1 of 2")
    press(page, "Accept")
    wait_until(lambda: desk.suggestions.newest(profile)[0].accepted == ["1"])
    page.reload()
    result = page.get_by_label("With the accepted changes")
    expect(result).to_have_value(f"# The title\n\nteh end {HOSTILE}")
    desk.suggestions.mark(desk.suggestions.newest(profile)[0].id, {"1": "rejected"})  # another tab
    press(page, "Accept")
    expect(result).to_have_value(f"# Teh title\n\nThe end {HOSTILE}")

    page.get_by_text("Files", exact=True).click()
    files = [
        {"name": f"{n}.md", "mimeType": "text/markdown", "buffer": n.encode()}
        for n in ("one", "two")
    ]
    with sending(page, "one.md", "two.md"):
        page.locator("input[type=file]").set_input_files(files)
    sees(page, "two.md")
    press(page, "Grammar")
    expect(result).to_have_value("two")
    assert [s.name for s in desk.suggestions.newest(profile)] == ["two.md", "one.md", ""]
