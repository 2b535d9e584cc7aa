"""Each sentence of a draft, against its evidence."""

import pytest

from rejoinder.text.spans import sentences
from rejoinder.views import DraftView
from tests.support.claude import Fail, text_of
from tests.support.files import write

POST = "Why are my seedlings so tall and floppy? They stand in my Leeds flat."
CAUSE = "Seedlings grow tall and floppy when they are short of light."
CURE = "Keep a lamp 5 cm above the leaves."
INVENTED = "Cheap imported seed often carries a fungal disease."


@pytest.fixture
def draft(cli, garden):
    return lambda *arguments: cli("draft", POST, *arguments, "--json").json


@pytest.fixture
def flags(draft, scripted_server, desk):
    """What the check that needs no key found in a model's first output."""

    def first(reply, *arguments):
        desk.configuration.save(max_reasks=0)
        scripted_server["text"] = reply
        trace = desk.drafts.trace(draft(*arguments)["responseId"])
        checking = next(step for step in trace.steps if step.stage == "checking")
        found = checking.details["violations"]
        return {v["rule"]: reply[v["start"] : v["end"]] for v in found if "support." in v["rule"]}

    return first


@pytest.fixture
def backed(draft, scripted_server):
    def is_backed(reply):
        scripted_server["text"] = reply
        return bool(draft()["metadata"]["support"])

    return is_backed


def verdict(word, *quotes):
    return lambda body: {"sentences": [{"number": 1, "quotes": quotes, "verdict": word}]}


def rules(result):
    return [violation["rule"] for violation in result["metadata"]["violations"]]


def links(result):
    citations = {each["chunkId"]: each["text"] for each in result["metadata"]["citations"]}
    return {
        result["text"][link["start"] : link["end"]]: [
            citations[basis["chunkId"]][basis["start"] : basis["end"]] if basis["chunkId"] else None
            for basis in link["bases"]
        ]
        for link in result["metadata"]["support"]
    }


def test_each_claim_is_linked_to_its_words_and_the_links_follow_an_edit(draft, claude, desk):
    claude.will(f"Sorry to hear that. They are short of light. {CURE} Is the window dim?")
    result = draft()
    assert links(result) == {"They are short of light.": [CAUSE], CURE: [CURE]}
    edited = desk.drafts.edit(result["responseId"], f"Kew told me 9 in 10 die of damp. {CURE}")
    assert links(DraftView.of(edited).to_json()) == {CURE: [CURE]}
    assert edited.metadata.violations == []


@pytest.mark.parametrize(
    ("reply", "rule", "words"),
    [
        ("Keep a lamp 50 cm above the leaves.", "number", "50"),
        ("Keep a lamp twelve cm above the leaves.", "number", "twelve"),
        ("Keep a Philips Hue lamp 5 cm above the leaves.", "name", "Philips Hue"),
        (f"{CURE} Seen https://example.org/lamps yet?", "link", "https://example.org/lamps"),
        (f"{CURE} Ever heard “light makes right”?", "quote", "“light makes right”"),
        (f"{CURE} {INVENTED}", "claim", INVENTED),
        ("They are getting too much light.", "claim", "They are getting too much light."),
        ("Never keep a lamp above the leaves.", "claim", "Never keep a lamp above the leaves."),
        ("Sorry, but the roots have rotted.", "claim", "Sorry, but the roots have rotted."),
        ("Keep one lamp of 5 per mile.", "number", "5 per mile"),
        ("Keep a lamp 5 inches above the leaves.", "number", "5 inches"),
        (
            f"{CURE} Did you know that bleach cures mildew?",
            "claim",
            "Did you know that bleach cures mildew?",
        ),
        (
            f"{CURE} Thanks for waiting on our free tray delivery!",
            "claim",
            "Thanks for waiting on our free tray delivery!",
        ),
    ],
)
def test_what_nothing_backs_is_flagged(flags, reply, rule, words):
    assert flags(reply)[f"support.{rule}"] == words


@pytest.mark.parametrize(
    "reply",
    [
        "They are short of light. However, a lamp 5 cm above the leaves helps.",
        "Keep a lamp five cm above the leaves. Is it dark in Leeds?",
        "I think they are short of light. Good luck with them!",
        "Yes, they are short of light.",
        "My guess is that they are short of light.",
        "Sounds like they are short of light. Fingers crossed! Let me know how it goes.",
        "That's frustrating. No need to panic, friend. Keep a lamp 5 centimetres above the leaves.",
    ],
)
def test_what_is_backed_or_claims_nothing_is_not(flags, reply):
    assert flags(reply) == {}


