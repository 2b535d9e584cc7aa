"""From a mention on a real Bluesky network to a reply in its thread."""

from playwright.sync_api import expect

from tests.browser.actions import button, choose, open_page, paste, press, reply_box, sees, settle
from tests.support.bluesky import Person
from tests.support.proxy import faulty

HOSTILE = "![x](http://elsewhere.example/a.png) <img src=http://elsewhere.example/b.png>"
REPLY = "They are short of light. Mine were too."


def test_a_mention_is_drafted_edited_sent_and_deleted(
    page, network, stranger, claude, garden, cli, desk, url
):
    me, root = Person(network), stranger.post(f"Seed diary {HOSTILE}")
    stranger.post("why are my seedlings so tall and floppy?", mention=me, parent=root)
    claude.will("They are short of light.")
    desk.configuration.save(undo_seconds=120)
    with faulty(network["pds"]) as proxy:
        page.goto(f"{url}/accounts")
        page.get_by_label("Handle").fill(f"@{me.handle.upper()}")
        page.get_by_label("App password").fill(me.app_password())
        page.get_by_label("Server (optional)").fill(proxy.url)
        press(page, "Connect")
        sees(page, "Learn my voice from it")
        open_page(page, "Opportunities")
        sees(page, "Mentions you, your note “seedlings” may answer it")
        press(page, "Draft")
        expect(reply_box(page)).to_have_value("They are short of light.")
        sees(page, f"Seed diary {HOSTILE}")

        reply_box(page).fill(REPLY)
        press(page, "Send and next")
        expect(page.get_by_role("dialog")).to_contain_text(f"From @{me.handle}")
        expect(page.get_by_role("dialog")).to_contain_text(REPLY)
        press(page, "Send")
        sees(page, "No post is waiting")
        press(page, "Undo sending")
        expect(reply_box(page)).to_be_editable()
        assert me.records() == []

        desk.configuration.save(undo_seconds=0)
        press(page, "Send and next")
        button(page, "Send").dblclick()
        sees(page, "Sent. See the reply")
        me.settle()
        thread = me.get("app.bsky.feed.getPostThread", uri=root["uri"])["thread"]
        (reply,) = thread["replies"][0]["replies"]
        assert (reply["post"]["record"]["text"], len(me.records())) == (REPLY, 1)

        press(page, "Open")
        press(page, "Delete the reply")
        press(page, "Yes, delete it")
        expect(reply_box(page)).to_be_editable()
        assert me.records() == []

        for name in ("Accounts", "Opportunities") * 10:
            open_page(page, name)
        assert [cli("inbox", "refresh").status for _ in range(5)] == [0] * 5
        assert (proxy.count("createSession"), proxy.count("refreshSession")) == (1, 0)


def test_the_lists_are_searched_dismissed_restored_and_liked(
    page, mastodon, claude, desk, profile, url
):
    private = mastodon.post("ann", "@me between us?", visibility="direct", spoiler_text=HOSTILE)
    for text in ("Slugs #plants", "Snails #plants", "Chess #plants"):
        mastodon.post("bo", text)
    page.goto(f"{url}/accounts")
    page.get_by_label("Searches and hashtags").fill("#plants")
    sees(page, "Saved")
    open_page(page, "Opportunities")
    press(page, "Check now")
    press(page, "Found: 3")
    sees(page, "Found by your search for #plants")
    press(page, "Select all shown")
    press(page, "Dismiss 3 selected")
    sees(page, "Found: 0")
    choose(page, "Status", "Dismissed")
    page.get_by_label("Search the posts").fill("slugs")
    page.keyboard.press("Enter")
    sees(page, "Found: 1")
    press(page, "Restore")
    sees(page, "Found: 0")

    open_page(page, "Drafts")
    sees(page, "This conversation is private")
    sees(page, f"Content warning: {HOSTILE}")
    page.keyboard.press("l")
    expect(page.get_by_text("This conversation is private")).to_have_count(0)
    assert (private["favourited"], claude.analysis_requests) == (True, [])
    claude.will("What have you tried?")
    open_page(page, "Opportunities")
    sees(page, "1 to draft, for about $")
    press(page, "Draft the top five")
    press(page, "Open draft")
    expect(reply_box(page)).to_have_value("What have you tried?")


def test_a_pasted_post_is_copied_with_its_disclosure_and_recorded(page, url, desk, profile):
    page.goto(url)
    paste(page, "When do we meet?", "Write it myself")
    reply_box(page).fill("On Friday.")
    page.get_by_text("Disclose AI help").click()
    sees(page, "35 of 300")
    press(page, "Copy")
    assert (
        page.evaluate("navigator.clipboard.readText()") == "On Friday.\n\n(Drafted with AI help.)"
    )
    settle(page)
    press(page, "I posted this")
    sees(page, "No post is waiting")
    assert desk.inbox.count(profile, "responded") == 1
