"""Search finds, a reader decides: what each kind of model is given, and what it makes of it."""

import base64
import io

import pytest
from PIL import Image

from rejoinder.text.words import language_name
from tests.support.answers import POST, REPLY, UNKNOWN, cited
from tests.support.claude import ANALYSIS, text_of
from tests.support.files import write
from tests.support.lab import cases_file
from tests.support.loopback import QuietHandler, serving


def test_claude_gets_short_notes_whole_and_cached_and_cites_what_it_used(draft, claude, desk):
    claude.will(f"Coverage: full\n{REPLY}", "Coverage: none")
    result, _ = draft(), draft(UNKNOWN)
    assert (result["text"], result["metadata"]["coverage"]) == (REPLY, "full")
    assert cited(result) == ["seedlings.md"]
    first, second = (request["messages"][0]["content"][0] for request in claude.requests)
    assert (first, first["cache_control"]) == (second, {"type": "ephemeral"})
    assert all(words in first["text"] for words in ("> Seedlings: Seedlings", "cardboard", "1220"))
    writing = next(s for s in desk.drafts.trace(result["responseId"]).steps if s.stage == "writing")
    assert "cardboard" not in str(writing)


def test_beyond_that_it_gets_twenty_passages_with_their_headings(draft, claude, library):
    claude.will(REPLY)
    draft()
    assert claude.last_message.count("Passage:") == 20
    assert "Seedlings: Seedlings grow tall" in claude.last_message.split("Passage:")[1]


def test_the_coverage_line_is_never_shown(desk, profile, garden, claude):
    claude.will(f"Coverage: partial, missing the best lamp\n{REPLY}")
    seen = []
    draft = desk.drafting.draft(desk.inbox.paste(profile, POST).id, on_text=seen.append)
    assert not any("overage" in text or "lamp" in text for text in seen)
    assert (seen[-1], draft.metadata.coverage) == (REPLY, "partial")
    assert draft.metadata.remarks == ["Your notes answer only part of this. Missing: the best lamp"]


def test_an_unanswered_question_waits_for_the_point_and_is_worth_writing(draft, claude, cli):
    claude.will("Coverage: none", "Coverage: full\nAny with the green label.")
    result = draft(UNKNOWN)
    assert (result["text"], result["metadata"]["coverage"], cited(result)) == ("", "none", [])
    assert len(cli("notes", "gaps", "--json").json["gaps"]) == 1  # though search finds a note
    again = cli(
        "draft", "--opportunity", result["opportunityId"], "--point", "green label", "--json"
    )
    assert again.json["metadata"]["coverage"] == "full"


def test_a_social_post_has_no_coverage_and_is_not_scored(draft, claude, cli):
    claude.will(REPLY, "Coverage: none", "Glad to hear it!")
    draft(), draft(UNKNOWN)
    claude.analysis["intent"] = "thanks"
    assert draft("Thanks!")["metadata"]["coverage"] == "none"
    stats = cli("stats", "--json").json
    assert (stats["coverage"], stats["answered"]["total"]) == ({"full": 1, "none": 1}, 2)


def test_the_lab_scores_coverage(cli, claude, garden, tmp_path):
    claude.writes = lambda body: "Coverage: none" if UNKNOWN in text_of(body) else REPLY
    run = cli("lab", "run", "--cases", cases_file(tmp_path, [POST, UNKNOWN]), "--json").json
    assert run["results"][0]["scores"]["coverage"]["mean"] == 0.5


def test_a_short_point_does_not_hold_a_long_quotation(draft, claude):
    judged = {"number": 1, "quotes": ["Lamps are not free"], "verdict": "supported"}
    claude.judge = lambda body: {"sentences": [judged]}
    claude.will("Lamps are not free.")
    assert draft(POST, "--point", "no")["metadata"]["support"] == []


def test_of_two_notes_that_disagree_the_newer_wins(
    draft, cli, garden, scripted_server, claude, desk
):
    write(garden / "2024-01-15-gate.md", "The gate closes at 6pm. Dogs must be on a lead.")
    write(garden / "2025-10-06-gate.md", "The gate now closes at 9pm.")
    cli("notes", "sync")
    scripted_server["text"] = "It closes at 9pm."
    draft("When does the gate close?")
    given = scripted_server["requests"][0]["messages"][-1]["content"]
    assert ("9pm" in given, "6pm" in given, "Dogs" in given) == (True, False, True)
    desk.configuration.save(model="")
    claude.will("The gate closes at 9pm.")
    draft("When does the gate close?")
    assert "lead.\n> (dated 2024-01-15)" in claude.last_read