@pytest.mark.parametrize(
    "reply",
    [
        "Sounds like root rot from overwatering.",
        "It must be the chlorine in your tap water.",
        "Thankfully, a spoon of bleach cures it.",
        "Thanks to their shallow roots, seedlings die in tap water.",
        "Get some neem oil, my vet swears it cures mildew.",
    ],
)
def test_a_claim_that_opens_like_a_courtesy_is_still_a_claim(flags, reply):
    assert flags(reply) == {"support.claim": reply}


@pytest.mark.parametrize(
    "reply",
    [
        "They don't need more light.",
        "They need less light.",
        "They need more light and weekly bleach.",
        "Light kills aphids.",
    ],
)
def test_a_point_backs_neither_its_opposite_nor_an_addition(flags, reply):
    assert flags(reply, "--point", "they need more light") == {"support.claim": reply}


@pytest.mark.parametrize(
    ("note", "reply"),
    [
        ("It is a myth that coffee cures floppy seedlings.", "Coffee cures floppy seedlings."),
        ("Feed floppy seedlings only if the leaves turn yellow.", "Feed floppy seedlings."),
    ],
)
def test_a_notes_proviso_cannot_be_dropped(backed, cli, garden, note, reply):
    write(garden / "seedlings.md", f"{CAUSE} {note}")
    cli("notes", "sync")
    assert (backed(reply), backed(note)) == (False, True)


def test_an_options_value_is_no_name(flags):
    assert "support.name" not in flags(f"{CURE} So light=True.")


def test_the_post_backs_nothing(backed):
    assert not backed("A Leeds flat is bad for seedlings.")


def test_a_figure_in_other_words_is_not_flagged(flags, cli, garden):
    write(garden / "seedlings.md", "Floppy seedlings recover in 48 hours under a lamp.")
    cli("notes", "sync")
    assert flags("Floppy seedlings recover in two days under a lamp.") == {}


def test_with_no_evidence_even_a_short_diagnosis_is_a_claim(cli, claude):
    claude.analysis["intent"] = "problem"
    claude.will(*["Your pads are worn. How old is the car?"] * 3)
    assert cli("draft", "My brakes squeal.", "--json").json["text"] == "How old is the car?"


def test_a_note_is_private_from_the_moment_it_says_so(draft, cli, claude, garden, desk):
    claude.will(CURE, "Where do they stand?")
    first = draft()["responseId"]
    write(garden / "seedlings.md", f"---\nprivate: true\n---\n{CAUSE}")
    draft()
    assert "short of light" not in claude.last_read + text_of(claude.judge_requests[-1])
    cli("notes", "sync")
    assert "short of light" not in desk.drafts.get(first).model_dump_json()


def test_the_point_and_the_principles_back_a_reply(flags, desk, profile):
    desk.profiles.update(profile, principles="I have grown tomatoes for 30 years.")
    reply = "I have grown tomatoes for 30 years. Try a Sansi bulb."
    assert flags(reply, "--point", "try a Sansi bulb") == {}


def test_the_model_is_asked_again_with_the_fault_named(draft, claude):
    claude.will(INVENTED, CURE)
    assert draft()["text"] == CURE
    assert "Nothing backs “Cheap imported seed" in claude.last_message


def test_a_claim_that_fails_twice_is_shown_with_its_flag(draft, claude):
    claude.will(*[f"{CURE} {INVENTED}"] * 3)
    result = draft()
    assert (result["text"], rules(result)) == (f"{CURE} {INVENTED}", ["support.claim"])
    assert len(claude.requests) == 2


@pytest.mark.parametrize("reply", ["...", "They are short of the", POST])
def test_what_is_no_reply_is_never_replaced_by_an_excerpt(cli, garden, claude, reply):
    claude.will(*[reply] * 3)
    outcome = cli("draft", POST)
    assert (outcome.status, outcome.out) == (1, "")
    assert "nothing that could be a reply" in outcome.err


def test_the_judge_is_a_cheap_model_and_nothing_overrules_it(draft, claude):
    claude.judge = verdict("supported", "are short of light")
    claude.will("That's gloom for you, within three days.")
    result = draft()
    assert (rules(result), [*links(result).values()]) == ([], [["are short of light"]])
    (asked,) = claude.judge_requests
    assert asked["model"] == "claude-haiku-5-5"
    assert all(text in text_of(asked) for text in (POST, CAUSE, "gloom"))


@pytest.mark.parametrize("word", ["contradicted", "unsupported"])
def test_the_judge_reads_questions_too(draft, claude, word):
    claude.judge = verdict(word)
    claude.will(*["Is it the damp again?"] * 2)
    assert rules(draft()) == ["support.claim"]


