"""The daily path, and other people's text, through every page."""

import csv
import io

import pytest
from playwright.sync_api import expect

from pages.shell import MENU
from rejoinder.social.triage import LISTED
from tests.browser.actions import (
    at_rest,
    choose,
    open_page,
    press,
    reply_box,
    sees,
    settle,
    unfold,
)
from tests.support.filled import fill
from tests.support.loopback import wait_until
from tests.support.machine import dashboard

HOSTILE = (
    '=HYPERLINK("//elsewhere.example") ![x](http://elsewhere.example/a.png) {{ 191*7 }} '
    "<img src=//elsewhere.example/b onerror=ran=1><script>ran=1</script> :red[$x$] {% if %}"
)
FILE_NAME = "=1+1 ![x](data:,) <img src=x onerror=ran=1> {{ 191+7 }}"
THINGS = [
    "soil",
    "pot",
    "lamp",
    "water",
    "feed",
    "tray",
    "mulch",
    "compost",
    "seed",
    "stake",
    "net",
    "hose",
    "spade",
    "cloche",
]


def test_drafts_opens_on_the_best_post_and_hides_no_failure(page, mastodon, desk, profile):
    for number in range(LISTED + 5):
        mastodon.post(f"reader{number}", f"@me about plant {number}, what now?")
    desk.polling.poll(profile)
    desk.ranking.rank(profile)
    desk.configuration.save(near_copy_similarity=1, undo_seconds=60)
    posts, tables = (
        [each.opportunity.id for each in desk.inbox.find(profile).posts],
        desk.tables,
    )
    for post, thing in zip(posts[:3], THINGS, strict=False):
        draft = desk.drafts.write(post, f"Try another {thing}.")
        delivery = desk.outbox.approve(desk.outbox.prepare(draft.id))
        desk.outbox.undo(delivery.id)
        tables.deliveries.change(delivery.id, status="failed", error="It was refused.")
    with dashboard() as url:
        page.goto(f"{url}/drafts")
        expect(reply_box(page)).to_have_value(f"Try another {THINGS[0]}.")
        expect(page.get_by_text("Not sent. It was refused.")).to_have_count(2)
        sees(page, "Earlier replies that need a look: 1.")
        page.goto(f"{url}/drafts?post={posts[-1]}")
        sees(page, "Any others are in Opportunities.")
        press(page, "Dismiss")
        expect(reply_box(page)).to_have_value(f"Try another {THINGS[0]}.")


@pytest.fixture
def draft(desk, profile, claude, mastodon, tmp_path):
    return fill(desk, profile, claude, mastodon, tmp_path / "notes", HOSTILE, FILE_NAME)[-1]


def test_no_page_fetches_or_runs_what_strangers_and_notes_say(draft, page, claude, cli):
    page.set_viewport_size({"width": 1280, "height": 2400})

    def is_harmless():
        settle(page)
        main = page.get_by_test_id("stMain")
        for _ in range(6):  # a fold may hold others
            if not (folds := main.locator("details:not([open]) > summary:visible")).count():
                break
            folds.first.click()
            at_rest(page)
            settle(page)
        expect(page.locator("img, [data-testid=stException], .katex")).to_have_count(0)
        assert page.evaluate("window.ran") is None
        assert "1337" not in main.inner_text()
        return main.get_by_text("elsewhere.example/a.png").count() > 0

    with dashboard() as url:
        page.goto(f"{url}/drafts?post={draft.opportunity_id}")
        expect(reply_box(page)).not_to_be_empty()
        showing = set()
        for name in (name.title() for section in MENU.values() for name in section):
            open_page(page, name)
            if name == "Notes":
                page.get_by_label("Search your notes").fill("floppy seedlings")
                page.keyboard.press("Enter")
                sees(page, "short of light")
            if name == "Telemetry":
                choose(page, "The drafts behind a bar", "Written from")
                page.get_by_text("Trace", exact=True).first.click()
            for tab in page.get_by_role("tab").all() or [None]:
                if tab:
                    tab.click()
                    expect(tab).to_have_attribute("aria-selected", "true")
                    at_rest(page)
                if is_harmless():
                    showing.add(name)
    assert showing == {name.title() for section in MENU.values() for name in section} - {
        *("Accounts", "Rules", "Settings")
    }
    sent = str([*claude.requests, *claude.analysis_requests])
    assert ("{{ 191*7 }}" in sent, "1337" in sent) == (True, False)
    cells = [
        cell for row in csv.reader(io.StringIO(cli("stats", "--csv", "-").out)) for cell in row
    ]
    assert [cell for cell in cells if "HYPERLINK" in cell]
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))] == []


def test_a_card_keeps_its_point_and_the_keyboards_place(page, claude, desk, profile, url):
    last, second, first = (desk.inbox.paste(profile, f"Post {n}?") for n in (3, 2, 1))
    page.goto(f"{url}/opportunities")
    cards = page.get_by_role("article")
    cards.nth(2).get_by_label("Your point for this post").fill("fixed in 2.3")
    wait_until(lambda: desk.inbox.get(last.id).point == "fixed in 2.3")
    cards.first.get_by_role("button", name="Dismiss").press("Enter")
    expect(cards).to_have_count(2)
    claude.will("It ships on Friday.")
    for _ in range(2):
        page.keyboard.press("Tab")
    expect(cards.first.get_by_label("Your point for this post")).to_be_focused()
    page.keyboard.type("ships on Friday\n")
    expect(reply_box(page)).to_have_value("It ships on Friday.")
    assert (desk.inbox.get(first.id).status, desk.drafts.count(second.id)) == ("dismissed", 1)
    assert "point: ships on Friday" in claude.last_message

    open_page(page, "Lab")
    editor = page.frame_locator("iframe").locator(".ace_editor")
    expect(editor.locator("textarea")).to_be_editable()
    editor.click()
    expect(editor.locator("textarea")).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("iframe")).not_to_be_focused()


def test_data_is_exported_and_a_profile_deleted(page, desk, profile, url, tmp_path):
    desk.inbox.paste(profile, "A post")
    page.goto(f"{url}/settings")
    unfold(page, "Your data")
    page.get_by_label("Export to").fill(str(tmp_path / "all.jsonl"))
    press(page, "Export")
    sees(page, "opportunities 1")
    page.get_by_label("Days to keep").fill("90")
    page.keyboard.press("Enter")
    unfold(page, "Your data")
    press(page, "Save the changes")
    wait_until(lambda: desk.configuration.load().trace_days == 90)

    open_page(page, "Voice")
    page.get_by_role("tab", name="Profiles").click()
    press(page, "Delete this profile")
    press(page, "Delete it for good")
    sees(page, "Nothing was deleted")
    page.get_by_label("Type its name").fill("default")
    press(page, "Delete it for good")
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_role("link", name="Inbox").click()
    sees(page, "What do you know?")
    assert "A post" in (tmp_path / "all.jsonl").read_text()
