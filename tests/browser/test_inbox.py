"""Clearing the inbox, in Chromium."""

import threading

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from rejoinder import tasks
from rejoinder.social.triage import Triage
from tests.browser.actions import button, choose, keys, open_page, press, reply_box, sees, settle
from tests.support.claude import Say
from tests.support.loopback import wait_until

LIGHT = "Seedlings grow tall and floppy when they are short of light."
READING_MS = 550  # a reply that has been in view for less is not sent without a second look
KEYS = {
    "send": ["Control+Enter"],
    "edit": ["e", "Control+Enter"],
    "like": ["l"],
    "dismiss": ["d"],
}
MIX = ["send", "like", "send", "dismiss", "edit", "send", "like", "send", "dismiss", "send"] * 2


@pytest.fixture
def mentions(desk, profile, mastodon, embedder):
    """Posts to the user, best first, each with a reply."""

    def arrived(count, reply="Try a lamp."):
        for number in range(count):
            mastodon.post(f"reader{number}", f"@me {number}?")
        desk.polling.poll(profile)
        desk.ranking.rank(profile)
        posts = [each.opportunity.id for each in desk.inbox.find(profile).posts]
        for post in posts if reply else ():
            desk.drafts.write(post, reply)
        return posts

    return arrived


def is_open(page, post):
    expect(page.locator(".inbox")).to_have_attribute("data-open", post)


def test_twenty_mixed_mentions_are_cleared_in_35_keys(page, mentions, mastodon, desk, profile, url):
    posts, pressed = mentions(len(MIX)), 0
    page.goto(url)
    for post, way in zip(posts, MIX, strict=True):
        is_open(page, post)
        page.wait_for_timeout(READING_MS)
        for key in KEYS[way]:
            keys(page, key)
            pressed += len(key.split("+"))
            if key == "e":
                page.keyboard.type(" Thanks.")
    sees(page, "No post is waiting")
    wait_until(lambda: not desk.inbox.count(profile))
    assert pressed <= 35
    assert sum(reply["text"].endswith("Thanks.") for reply in mastodon.sent) == MIX.count("edit")
    assert len(mastodon.sent) == MIX.count("send") + MIX.count("edit")
    assert sum("favourited" in each for each in mastodon.statuses.values()) == MIX.count("like")


def test_quick_keys_each_act_once_on_their_own_post(page, mentions, desk, url):
    posts = mentions(6)
    page.goto(url)
    is_open(page, posts[0])
    keys(page, "e")
    page.keyboard.type(" Soon.")
    keys(page, "Escape", "j", "d", "d")
    is_open(page, posts[3])
    wait_until(lambda: desk.inbox.get(posts[2]).status == "dismissed")
    statuses = [desk.inbox.get(post).status for post in posts]
    assert statuses == ["pending", "dismissed", "dismissed", "pending", "pending", "pending"]
    assert [each.text for each in desk.drafts.versions(posts[0])] == ["Try a lamp. Soon."]


