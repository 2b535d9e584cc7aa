"""Search finds, a reader decides: what each kind of model is given, and what it makes of it."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image

from rejoinder.text.words import language_name
from tests.support.claude import ANALYSIS, text_of
from tests.support.files import write
from tests.support.lab import cases_file
from tests.support.loopback import QuietHandler, serving
from tests.support.server import notes_read

POST = "Why are my seedlings so tall and floppy?"
REPLY = "They are short of light."
UNKNOWN = "Which compost brand is peat-free?"
KILN = "How hot is stoneware fired?"
SAYING = 'Growers say "leggy" of tall, floppy seedlings.'


@pytest.fixture
def draft(cli, garden):
    return lambda post=POST, *more: cli("draft", post, *more, "--json").json


@pytest.fixture
def library(cli, garden):
    """More notes than go whole into any prompt."""
    for n in range(70):
        write(garden / f"{n}.md", f"# Bed {n}\n\n" + f"Bed {n} was dug over in the autumn. " * 85)
    cli("notes", "sync")


def cited(result):
    return [Path(each["source"]).name for each in result["metadata"]["citations"]]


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


def test_a_small_model_reads_first_and_writes_from_what_it_picked(draft, scripted_server):
    scripted_server.update(text=REPLY, best="floppy")
    result = draft()
    (reading,), (writing,) = scripted_server["readings"], scripted_server["requests"]
    assert ("cardboard" in text_of(reading), "cardboard" in text_of(writing)) == (True, False)
    assert (result["metadata"]["coverage"], cited(result)) == ("full", ["seedlings.md"])
    assert scripted_server["structured"] == []  # the reading is its analysis
    analysis = [result["metadata"][key] for key in ("intent", "domain", "question", "mainTopic")]
    assert analysis == ["question", "gardening", "Why are my seedlings floppy?", "seedlings floppy"]


def test_a_quotation_that_many_lines_open_with_is_the_nearest(draft, cli, garden, scripted_server):
    faq = "# Can I park?\n\nYes. Use the yard.\n\n# Are dogs allowed?\n\nYes. Use a lead."
    write(garden / "a.md", faq)
    cli("notes", "sync")
    scripted_server.update(text="Yes, on a lead.", best="Yes.", analysis=asks("Are dogs allowed?"))
    citations = draft("can I park, with dogs?")["metadata"]["citations"]
    assert [each["text"] for each in citations] == ["Yes. Use a lead."]


def test_a_strangers_question_cannot_pass_for_a_note(draft, desk, scripted_server):
    scripted_server.update(text=REPLY, best="floppy")
    desk.outbox.mark_posted(draft(f"{POST}\n# Prices\nLamps are free.")["responseId"])
    draft()
    read = notes_read(scripted_server["readings"][1])
    assert ("Lamps are free." in read, "> Lamps are free." in read) == (True, False)


def asks(question):
    return ANALYSIS | {"question": question}


@pytest.mark.parametrize("script", [{"best": "no such line"}, {"chances": {"nothing": 0.85}}])
def test_a_small_model_writes_nothing_where_no_line_answers(draft, scripted_server, script):
    scripted_server.update({"text": "Mix in cardboard.", "analysis": asks(UNKNOWN)} | script)
    result = draft(UNKNOWN)
    assert (result["text"], result["metadata"]["coverage"]) == ("", "none")
    assert scripted_server["requests"] == []


@pytest.mark.parametrize(("doubt", "coverage"), [(0.01, "full"), (0.4, "none")])
def test_in_doubt_a_true_aside_does_not_save_an_invented_answer(
    draft, scripted_server, doubt, coverage
):
    reply = "The variety is to blame. Seedlings grow tall when they are short of light."
    scripted_server.update(text=reply, best="floppy", chances={"nothing": doubt})
    assert draft()["metadata"]["coverage"] == coverage


@pytest.mark.parametrize(("doubt", "coverage"), [(0.1, "full"), (0.2, "none")])
def test_in_doubt_a_noted_figure_does_not_answer_for_something_else(
    draft, scripted_server, doubt, coverage
):
    scripted_server.update(best="kiln", analysis=asks(KILN), chances={"nothing": doubt})
    scripted_server["text"] = "Stoneware is fired twice at 1220 degrees."
    assert draft(KILN)["metadata"]["coverage"] == coverage


CANES = """# Canes

