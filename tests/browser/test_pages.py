import re
import threading

from playwright.sync_api import expect

from tests.browser.actions import (
    from_menu,
    keys,
    open_page,
    paste,
    press,
    reply_box,
    sees,
    sending,
    settle,
    start_pasting,
    unfold,
)
from tests.support.claude import KEY, Say
from tests.support.loopback import wait_until
from tests.support.machine import dashboard

POST = "Why are my seedlings so tall and floppy?"
LAMP = "Keep a lamp above the leaves."
HOSTILE = "![x](http://elsewhere.example/a.png) <img src=http://elsewhere.example/b.png> :red[$x$]"


def test_a_reply_streams_and_is_regenerated_copied_and_dismissed(page, claude, garden, url):
    pause = threading.Event()
    claude.will(Say("They need light. Hope this helps!", pause=pause), LAMP)
    page.goto(url)
    paste(page, POST)
    sees(page, "They ▍")
    open_page(page, "Voice")
    pause.set()
    open_page(page, "Inbox")
    expect(reply_box(page)).to_have_value("They need light.")
    keys(page, "b")
    expect(page.locator("del")).to_contain_text("Hope this helps")
    keys(page, "Escape")

    from_menu(page, "Draft again")
    expect(reply_box(page)).to_have_value(LAMP)
    press(page, "Copy")
    sees(page, "Copied")
    assert page.evaluate("navigator.clipboard.readText()") == LAMP
    from_menu(page, "Dismiss, and say why")
    page.get_by_text("Not my voice").click()
    press(page, "Dismiss the draft")
    sees(page, "This version is dismissed. Not my voice")
    expect(reply_box(page)).not_to_be_editable()
    press(page, "Restore")
    expect(reply_box(page)).to_be_editable()

    open_page(page, "Telemetry")
    expect(page.get_by_test_id("stVegaLiteChart").first).to_contain_text("closer.generic")


def test_nothing_typed_is_lost(page, url, desk, profile):
    page.goto(url)
    start_pasting(page)
    page.get_by_label("Paste a post").fill("When do we meet?")
    with sending(page, "any weekday"):
        page.get_by_label("Your point (optional)").fill("any weekday")
    keys(page, "Escape")
    open_page(page, "Notes")
    page.reload()
    start_pasting(page)
    expect(page.get_by_label("Your point (optional)")).to_have_value("any weekday")
    expect(page.get_by_label("Paste a post")).to_have_value("When do we meet?")
    press(page, "Write it myself")

    reply_box(page).press_sequentially("On Tuesday 🌱", delay=40)
    open_page(page, "Voice")
    open_page(page, "Inbox")
    expect(reply_box(page)).to_have_value("On Tuesday 🌱")
    reply_box(page).fill("On Friday.")
    page.reload()
    expect(reply_box(page)).to_have_value("On Friday.")
    wait_until(
        lambda: desk.tables.drafts.latest(profile_id=profile, status="draft").text == "On Friday."
    )
    assert desk.tables.drafts.latest(profile_id=profile, status="draft").version == 1


def test_with_no_evidence_the_page_invites_a_point(page, claude, url):
    claude.will("Which version are you on?", "That's fixed in 2.3.")
    page.goto(url)
    paste(page, "Why does export crash?")
    sees(page, "Your notes don't answer this.")
    press(page, "Draft from my point")
    sees(page, "There is no point yet")
    page.get_by_label("Your point for this post").fill("fixed in 2.3")
    press(page, "Draft from my point")
    expect(reply_box(page)).to_have_value("That's fixed in 2.3.")
    assert "point: fixed in 2.3" in claude.last_message


def test_other_peoples_text_stays_text(page, claude, folder, desk, profile, url):
    (folder / "seedlings.md").unlink()
    (folder / "seedlings.txt").write_text(f"Tall and floppy seedlings want light. {HOSTILE}")
    desk.notes.add(profile, [folder])
    desk.notes.sync(profile)
    claude.analysis["mainTopic"] = HOSTILE
    claude.will(*[f"They want light. {HOSTILE}"] * 3)
    page.goto(url)
    paste(page, f"{POST} {HOSTILE}")
    expect(reply_box(page)).to_have_value(f"They want light. {HOSTILE}")
    keys(page, "o")
    expect(page.get_by_role("figure")).to_contain_text(f"want light. {HOSTILE}")
    reply_box(page).fill(HOSTILE * 5)
    sees(page, "over Bluesky's limit")
    open_page(page, "Opportunities")
    sees(page, f"{POST} {HOSTILE}")


