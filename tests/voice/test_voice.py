"""Importing replies, and learning from them, from edits and from dismissals."""

import json
import random
import shutil

import pytest

from rejoinder.llm.prompts import MARKER
from rejoinder.store.profiles import PastReply
from rejoinder.voice.importing import replies_in

REPLIES = [
    "honestly, mine did that too, a lamp fixed the seedlings 🌱",
    "honestly, the café's kiln runs at 1280, so ask them",
    "no idea, sorry 🌱",
]
DRAFTED = ["Which window do they get?", "Where is the tray kept?", "How warm is that room?"]
PUBLIC = "https://www.w3.org/ns/activitystreams#Public"


def activity(text, to, **more):
    note = {"content": f"<p>{text}</p>", "to": to, "inReplyTo": "https://social.example/1"}
    return {"type": "Create", "to": to, "object": note | more}


@pytest.fixture
def show(cli):
    return lambda: cli("voice", "show", "--json").json


@pytest.fixture
def imported(cli, embedder):
    assert cli("voice", "import", "-", stdin="\n".join(REPLIES)).status == 0


@pytest.fixture
def drafted(cli, claude):
    def draft(text):
        claude.will(text)
        return cli("draft", f"Post {len(claude.requests)}: why?", "--json").json["responseId"]

    return draft


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "\r\n\r\n".join(REPLIES)),
        ("a.csv", "text;visibility\nPsst;Direct\n" + "\n".join(f"{r};public" for r in REPLIES)),
        ("a.md", "\n".join(f"- {reply}" for reply in REPLIES)),
        ("a.CSV", "Mine;\r\nText;Reply\r\n;\r\n" + "\r\n".join(f"Why?;{r}" for r in REPLIES)),
        ("a.csv", "text\n" + "\n".join(REPLIES)),
        ("a.csv", "post;my_reply\n" + "\n".join(f"Why?;{reply}" for reply in REPLIES)),
        ("a.tsv", "Tweet text\treplies\n" + "\n".join(f"{reply}\t3" for reply in REPLIES)),
        ("a.json", json.dumps(REPLIES)),
        (
            "a.json",
            json.dumps([*REPLIES, {"status": {"text": "Psst", "visibility": "direct"}}]),
        ),
        ("a.jsonl", "\n".join(json.dumps({"record": {"text": r}}) for r in REPLIES)),
        (
            "outbox.json",
            json.dumps(
                {
                    "@context": ["a", {}],
                    "orderedItems": [
                        activity("Between us", ["https://social.example/users/bo"]),
                        activity("For friends", ["https://social.example/users/me/followers"]),
                        activity("No reply", [PUBLIC], inReplyTo=None),
                        {"type": "Announce", "to": [PUBLIC], "object": "https://social.example/1"},
                        activity(f"<a>@bo</a> {REPLIES[0]}", [PUBLIC]),
                        *(activity(reply, [], cc=[PUBLIC]) for reply in REPLIES[1:]),
                    ],
                }
            ),
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_replies_read_the_same_however_they_were_saved(
    cli, desk, profile, embedder, tmp_path, name, text, encoding
):
    (tmp_path / name).write_bytes(text.encode(encoding))
    assert cli("voice", "import", tmp_path / name, "--json").json == {"added": 3, "known": 0}
    assert [reply.text for reply in desk.replies.all(profile)] == REPLIES


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.csv", b"when,what\n1,hello", "column called reply or text"),
        ("a.csv", b"post,mine\nWhy?,Light", "field called reply or text"),
        ("a.csv", b"post,reply\nWhy?,", "field called reply or text"),
        ("a.jsonl", b'{"text": "one"}\n{"text": "tw', "Line 2"),
        ("a.txt", bytes(range(256)) * 8, "not readable text"),
        ("a.txt", "\n".join(map(str, range(2001))).encode(), "may have 2,000"),
        ("a.txt", b" \n", "no replies"),
    ],
    ids=["no column", "ambiguous", "empty column", "torn", "binary", "too many", "empty"],
)
def test_a_bad_file_names_its_cause_and_adds_nothing(cli, show, tmp_path, name, data, cause):
    (tmp_path / name).write_bytes(data)
    assert cause in cli("voice", "import", tmp_path / name).err
    assert show()["habits"] is None


