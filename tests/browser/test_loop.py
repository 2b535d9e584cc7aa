"""From a mention on a real Bluesky network to a reply in its thread."""

import pytest
from playwright.sync_api import expect

from rejoinder.schema import now
from rejoinder.store.drafts import DraftOptions
from tests.browser.actions import (
    choose,
    from_menu,
    keys,
    open_page,
    paste,
    press,
    reply_box,
    sees,
    settle,
)
from tests.support.bluesky import Person
from tests.support.loopback import wait_until
from tests.support.proxy import Fault, faulty

HOSTILE = "![x](http://elsewhere.example/a.png) <img src=http://elsewhere.example/b.png>"
REPLY = "They are short of light. Mine were too."


def confirm(page):
    return page.get_by_role("dialog").get_by_role("button", name="Send")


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
        press(page, "Send")
        expect(page.get_by_role("dialog")).to_contain_text(f"From @{me.handle}")
        expect(page.get_by_role("dialog")).to_contain_text(REPLY)
        confirm(page).click()
        sees(page, "No post is waiting")
        press(page, "Undo sending")
        expect(reply_box(page)).to_be_editable()
        assert me.records() == []

        desk.configuration.save(undo_seconds=0)
        keys(page, "s")
        confirm(page).dblclick()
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

    open_page(page, "Inbox")
    sees(page, "This conversation is private")
    sees(page, f"Content warning: {HOSTILE}")
    page.keyboard.press("l")
    expect(page.get_by_text("This conversation is private")).to_have_count(0)
    wait_until(lambda: private.get("favourited"))
    assert claude.analysis_requests == []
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
    from_menu(page, "Disclose AI help")
    sees(page, "35 of 300")
    press(page, "Copy")
    assert (
        page.evaluate("navigator.clipboard.readText()") == "On Friday.\n\n(Drafted with AI help.)"
    )
    settle(page)
    press(page, "I posted this")
    sees(page, "No post is waiting")
    wait_until(lambda: desk.inbox.count(profile, "responded") == 1)


def test_signing_in_to_mastodon_comes_back_to_the_same_profile(page, mastodon, desk, url):
    work = desk.profiles.create("Work").id
    server = mastodon.url.replace("127.0.0.1", "localhost")  # another site, for the cookie
    page.route(f"{server}/**", lambda route: route.continue_())
    page.goto(f"{url}/settings?profile={work}")
    open_page(page, "Accounts")
    for answer, outcome in (("Deny", "was not approved"), ("Authorize", "@me@home.example")):
        page.get_by_text("Mastodon", exact=True).click()
        page.get_by_label("Server", exact=True).fill(server)
        press(page, "Connect")
        page.get_by_role("button", name=answer).click()
        sees(page, outcome)
        expect(page).to_have_url(f"{url}/accounts?profile={work}")
    assert [each.server for each in desk.accounts.all(work)] == [server]
    page.goto(f"{url}/accounts?code=old&state=old")
    sees(page, "That sign-in is over")


@pytest.mark.parametrize("way", ["picked", "copied"])
def test_the_variant_that_was_copied_is_the_one_recorded(page, desk, profile, url, way):
    post, tables = desk.inbox.paste(profile, "When do we meet?").id, desk.tables

    def variant(angle):
        draft = desk.drafts.write(post, f"On Friday, {angle}.")
        steer = {"steer": DraftOptions(angle=angle, variant_set="set")}
        return tables.drafts.change(draft.id, metadata=draft.metadata.model_copy(update=steer)).id

    first = variant("brief")
    if way == "picked":
        variant("explained")
    page.goto(f"{url}/drafts")
    page.get_by_role("button", name="On Friday, brief." if way == "picked" else "Copy").click()
    wait_until(lambda: desk.drafts.get(first).chosen_at)
    variant("curious")
    page.reload()
    expect(reply_box(page)).to_have_value("On Friday, brief.")
    press(page, "I posted this")
    sees(page, "No post is waiting")
    sees(page, "Marked as posted")
    assert [d.id for d in desk.drafts.versions(post) if d.status == "posted"] == [first]


def test_the_send_dialog_keeps_its_audience_and_outlasts_another_countdown(
    page, mastodon, desk, profile, url
):
    desk.configuration.save(undo_seconds=120)
    for author in ("ann", "bo"):
        mastodon.post(author, "@me why?")
    desk.polling.poll(profile)
    earlier, draft = map(desk.drafts.write, (p.id for p in desk.inbox.newest(profile)), "AB")
    waiting = desk.outbox.approve(desk.outbox.prepare(earlier.id))

    def count_down(delivery):
        desk.tables.deliveries.change(delivery.id, due_at=now())

    page.goto(f"{url}/drafts?post={draft.opportunity_id}")
    press(page, "Send")
    choose(page, "Audience", "Only those you mention")
    page.get_by_label("Language").fill("nl")
    wait_until(lambda: desk.drafts.get(draft.id).language == "nl")
    count_down(waiting)
    sees(page, "Sent. See the reply")
    settle(page)
    confirm(page).click()
    press(page, "Undo sending")
    expect(reply_box(page)).to_be_editable()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.reload()
    press(page, "Send")
    expect(page.get_by_label("Language")).to_have_value("nl")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    settle(page)
    keys(page, "s")
    confirm(page).click()
    sees(page, "Undo sending")
    count_down(desk.outbox.latest(draft.opportunity_id))
    wait_until(lambda: len(mastodon.sent) == 2)
    assert (mastodon.sent[1]["visibility"], mastodon.sent[1]["language"]) == ("direct", "nl")


def test_a_reply_that_may_have_arrived_is_not_called_unsent(page, mastodon, desk, profile, url):
    def go_silent():
        mastodon.proxy.choose = lambda request: Fault(False, 503)

    mastodon.post("ann", "@me why?")
    desk.polling.poll(profile)
    draft = desk.drafts.write(desk.inbox.newest(profile)[0].id, "Try a lamp.")
    mastodon.proxy.will("POST /api/v1/statuses", Fault(True, 504, then=go_silent))
    desk.outbox.approve(desk.outbox.prepare(draft.id))
    page.goto(f"{url}/drafts")
    press(page, "Stop asking")
    sees(page, "The reply may have arrived.")
    expect(page.get_by_text("Not sent")).to_have_count(0)
    settle(page)
    press(page, "I posted this")
    sees(page, "No post is waiting")
    expect(page.get_by_text("The reply may have arrived.")).to_have_count(0)
    assert len(mastodon.sent) == 1