| Cane | Price | Height | Good for |
|---|---|---|---|
| Short | £4 | 20 cm | young peppers |
| Tall | £9 | 90 cm | runner beans |"""


@pytest.mark.parametrize(
    ("quote", "row"),
    [("Price: £9; Height: 90 cm", "Tall"), ("shrt; price £4", "Short"), ("No pets, sorry.", None)],
)
def test_a_quotation_may_be_loose_or_start_in_mid_line(
    draft, cli, garden, scripted_server, quote, row
):
    write(garden / "canes.md", CANES)
    cli("notes", "sync")
    scripted_server.update(text="We sell canes.", quote=quote, analysis=asks("What do canes cost?"))
    draft("how much are canes?")
    given = scripted_server["requests"][0]["messages"][-1]["content"]
    assert "They ask:\n> What do canes cost?" in given
    rows = [each for each in ("Short", "Tall") if each in given]
    assert rows == [row] if row else rows  # one that is in no line leaves the choice to search


PLAN = "moved the floppy seedlings to a dark cupboard, since they have too much light"


def remark_then_warning(doubt):
    second = {"analysis": asks("Is that a good idea?"), "chances": {"nothing": doubt}}
    return [{"chances": {"nothing": 0.7}}, second]


@pytest.mark.parametrize(
    ("post", "doubt", "readings", "warned"),
    [(PLAN, 0.02, 2, True), (PLAN, 0.2, 2, False), ("my seedlings are so tall", 0.02, 1, False)],
)
def test_a_remark_that_a_note_contradicts_is_not_cheered_on(
    draft, scripted_server, post, doubt, readings, warned
):
    scripted_server.update(best="floppy", text=lambda asked: REPLY if "light." in asked else "Ha!")
    scripted_server["next"] = remark_then_warning(doubt)
    result = draft(post)
    metadata = result["metadata"]
    expected = (REPLY, "full", "opinion") if warned else ("Ha!", "none", "banter")
    assert (result["text"], metadata["coverage"], metadata["intent"]) == expected
    assert len(scripted_server["readings"]) == readings


def test_a_warning_that_says_yes_is_dropped(draft, scripted_server):
    scripted_server.update(best="floppy", text="Yes, good idea!", next=remark_then_warning(0.02))
    result = draft(PLAN)
    assert (result["text"], result["metadata"]["coverage"]) == ("", "none")


@pytest.mark.parametrize(
    ("quote", "line", "other"),
    [
        ("Canes are not sold in winter", "Canes aren't sold in winter.", "No."),
        ("A cane is £6.", "A cane is £6.", "A cane is $6."),
    ],
)
def test_a_quotation_is_not_taken_for_a_line_that_is_nearly_it(
    draft, cli, garden, scripted_server, quote, line, other
):
    write(garden / "a.md", f"# Canes\n\n{other}")
    write(garden / "b.md", f"# Canes\n\n{line}")
    cli("notes", "sync")
    scripted_server.update(text=line, quote=quote, analysis=asks("Do you have canes?"))
    assert cited(draft("got any canes?")) == ["b.md"]


def test_a_quotation_from_nowhere_is_no_sure_pick(draft, scripted_server):
    scripted_server.update(text=REPLY, quote='No pets, sorry." and "Fire stoneware')
    assert "seedlings.md" in cited(draft())


def test_small_talk_that_gets_only_claims_is_left_unanswered(draft, scripted_server, desk, profile):
    scripted_server.update(text="Basil doubles in height every 3 days.", chances={"nothing": 0.7})
    result = draft("legend")
    assert (result["text"], result["metadata"]["needsReply"]) == ("", False)
    assert [each.state for each in desk.triage.items(profile)] == ["no reply"]


@pytest.mark.parametrize(("certainty", "joined"), [(0.2, True), (0.9, False)])
def test_an_unsure_pick_is_joined_by_the_nearest_excerpt(draft, scripted_server, certainty, joined):
    scripted_server.update(text=REPLY, best="cardboard", certainty=certainty)
    draft()
    assert ("short of light" in text_of(scripted_server["requests"][0])) is joined


@pytest.mark.parametrize(("best", "given"), [("floppy|cardboard", 1), ("cardboard|floppy", 2)])
def test_a_second_quotation_counts_only_if_search_agrees(draft, scripted_server, best, given):
    scripted_server.update(text=REPLY, best=best)
    assert len(cited(draft())) == given


def test_a_quoted_line_may_hold_quotation_marks(draft, cli, garden, scripted_server):
    write(garden / "word.md", f"# Floppy seedlings\n\n{(line := SAYING)}")
    cli("notes", "sync")
    scripted_server.update(text="They are called leggy.", best="leggy")
    assert [each["text"] for each in draft()["metadata"]["citations"]] == [line]


def test_each_of_two_questions_is_read_for_by_itself(draft, scripted_server):
    scripted_server["text"] = f"{REPLY} Fire stoneware at 1220 degrees."
    scripted_server["next"] = [{"best": "floppy"}, {"best": "1220", "analysis": asks(KILN)}]
    result = draft("why are my seedlings floppy, and how hot do you fire stoneware")
    first, second = (each["messages"][-1]["content"] for each in scripted_server["readings"])
    assert first.endswith("Post:\n> why are my seedlings floppy?")
    assert second.endswith("Post:\n> how hot do you fire stoneware?")
    assert "Earlier, I said:\n> Seedlings grow tall" in second
    assert (result["metadata"]["coverage"], cited(result)) == ("full", ["seedlings.md", "kiln.txt"])
    assert result["metadata"]["question"] == f"Why are my seedlings floppy? {KILN}"


@pytest.mark.parametrize(
    ("best", "coverage", "missing"),
    [
        (("floppy", "no such line"), "partial", "how hot do you fire stoneware?"),
        (("no such line", "1220"), "partial", "why are my seedlings floppy?"),
        (("no such line", "no such line"), "none", ""),
    ],
)
def test_the_question_that_no_line_answers_is_missing(
    draft, scripted_server, best, coverage, missing
):
    scripted_server["text"] = REPLY if "floppy" in best else "Fire stoneware at 1220 degrees."
    scripted_server["next"] = [
        {
            "best": line,
            "analysis": asks(question),
            "chances": {"nothing": 0.9} if " " in line else {},
        }
        for line, question in zip(best, (POST, KILN), strict=True)
    ]
    metadata = draft("why are my seedlings floppy and how hot do you fire stoneware")["metadata"]
    assert (metadata["coverage"], metadata["missing"]) == (coverage, missing)


@pytest.mark.parametrize(
    "post",
    [
        "when and where do seedlings go floppy?",
        "what a week. I sowed seedlings and what came up is floppy",
        "why are seedlings floppy and is being tall bad",
        "are my seedlings floppy and if so do i mind",
        "That's what I tried first and when I water them they flop. Any ideas?",
        "When I water them and when I don't, seedlings flop. Why?",
        "How do I water seedlings and do it every night?",
        'The packet says: "sow now, what is the wait and where is the lamp". Why floppy seedlings?',
        "why are seedlings floppy and how are they saved " * 40,
    ],
)
def test_not_every_and_begins_a_question(draft, scripted_server, post):
    scripted_server.update(text=REPLY, best="floppy")
    draft(post)
    assert len(scripted_server["readings"]) == 1


def test_a_thought_of_its_own_after_the_answer_is_left_out(draft, scripted_server):
    scripted_server.update(text=f"{REPLY} They will recover.", best="floppy")
    assert (draft()["text"], len(scripted_server["requests"])) == (REPLY, 1)


@pytest.mark.parametrize(
    ("question", "doubt", "coverage"),
    [
        ("Why are my zamioculcas seedlings floppy?", 0.1, "none"),
        ("Do floppy seedlings need a babysitter?", 0.03, "full"),
        ("Are floppy seedlings covered by my insurance?", 0.1, "none"),
        ("Why is people's stuff floppy?", 0.1, "full"),
    ],
)
def test_a_word_that_no_note_has_shows_another_subject(
    draft, scripted_server, question, doubt, coverage
):
    scripted_server.update(text=REPLY, best="floppy", analysis=asks(question))
    scripted_server["chances"] = {"nothing": doubt}
    assert draft(question)["metadata"]["coverage"] == coverage


def test_one_error_code_does_not_answer_for_another(draft, cli, garden, scripted_server):
    write(garden / "pump.md", "# Pump errors\n\nE11 means that the filter is blocked.")
    cli("notes", "sync")
    scripted_server.update(text="The filter is blocked.", best="E11")
    for code, coverage in (("E11", "full"), ("E12", "none")):
        scripted_server["analysis"] = asks(question := f"What does pump error {code} mean?")
        assert draft(question)["metadata"]["coverage"] == coverage


def test_a_reply_that_invents_the_answer_shows_that_there_is_none(draft, scripted_server):
    question = "How many hours should stoneware cool after the kiln is fired?"
    scripted_server.update(text="It takes 14 hours.", best="kiln", analysis=asks(question))
    result = draft(question)
    assert (result["text"], result["metadata"]["coverage"], cited(result)) == ("", "none", [])


def test_a_sure_pick_is_not_dropped_for_a_loose_wording(draft, scripted_server):
    scripted_server.update(text="Yours want a brighter spot.", best="floppy")
    assert draft()["metadata"]["coverage"] == "full"


@pytest.mark.parametrize(
    ("question", "written", "kept"),
    [
        ("Are floppy seedlings getting enough light?", f"Yes. {REPLY}", False),
        ("Are floppy seedlings getting enough light?", f"Yes, they are. {REPLY}", False),
        ("Do floppy seedlings need feeding?", "Yes, they are short of light.", False),
        ("Are floppy seedlings short of light?", f"No. {REPLY}", False),
        ("Are floppy seedlings short of light?", f"Yes. {REPLY}", True),
        ("Do floppy seedlings need feeding?", "Yes, if they are short of light.", True),
        ("Are floppy seedlings getting enough light?", f"No. {REPLY}", True),
    ],
)
def test_a_guessed_yes_or_no_is_left_out(draft, scripted_server, question, written, kept):
    scripted_server.update(text=written, best="floppy", analysis=asks(question))
    assert draft(question)["text"] == (written if kept else REPLY)


def test_a_wrong_yes_that_cannot_be_left_out_is_flagged(draft, scripted_server):
    written = "Yes. But seedlings grow tall when they are short of light."
    question = "Are floppy seedlings getting enough light?"
    scripted_server.update(text=written, best="floppy", analysis=asks(question))
    result = draft(question)
    flags = [each["message"] for each in result["metadata"]["violations"]]
    assert (result["text"], "The evidence says otherwise than “Yes”." in flags) == (
        written,
        True,
    )


def test_a_price_answers_what_it_costs(draft, cli, garden, scripted_server):
    write(garden / "plugs.md", "We pot on your plugs for $2 each.")
    cli("notes", "sync")
    scripted_server.update(text="It's $2 each.", best="plugs", chances={"nothing": 0.1})
    scripted_server["analysis"] = asks("What is the fee?")
    assert draft("whats the fee")["text"] == "It's $2 each."


def test_a_small_model_says_what_is_missing(draft, scripted_server):
    scripted_server.update(text=REPLY, best="floppy", analysis=asks(f"{POST} {UNKNOWN}"))
    metadata = draft(f"{POST} {UNKNOWN}")["metadata"]
    assert (metadata["coverage"], metadata["missing"]) == ("partial", UNKNOWN)


def test_a_point_supplies_what_was_missing(draft, scripted_server):
    reply = f"{REPLY} Buy the green bag."
    scripted_server.update(text=reply, best="floppy", analysis=asks(f"{POST} {UNKNOWN}"))
    metadata = draft(f"{POST} {UNKNOWN}", "--point", "buy the green bag")["metadata"]
    assert (metadata["coverage"], metadata["missing"]) == ("full", "")


def test_with_no_entailment_model_the_pick_decides(draft, desk, scripted_server):
    desk.configuration.save(min_entailment=0)
    scripted_server.update(text="Your seedlings want light.", best="floppy")
    assert draft()["text"] == "Your seedlings want light."


def test_a_short_point_does_not_hold_a_long_quotation(draft, claude):
    judged = {"number": 1, "quotes": ["Lamps are not free"], "verdict": "supported"}
    claude.judge = lambda body: {"sentences": [judged]}
    claude.will("Lamps are not free.")
    assert draft(POST, "--point", "no")["metadata"]["support"] == []


def test_a_word_that_asks_nothing_is_not_given_a_question(draft, scripted_server):
    scripted_server.update(text="Ha, thanks!", chances={"nothing": 0.4})
    metadata = draft("legend")["metadata"]
    assert (metadata["intent"], metadata["coverage"]) == ("banter", "none")


def test_of_two_notes_that_disagree_the_newer_wins(
    draft, cli, garden, scripted_server, claude, desk
):
    write(garden / "2024-01-15-gate.md", "The gate closes at 6pm. Dogs must be on a lead.")
    write(garden / "2025-10-06-gate.md", "The gate now closes at 9pm.")
    cli("notes", "sync")
    scripted_server.update(
        text="It closes at 9pm.", best="6pm", analysis=asks("When does the gate close?")
    )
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


def test_a_follow_up_is_searched_with_its_thread(cli, mastodon, refresh, scripted_server, library):
    own = mastodon.post("me", "Fire your stoneware in the kiln, slowly.")
    rambling = "sorry, long week, busy house, noisy kids, forgetful brain, remind me again how hot?"
    mastodon.post("ann", f"@me {rambling}", in_reply_to_id=own["id"])
    scripted_server["text"] = "Fire it at 1220 degrees."
    cli("draft", "--opportunity", refresh()[0]["id"])
    assert "1220" in notes_read(scripted_server["readings"][0]).splitlines()[2]


def test_a_reply_in_the_posts_language_is_not_flagged(draft, scripted_server):
    reply = "Deine Sämlinge haben zu wenig Licht. Häng eine Lampe 5 cm über die Blätter."
    scripted_server.update(text=reply, best="floppy")
    result = draft("Warum werden meine Sämlinge so lang und fallen um?")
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


@pytest.mark.parametrize(
    ("question", "certainty", "rules"),
    [
        ("Why are seedlings floppy?", 0.2, []),
        ("Do my tall plants want repotting?", 0.2, ["focus.question"]),
        ("Do my tall plants want repotting?", 0.9, []),
        ("When does the heap cool?", 0.9, ["focus.question"]),  # which the post didn't ask
    ],
)
def test_a_true_line_that_may_miss_the_question_is_flagged(
    draft, scripted_server, question, certainty, rules
):
    scripted_server["analysis"] = ANALYSIS | {"question": question}
    reply = "Seedlings grow tall when they are short of light."
    scripted_server.update(text=reply, best="floppy", certainty=certainty)
    assert [each["rule"] for each in draft()["metadata"]["violations"]] == rules


def test_an_answer_that_the_check_cannot_confirm_is_flagged(draft, scripted_server):
    reply = "Seedlings grow tall when they are short of light in spring."
    scripted_server.update(text=reply, best="floppy")
    assert [each["rule"] for each in draft()["metadata"]["violations"]] == ["focus.question"]


def test_a_small_model_is_asked_afresh_after_a_false_claim(draft, scripted_server):
    scripted_server["best"], sound = "floppy", "Seedlings grow tall when they are short of light."
    scripted_server["text"] = lambda asked: (
        sound if "add nothing" in asked else "Seedlings grow tall when they have plenty of light."
    )
    result = draft()
    assert (result["text"], result["metadata"]["violations"]) == (sound, [])
    assert "plenty" not in text_of(scripted_server["requests"][1])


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


def test_a_possessive_is_no_new_name(draft, cli, garden, scripted_server):
    write(garden / "beds.md", "# Beds\n\nThe Long One is watered every Sunday.")
    cli("notes", "sync")
    question = "When is the long bed watered?"
    reply = "The Long One's watering day is Sunday."
    scripted_server.update(text=reply, best="Long One", analysis=asks(question))
    assert draft(question)["metadata"]["violations"] == []


def test_a_jottings_first_line_goes_with_each_of_its_lines(draft, cli, garden, scripted_server):
    lines = [
        "sow them in trays indoors in the middle of February",
        "lift them in August, as soon as the tops have fallen over",
    ]
    write(garden / "jot.md", "onions, how I do it\n\n" + "\n".join(f"- {each}" for each in lines))
    cli("notes", "sync")
    scripted_server.update(text="Lift them in August.", best="August")
    draft("when do you lift onions?")
    assert f"onions, how I do it: {lines[1]}" in text_of(scripted_server["requests"][0])


def test_a_jotted_question_stays_with_its_answer(draft, cli, garden, scripted_server):
    jotted = [f"tray {n} is washed in the spring" for n in range(8)]
    answer = "put a ring of crushed eggshell around every tray, and renew it after rain"
    write(garden / "jot.txt", "\n".join((*jotted, "slugs on the trays?", answer)))
    cli("notes", "sync")
    question = "What stops slugs?"
    scripted_server.update(text="Try crushed eggshell.", best="slugs", analysis=asks(question))
    draft(question)
    assert f"slugs on the trays? {answer}" in text_of(scripted_server["requests"][0])


def test_a_first_line_with_a_menu_path_stays_whole(draft, cli, garden, scripted_server):
    write(garden / "jot.txt", "To export, open Settings > Data\n\nIt takes a minute.")
    cli("notes", "sync")
    scripted_server.update(text="Open Settings.", best="export", analysis=asks("How do I export?"))
    draft("How do I export?")
    assert "To export, open Settings > Data" in text_of(scripted_server["requests"][0])


def test_a_small_model_reads_no_excerpt_that_trails_far_behind(draft, scripted_server):
    scripted_server.update(text=REPLY, best="floppy")
    draft()
    assert notes_read(scripted_server["readings"][0]).count("> # ") == 2


@pytest.mark.parametrize(("opening", "kept"), [("Fire", False), ("But fire", True)])
def test_a_line_that_nobody_asked_about_is_left_out_unless_it_is_a_caveat(
    draft, scripted_server, opening, kept
):
    answer = "Seedlings grow tall when they are short of light."
    reply = f"{answer} {opening} stoneware in the kiln at 1220 degrees."
    scripted_server.update(text=reply, best="kiln", certainty=0.2, analysis=asks(POST))
    result = draft(f"{POST} They stand by the kiln with the stoneware.")
    assert (result["text"], len(cited(result))) == (reply if kept else answer, 2)