def test_a_flagged_reply_is_not_sent_without_a_second_look(page, mentions, mastodon, url):
    (post,) = mentions(1, "Try a lamp. Hope this helps!")
    page.goto(url)
    is_open(page, post)
    page.wait_for_timeout(READING_MS)
    keys(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Try a lamp. Hope this helps!")
    assert mastodon.sent == []


def test_whatever_takes_a_post_off_the_list_is_undone_by_z(
    page, mentions, mastodon, desk, profile, url
):
    desk.configuration.save(undo_seconds=120)
    posts = mentions(3)
    desk.drafts.write(pasted := desk.inbox.paste(profile, "When?").id, "Friday.")
    page.goto(url)
    for post, key in zip([*posts, pasted], ["d", "l", "Control+Enter", "y"], strict=True):
        is_open(page, post)
        page.wait_for_timeout(READING_MS)
        keys(page, key)
    expect(page.get_by_test_id("stBottom")).to_contain_text("Marked as posted: Friday.")
    for post in reversed([*posts, pasted]):
        keys(page, "z")
        is_open(page, post)
    assert desk.tables.drafts.count(status="draft") == desk.inbox.count(profile) == 4
    assert not any(each.get("favourited") for each in mastodon.statuses.values())
    assert mastodon.sent == []


def test_typing_under_a_post_with_no_draft_makes_one_version(page, mentions, desk, url):
    (post,) = mentions(1, reply="")
    page.goto(url)
    is_open(page, post)
    keys(page, "e")
    page.keyboard.type("Sow them deeper, and later.", delay=60)
    wait_until(
        lambda: [d.text for d in desk.drafts.versions(post)] == ["Sow them deeper, and later."]
    )
    expect(reply_box(page)).to_be_focused()


def test_one_point_serves_a_group_and_shows_in_another_tab(page, desk, profile, claude, url):
    asked = ["When is the seed swap this year?", "Do tomatoes need a stake?"]
    first, _, second = (
        desk.inbox.paste(profile, text).id for text in (*asked, "what date is the seed swap")
    )
    desk.ranking.rank(profile)
    claude.will("It is on 3 May.", "3 May, this year.")
    other = page.context.new_page()
    for tab in (other, page):
        tab.goto(f"{url}/drafts?post={first}")
        sees(tab, "2 ask the same thing")
    keys(page, "t")
    page.keyboard.type("3 May")
    expect(other.get_by_label("Your point for this post")).to_have_value("3 May")
    keys(page, "Shift+Enter")
    expect(reply_box(page)).to_have_value("It is on 3 May.")
    wait_until(lambda: [d.text for d in desk.drafts.versions(second)] == ["3 May, this year."])
    assert desk.tables.opportunities.count(point="3 May") == 2
    keys(page, "Shift+T")
    wait_until(lambda: desk.notebook.titles(profile))


def test_a_link_comes_off_and_a_long_reply_becomes_a_thread(
    page, mastodon, desk, profile, claude, folder, url
):
    desk.notes.add(profile, [folder], address="https://example.org/")
    mastodon.post("ann", "@me why are my seedlings so tall and floppy?")
    desk.polling.poll(profile)
    claude.will(LIGHT)
    desk.drafting.draft(desk.inbox.newest(profile)[0].id)
    page.goto(url)
    expect(reply_box(page)).to_have_value(f"{LIGHT}\nhttps://example.org/seedlings/")
    keys(page, "x")
    expect(reply_box(page)).to_have_value(LIGHT)
    page.get_by_text("From Seedlings").click()
    expect(page.get_by_role("figure").locator("mark").first).to_have_text(LIGHT)
    reply_box(page).fill(f"{'Light ' * 60}it. {'Water ' * 60}it.")
    press(page, "Make it a thread")
    sees(page, "2 of 2")
    keys(page, "s")
    page.get_by_role("dialog").get_by_role("button", name="Send").click()
    wait_until(lambda: len(mastodon.sent) == 2)


def test_a_draft_that_is_asked_for_goes_before_one_that_is_not(desk, profile, claude, page, url):
    ahead, wanted = (desk.inbox.paste(profile, text).id for text in ("Why?", "When?"))
    claude.will(Say("Which one?", pause=(never := threading.Event())), "Which day?", "Which pot?")
    tasks.draft.submit_behind(desk, profile, ahead)
    wait_until(lambda: claude.requests)
    page.goto(f"{url}/drafts?post={wanted}")
    press(page, "Draft a reply")
    expect(reply_box(page)).to_have_value("Which day?")
    wait_until(lambda: [each.text for each in desk.drafts.versions(ahead)] == ["Which pot?"])
    never.set()


def test_opportunities_is_worked_by_keys(page, mentions, desk, url):
    posts = mentions(3)
    page.goto(f"{url}/opportunities")
    expect(page.get_by_role("article")).to_have_count(3)
    keys(page, "j", "j", "j", "k", "d")
    wait_until(lambda: desk.inbox.get(posts[1]).status == "dismissed")
    sees(page, "Dismissed: @me")
    keys(page, "z")
    expect(page.get_by_role("article")).to_have_count(3)
    desk.inbox.set_point(posts[0], "from another tab")
    expect(page.get_by_label("Your point for this post").first).to_have_value("from another tab")


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.usefixtures("claude")  # or a machine without the model offers it above the inbox
def test_it_fits_a_laptop_and_a_phone_and_axe_finds_nothing_serious(page, mentions, url, scheme):
    def faults(*selectors):
        found = Axe().run(page, context={"include": [[each] for each in selectors]}).response
        return [
            (each["id"], [node["html"] for node in each["nodes"]])
            for each in found["violations"]
            if each["impact"] in ("serious", "critical")
        ]

    mentions(12, "Try a lamp. Hope this helps!")
    page.emulate_media(color_scheme=scheme)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(url)
    for each in (page.locator(".row").nth(7), reply_box(page), button(page, "Send")):
        expect(each).to_be_in_viewport(ratio=1)
    keys(page, "t", "Escape", "m")
    assert faults(".st-key-inbox") == []
    keys(page, "?")
    sees(page, "Undo a send, like or dismissal")
    assert faults(".st-key-inbox") == []
    keys(page, "Escape")
    open_page(page, "Opportunities")
    expect(page.get_by_role("article")).to_have_count(12)
    assert faults(".st-key-cards") == []
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(url)
    settle(page)
    for each in (page.locator(".row").first, reply_box(page), button(page, "Send")):
        expect(each).to_be_in_viewport(ratio=1)


def test_a_quick_z_stops_a_send_and_a_change_of_profile_repeats_nothing(
    page, mentions, mastodon, desk, url
):
    desk.configuration.save(undo_seconds=120)
    desk.profiles.create("Work")
    (post,) = mentions(1)
    page.goto(url)
    is_open(page, post)
    page.wait_for_timeout(READING_MS)
    keys(page, "Control+Enter", "z")
    wait_until(lambda: desk.tables.deliveries.count(status="undone"))
    settle(page)
    press(page, "Dismiss")
    press(page, "Undo")
    is_open(page, post)
    choose(page, "Profile", "Work")
    sees(page, "What do you know?")
    assert [each.status for each in desk.tables.deliveries.find()] == ["undone"]
    assert desk.inbox.get(post).status == "pending"


def test_a_reply_that_is_out_of_view_is_shown_before_it_goes(page, mentions, desk, url):
    (post,) = mentions(1, "Try\n" * 2 + "\n" * 40 + "a lamp.")
    assert desk.drafts.versions(post)[0].metadata.violations == []
    page.goto(url)
    is_open(page, post)
    page.wait_for_timeout(READING_MS)
    keys(page, "Control+Enter")
    expect(page.get_by_role("dialog")).to_contain_text("a lamp.")
    assert desk.tables.deliveries.count() == 0


def test_no_letter_is_lost_after_w_or_before_a_reload(page, mentions, desk, url):
    (post,) = mentions(1)
    page.goto(url)
    is_open(page, post)
    page.keyboard.type("wHello and good luck", delay=30)
    expect(reply_box(page)).to_have_value("Hello and good luck")
    keys(page, "Escape", "t")
    page.keyboard.type("fixed in 2.3")
    page.reload()
    wait_until(lambda: desk.inbox.get(post).point == "fixed in 2.3")
    is_open(page, post)
    keys(page, "+")
    expect(page.get_by_label("Paste a post")).to_be_focused()


def test_a_draft_that_ends_while_the_screen_is_drawn_is_shown(desk, profile, claude, monkeypatch):
    """Without a browser, where that moment can't be chosen."""
    post = desk.inbox.paste(profile, "When does it ship?")
    job, items = tasks.draft.submit(desk, post.id), Triage.items
    claude.will("Which one do you mean?")

    def and_then_it_ends(*arguments):
        listed = items(*arguments)
        if desk.jobs.advance(job.id, status="done"):
            desk.drafting.draft(post.id)
        return listed

    monkeypatch.setattr(Triage, "items", and_then_it_ends)
    screen = AppTest.from_string("from pages.inbox import show; show()").run(timeout=60)
    assert "Which one do you mean?" in screen.main.get("bidi_component")[0].proto.json
