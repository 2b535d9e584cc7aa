"""What the user has said in public is evidence for the next reply."""

import json
from datetime import timedelta

import httpx
import pytest

from rejoinder.schema import now
from rejoinder.store.drafts import spoken_date
from rejoinder.store.posts import Fit

ASKED, AGAIN = "@me do you fire raku at the studio?", "any chance of a raku firing at your place?"
ANSWER = "We fire raku on the first Sunday of each month."


@pytest.fixture
def answered(desk, profile, mastodon, claude, cli):
    """A post is answered from a point, and the reply is sent."""

    def answer(*options, **fields):
        mastodon.post("ann", ASKED, **fields)
        desk.polling.poll(profile)
        post = desk.inbox.allow_remote(desk.inbox.newest(profile)[0].id)
        desk.inbox.set_point(post.id, "we fire raku on the first Sunday of each month")
        claude.will(ANSWER)
        draft = desk.drafting.draft(post.id)
        assert cli("send", draft.id, "--yes", *options).status == 0
        return draft

    return answer


@pytest.fixture
def kept(cli):
    return lambda *options: cli("notes", "replies", "--json", *options).json["replies"]


def test_a_question_that_comes_again_needs_no_point(answered, desk, cli, claude, kept):
    sent = answered()
    desk.tables.drafts.change(sent.id, posted_at=(then := now() - timedelta(days=7)))
    claude.will(ANSWER)
    draft = desk.drafts.get(cli("draft", AGAIN, "--json").json["responseId"])
    assert f"> Asked “do you fire raku at the studio?”, I said: {ANSWER}" in claude.last_read
    assert (draft.metadata.coverage, draft.metadata.violations) == ("full", [])
    day = spoken_date(then.astimezone().date())
    assert draft.metadata.remarks == [f"You answered this on {day}."]
    cli("retract", sent.id)
    assert desk.drafts.get(draft.id).metadata.citations == []
    assert (kept(), cli("notes", "search", AGAIN, "--json").json["hits"]) == ([], [])


def test_a_reply_that_is_forgotten_stays_forgotten(answered, cli, kept):
    answered()
    (reply,) = kept()
    assert (reply["text"], reply["question"]) == (ANSWER, "do you fire raku at the studio?")
    assert kept("--forget", reply["id"]) == []
    cli("notes", "sync", "--rebuild")
    assert kept() == []


@pytest.mark.parametrize("how", ["asked in private", "answered in private", "local only"])
def test_a_private_conversation_is_never_used(answered, kept, how):
    options = ["--visibility", "direct"] if how == "answered in private" else []
    visibility = "direct" if how == "asked in private" else "public"
    answered(*options, visibility=visibility, local_only=how == "local only")
    assert kept() == []


@pytest.mark.parametrize(("threshold", "count"), [(0.4, 1), (0.2, 0)])
def test_what_was_said_to_someone_in_trouble_is_not_kept(desk, profile, kept, threshold, count):
    desk.configuration.save(care_threshold=threshold)
    post = desk.inbox.paste(profile, ASKED)
    fit = Fit(score=0, answerable=False, note="", notes_state="", care={"grief": 0.3})
    desk.tables.opportunities.change(post.id, fit=fit)
    desk.outbox.mark_posted(desk.drafts.write(post.id, ANSWER).id)
    assert len(kept()) == count


def test_the_question_backs_nothing(desk, profile, claude, cli):
    post = desk.inbox.paste(profile, "is raku firing still $99?")
    desk.outbox.mark_posted(desk.drafts.write(post.id, ANSWER).id)
    claude.will(*["Raku firing is $99."] * 3)
    violations = cli("draft", AGAIN, "--json").json["metadata"]["violations"]
    assert "support.number" in {each["rule"] for each in violations}


