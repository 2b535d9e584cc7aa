"""Support on the page, notes written in Rejoinder, and learning a voice."""

from playwright.sync_api import expect

from tests.browser.actions import open_page, paste, press, reply_box, sees, settle
from tests.support.loopback import wait_until

CURE = "Wasps leave a loft in autumn, so wait until then and seal the hole."


def open_tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_each_sentence_shows_its_support_and_an_edit_becomes_a_note(page, claude, garden, url):
    claude.will("They are short of light. Which way does the window face?")
    page.goto(url)
    paste(page, "Why are my seedlings so tall and floppy?")
    rows = page.get_by_role("table", name="Support").get_by_role("row")
    expect(rows).to_contain_text(["when they are short of light. garden/seed", "Claims nothing"])
    reply_box(page).fill("They are short of light. Mine took 12 days to recover.")
    expect(rows).to_contain_text(["garden/seedlings.md", "Your own words"])
    press(page, "Save as a note")
    sees(page, "It is on the Notes page")
    open_page(page, "Notes")
    open_tab(page, "Used")
    sees(page, "drawn on 1 of your")
    open_tab(page, "Write")
    expect(page.frame_locator("iframe").locator(".ace_content")).to_contain_text("took 12 days")


def test_a_gap_is_filled_in_the_editor(page, claude, garden, url, desk, profile):
    post = "How do I get wasps out of my loft?"
    claude.analysis |= {"mainTopic": "loft wasps", "keywords": ["wasps", "loft"], "question": post}
    claude.will("Where do they get in?")
    page.goto(url)
    paste(page, post)
    sees(page, "Your notes don't answer this.")
    open_page(page, "Notes")
    open_tab(page, "Worth writing")
    sees(page, "loft wasps: 1 post")
    press(page, "Write this note")
    page.frame_locator("iframe").locator(".ace_content").click()
    page.keyboard.type(CURE, delay=20)
    page.wait_for_timeout(400)  # the editor sends its text after a pause
    open_tab(page, "Library")
    wait_until(lambda: desk.notebook.read(profile, "loft wasps") == CURE)
    wait_until(lambda: desk.notes.state(profile) and desk.notes.search(profile, post).answerable)
    open_tab(page, "Worth writing")
    sees(page, "Nothing yet")


def test_a_voice_is_proposed_previewed_accepted_and_undone(page, claude, url):
    claude.will("Where do they stand?", "oh, which window is it?")
    page.goto(f"{url}/voice")
    open_tab(page, "Your replies")
    page.get_by_label("Paste them").fill("tbh, no idea 🌱\ntbh, mine did that too 🌱")
    press(page, "Import")
    sees(page, "100% start in lower case")
    press(page, "Preview")
    page.get_by_label("The post").fill("Why so floppy?")
    press(page, "Write both")
    sees(page, "Where do they stand?")
    sees(page, "oh, which window is it?")
    open_tab(page, "Voice")
    voice = page.get_by_label("Voice: how you sound")
    expect(voice).to_have_value("")
    press(page, "Accept")
    expect(voice).not_to_have_value("")
    press(page, "Undo")
    expect(voice).to_have_value("")