@pytest.mark.parametrize("text", ["", " ", "👍"])
def test_habits_are_shown_for_a_stored_reply_without_words(desk, profile, show, text):
    desk.tables.replies.add(PastReply(profile_id=profile, text=text, vector=""))
    habits = show()["habits"]
    assert (habits["replies"], habits["words"], habits["sentenceWords"]) == (1, 0, 0)


def test_a_description_is_proposed_accepted_and_undone(cli, desk, profile, imported, show):
    desk.profiles.update(profile, voice="Dry.")
    habits, (proposal,) = show()["habits"], show()["proposed"]
    assert (habits["words"], habits["lowerCase"], habits["emoji"]) == (10, 1, 0.67)
    assert (habits["favouriteEmoji"], habits["petPhrases"]) == (["🌱"], {"honestly": 2})
    assert "lower case" in proposal["line"]
    assert show()["voice"] == "Dry."
    cli("voice", "accept", proposal["id"])
    assert (show()["voice"], show()["proposed"]) == (f"Dry.\n{proposal['line']}", [])
    desk.profiles.update(profile, voice=f"{show()['voice']}\nKind.")
    cli("voice", "undo", proposal["id"])
    assert (show()["voice"], show()["proposed"]) == ("Dry.\nKind.", [proposal])


@pytest.mark.parametrize(("count", "shown"), [(0, []), (1, REPLIES[:1])])
def test_the_likest_replies_show_style_and_back_nothing(
    cli, desk, claude, garden, imported, count, shown
):
    desk.configuration.save(style_examples=count)
    claude.will("Mine flopped last May too. The kiln runs at 1280.", "They are short of light.")
    cli("draft", "Why are my seedlings floppy?")
    prompt = claude.requests[0]["messages"][-1]["content"].split(MARKER)[0]
    assert [reply for reply in REPLIES if reply in prompt] == shown
    assert "Nothing backs “The kiln runs at 1280”" in claude.last_message
    assert "Nothing backs “Mine flopped last May too”" in claude.last_message


def test_a_phrase_that_is_always_cut_becomes_a_rule_once_accepted(cli, desk, drafted, show):
    def flagged():
        return cli("check", "Out of interest, why?", "--json").json["violations"]

    for text in DRAFTED:
        assert show()["proposed"] == []
        desk.drafts.edit(drafted(f"Out of interest, {text.lower()}"), text)
    proposal = next(each for each in show()["proposed"] if each["rule"])
    assert proposal["rule"]["find"] == "out of interest"
    assert sorted(each["after"] for each in proposal["evidence"]) == sorted(DRAFTED)
    assert not flagged()
    cli("voice", "accept", proposal["id"])
    assert flagged()
    cli("voice", "undo", proposal["id"])
    assert not flagged()


def test_shortening_is_noticed_and_a_declined_proposal_stays_away(cli, desk, drafted, show):
    desk.configuration.save(pattern_repeats=2)
    for text in DRAFTED[:2]:
        desk.drafts.edit(drafted(text), "Which one?")
    (proposal,) = show()["proposed"]
    assert proposal["line"] == "Keep replies to about 2 words."
    cli("voice", "decline", proposal["id"])
    desk.drafts.edit(drafted(DRAFTED[2]), "How?")
    assert (show()["voice"], show()["proposed"]) == ("", [])


def test_a_repeated_reason_for_dismissing_is_noticed(desk, drafted, show):
    for text, reason in zip(DRAFTED, ("Too chirpy", "too chirpy!", "Too chirpy."), strict=True):
        desk.drafts.dismiss(drafted(text), reason)
    (proposal,) = show()["proposed"]
    assert ("too chirpy" in proposal["line"], len(proposal["evidence"])) == (True, 3)


