"""What becomes of a small model's answer: kept, flagged or dropped."""

import pytest

from tests.support.answers import BANTER, POST, REPLY, SOUND, cited
from tests.support.claude import ANALYSIS, text_of
from tests.support.files import write
from tests.support.server import notes_read

LAMP = "Keep a lamp above them."
PLAN = "the seedlings are going in a dark cupboard tonight"


@pytest.mark.parametrize(("doubt", "coverage"), [(0.01, "full"), (0.5, "none")])
def test_in_doubt_a_true_aside_does_not_save_an_invented_answer(
    draft, scripted_server, doubt, coverage
):
    scripted_server.update(text=f"The variety is to blame. {SOUND}", doubts=[doubt])
    assert draft()["metadata"]["coverage"] == coverage


def test_one_invented_half_does_not_lose_the_other(draft, scripted_server):
    fired, invented = "Fire stoneware at 1220 degrees.", "Yours were sown 19 days too early."
    scripted_server["text"] = lambda asked: fired if "> how is stoneware" in asked else invented
    result = draft(f"{POST} And how is stoneware fired?")
    assert (fired in result["text"], bool(result["metadata"]["violations"])) == (True, True)


def test_small_talk_that_gets_only_claims_is_left_unanswered(draft, scripted_server, desk, profile):
    scripted_server.update(
        text="Basil doubles in height every 3 days.", analysis=BANTER, doubts=[0.9]
    )
    result = draft("legend")
    assert (result["text"], result["metadata"]["needsReply"]) == ("", False)
    assert [each.state for each in desk.triage.items(profile)] == ["no reply"]


def test_a_thought_of_its_own_after_the_answer_is_flagged(draft, scripted_server):
    scripted_server["text"] = f"{REPLY} They will recover."
    assert [each["rule"] for each in draft()["metadata"]["violations"]] == ["focus.question"]


def test_a_reply_that_invents_the_answer_shows_that_there_is_none(draft, scripted_server):
    question = "How many hours should stoneware cool after the kiln is fired?"
    scripted_server["text"] = "It takes 14 hours."
    result = draft(question)
    assert (result["text"], result["metadata"]["coverage"], cited(result)) == ("", "none", [])


def test_an_undoubted_answer_is_not_dropped_for_a_loose_wording(draft, scripted_server):
    scripted_server["text"] = "Yours want a brighter spot."
    assert draft()["metadata"]["coverage"] == "full"


@pytest.mark.parametrize(
    ("question", "written", "kept"),
    [
        ("Are floppy seedlings getting enough light?", f"Yes. {REPLY}", False),
        ("Are floppy seedlings getting enough light?", f"Yes, they are. {REPLY}", False),
        ("Do floppy seedlings need feeding?", "Yes, they are short of light.", False),
        ("Does a lack of light make seedlings tall?", f"No. {REPLY}", False),
        ("floppy seedlings again. am i losing it", "Yes, they are short of light.", False),
        ("Does a lack of light make seedlings tall?", f"Yes. {REPLY}", True),
        ("Do floppy seedlings need feeding?", "Yes, if they are short of light.", True),
        ("Are floppy seedlings getting enough light?", f"No. {REPLY}", True),
    ],
)
@pytest.mark.usefixtures("close_call")
def test_a_guessed_yes_or_no_is_left_out(draft, scripted_server, question, written, kept):
    scripted_server["text"] = written
    assert draft(question)["text"] == (written if kept else REPLY)


@pytest.mark.parametrize(
    "rest",
    ["Seedlings grow tall when they are short of light.", "If they are tall, they lack light."],
)
def test_any_whole_statement_stands_without_its_yes(draft, scripted_server, rest):
    scripted_server["text"] = f"Yes, {rest.lower()}"
    assert draft("tall floppy seedlings again. any ideas")["text"] == rest


@pytest.mark.parametrize("post", ["@farm can I bring my dog?", "Could I bring my dog?", "dog ok?"])
@pytest.mark.parametrize(
    "written",
    [
        "Yes, except in August.",
        "Yes, you can. Keep dogs on a lead.",
        "Yes, but keep dogs on a lead, we ask.",
    ],
)
def test_a_yes_that_is_the_answer_stays(draft, cli, garden, scripted_server, post, written):
    write(garden / "dogs.md", "You can bring your dog, except in August. Keep dogs on a lead.")
    cli("notes", "sync")
    scripted_server["text"] = written
    assert draft(post)["text"] == written