def test_voice_and_profiles(page, url, desk):
    page.goto(f"{url}/voice")
    page.get_by_label("Voice: how you sound").fill("Dry as toast.")
    press(page, "Add to mine")
    wait_until(lambda: desk.profiles.find().voice.startswith("Dry as toast.\nPlain and warm."))
    settle(page)
    page.get_by_role("tab", name="Profiles").click()
    page.get_by_label("A new profile's name").fill("Work")
    press(page, "Create")
    expect(page.get_by_label("This profile's name").first).to_have_value("Work")
    expect(page.get_by_label("This profile's name")).to_have_count(1)  # the old one has gone
    page.get_by_role("tab", name="Voice").click()
    sees(page, "the profile Work")
    expect(page.get_by_label("Voice: how you sound")).to_have_value("")


def test_a_key_is_saved_and_tested(page, claude, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    claude.will("Hello")
    with dashboard() as url:
        page.goto(f"{url}/settings")
        for key, result in (("sk-wrong", "rejected the API key"), (KEY, "answered in")):
            settle(page)
            page.get_by_label("Claude API key").fill(key)
            press(page, "Save and test")
            sees(page, result)
        assert KEY not in page.content()


def test_a_wrong_model_name_blocks_nothing(page, desk, url):
    desk.configuration.save(model="local:claude-distill.gguf")
    page.goto(url)
    sees(page, "There is no model file")
    expect(page.get_by_label("Or type a site's address")).to_be_visible()
    open_page(page, "Settings")
    expect(page.get_by_label("Which GGUF")).to_have_value("claude-distill.gguf")
    page.get_by_label("Which GGUF").fill("my model")
    press(page, "Save")
    sees(page, "neither a file on this computer nor a repository")
    assert desk.configuration.load().model == "local:claude-distill.gguf"


def test_a_typed_key_is_the_one_tested_and_an_old_success_goes(page, claude, url):
    claude.will("Hello")
    page.goto(f"{url}/settings")
    page.get_by_label("Claude API key").fill("sk-wrong")
    press(page, "Save and test")
    sees(page, "rejected the API key")
    settle(page)
    page.get_by_label("Claude API key").fill(KEY)
    press(page, "Save and test")
    sees(page, "That was the key you typed")
    page.get_by_label("Claude API key").fill("two words")
    press(page, "Save")
    sees(page, "holds a space")
    expect(page.get_by_text("answered in")).to_have_count(0)
    unfold(page, "Posts and sending")
    expect(page.get_by_label("Days until a found post expires")).to_have_attribute("min", "0.01")


def test_principles_typed_in_two_tabs_are_both_kept(page, url, desk, profile):
    desk.profiles.update(profile, principles="Be kind.")
    other, label = page.context.new_page(), "Principles: what you stand for"
    for tab in (page, other):
        tab.goto(f"{url}/voice")
        expect(tab.get_by_label(label)).to_have_value("Be kind.")
    other.get_by_label(label).fill("Be kind.\nCite sources.")
    wait_until(lambda: "Cite" in desk.profiles.find().principles)
    page.get_by_label(label).fill("Be kind.\nBe brief.")
    expect(page.get_by_label(label)).to_have_value("Be kind.\nCite sources.\nBe brief.")
    page.get_by_label(label).fill("Be brief.")
    wait_until(lambda: desk.profiles.find().principles == "Be brief.")


def test_the_printed_link_signs_a_browser_in(page, tmp_path):
    page.context.clear_cookies()
    with (tmp_path / "out").open("w") as out, dashboard(stdout=out) as url:
        page.goto(url)
        sees(page, "not signed in")
        page.goto(re.search(r"http\S+", (tmp_path / "out").read_text())[0])
        sees(page, "What do you know?")
        assert "token" not in page.url