def test_a_sentence_is_backed_only_by_words_that_are_in_the_notes(draft, claude):
    claude.judge = verdict("supported", "Bleach is what every gardener uses.")
    claude.will("Keep a lamp nearby.")
    metadata = draft()["metadata"]
    assert (metadata["support"], metadata["violations"]) == ([], [])
    assert CURE in metadata["citations"][0]["text"]


def test_a_draft_outlives_its_judge_and_says_so(cli, garden, claude):
    claude.judge = lambda body: Fail(400)
    claude.will(CURE, CURE)
    assert "No model could check its claims" in cli("draft", POST).err
    assert cli("draft", POST, "--json").json["metadata"]["support"] == []


LIBRARY = """# Clients

Failures are listed in failed.txt: run ./retry on it.
Use `httpx.Client()` in place of a session. Redirects need `follow_redirects=True`, and `timeout`
sets the wait. Pass `--no-verify` to skip checks. It costs $5. Fixed in 0.28.1: see
[the guide](https://example.org/guide)."""


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("You want httpx.Client(). Same idea, pretty much a drop-in.", []),
        ("Failures are listed in failed.txt, so run ./retry on it.", []),
        ("Try httpx.Client(timeout=30.0), as in https://example.org/guide.", []),
        ("It's follow_redirects here, not allow_redirects.", []),
        ("Pass allow_redirects=True.", ["support.identifier"]),
        ("Pass --skip-verify.", ["support.identifier"]),
        ("You want httpx.Session().", ["support.identifier"]),
        ("It's fixed in 0.28.2.", ["support.number"]),
        ("Pass timeout=9.9.9.", ["support.number"]),
        ("It costs $6.", ["support.number"]),
    ],
)
def test_exact_things_are_checked_exactly_whatever_the_judge_says(
    cli, garden, claude, reply, found
):
    write(garden / "clients.md", LIBRARY)
    cli("notes", "sync")
    claude.judge = verdict("supported", "in place of a session")
    claude.will(reply, reply)
    result = cli("draft", "Why is allow_redirects ignored?", "--json").json
    assert (result["text"], rules(result)) == (reply, found)


def test_a_name_in_code_does_not_end_a_sentence():
    text = "The equivalent of requests.Session is httpx.Client(). Use it."
    assert [span.of(text) for span in sentences(text)] == [text[:-8], "Use it."]


@pytest.mark.parametrize(
    ("rewritten", "found", "backed"),
    [("Never keep a lamp above the leaves.", ["support.claim"], 0), (CURE, [], 1)],
)
def test_an_accepted_suggestion_is_checked(
    garden, cli, desk, scripted_server, rewritten, found, backed
):
    scripted_server["text"] = "Keep a lamp above the leaves."
    draft_id = cli("draft", "Where should the lamp be?", "--json").json["responseId"]
    scripted_server["text"] = rewritten
    made = cli("suggest", "--draft", draft_id, "--json").json
    assert desk.drafts.recheck(draft_id).metadata.violations == []
    cli("suggestions", "accept", made["id"], "--all")
    after = DraftView.of(desk.drafts.recheck(draft_id)).to_json()
    assert (after["text"], rules(after), len(links(after))) == (rewritten, found, backed)
    assert desk.drafts.edit(draft_id, "Sow again in May.").metadata.violations == []


@pytest.mark.parametrize(("kind", "flagged"), [("--own", False), ("--reference", True)])
@pytest.mark.parametrize(
    "story", ["I saved my floppy seedlings with a fan.", "Lost many seedlings to low light."]
)
def test_reference_material_backs_no_first_person_claim(cli, flags, garden, kind, flagged, story):
    write(garden / "seedlings.md", f"{CAUSE} {story}")
    cli("notes", "add", garden, kind)
    assert flags(story) == ({"support.first_person": story} if flagged else {})


def test_with_no_entailment_only_words_are_compared(flags, desk):
    desk.configuration.save(min_entailment=0)
    assert flags("Seedlings grow short when they have light.") == {}
    assert flags(INVENTED) == {"support.claim": INVENTED}


@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ("Pass follow_links=True.", []),
        ("Set limiter.total_tokens = 200.", []),
        ("Pass follow_symlinks=True.", ["support.identifier"]),
    ],
)
def test_with_no_key_a_value_other_than_the_default_is_no_contradiction(
    cli, garden, scripted_server, reply, found
):
    note = "Files(follow_links=False) ignores links. limiter.total_tokens caps the threads."
    write(garden / "files.md", note)
    cli("notes", "sync")
    scripted_server["text"] = reply
    point = ("--point", "pass or set it")
    assert rules(cli("draft", "Why does Files ignore links?", "--json", *point).json) == found