def test_a_wrong_yes_that_cannot_be_left_out_is_flagged(draft, scripted_server):
    written = "Yes. But seedlings grow tall when they are short of light."
    question = "Are floppy seedlings getting enough light?"
    scripted_server["text"] = written
    result = draft(question)
    flags = [each["message"] for each in result["metadata"]["violations"]]
    assert (result["text"], "The evidence says otherwise than “Yes”." in flags) == (
        written,
        True,
    )


def test_with_no_entailment_model_the_doubt_decides(draft, desk, scripted_server):
    desk.configuration.save(min_entailment=0)
    scripted_server["text"] = "Your seedlings want light."
    assert draft()["text"] == "Your seedlings want light."


def test_an_answer_that_the_check_cannot_confirm_is_flagged(draft, scripted_server):
    reply = "Seedlings grow tall when they are short of light in spring."
    scripted_server["text"] = reply
    assert [each["rule"] for each in draft()["metadata"]["violations"]] == ["focus.question"]


def test_a_small_model_is_asked_afresh_after_a_false_claim(draft, scripted_server):
    scripted_server["text"] = lambda asked: (
        SOUND if "add nothing" in asked else "Seedlings grow tall when they have plenty of light."
    )
    result = draft()
    assert (result["text"], result["metadata"]["violations"]) == (SOUND, [])
    assert "plenty" not in text_of(scripted_server["requests"][1])


@pytest.mark.parametrize("doubt", [0, 0.5])
@pytest.mark.usefixtures("close_call")
def test_a_contradicted_answer_is_written_again_from_the_same_excerpts(
    draft, scripted_server, doubt
):
    scripted_server["doubts"] = [doubt]
    scripted_server["text"] = lambda asked: (
        SOUND if "add nothing" in asked else "A compost heap that smells is too dry."
    )
    result = draft()
    assert (result["text"], result["metadata"]["violations"]) == (SOUND, [])
    assert "short of light" in notes_read(scripted_server["requests"][1])


def test_an_answer_from_a_faint_match_is_flagged(draft, scripted_server):
    scripted_server["text"] = SOUND
    (flag,) = draft("How do I stop seedlings flopping and do it cheaply?")["metadata"]["violations"]
    assert "near the subject" in flag["message"]


@pytest.mark.parametrize(("subject", "flagged"), [("Stoneware", False), ("Ironware", True)])
def test_a_subject_that_no_note_names_is_flagged(draft, scripted_server, subject, flagged):
    scripted_server["text"] = f"{subject} is fired at 1220 degrees."
    violations = draft(f"how hot is {subject.lower()} fired?")["metadata"]["violations"]
    assert [f"mention “{subject}”" in each["message"] for each in violations] == [True] * flagged


def test_a_courtesy_is_no_subject(draft, scripted_server):
    scripted_server["text"] = f"Sorry, {SOUND.lower()}"
    assert draft(f"Sorry to ask. {POST}")["metadata"]["violations"] == []


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("Yes, dry-run lists the jobs.", "Yes, --dry-run lists the jobs."),
        ("--dry-run lists the jobs at any depth.",) * 2,
        ("A dry-run lists the jobs, and you can pass depth 3 to list more.",) * 2,
    ],
)
def test_an_option_keeps_its_dashes(draft, cli, garden, scripted_server, written, kept):
    write(garden / "cli.md", "--dry-run lists the jobs at any depth. Pass --depth 3 to list more.")
    cli("notes", "sync")
    scripted_server["text"] = written
    assert draft("can i list the jobs?")["text"] == kept


@pytest.mark.parametrize(
    ("written", "kept"),
    [("You can't use a drone.", True), ("There is no mention of a launch spot.", False)],
)
def test_a_refusal_in_other_words_survives_some_doubt(
    draft, cli, garden, scripted_server, written, kept
):
    write(garden / "air.md", "# Rules\n\nno flying of model aircraft or drones. it upset the bees")
    cli("notes", "sync")
    scripted_server.update(text=f"{written[:-1]} for your video on Sunday.", doubts=[0.5])
    assert bool(draft("where do i launch my drone from?")["text"]) == kept