@pytest.mark.parametrize(
    ("told", "setting", "least", "most"),
    [
        ({}, 0, 4, 7),
        ({}, 3000, 1, 3),
        ({"/props": {"default_generation_settings": {"n_ctx": 32768}}}, 0, 20, 20),
        (
            {
                "/api/ps": {"models": [{"name": "scripted:latest", "context_length": 32768}]},
                "/api/show": {"capabilities": ["completion"]},
            },
            0,
            20,
            20,
        ),
    ],
)
def test_a_server_gets_the_full_prompt_and_what_its_context_holds(
    draft, desk, scripted_server, library, told, setting, least, most
):
    desk.configuration.save(server_small=False, server_context=setting)
    scripted_server.update(text=f"Coverage: full\n{REPLY}", told=told)
    result = draft()
    assert result["metadata"]["promptVersion"].startswith("drafting@")
    assert (
        least <= scripted_server["requests"][0]["messages"][-1]["content"].count("Passage:") <= most
    )
    assert (scripted_server["readings"], len(result["metadata"]["support"])) == ([], 1)


def test_a_reply_in_the_posts_language_is_not_flagged(draft, scripted_server):
    reply = "Deine Sämlinge haben zu wenig Licht. Häng eine Lampe 5 cm über die Blätter."
    scripted_server["text"] = reply
    result = draft("Warum werden meine Sämlinge so lang und fallen um?")
    assert f"Post:\n> {ANALYSIS['question']}" in text_of(scripted_server["readings"][0])
    assert "Write the reply in German." in text_of(scripted_server["requests"][0])
    assert (result["text"], result["metadata"]["violations"]) == (reply, [])
    assert (result["metadata"]["support"], result["metadata"]["checkedByWordsOnly"]) == ([], True)


def test_slang_and_jargon_are_english(shared_rows):
    posts = [row["text"] for row in shared_rows("everyday/posts")]
    posts += ["Do u do vegan pizza?", "Do u ship 2 Canada?"]
    assert [post for post in posts if language_name(post) != "English"] == []


class Pictures(QuietHandler):
    def do_GET(self):
        if self.path.startswith("/to/"):
            self.begin(302, {"Location": f"http://{self.path[4:]}"})
            return
        type(self).fetched.append(self.headers["Host"])
        self.begin(200, {})
        Image.new("RGB", (3136, 100), "red").save(self.wfile, "PNG")


@pytest.fixture
def with_picture(mastodon, refresh, cli):
    """Drafts for a mention with a picture. The server's own avatars are at `ours`."""
    Pictures.fetched = []

    def draft(url, **fields):
        mastodon.me["avatar"] = f"{ours}/avatar.png"
        url = url.format(ours=ours, theirs=theirs, theirs_host=theirs.removeprefix("http://"))
        media = [{"id": "1", "type": "image", "url": url}]
        mastodon.post("ann", "@me what is this?", media_attachments=media, **fields)
        return cli("draft", "--opportunity", refresh()[0]["id"])

    with serving(Pictures) as ours, serving(Pictures) as theirs:
        yield draft


def test_a_model_that_can_see_gets_the_picture(with_picture, claude):
    claude.will("Which window is that?")
    assert "went unread" not in with_picture("{ours}/a.png").err
    for request in (*claude.analysis_requests, *claude.requests):
        data = request["messages"][-1]["content"][-1]["source"]["data"]
        assert Image.open(io.BytesIO(base64.b64decode(data))).size == (1568, 50)


@pytest.mark.parametrize("url", ["{theirs}/a.png", "{ours}/to/{theirs_host}/a.png"])
def test_a_picture_at_a_strangers_address_is_not_fetched(with_picture, claude, url):
    claude.will("Which window is that?")
    assert "went unread" in with_picture(url).err
    assert (Pictures.fetched, "a picture that you can't see" in claude.last_message) == ([], True)


def test_a_private_picture_needs_the_same_consent_as_its_text(with_picture, claude):
    assert "private" in with_picture("{ours}/a.png", visibility="direct").err
    assert Pictures.fetched == []


@pytest.mark.parametrize("sees", [False, True])
def test_a_server_gets_it_only_if_it_can_see(with_picture, scripted_server, desk, sees):
    desk.configuration.save(server_small=False)
    props = {"default_generation_settings": {"n_ctx": 8192}, "modalities": {"vision": sees}}
    scripted_server.update(text="Which window is that?", told={"/props": props})
    assert ("went unread" in with_picture("{ours}/a.png").err) is not sees
    assert ("data:image/jpeg" in str(scripted_server["requests"])) is sees


def test_a_weight_does_not_back_a_price(draft, cli, garden, claude):
    write(garden / "sacks.md", "# Sacks\n\nThe Big One takes a 25 kg sack, which costs $9.")
    cli("notes", "sync")
    claude.will(*["A sack costs $25."] * 2)
    violations = draft("What does a sack cost?")["metadata"]["violations"]
    assert "Nothing backs 25 as a price; leave it out." in [each["message"] for each in violations]


def test_a_price_before_a_unit_is_still_a_price(draft, cli, garden, claude):
    write(garden / "visits.md", f"# Visits\n\n{(reply := 'We sell a $5 day pass.')}")
    cli("notes", "sync")
    claude.will(reply)
    assert draft("What does a visit cost?")["metadata"]["violations"] == []
