"""A long answer as several posts: approved together, and each sent once, in order."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.rules.platforms import PLATFORMS, THREAD_POSTS
from tests.support.mastodon import GOTOSOCIAL
from tests.support.proxy import Fault

STATUSES = "POST /api/v1/statuses"
PARTS = [f"{word} {'and so on ' * 28}to the end." for word in ("Sow", "Water", "Pick")]
POST = "Why are my seedlings so tall and floppy?"


@pytest.fixture
def draft(desk, profile, mastodon):
    mastodon.post("ann", "@me how?", visibility="direct")
    desk.polling.poll(profile)
    return desk.drafts.write(desk.inbox.newest(profile)[0].id, " ".join(PARTS)).id


def is_whole(mastodon):
    ids = [next(iter(mastodon.statuses)), *(each["id"] for each in mastodon.sent)]
    return [
        (each["text"], each["in_reply_to_id"], each["visibility"]) for each in mastodon.sent
    ] == [
        (f"@ann {text}", parent, "direct") for text, parent in zip(PARTS, ids, strict=False)
    ] and len(mastodon.sent) == len(PARTS)


def test_a_thread_goes_only_when_asked_for_and_is_deleted_whole(cli, mastodon, draft):
    assert "over Mastodon's limit" in cli("send", draft, "--yes").err
    shown = cli("send", draft, "--thread", stdin="y\n").err
    assert all(f"@ann {text}\n" in shown for text in PARTS)
    assert is_whole(mastodon)
    assert "already posted" in cli("send", draft, "--yes").err
    cli("retract", draft)
    assert mastodon.sent == []


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("fault", [Fault(True, 504), Fault(True), Fault(False, 503)])
def test_a_lost_answer_repeats_no_part(cli, mastodon, draft, place, fault):
    mastodon.proxy.will(STATUSES, *[None] * place, fault)
    assert cli("send", draft, "--yes", "--thread").status == 0
    assert is_whole(mastodon)


@pytest.mark.parametrize("instance", [{"version": "4.5.0"}, GOTOSOCIAL])
def test_a_thread_is_resumed_after_a_crash(cli, desk, mastodon, draft, monkeypatch, instance):
    from rejoinder.social.mastodon import Mastodon

    def crash_after_the_second(*arguments):
        made = reply(*arguments)
        if len(mastodon.sent) == 2:
            raise SystemExit(9)
        return made

    mastodon.instance, reply = instance, Mastodon.reply
    monkeypatch.setattr(Mastodon, "reply", crash_after_the_second)
    assert (cli("send", draft, "--yes", "--thread").status, len(mastodon.sent)) == (9, 2)
    assert cli("send", draft).status == 0
    assert is_whole(mastodon)


def test_a_refused_part_waits_for_a_person(cli, desk, profile, mastodon, draft):
    mastodon.proxy.will(STATUSES, None, Fault(False, 422, b'{"error": "No"}'))
    assert "Posts sent: 1 of 3." in cli("send", draft, "--yes", "--thread").err
    assert [each.status for each in desk.outbox.unacknowledged(profile)] == ["stalled"]
    assert cli("send", draft).status == 0
    assert is_whole(mastodon)


@pytest.mark.parametrize("place", [0, 1], ids=["the post", "the first part"])
def test_a_thread_whose_start_was_deleted_is_not_continued(cli, mastodon, draft, place):
    mastodon.proxy.will(STATUSES, None, Fault(False, 422, b'{"error": "No"}'))
    cli("send", draft, "--yes", "--thread")
    del mastodon.statuses[list(mastodon.statuses)[place]]
    assert ("has been deleted" in cli("send", draft).err, len(mastodon.sent)) == (True, 1 - place)


def test_an_answer_that_was_shortened_can_be_had_whole(desk, profile, claude, folder):
    said = [
        "Floppy seedlings are short of light, so keep a lamp a few centimetres above the leaves "
        "for most of each day, and raise it as they grow taller through the spring.",
        "Leggy tomatoes can still be saved by planting them deeper in a larger pot, because the "
        "buried part of the stem soon puts out new roots of its own.",
    ]
    (folder / "seedlings.md").write_text(" ".join(said))
    desk.notes.add(profile, [folder])
    claude.will(" ".join(said), said[0])
    short = desk.drafting.draft(desk.inbox.paste(profile, POST).id)
    assert (short.text, desk.drafts.fits_a_thread(short)) == (said[0], True)
    whole = desk.drafts.as_thread(short.id)
    assert desk.drafts.platform(whole.opportunity_id).parts(whole.text) == said
    assert (whole.version, whole.blocked, len(whole.metadata.support)) == (2, False, 2)


@given(
    st.lists(
        st.sampled_from(["Go.", "水", "👩‍👩‍👧‍👦", "a" * 90, "https://example.org/a.b", "\n"]),
        max_size=60,
    )
)
def test_parts_fit_and_lose_nothing(pieces):
    platform, text = replace(PLATFORMS["bluesky"], posts=THREAD_POSTS), " ".join(pieces)
    parts = platform.parts(text)
    assert " ".join(parts).split() == text.split()
    fits = len(parts) <= THREAD_POSTS and not any(map(PLATFORMS["bluesky"].excess, parts))
    assert fits == (not platform.excess(text))


def test_on_bluesky_each_part_has_the_root_and_the_link_has_a_card(
    cli, desk, profile, me, stranger, claude, folder
):
    root = stranger.post(POST, mention=me)
    cli("notes", "add", folder, "--address", "https://example.org/garden")
    desk.polling.poll(profile)
    claude.will("Seedlings grow tall and floppy when they are short of light.")
    draft = desk.drafting.draft(desk.inbox.newest(profile)[0].id)
    desk.drafts.edit(draft.id, f"{PARTS[0]} {draft.text}")
    me.proxy.will("createRecord", None, Fault(True, 504))
    assert "Link card: Seedlings" in cli("send", draft.id, "--yes", "--thread").err
    first, second = sorted(me.records(), key=lambda each: each["uri"])
    above = {name: first[name] for name in ("uri", "cid")}
    assert second["value"]["reply"] == {"root": root, "parent": above}
    assert second["value"]["embed"]["external"]["uri"] == "https://example.org/garden/seedlings/"
    assert "embed" not in first["value"]