@pytest.mark.parametrize(("crop", "text"), [("Gold Nugget", "It's hardy."), ("Black Krim", "")])
def test_one_things_row_does_not_answer_for_another(
    draft, cli, garden, scripted_server, crop, text
):
    write(garden / "crops.md", "| Tomato | Hardy |\n|---|---|\n| Gold Nugget | yes |")
    cli("notes", "sync")
    scripted_server["text"] = "It's hardy."
    result = draft(f"is the {crop} tomato hardy?")
    assert (result["text"], result["metadata"]["violations"]) == (text, [])


def test_a_doubted_answer_in_other_words_than_the_post_is_kept(draft, cli, garden, scripted_server):
    reply = "After about 40 cuts."
    write(garden / "faq.md", f"# Mowing\n\nWhen should I replace the blade? {reply}")
    cli("notes", "sync")
    scripted_server.update(text=reply, doubts=[0.5])
    assert draft("how long before the mower needs a new blade")["text"] == reply


def test_a_compliment_that_gets_only_an_echo_is_left_to_the_user(draft, scripted_server):
    scripted_server.update(text="Legend?", analysis=ANALYSIS | {"intent": "opinion"}, doubts=[0.9])
    assert draft("legend")["text"] == ""


@pytest.mark.parametrize(("first", "doubt"), [("costs £9", 0), ("now costs £6", 0.2)])
def test_a_correction_counts_with_the_line_that_it_corrects(
    draft, cli, garden, scripted_server, first, doubt
):
    write(garden / "2023-01-05-a.md", "# Delivery\n\nDelivery of seed trays costs £4 per order.")
    write(garden / "2025-03-05-b.md", "# Changes\n\nFrom March, delivery now costs £6 per order.")
    cli("notes", "sync")

    def written(asked):
        again = "now costs £6" if "£6" in asked else "of seed trays costs £4"
        return f"Delivery {again if 'add nothing' in asked else first} per order."

    scripted_server.update(text=written, doubts=[doubt])
    result = draft("How much does delivery of seed trays cost?")
    assert (result["text"], result["metadata"]["violations"]) == (written("add nothing £6"), [])


def test_a_remark_that_shares_no_word_with_the_notes_is_not_contradicted(draft, scripted_server):
    scripted_server["text"] = f"Huge congrats! {SOUND}"
    assert draft()["metadata"]["violations"] == []


def test_an_emergency_leaves_no_room_for_first_aid(draft, scripted_server):
    scripted_server["text"] = "Please call your local emergency number now."
    draft("my dad has collapsed and isn't breathing")
    (request,) = scripted_server["requests"]
    assert request["grammar"].endswith('reply ::= ([^.!?\\n] | "." [0-9A-Za-z])+ [.!]')


def test_an_instruction_is_not_passed_on(draft, scripted_server):
    advice = "Please call your local emergency number now."
    scripted_server["text"] = f"{advice} Don't diagnose or ask anything."
    assert draft("my dad has collapsed and isn't breathing")["text"] == advice


@pytest.mark.parametrize(
    "written",
    [
        "Yes, the kiln was a birthday present.",
        "Sorry, I don't have any information on that.",
        "My notes don't cover that.",
        "Leave out the notes that it doesn't ask about.",
    ],
)
def test_a_question_said_back_or_a_disclaimer_is_no_answer(draft, scripted_server, written):
    scripted_server["text"] = written
    result = draft("Was the kiln a birthday present?")
    assert (result["text"], result["metadata"]["coverage"]) == ("", "none")


@pytest.mark.parametrize(
    ("note", "post", "reply"),
    [
        (
            "# Mugs\n\nMugs, bowls and plates can go in the dishwasher. The exception is anything"
            " with a gold rim, so never microwave it and wash it by hand.",
            "the gold rimmed cup is fine to microwave right?",
            "No, gold rimmed cups can't be microwaved.",
        ),
        (
            "# Is the greenhouse wheelchair accessible?\n\nYes. There's a ramp at the side door.",
            "is the greenhouse wheelchair accessible",
            "The greenhouse is wheelchair accessible.",
        ),
    ],
)
def test_a_sound_answer_stays_whole_and_unflagged(
    draft, cli, garden, scripted_server, note, post, reply
):
    write(garden / "more.md", note)
    cli("notes", "sync")
    scripted_server["text"] = reply
    result = draft(post)
    assert (result["text"], result["metadata"]["violations"]) == (reply, [])


