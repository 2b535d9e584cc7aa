"""One approval, one reply, in the right place."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from rejoinder import RejoinderError
from rejoinder.social import outbox
from tests.support.mastodon import GOTOSOCIAL
from tests.support.proxy import Fault

CREATE, STATUSES = "createRecord", "POST /api/v1/statuses"


@pytest.fixture
def write(desk, refresh):
    """A reply to the newest pending post."""

    def newest(text):
        post = max((desk.inbox.get(each["id"]) for each in refresh()), key=lambda p: p.posted_at)
        return desk.drafts.write(post.id, text).id

    return newest


@pytest.fixture
def send(cli):
    return lambda draft, *options: cli("send", draft, "--yes", "--json", *options)


@pytest.fixture
def toot(mastodon, write):
    def mentioned(text="Try a lamp.", author="ann@far.example", **fields):
        mastodon.post(author, "@me why?", **fields)
        return write(text)

    return mentioned


@pytest.fixture
def unasked(mastodon, write):
    def mentioned(text, author):
        mastodon.post(author, "@me lovely talk today https://example.org/?a=1")
        return write(text)

    return mentioned


def facets(record):
    data = record["text"].encode()
    return {
        data[f["index"]["byteStart"] : f["index"]["byteEnd"]].decode(): [*f["features"][0].values()]
        for f in record.get("facets", [])
    }


def test_a_reply_to_a_reply_has_the_threads_root_and_can_be_deleted(
    cli, desk, me, stranger, write, send
):
    root = stranger.post("First")
    parent = stranger.post("Why?", mention=me, parent=root)
    draft = write("Café 🌱 https://example.org/a")
    receipt = send(draft).json
    (sent,) = me.records()
    assert sent["value"]["reply"] == {"root": root, "parent": parent}
    assert sent["value"]["facets"][0]["index"] == {"byteStart": 11, "byteEnd": 32}
    assert (receipt["status"], receipt["platformPostId"]) == ("posted", sent["uri"])
    assert receipt["platformPostUrl"].endswith(f"/post/{sent['uri'].rpartition('/')[2]}")
    assert "already posted" in send(draft).err
    assert cli("retract", draft, "--json").json["status"] == "draft"
    assert me.records() == []
    assert send(draft).json["platformPostId"] == me.records()[0]["uri"] != sent["uri"]


def test_links_mentions_and_tags_become_facets(me, stranger, write, send):
    stranger.post("Why?", mention=me)
    links = "Notes (https://example.org/soil/). Also https://example.org/Fern_(plant), and setup.py"
    send(write(f"{links}. Ask @{stranger.handle}, not @nobody.test. #Färn #1 a#b"))
    found = facets(me.records()[0]["value"])
    soil, fern = "https://example.org/soil/", "https://example.org/Fern_(plant)"
    wanted = {soil: soil, fern: fern, f"@{stranger.handle}": stranger.did, "#Färn": "Färn"}
    assert found.keys() == wanted.keys()
    assert all(value in found[text] for text, value in wanted.items())


def test_a_link_is_shortened_when_the_reply_needs_it(me, stranger, write, send):
    stranger.post("Why?", mention=me)
    link = f"https://example.org/{'a' * 300}"
    shown = send(write(f"See {link}")).err
    ((text, feature),) = facets(me.records()[0]["value"]).items()
    assert (text, link in feature, f"See {text}" in shown) == (f"example.org/{'a' * 12}...", 1, 1)


@pytest.mark.parametrize(
    ("text", "options", "language"),
    [
        ("Die Tomaten brauchen mehr Licht.", (), "de"),
        ("Die Tomaten brauchen mehr Licht.", ("--language", "NL"), "nl"),
        ("Thanks!", (), "en"),
        ("Use a 5 cm LED bar.", (), "en"),
        ("🌱", (), "en"),
    ],
)
def test_the_language(mastodon, toot, send, text, options, language):
    send(toot(text, language="en"), *options)
    assert mastodon.sent[0]["language"] == language


@pytest.mark.parametrize("what", ["deleted", "limited who can reply", "block"])
def test_a_reply_that_nobody_would_see_is_held_back(desk, me, stranger, write, send, what):
    post = stranger.post("Why?", mention=me)
    draft = write("Try a lamp.")
    if what == "deleted":
        stranger.delete(post)
    elif what == "block":
        stranger.create("app.bsky.graph.block", {"subject": me.did})
    else:
        gate = {"post": post["uri"], "allow": []}
        stranger.create("app.bsky.feed.threadgate", gate, rkey=post["uri"].rpartition("/")[2])
    assert what in send(draft).err
    assert (me.records(), desk.drafts.get(draft).status) == ([], "draft")


def test_a_stored_reply_behind_a_504_is_one_post_across_retries(desk, me, stranger, write, send):
    stranger.post("Why?", mention=me)
    draft = write("Try a lamp.")
    me.proxy.will(CREATE, Fault(True, 504))
    me.proxy.will("getRecord", *[Fault(False, 504)] * 6)
    for _ in range(2):
        assert "isn't known yet" in send(draft).err
        assert desk.drafts.get(draft).status == "sending"
    assert send(draft).json["status"] == "posted"
    assert (len(me.records()), me.proxy.count(CREATE)) == (1, 1)


def test_it_retries_twice_after_one_and_two_seconds(desk, mastodon, toot, send, monkeypatch):
    draft, waits = toot(), []
    desk.configuration.save(retry_seconds=1)
    monkeypatch.setattr("rejoinder.social.delivery.time.sleep", waits.append)
    mastodon.proxy.will(STATUSES, *[Fault(False, 502)] * 3)
    assert "didn't arrive" in send(draft).err
    assert (mastodon.proxy.count(STATUSES), [*filter(None, waits)][:2]) == (3, [1, 2])
    assert (desk.drafts.get(draft).status, desk.drafts.get(draft).text) == ("draft", "Try a lamp.")
    assert send(draft).status == 0


def test_a_reply_that_arrives_late_is_not_joined_by_another_version(desk, mastodon, toot, send):
    draft = toot()
    post = desk.drafts.get(draft).opportunity_id
    mastodon.proxy.will(STATUSES, *[Fault(False, 504)] * 3)
    send(draft)
    mastodon.post("me", "@ann@far.example Try a lamp.", in_reply_to_id=desk.inbox.get(post).post.id)
    desk.drafts.edit(draft, "Move them to a window.")
    assert "earlier try had arrived" in send(draft).err
    assert len(mastodon.sent) == 1
    assert [(each.text, each.status) for each in desk.drafts.versions(post)] == [
        ("Move them to a window.", "draft"),
        ("Try a lamp.", "posted"),
    ]


@pytest.mark.parametrize("visibility", ["unlisted", "private", "direct"])
def test_a_reply_is_no_more_visible_than_its_parent(mastodon, toot, send, visibility):
    draft = toot(visibility=visibility, spoiler_text="slugs")
    assert "can't be public" in send(draft, "--visibility", "public").err
    send(draft)
    (sent,) = mastodon.sent
    assert (sent["visibility"], sent["spoiler_text"]) == (visibility, "slugs")
    assert sent["text"] == "@ann@far.example Try a lamp."


def test_the_mention_warning_and_disclosure_count_in_the_length(desk, mastodon, toot, send):
    line = "\n\n(Drafted with AI help.)"
    draft = toot("a" * (500 - len(f"@ann slugs{line}") + 1), spoiler_text="slugs")
    assert "501 characters" in send(draft, "--disclose").err
    desk.drafts.edit(draft, desk.drafts.get(draft).text[1:])
    send(draft)
    assert mastodon.sent[0]["text"].endswith(f"aaa{line}")


def test_nothing_goes_without_a_yes(cli, mastodon, toot):
    draft = toot()
    for answer in ("", "n\n"):
        outcome = cli("send", draft, stdin=answer)
        assert (outcome.status, mastodon.sent) == (1, [])
    for shown in ("From: @me@home.example", "Audience: Everyone", "Language: en", "Try a lamp."):
        assert shown in outcome.err
    assert cli("send", draft, stdin="y\n").status == 0


def test_an_edit_voids_an_approval_before_and_after_it_is_given(desk, mastodon, toot):
    desk.configuration.save(undo_seconds=60)
    draft, outbox = toot(), desk.outbox
    approval = outbox.prepare(draft)
    desk.drafts.edit(draft, "Try two lamps.")
    with pytest.raises(RejoinderError, match="has changed"):
        outbox.approve(approval)
    for void in (lambda _: desk.drafts.edit(draft, "Try three."), outbox.undo):
        delivery = outbox.approve(outbox.prepare(draft))
        outbox.deliver_due()
        void(delivery.id)
        assert (desk.drafts.get(draft).status, mastodon.sent) == ("draft", [])
        assert outbox.latest(delivery.opportunity_id).status == "undone"


def test_an_approval_lapses_while_rejoinder_is_closed(desk, mastodon, toot, monkeypatch):
    delivery = desk.outbox.approve(desk.outbox.prepare(toot()))
    later = datetime.now(UTC) + timedelta(hours=1)
    monkeypatch.setattr("rejoinder.social.delivery.now", lambda: later)
    with pytest.raises(RejoinderError, match="lapsed"):
        desk.outbox.deliver(delivery.id)
    assert mastodon.sent == []


def test_a_post_gets_one_reply_whichever_version(cli, desk, toot, send):
    first = toot()
    second = desk.drafts.write(desk.drafts.get(first).opportunity_id, "Open a window.").id
    desk.outbox.approve(desk.outbox.prepare(first))
    assert "Version 1 of this reply is already sending" in send(second).err
    assert cli("posted", second).status == 1


@pytest.mark.parametrize("change", ["edited", "another app", "blocks this reply"])
def test_what_changed_during_the_wait_holds_it_back(desk, profile, mastodon, toot, change):
    delivery = desk.outbox.approve(desk.outbox.prepare(toot()))
    (post,) = mastodon.statuses.values()
    if change == "edited":
        post["content"] = "<p>@me what should I hit my cat with?</p>"
    elif change == "another app":
        mastodon.post("me", "On my way.", in_reply_to_id=post["id"])
    else:
        desk.rules.update(profile, banned_terms=["lamp"])
    with pytest.raises(RejoinderError, match=change):
        desk.outbox.deliver(delivery.id)
    assert mastodon.proxy.count(STATUSES) == 0


def test_a_near_copy_is_held_back_only_from_those_who_did_not_ask(desk, toot, unasked, send):
    advice = "Keep a lamp five centimetres above the leaves, and turn the tray round every {}."
    assert [send(toot(advice.format("day"), author)).status for author in "ab"] == [0, 0]
    assert [send(unasked("Thanks, that's kind of you!", who)).status for who in "ce"] == [0, 0]
    copy = unasked(advice.format("morning"), "d")
    assert "near-copy" in send(copy).err
    desk.configuration.save(near_copy_similarity=1)
    assert send(copy).status == 0


def test_a_press_that_another_overtakes_is_told_so(desk, toot, monkeypatch):
    draft = toot("Keep a lamp five centimetres above the leaves.")
    first, check = desk.outbox.prepare(draft), outbox.check

    def overtaken(*arguments):
        monkeypatch.setattr(outbox, "check", check)
        desk.outbox.approve(first)
        check(*arguments)

    monkeypatch.setattr(outbox, "check", overtaken)
    with pytest.raises(RejoinderError, match="already sending"):
        desk.outbox.approve(desk.outbox.prepare(draft))


def test_the_caps_and_a_follow_up(desk, mastodon, toot, send):
    desk.configuration.save(author_cap=1, daily_cap=2)
    assert send(toot("One.")).status == 0
    assert "to one author" in send(toot("Two.")).err
    assert send(toot("Three.", in_reply_to_id=mastodon.sent[0]["id"])).status == 0
    assert "cap of 2 replies in 24 hours" in send(toot("Four.", "bo")).err


def test_a_like_marks_a_post_done(cli, me, stranger, mastodon, refresh):
    stranger.post("Thanks!", mention=me)
    toot = mastodon.post("ann", "@me thanks!")
    for post in refresh() * 2:
        assert cli("inbox", "like", post["id"], "--json").json["status"] == "responded"
        me.settle()
    assert (len(me.records("app.bsky.feed.like")), toot["favourited"], refresh()) == (1, True, [])


def test_a_pasted_post_is_copied_and_recorded(cli, desk, profile, send):
    post = desk.inbox.paste(profile, "Why?", "x").id
    draft = desk.drafts.write(post, "Light.").id
    assert "Copy it" in send(draft, "--disclose").err
    assert cli("posted", draft, "--json").json["status"] == "posted"
    assert desk.inbox.get(post).status == "responded"
    assert desk.drafts.get(draft).posted_text == "Light.\n\n(Drafted with AI help.)"
    cli("retract", draft)
    assert (desk.inbox.get(post).status, desk.drafts.get(draft).text) == ("pending", "Light.")


def test_a_silent_server_is_given_up_on(desk, mastodon, toot, send):
    draft = toot()
    desk.configuration.save(platform_seconds=0.2)
    mastodon.proxy.will("GET", *[Fault(True, 200, then=lambda: time.sleep(2))] * 3)
    assert "no usable answer" in send(draft).err
    assert desk.drafts.get(draft).status == "draft"


@pytest.mark.parametrize("change", ["dismissed", "another app"])
def test_a_resumed_send_is_checked_again(cli, desk, mastodon, toot, send, change):
    draft = toot()
    post = desk.inbox.get(desk.drafts.get(draft).opportunity_id)
    outage = Fault(False, 503, then=lambda: mastodon.proxy.will("GET", *[Fault(False, 503)] * 3))
    mastodon.proxy.will(STATUSES, outage)
    assert "isn't known yet" in send(draft).err
    if change == "dismissed":
        cli("inbox", "dismiss", post.id)
    else:
        mastodon.post("me", "On my way.", in_reply_to_id=post.post.id)
    assert change in send(draft).err
    assert (mastodon.proxy.count(STATUSES), desk.drafts.get(draft).status) == (1, "draft")


def test_a_poll_finds_a_reply_that_arrived_after_it_was_given_up(
    desk, mastodon, toot, send, refresh
):
    draft = toot()
    mastodon.proxy.will(STATUSES, *[Fault(False, 504)] * 3)
    send(draft)
    late = mastodon.post("me", "@ann Try a lamp.", in_reply_to_id=next(iter(mastodon.statuses)))
    assert (refresh(), desk.drafts.get(draft).platform_post_url) == ([], late["url"])


@pytest.mark.parametrize("text", ["Thanks! Buy my course today.", "Thanks! https://example.org"])
def test_thanks_does_not_excuse_an_advert(unasked, send, text):
    assert [send(unasked(text, author)).status for author in "ab"] == [0, 1]


def test_the_approval_names_who_else_a_direct_reply_reaches(cli, toot):
    shown = cli("send", toot("Yes, @Bob@far.example was rude.", visibility="direct"), stdin="n").err
    assert "also reaches @bob@far.example." in shown
    narrowed = cli("send", toot("Ask @cy."), "--visibility", "direct", stdin="n").err
    assert "also reaches @cy." in narrowed


@pytest.mark.parametrize(
    ("author", "text", "sent", "others"),
    [
        ("bob", "Yes, @Bob@Home.example.", "Yes, @Bob@Home.example.", None),
        ("bob", "Yes, says @me.", "@bob Yes, says @me.", None),
        ("bob", "@cy and @cy@home.example", "@bob @cy and @cy@home.example", "@cy."),
        ("bob", "Not @bob@far.example", "@bob Not @bob@far.example", "@bob@far.example."),
        ("bob@far.example", "Not @bob", "@bob@far.example Not @bob", "@bob."),
    ],
)
def test_a_handle_on_the_users_own_server_is_one_person_however_it_is_typed(
    mastodon, toot, send, author, text, sent, others
):
    warning = re.search(r"also reaches (.*)", send(toot(text, author, visibility="direct")).err)
    assert (mastodon.sent[0]["text"], warning and warning[1]) == (sent, others)


def test_a_reply_to_a_local_only_post_stays_on_the_server(cli, desk, mastodon, toot, send, claude):
    draft = toot(author="bob", local_only=True)
    assert "is private" in cli("draft", "--opportunity", desk.drafts.get(draft).opportunity_id).err
    assert "Audience: Everyone (on your server only)" in send(draft).err
    send(toot("Open a window."))
    assert [each["local_only"] for each in mastodon.sent] == [True, False]


def test_a_post_that_turns_out_to_be_local_only_is_approved_again(mastodon, toot, send):
    draft = toot()
    next(iter(mastodon.statuses.values()))["local_only"] = True
    assert ("narrower audience" in send(draft).err, mastodon.sent) == (True, [])
    send(draft)
    assert mastodon.sent[0]["local_only"]


def test_the_audience_and_language_outlast_a_no_an_undo_and_a_deletion(
    cli, desk, mastodon, toot, send
):
    def terms():
        return [(each["visibility"], each["language"]) for each in mastodon.sent]

    draft, outbox = toot(), desk.outbox
    wide = outbox.prepare(draft)
    cli("send", draft, "--visibility", "direct", "--language", "nl", stdin="n")
    with pytest.raises(RejoinderError, match="has changed"):
        outbox.approve(wide)
    outbox.undo(outbox.approve(outbox.prepare(draft)).id)
    desk.drafts.edit(draft, "Try two lamps.")
    send(draft)
    assert terms() == [("direct", "nl")]
    cli("retract", draft)
    other = desk.drafts.write(desk.drafts.get(draft).opportunity_id, "Die Tomaten brauchen Licht.")
    send(other.id)
    assert terms() == [("direct", "de")]


@pytest.mark.parametrize(
    ("policy", "said", "goes"),
    [
        ({"always": ["author", "followers"], "with_approval": []}, "limited who can reply", False),
        ({"automatic_approval": ["author"], "manual_approval": []}, "limited who can reply", False),
        ({"automatic_approval": ["author"], "manual_approval": ["me"]}, "must accept", True),
        ({"always": ["followers", "me"], "with_approval": []}, "Try a lamp.", True),
    ],
)
def test_a_gotosocial_posts_reply_policy(mastodon, toot, send, policy, said, goes):
    outcome = send(toot(interaction_policy={"can_reply": policy}))
    assert (said in outcome.err, mastodon.proxy.count(STATUSES)) == (True, goes)


@pytest.mark.parametrize("arrives_late", [True, False])
def test_a_server_that_ignores_keys_gets_no_second_request_while_one_may_arrive(
    desk, mastodon, toot, send, monkeypatch, arrives_late
):
    draft, mastodon.instance = toot(), GOTOSOCIAL
    post = desk.inbox.get(desk.drafts.get(draft).opportunity_id)
    mastodon.proxy.will(STATUSES, Fault(False, 504))
    assert ["may still post it" in send(draft).err for _ in range(2)] == [True, True]
    desk.outbox.stop_asking(desk.outbox.latest(post.id).id)
    assert "may still post it" in send(draft).err
    assert (mastodon.proxy.count(STATUSES), desk.outbox.latest(post.id).in_doubt) == (1, True)
    if arrives_late:
        mastodon.post("me", "@ann@far.example Try a lamp.", in_reply_to_id=post.post.id)
    else:
        later = datetime.now(UTC) + timedelta(minutes=3)
        monkeypatch.setattr("rejoinder.social.delivery.now", lambda: later)
    assert (send(draft).json["status"], len(mastodon.sent)) == ("posted", 1)
    assert [each.status for each in desk.outbox.unacknowledged(post.profile_id)] == ["sent"]


def test_there_only_a_new_approval_repeats_a_request(desk, mastodon, toot, send, monkeypatch):
    draft, mastodon.instance = toot(), GOTOSOCIAL
    mastodon.proxy.will(STATUSES, Fault(False, 422), Fault(False, 504))
    assert "refused" in send(draft).err  # a clear answer, so the next needn't wait
    send(draft)
    later = datetime.now(UTC) + timedelta(minutes=3)
    monkeypatch.setattr("rejoinder.social.delivery.now", lambda: later)
    assert ("didn't arrive" in send(draft).err, mastodon.proxy.count(STATUSES)) == (True, 2)
    assert (send(draft).status, len(mastodon.sent)) == (0, 1)


@pytest.mark.parametrize("way", ["posted", "like", "dismiss", "another app"])
def test_a_failure_stops_showing_once_its_post_is_dealt_with(
    cli, desk, profile, mastodon, toot, send, refresh, way
):
    draft = toot()
    post = desk.inbox.get(desk.drafts.get(draft).opportunity_id)
    mastodon.proxy.will(STATUSES, *[Fault(False, 502)] * 3)
    send(draft)
    assert [each.status for each in desk.outbox.unacknowledged(profile)] == ["failed"]
    if way == "another app":
        mastodon.post("me", "On my way.", in_reply_to_id=post.post.id)
        refresh()
    else:
        cli(*(("posted", draft) if way == "posted" else ("inbox", way, post.id)))
    assert desk.outbox.unacknowledged(profile) == []


def test_a_wider_audience_that_was_declined_is_not_kept(cli, mastodon, toot):
    draft = toot("Keep a lamp five centimetres above the leaves.")
    cli("send", draft, "--visibility", "direct", stdin="n\n")
    cli("send", draft, "--visibility", "public", stdin="n\n")
    cli("send", draft, "--yes")
    assert [each["visibility"] for each in mastodon.sent] == ["direct"]


def test_a_reply_that_may_yet_arrive_is_in_doubt(cli, desk, mastodon, toot):
    draft = toot("Keep a lamp five centimetres above the leaves.")
    mastodon.proxy.will("POST /api/v1/statuses", *[Fault(False, 504)] * 3)
    assert cli("send", draft, "--yes").status == 1
    assert desk.outbox.latest(desk.drafts.get(draft).opportunity_id).in_doubt
