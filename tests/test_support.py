"""Each sentence of a draft, against its evidence."""

import pytest

from tests.support.files import write

POST = "Why are my seedlings so tall and floppy? They stand in my Leeds flat."
CAUSE = "Seedlings grow tall and floppy when they are short of light."
CURE = "Keep a lamp 5 cm above the leaves."
INVENTED = "Cheap imported seed often carries a fungal disease."


@pytest.fixture
def draft(cli, garden):
    return lambda *arguments: cli("draft", POST, *arguments, "--json").json


@pytest.fixture
def flags(draft, claude, desk):
    """What the support rules found in a model's first output."""

    def first(reply, *arguments):
        desk.configuration.save(max_reasks=0)
        claude.will(reply)
        trace = desk.drafts.trace(draft(*arguments)["responseId"])
        checking = next(step for step in trace.steps if step.stage == "checking")
        found = checking.details["violations"]
        return {v["rule"]: reply[v["start"] : v["end"]] for v in found if "support." in v["rule"]}

    return first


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
    assert links(edited.to_response()) == {CURE: [CURE]}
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
        ("A Leeds flat is bad for seedlings.", "claim", "A Leeds flat is bad for seedlings."),
        ("Keep a lamp 5 inches above the leaves.", "number", "5 inches"),
        ("You're absolutely right.", "side", "You're absolutely right."),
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
        "Happy seedlings need weekly aspirin.",
        "Glad you asked, bleach cures it.",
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
def test_a_notes_proviso_cannot_be_dropped(flags, cli, garden, note, reply):
    write(garden / "seedlings.md", f"{CAUSE} {note}")
    cli("notes", "sync")
    assert flags(reply) == {"support.claim": reply}
    assert flags(note) == {}


def test_with_no_evidence_even_a_short_diagnosis_is_a_claim(cli, claude):
    claude.analysis["intent"] = "problem"
    claude.will(*["Your pads are worn. How old is the car?"] * 3)
    assert cli("draft", "My brakes squeal.", "--json").json["text"] == "How old is the car?"


def test_a_note_is_private_from_the_moment_it_says_so(draft, cli, claude, garden, desk):
    claude.will(*[INVENTED] * 3, "Where do they stand?")
    excerpt = draft()["responseId"]
    write(garden / "seedlings.md", f"---\nprivate: true\n---\n{CAUSE}")
    draft()
    assert "short of light" not in claude.last_message
    cli("notes", "sync")
    assert "short of light" not in desk.drafts.get(excerpt).model_dump_json()


def test_the_point_and_the_principles_back_a_reply(flags, desk, profile):
    desk.profiles.update(profile, principles="I have grown tomatoes for 30 years.")
    reply = "I have grown tomatoes for 30 years. Try a Sansi bulb."
    assert flags(reply, "--point", "try a Sansi bulb") == {}


def test_the_model_is_asked_again_with_the_fault_named(draft, claude):
    claude.will("Keep a lamp 50 cm above the leaves.", CURE)
    assert draft()["text"] == CURE
    assert "the number 50" in claude.last_message


@pytest.mark.parametrize(
    "reply",
    [
        INVENTED,
        "...",
        "They are short of the",
        "They grow tall when",
        POST,
        "Why are my seedlings so tall and floppy? Good luck!",
    ],
)
def test_a_model_that_cannot_keep_to_the_facts_gives_way_to_an_excerpt(cli, garden, claude, reply):
    claude.will(*[reply] * 6)
    result = cli("draft", POST, "--json").json
    assert (result["text"], result["metadata"]["excerpt"]) == (f"{CAUSE} {CURE}", True)
    shown = cli("draft", POST)
    assert "An excerpt from your note" in shown.out + shown.err


def test_a_small_model_loses_an_invented_ending_and_is_not_asked_again(draft, scripted_server):
    scripted_server["text"] = f"{CAUSE} {INVENTED}"
    result = draft()
    assert (result["text"], result["metadata"]["excerpt"]) == (CAUSE, False)
    assert len(scripted_server["requests"]) == 1


@pytest.mark.parametrize(("rest", "excerpt"), [(CURE, False), ("They are short of light.", True)])
def test_a_small_models_sound_part_comes_before_an_excerpt(draft, scripted_server, rest, excerpt):
    scripted_server["text"] = f"{INVENTED} {rest}"
    result = draft()
    assert result["metadata"]["excerpt"] is excerpt
    assert result["text"] == (f"{CAUSE} {CURE}" if excerpt else CURE)


def test_a_small_model_cannot_stitch_two_sentences_into_a_new_claim(draft, scripted_server):
    scripted_server["text"] = "Seedlings grow tall and floppy beneath a lamp."
    assert draft()["metadata"]["excerpt"]


def test_a_small_model_that_repeats_itself_is_not_asked_a_third_time(draft, scripted_server):
    scripted_server["text"] = INVENTED
    assert draft()["metadata"]["excerpt"]
    assert len(scripted_server["requests"]) == 2


@pytest.mark.parametrize(("kind", "flagged"), [("--own", False), ("--reference", True)])
@pytest.mark.parametrize(
    "story", ["I saved my floppy seedlings with a fan.", "Lost many seedlings to low light."]
)
def test_reference_material_backs_no_first_person_claim(cli, flags, garden, kind, flagged, story):
    write(garden / "seedlings.md", f"{CAUSE} {story}")
    cli("notes", "add", garden, kind)
    assert flags(story) == ({"support.first_person": story} if flagged else {})


def test_an_excerpt_of_reference_material_leaves_out_its_authors_story(cli, draft, garden, claude):
    write(garden / "seedlings.md", f"I saved my tall, floppy seedlings with a fan. {CAUSE}")
    cli("notes", "add", garden, "--reference")
    claude.will(*[INVENTED] * 3)
    assert draft()["text"] == CAUSE


def test_with_no_entailment_only_words_are_compared(flags, desk):
    desk.configuration.save(min_entailment=0)
    assert flags("Seedlings grow short when they have light.") == {}
    assert flags(INVENTED) == {"support.claim": INVENTED}


def test_a_small_model_that_loops_gives_way_to_an_excerpt(cli, scripted_server, garden):
    scripted_server |= {
        "text": "Seedlings are short of light/" + "the lamp's light/" * 9,
        "finish": "length",
    }
    draft = cli("draft", "Why are my seedlings so tall and floppy?", "--json").json
    assert (draft["metadata"]["excerpt"], "short of light" in draft["text"]) == (True, True)


def test_a_plain_answer_is_held_to_the_words_and_signs_of_its_notes(
    desk, profile, cli, scripted_server, garden
):
    (garden / "seedlings.md").write_text(
        "Floppy seedlings need a lamp (about 1,200€) set by f(x) to 40°C."
    )
    desk.notes.sync(profile)
    scripted_server["text"] = "Floppy seedlings need a lamp."
    cli("draft", "Why are my tomato seedlings floppy?")
    grammar = scripted_server["requests"][0]["grammar"]
    allowed = [
        f'"{word}"' in grammar for word in ("1,200€", "f(x)", "40°C", "seedling", "the", "tomato")
    ]
    assert allowed == [True] * 5 + [False]