def test_a_newer_note_outranks_a_reply(answered, desk, profile, cli, tmp_path):
    answered()
    (tmp_path / "raku.md").write_text("We no longer fire raku, on Sunday or any other day.")
    cli("notes", "add", tmp_path / "raku.md")
    reply, note = sorted(desk.notes.search(profile, AGAIN).hits, key=lambda hit: not hit.is_reply)
    assert (note.may_replace(reply), reply.may_replace(note)) == (True, False)


def test_a_point_becomes_a_note(desk, profile, embedder):
    post = desk.inbox.paste(profile, "do you fire raku?", point="yes, on first Sundays")
    assert desk.notebook.keep_point(post.id) == desk.notebook.keep_point(post.id)
    desk.notes.sync(profile)
    (hit,) = desk.notes.search(profile, AGAIN).hits
    assert (hit.text, hit.asked) == ("yes, on first Sundays", "do you fire raku?")


def test_an_accounts_replies_come_with_their_questions(mastodon, desk, profile, embedder, kept):
    for visibility in ("public", "direct"):
        asked = mastodon.post("ann", ASKED, visibility=visibility)["id"]
        mastodon.post("me", f"@ann Yes, {visibility}ly on Sundays.", in_reply_to_id=asked)
    with desk.accounts.connected(desk.accounts.all(profile)[0].id) as connection:
        desk.replies.add_from(connection)
    assert [(each["text"], each["question"]) for each in kept()] == [
        ("Yes, publicly on Sundays.", "do you fire raku at the studio?")
    ]
    desk.replies.remove(profile)
    assert kept() == []


def test_an_archive_is_evidence_but_pasted_text_is_only_style(cli, tmp_path, embedder, kept):
    when, reply = "Mon Mar 03 12:00:00 +0000 2025", {"in_reply_to_status_id_str": "1"}
    link = {"url": "https://t.co/x", "expanded_url": "https://example.org/raku"}
    tweets = [
        reply | {"full_text": text, "created_at": when, "entities": {"urls": [link]}}
        for text in (f"@ann {ANSWER} https://t.co/x", "@bo Yes, on Fridays.")
    ]
    (tmp_path / "tweets.js").write_text(f"window.YTD.tweets.part0 = {json.dumps(tweets)}")
    cli("voice", "import", tmp_path / "tweets.js")
    cli("voice", "import", "-", stdin="The private discount code for raku firing is SECRET.")
    assert [(each["text"], each["answeredOn"]) for each in kept()] == [(ANSWER, "2025-03-03")]
    assert cli("notes", "search", AGAIN, "--json").json["hits"][0]["url"] == link["expanded_url"]


def test_blueskys_export_is_read(me, stranger, network, cli, tmp_path, embedder, kept):
    me.post(ANSWER, parent=stranger.post("do you fire raku?"))
    me.post("Not a reply, but a long post on raku firing in the garden.")
    export = httpx.get(f"{network['pds']}/xrpc/com.atproto.sync.getRepo?did={me.did}").content
    (tmp_path / "repo.car").write_bytes(export[:-9])
    assert "damaged" in cli("voice", "import", tmp_path / "repo.car").err
    (tmp_path / "repo.car").write_bytes(export)
    cli("voice", "import", tmp_path / "repo.car")
    assert [each["text"] for each in kept()] == [ANSWER]


def test_an_import_keeps_no_courtesy_no_crisis_and_nothing_forgotten(mastodon, cli, embedder, kept):
    for asked, said in (
        ("I want to kill myself tonight", "You matter, and tomorrow can be different."),
        ("love your work!", "Thanks so much, glad you like it!"),
        (ASKED, ANSWER),
    ):
        mastodon.post("me", said, in_reply_to_id=mastodon.post("ann", asked)["id"])
    cli("accounts", "import-replies", "me@home.example")
    (reply,) = kept()
    kept("--forget", reply["id"])
    cli("accounts", "import-replies", "me@home.example")
    assert (reply["text"], kept()) == (ANSWER, [])