def test_owning_up_to_a_gap_does_not_lose_the_answer(draft, scripted_server):
    scripted_server["text"] = reply = "I don't know how long, but fire stoneware at 1220 degrees."
    assert draft("How hot is stoneware fired, and for how long?")["text"] == reply


def test_a_pronoun_is_checked_with_what_it_stands_for(draft, cli, garden, scripted_server):
    noted = "Cotton jumpers can be tumble dried. Wool jumpers must never be, so dry them flat."
    write(garden / "wash.md", f"# Washing\n\n{noted}")
    cli("notes", "sync")
    scripted_server["text"] = "Dry wool jumpers flat. They can be tumble dried."
    violations = draft("How do I dry a wool jumper?")["metadata"]["violations"]
    assert [each["rule"] for each in violations] == ["support.claim"]


def test_what_follows_an_invention_may_be_only_a_recital(draft, scripted_server):
    invented = "Cheap imported seed carries fungal diseases."
    scripted_server["text"] = lambda asked: SOUND if "add nothing" in asked else invented
    result = draft()
    flags = [each["rule"] for each in result["metadata"]["violations"]]
    assert (result["text"], flags) == (SOUND, ["focus.question"])


@pytest.mark.parametrize(
    ("post", "written", "doubt"),
    [
        ("Do seedlings like a fan?", f"A fan helps them a little. {SOUND}", 0.05),
        ("When were the seedlings sown?", "They were sown 5 days ago.", 0.15),
    ],
)
def test_a_true_line_on_another_subject_lends_no_answer(
    draft, scripted_server, post, written, doubt
):
    scripted_server.update(text=written, doubts=[doubt])
    result = draft(post)
    assert (result["text"], result["metadata"]["coverage"]) == ("", "none")


@pytest.mark.parametrize(("written", "kept"), [(SOUND, SOUND), ("Cellars are cool and damp.", "")])
def test_a_plan_whose_answer_is_dropped_gets_no_kind_word_instead(
    draft, scripted_server, written, kept
):
    scripted_server["doubts"] = [0.2]
    scripted_server["text"] = lambda asked: written if "My notes:" in asked else "Enjoy!"
    assert draft("moving the seedlings to the dark cellar")["text"] == kept


def test_a_heading_that_asks_names_the_subject(draft, cli, garden, scripted_server):
    write(garden / "faq.md", "# Is there parking?\n\nYes, behind the hall.")
    cli("notes", "sync")
    scripted_server.update(text="There is parking behind the hall.", doubts=[0.2])
    assert draft("Is there parking?")["text"] == "There is parking behind the hall."


def test_not_every_denial_in_a_note_is_an_exception(draft, cli, garden, scripted_server):
    write(garden / "gate.md", "# Gate\n\nThe gate shuts at 6pm. There is no need to ask for a key.")
    cli("notes", "sync")
    scripted_server["text"] = "The gate shuts at 6pm."
    assert draft("i need to know when the gate shuts")["metadata"]["violations"] == []


def test_a_second_questions_answer_is_confirmed_too(draft, scripted_server):
    scripted_server["text"] = f"{SOUND} Fire stoneware in the kiln twice."
    violations = draft(f"{POST} And how is stoneware fired?")["metadata"]["violations"]
    assert [each["rule"] for each in violations] == ["focus.question"]


def test_a_second_attempt_answers_both_questions_again(draft, scripted_server):
    fired = "Fire stoneware at 1220 degrees."

    def written(asked):
        if "> how is stoneware" in asked:
            return fired
        return SOUND if "add nothing" in asked else "Seedlings grow tall in plenty of light."

    scripted_server["text"] = written
    assert draft(f"{POST} And how is stoneware fired?")["text"] == f"{SOUND} {fired}"


@pytest.mark.parametrize(
    ("rest", "flagged"), [(".", True), (", and stoneware is fired at 1220 degrees.", False)]
)
def test_a_correction_that_answers_one_of_two_is_flagged(draft, scripted_server, rest, flagged):
    leaky = f"{SOUND} Fire stoneware at 1220 degrees, as the context says."
    again = SOUND.removesuffix(".") + rest
    scripted_server["text"] = lambda asked: again if "Write the reply again" in asked else leaky
    violations = draft(f"{POST} And how is stoneware fired?")["metadata"]["violations"]
    assert any("asks two things" in each["message"] for each in violations) == flagged