def test_a_preview_writes_in_both_voices_and_changes_nothing(cli, desk, profile, claude, show):
    desk.profiles.update(profile, voice="Dry.")
    claude.will(*DRAFTED[:2])
    both = cli("voice", "preview", "Why so floppy?", "--voice", "Bubbly.", "--json").json
    assert [both["old"]["text"], both["new"]["text"]] == DRAFTED[:2]
    systems = [str(request["system"]) for request in claude.requests]
    assert [("Dry." in each, "Bubbly." in each) for each in systems] == [(1, 0), (0, 1)]
    assert (show()["voice"], desk.inbox.newest(profile, limit=1)) == ("Dry.", [])
    assert cli("stats", "--json").json["drafts"] == 0


def test_a_line_that_ends_in_the_word_reply_is_no_header(cli, embedder):
    assert cli("voice", "import", "-", "--json", stdin="If it breaks, reply\nTa").json["added"] == 2


def test_voices_can_be_undone_in_any_order(desk, profile):
    desk.profiles.update(profile, voice="Warm.")
    for lesson in [desk.lessons.adopt(profile, voice) for voice in ("Curt.", "Jolly.")]:
        desk.lessons.undo(profile, lesson.id)
    assert desk.profiles.find().voice == "Warm."


WRAPPED = "\n".join(["a long line of a reply that an editor has wrapped at its margin, and"] * 4)


@pytest.mark.parametrize(
    ("pasted", "count"),
    [
        ("one\ntwo\n\nthree\nfour\nfive", 5),
        ("One.\nTwo.\nThree.\nFour.\n \nFive.", 5),
        ("Hi Bo,\nmore light.\n\nHi Al,\nless water.", 2),
        ("Try this:\n- feed it\n- wait\n- bake\n\nNo, that's fine.", 2),
        ("a\nb\nc\n---\nd\ne", 2),
        (f"{WRAPPED}\n\n{WRAPPED}", 2),
    ],
)
def test_a_stray_empty_line_does_not_join_replies(pasted, count):
    assert len(replies_in(pasted)) == count


def tweets(*texts, first=1):
    reply = {"in_reply_to_status_id_str": "7"}
    made = [
        {"tweet": reply | {"created_at": f"Mon Mar 03 12:{n:02}:00 +0000 2025", "full_text": text}}
        for n, text in enumerate(texts, first)
    ]
    return (
        f"window.YTD.tweets.part0 = {json.dumps([*made, {'tweet': {'full_text': 'Hi'}}], indent=2)}"
    )


OUTBOX = json.dumps(
    {
        "orderedItems": [
            activity("Psst", []) | {"published": "2025-03-01T12:00:00Z"},
            activity("Salt &amp; ice.", [PUBLIC]) | {"published": "2025-01-01T12:00:00Z"},
            activity("Newer.", [PUBLIC]) | {"published": "2025-02-01T12:00:00Z"},
        ]
    }
)
ON_X = {
    "data/tweets.js": tweets("@bo Salt &amp; ice.", "RT @bo: No."),
    "data/tweets-part1.js": tweets("Newer.", first=10),
    "data/direct-messages.js": tweets("Psst"),
}


@pytest.mark.parametrize("kind", ["zip", "gztar"])
@pytest.mark.parametrize("files", [{"outbox.json": OUTBOX}, ON_X], ids=["Mastodon", "X"])
def test_an_archive_is_read_as_it_was_downloaded(
    cli, desk, profile, embedder, tmp_path, kind, files
):
    for name, text in files.items():
        (path := tmp_path / "archive" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (tmp_path / "archive" / "video.mp4").write_bytes(random.Random(1).randbytes(11 * 2**20))
    archive = shutil.make_archive(tmp_path / "packed", kind, tmp_path / "archive")
    assert cli("voice", "import", archive, "--json").json == {"added": 2, "known": 0}
    assert [reply.text for reply in desk.replies.all(profile)] == ["Newer.", "Salt & ice."]


def test_of_too_many_archived_replies_the_newest_are_kept(
    cli, desk, profile, embedder, tmp_path, monkeypatch
):
    monkeypatch.setattr("rejoinder.voice.replies.MAX_REPLIES", 2)
    (tmp_path / "mine.js").write_text(tweets("One.", "Two.", "Three."))
    assert "not used for style: 1." in cli("voice", "import", tmp_path / "mine.js").out
    assert [reply.text for reply in desk.replies.all(profile)] == ["Three.", "Two."]