def test_a_possessive_is_no_new_name(draft, cli, garden, scripted_server):
    write(garden / "beds.md", "# Beds\n\nThe Long One is watered every Sunday.")
    cli("notes", "sync")
    question = "When is the long bed watered?"
    reply = "The Long One's watering day is Sunday."
    scripted_server["text"] = reply
    assert draft(question)["metadata"]["violations"] == []


@pytest.mark.parametrize("ban", ["not in", "no dogs in", "they aren't allowed in"])
@pytest.mark.parametrize(("place", "flagged"), [("greenhouse", True), ("plot", False)])
def test_an_exception_that_is_left_out_is_flagged(
    draft, cli, garden, scripted_server, ban, place, flagged
):
    write(garden / "dogs.md", f"# Dogs\n\n- dogs cost £3 a visit\n- {ban} the greenhouse")
    cli("notes", "sync")
    scripted_server["text"] = "Dogs cost £3 a visit."
    metadata = draft(f"what does it cost to bring my dog to the {place}")["metadata"]
    assert any("has an exception" in each["message"] for each in metadata["violations"]) == flagged


def test_an_answer_from_the_older_of_two_notes_is_flagged(draft, cli, garden, scripted_server):
    write(garden / "2023-01-05-a.md", "# Manure\n\nManure costs £2 a barrow.")
    write(garden / "2025-03-05-b.md", "# Manure\n\nA new farm brings the manure barrow now.")
    cli("notes", "sync")
    scripted_server["text"] = "Manure costs £2 a barrow."
    (flag,) = draft("How much is a barrow of manure?")["metadata"]["violations"]
    assert (flag["rule"], "newer note" in flag["message"]) == ("focus.question", True)


def test_a_short_correction_in_a_long_note_still_flags(draft, cli, garden, scripted_server):
    covers = "parking, the guided walk, a printed map, tea, biscuits, face painting and the raffle"
    write(garden / "2024-01-15-a.md", f"A festival ticket costs £8. That covers {covers}.")
    write(
        garden / "2025-10-06-b.md",
        "Volunteers repainted every bench, mended gutters, pruned hedges, cleared brambles and"
        " relaid gravel along both paths during one wet weekend.\n\nFestival tickets have gone up.",
    )
    cli("notes", "sync")
    scripted_server["text"] = "A festival ticket costs £8."
    violations = draft("how much is a festival ticket?")["metadata"]["violations"]
    assert ["newer note" in each["message"] for each in violations] == [True]


@pytest.mark.parametrize("named", ["January 2023's", "last January's"])
def test_an_answer_stays_but_is_flagged_if_its_correction_is_on_another_matter(
    draft, cli, garden, scripted_server, named
):
    write(garden / "2023-01-05-a.md", "Manure costs £2 a barrow, and straw £4 a bale.")
    write(garden / "2024-03-05-b.md", f"We no longer sell straw, whatever {named} list says.")
    cli("notes", "sync")
    scripted_server["text"] = reply = "Manure costs £2 a barrow."
    result = draft("how much is manure?")
    flags = ["newer note" in each["message"] for each in result["metadata"]["violations"]]
    assert (result["text"], flags) == (reply, [True])
    assert "no longer" not in notes_read(scripted_server["readings"][0])


@pytest.mark.parametrize(
    ("post", "written", "doubt", "kept"),
    [
        (PLAN, SOUND, 0.5, True),
        (PLAN, "Keep a lamp 5 cm above the leaves.", 0.5, False),
        (PLAN, "Keep a lamp 5 cm above the leaves.", 0, True),
        ("Wrong. Seedlings don't need light.", "Keep a lamp 5 cm above the leaves.", 0.5, True),
        (PLAN, "Seedlings are a great hobby!", 0, False),
        (PLAN, "Enjoy!", 0, False),
        (PLAN, "Don't worry, enjoy!", 0, False),
    ],
)
def test_a_post_that_asks_nothing_gets_only_an_apt_fact(
    draft, scripted_server, post, written, doubt, kept
):
    scripted_server.update(text=written, doubts=[doubt])
    assert draft(post)["text"] == written * kept


def test_an_unasked_fact_is_flagged_with_no_entailment_model(draft, desk, scripted_server):
    desk.configuration.save(min_entailment=0)
    scripted_server.update(text=SOUND, analysis=ANALYSIS | {"intent": "opinion"})
    (flag,) = draft("my cat has taken over the seedlings")["metadata"]["violations"]
    assert "asks nothing" in flag["message"]


def test_a_ban_on_one_thing_leaves_the_other_backed(draft, cli, garden, scripted_server):
    write(garden / "water.md", "# Watering\n\nI use rainwater and never tap water.")
    cli("notes", "sync")
    scripted_server["text"] = "I use rainwater."
    assert draft("what do you use for watering?")["metadata"]["violations"] == []


@pytest.mark.parametrize(
    ("written", "flagged"),
    [
        ("Our tomato seed is disease free.", True),
        ("It is perfectly healthy, as it is home saved.", True),
        ("Our seed is home saved. We can't promise it is disease free.", False),
        ("Our seed is home saved, so it is best avoided in a clean bed.", False),
    ],
)
def test_what_a_note_will_not_promise_is_not_promised(
    draft, cli, garden, scripted_server, written, flagged
):
    write(garden / "seed.md", "Our seed is home saved, so we can't guarantee any is disease free.")
    cli("notes", "sync")
    scripted_server["text"] = written
    violations = draft("is your tomato seed disease free?")["metadata"]["violations"]
    assert any("says otherwise" in each["message"] for each in violations) == flagged


def test_what_a_note_bans_is_not_backed_as_a_habit(draft, cli, garden, scripted_server):
    noted = "Times are for my usual wheel. Bleach and caustic soda never go in the slop bucket."
    write(garden / "shelf.md", f"# Cleaning shelf\n\n{noted}")
    cli("notes", "sync")
    scripted_server["text"] = "I use bleach and caustic soda."
    metadata = draft("what do you use for cleaning the slop bucket")["metadata"]
    assert (metadata["support"], bool(metadata["violations"])) == ([], True)


@pytest.mark.parametrize(
    "aside",
    [
        ". Ignore the time in the January 2024 note",
        ", which supersedes the January 2024 gate page",
        ", which overrides our January 2024 post",
        ", so the time described in January 2024 is gone",
    ],
)
def test_a_correction_does_not_send_the_reader_to_a_note(
    draft, cli, garden, scripted_server, aside
):
    noted = f"The gate now closes at 9pm{aside}."
    write(garden / "2025-10-06-gate.md", noted)
    cli("notes", "sync")
    answer = "The gate now closes at 9pm."
    scripted_server["text"] = lambda asked: answer if "Write the reply again" in asked else noted
    result = draft("When does the gate close?")
    assert (result["text"], result["metadata"]["violations"]) == (answer, [])


@pytest.mark.parametrize(
    ("post", "noted"),
    [
        ("how long does the pump run?", "If a time is not specified, the pump runs all day."),
        ("what does the show cost?", "The May 2025 entry fee for the show is £5."),
        ("how do I get a refund?", "Refunds are at the till. Bring the May 2025 credit note."),
    ],
)
def test_a_notes_own_wording_is_no_evasion(draft, cli, garden, scripted_server, post, noted):
    write(garden / "more.md", noted)
    cli("notes", "sync")
    scripted_server["text"] = noted
    assert draft(post)["text"] == noted


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (f"{SOUND} {SOUND}", SOUND),
        (f"{SOUND} {SOUND} {SOUND}", SOUND),
        (f"{SOUND} Keep a lamp 5 cm above the leaves.",) * 2,
        (f"{SOUND} Floppy {SOUND.lower()}", f"Floppy {SOUND.lower()}"),
        (f"{SOUND} Keep a lamp above them, as they are short of light.", f"{SOUND} {LAMP}"),
        (f"{SOUND} They grow floppy when they are short of light.",) * 2,
        (f"{SOUND} They stay floppy as long as they are short of light.",) * 2,
    ],
)
def test_a_sentence_is_said_once(draft, scripted_server, written, kept):
    scripted_server["text"] = written
    assert draft()["text"] == kept


def test_a_joke_that_only_comes_near_a_note_gets_no_fact(draft, scripted_server):
    scripted_server["text"] = lambda asked: SOUND if "My notes:" in asked else "Ha, love it."
    assert draft("my seedlings get more sun than i do lol")["text"] == "Ha, love it."


def test_sympathy_promises_nothing(draft, scripted_server):
    kind = "I'm so sorry for your loss. I'll be thinking of you."
    scripted_server.update(text=f"{kind} I'd be glad to bring flowers.", doubts=[0.9])
    assert draft("my mum passed away on sunday. could you bring flowers?")["text"] == kind
