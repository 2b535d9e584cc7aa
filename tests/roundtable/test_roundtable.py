import json
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from filelock import FileLock

from rejoinder import RejoinderError, tasks
from rejoinder.llm.prompts import MARKER
from rejoinder.roundtable.agreement import agree
from rejoinder.roundtable.seats import modes
from rejoinder.store.profiles import Seat
from tests.support.claude import KEY, Fail, Say
from tests.support.lab import ANSWER, POSTS
from tests.support.loopback import wait_until
from tests.support.seats import DEEP, FACTS, KEEPER, NAMES, READER, asked, said, seat, seat_of

TOPIC = POSTS[0]
WRONG = "Seedlings are short of light. Keep a lamp 50 cm above the leaves."
REFUSAL = Fail(400, "invalid_request_error")


@pytest.fixture
def hold(cli, claude, garden):
    seat(claude, said())
    return lambda *flags: cli("roundtable", TOPIC, "--json", "--rounds", 1, *flags).json


@pytest.fixture
def draft(desk, profile, garden):
    return desk.drafts.write(desk.inbox.paste(profile, TOPIC).id, WRONG)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("send it", "don't send it"),
        ("Send it.", "Do not send it."),
        ("Send it", "Don’t send it yet"),
        ("I would send it", "I wouldn't send it"),
        ("Yes, send it.", "Yes, but don't send it."),
        ("Send it as is.", "Send it, but fix the number first."),
        ("Send it.", "Send it? Never."),
        ("Send it.", "Revise it."),
        ("The draft should be sent.", "The draft should not be sent."),
        ("This is ready to send.", "This isn't ready to send."),
        ("It is safe to send.", "It is unsafe to send."),
        ("Send the reply.", "Refrain from sending the reply."),
        ("Yes, it needs a lamp.", "No, it needs a lamp."),
        ("Send the invoice on Monday.", "Send the invoice on Friday."),
        ("Use Postgres.", "Use MySQL."),
        ("Water them 2 times a week.", "Water them 5 times a week."),
        ("They need more light.", "They need less light."),
        ("Send it.", "Send it — or rather, don't."),
        ("Send it.", "Send it as soon as the number is fixed."),
        ("Send it.", "Send it without the last sentence."),
        ("Send it.", "Send it, although the number must be fixed first."),
        ("Revise it.", "Send it with no changes."),
        ("Yes.", "Yes, but don't send it."),
        ("Yes, use Postgres.", "Yes, use MySQL."),
        ("Use C++.", "Use C#."),
        ("Set it to -5.", "Set it to 5."),
        ("Send it ✅", "Send it ❌"),
        ("送信してください", "送信しないでください"),
        ("Schick es ab.", "Schick es nicht ab."),
    ],
)
def test_positions_that_do_not_agree(embedder, first, second):
    assert not agree(first, second, 0.75)
    assert not agree(second, first, 0.75)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Send it.", "Send it: it is accurate, and nothing in it is unkind."),
        ("Don't send it.", "Do not send this because the number is wrong."),
        ("Revise it.", "Send it after fixing the number."),
        ("No, superglue cracks.", "No."),
        ("Revise it to say 5 cm, not 50 cm.", "Revise it so the distance matches the notes."),
        ("Send it as it stands.", "Send it with no changes."),
        ("Yes.", "Yes, send it."),
        ("No.", "No, don't send it."),
        ("The seedlings need more light.", "Give the seedlings more light."),
        ("Use Postgres.", "Postgres is the database to use."),
    ],
)
def test_positions_that_agree(embedder, first, second):
    assert agree(first, second, 0.75)


def test_the_result_has_its_layers(hold, claude, garden):
    seat(claude, said("Don't send it.", 0), said(citations=[1, 7]), said())
    result = hold()
    assert result["decision"] == {
        "consensusLevel": "medium", "recommendedAction": "verify", "agreement": 0.5,
        "confidence": 0.6, "position": "Send it.", "verdict": "send",
    }  # fmt: skip
    facts, reader, keeper = result["responses"]
    assert (facts["confidence"], result["metadata"]["unsureSeats"]) == (0, [FACTS])
    assert [citation["source"] for citation in reader["citations"]] == [
        str(garden / "seedlings.md")
    ]
    assert (reader["validation"]["kinds"], keeper["validation"]["valid"]) == (
        ["Invented citation"],
        True,
    )
    assert [each["seats"] for each in result["evidence"]["conflicts"]] == [
        [FACTS, READER],
        [FACTS, KEEPER],
    ]
    assert result["metadata"]["sameModel"]


@pytest.mark.parametrize(
    ("setting", "path", "usual", "changed"),
    [
        ({"high_consensus": 0.5}, "decision.consensusLevel", "medium", "high"),
        ({"medium_consensus": 0.6}, "decision.recommendedAction", "verify", "rethink"),
        (
            {"high_consensus": 0.5, "high_confidence": 0.7},
            "decision.recommendedAction",
            "verify",
            "proceed",
        ),
        ({"very_low_confidence": 0.71}, "decision.recommendedAction", "verify", "rethink"),
        ({"low_confidence": 0.4}, "metadata.unsureSeats", [FACTS], []),
        ({"confidence_variance": 0.05}, "metadata.toVerify", "differ widely", None),
        ({"short_reasoning": 0.01}, "metadata.toVerify", "much less reasoning", None),
        (
            {"summary_characters": 40},
            "evidence.consensusSummary",
            "2 of 3 seats agree. They say: Send it. Fact-checker says: Revise it. Light. Lamp. "
            "Height.",
            "2 of 3 seats agree. They say: Send it.",
        ),
    ],
)
def test_each_threshold_changes_the_result(desk, hold, cli, claude, setting, path, usual, changed):
    seat(
        claude,
        said("Revise it.", 0.4, argument="The number is plainly wrong."),
        said(),
        said(confidence=0.8),
    )
    layer, field = path.split(".")
    table = hold()
    desk.configuration.save(**setting)
    before, after = (
        table[layer][field],
        cli("roundtables", "show", table["id"], "--json").json[layer][field],
    )
    if changed is None:
        assert (usual in str(before), usual in str(after)) == (True, False)
    else:
        assert (before, after) == (usual, changed)


def test_high_consensus_alone_is_not_enough_and_similarity_is_a_setting(desk, hold, claude):
    seat(claude, said(confidence=0.79))
    assert hold()["decision"]["recommendedAction"] == "verify"
    seat(claude, said(confidence=0.8))
    assert hold()["decision"]["recommendedAction"] == "proceed"
    seat(
        claude,
        said("Buy a lamp for the seedlings."),
        *[said("Seedlings do well under a lamp.")] * 2,
    )
    levels = []
    for similarity in (0.5, 1):
        desk.configuration.save(position_similarity=similarity)
        levels.append(hold()["decision"]["consensusLevel"])
    assert levels == ["high", "medium"]


@pytest.mark.parametrize(
    ("flags", "setting", "rounds", "reason", "stored"),
    [
        (["--exit-on-consensus"], False, 1, "consensus", True),
        (["--no-exit-on-consensus"], True, 3, "rounds", False),
        ([], False, 3, "rounds", None),
        ([], True, 1, "consensus", None),
    ],
)
def test_exit_on_consensus(desk, hold, flags, setting, rounds, reason, stored):
    desk.configuration.save(exit_on_consensus=setting)
    result = hold("--rounds", 3, *flags)
    metadata = result["metadata"]
    assert (result["roundsRun"], metadata["stopReason"], metadata["exitOnConsensus"]) == (
        rounds,
        reason,
        stored,
    )


def test_the_first_round_is_concurrent_and_independent_and_later_ones_are_not(hold, claude, cli):
    together = threading.Barrier(3, timeout=30)

    def answer(body):
        together.wait()
        return said(f"The view of {seat_of(body)}")

    seat(claude, answer)
    table = hold("--exit-on-consensus", "--rounds", 2)
    assert ["The view of Reader" in str(body) for body in asked(claude)] == [False] * 3 + [True] * 3
    more = cli("roundtables", "continue", table["id"], "--focus", "And heat?", "--json").json
    assert (more["roundsRun"], more["rounds"][:2]) == (3, table["rounds"])
    for body in asked(claude)[6:]:
        trusted, quoted = body["messages"][-1]["content"].split(MARKER)
        assert ("And heat?" in trusted, TOPIC in quoted, "The view of" in trusted) == (
            True,
            True,
            False,
        )


@pytest.mark.parametrize("failure", [REFUSAL, {}, said(confidence=85), said(" ")])
def test_a_seat_that_fails_is_absent_and_one_seat_is_no_consensus(hold, claude, failure):
    seat(claude, said(confidence=1), failure, failure)
    result = hold()
    assert result["metadata"]["absentSeats"] == [READER, KEEPER]
    assert [each["confidence"] for each in result["responses"]] == [1, None, None]
    assert (result["decision"]["consensusLevel"], result["decision"]["recommendedAction"]) == (
        "low",
        "rethink",
    )


def test_a_table_with_no_answer_fails_and_can_be_continued(desk, profile, hold, cli, claude):
    seat(claude, REFUSAL)
    failed = cli("roundtable", TOPIC)
    (table,) = desk.roundtables.newest(profile)
    assert (failed.status, "No seat answered" in failed.err, table.stop_reason) == (
        1,
        True,
        "failed",
    )
    seat(claude, said())
    assert cli("roundtables", "continue", table.id, "--json").json["decision"]["agreement"] == 1


def test_a_seat_searches_and_is_asked_again_once(hold, claude, garden):
    searching = said(searches=["smelly compost heap", "a", "b", "c"], citations=[2])
    seat(claude, searching, said(), said())
    result = hold("--debug-tools")
    assert sorted(map(seat_of, asked(claude))) == sorted([*NAMES, FACTS])
    assert result["responses"][0]["citations"][0]["source"] == str(garden / "compost.md")
    calls = [call for call in result["_debug"]["toolCalls"] if call.get("seat") == FACTS]
    assert [call["input"] for call in calls] == [["smelly compost heap"], ["a"], ["b"]]
    assert "torn cardboard" in calls[0]["output"][0]["text"]


@pytest.mark.parametrize("mode", modes())
def test_each_mode_sets_a_depth_that_the_validator_holds_answers_to(hold, claude, cli, mode):
    seat(claude, said(argument="Fine.", keyPoints=[], citations=[], counterArguments=[]))
    validation = hold("--mode", mode)["responses"][0]["validation"]
    system = asked(claude)[0]["system"][0]["text"]
    assert all(
        text in system
        for text in (
            "300 words",
            "3 key points",
            "2 citations",
            modes()[mode].good,
            modes()[mode].bad,
        )
    )
    assert (validation["valid"], len(validation["warnings"]), len(validation["suggestions"])) == (
        False,
        4,
        4,
    )
    figures = cli("stats", "--json").json["roundtables"]
    assert (figures["valid"]["total"], figures["warnings"]["Too few key points"]) == (3, 3)


def test_seats_and_their_models_are_editable(desk, profile, hold, claude):
    seats = [
        Seat(name="Lawyer", perspective="Look for libel.", model="claude-opus-5-6"),
        Seat(name="Cook", perspective="Taste it."),
    ]
    desk.roundtables.seats.save(profile, seats)
    assert not hold()["metadata"]["sameModel"]
    assert {(body["model"], "libel" in str(body)) for body in asked(claude)} == {
        ("claude-opus-5-6", True),
        ("claude-sonnet-5-6", False),
    }
    desk.roundtables.seats.save(profile, [seats[0], seats[0]])
    with pytest.raises(RejoinderError, match="a name of its own"):
        desk.roundtables.start(profile, TOPIC)


def test_a_draft_ends_in_a_suggestion_and_the_next_round_sees_the_edit(desk, draft, cli, claude):
    seat(claude, said("Revise it.", change="Say 5 cm."), said(), said())
    claude.will(WRONG.replace("50", "5"))
    table = cli("roundtable", "--draft", draft.id, "--rounds", 1, "--json").json
    told = {seat_of(body) for body in asked(claude) if "the number 50" in str(body["messages"])}
    assert told == {FACTS}
    advice = claude.last_message.split(MARKER)[1]
    assert ("Say 5 cm." in advice, "Revise it" in advice) == (True, False)
    assert desk.drafts.get(draft.id).text == WRONG
    cli("suggestions", "accept", table["suggestionId"], "--all")
    seat(claude, said())
    more = cli("roundtables", "continue", table["id"], "--json").json
    assert (
        "lamp 5 cm above" in asked(claude)[-1]["messages"][-1]["content"].split("Draft reply:")[1]
    )
    assert (more["suggestionId"], more["decision"]["recommendedAction"]) == (None, "proceed")


def test_a_cancelled_table_keeps_the_answers_that_it_had(desk, profile, garden, claude):
    seat(claude, said(), said(), Say(json.dumps(said()), pause=threading.Event()))
    table, worker = desk.roundtables.start(profile, TOPIC, rounds=1), tasks.worker(desk)
    worker.start()
    try:
        job = tasks.roundtable.submit(desk, table.id)
        wait_until(
            lambda: [len(each.responses) for each in desk.roundtables.get(table.id).rounds] == [2]
        )
        desk.jobs.cancel(job)
        wait_until(lambda: desk.roundtables.get(table.id).stop_reason == "cancelled")
    finally:
        worker.stop()
    seat(claude, said())
    assert desk.roundtables.run(table.id).decision.agreement == 1
    assert len(asked(claude)) == 4


def test_a_note_that_turns_private_leaves_the_table(hold, cli, claude, garden):
    seat(claude, said("The lamp goes 5 cm up.", argument="The note says 5 cm."))
    table = hold()
    (garden / "seedlings.md").write_text("---\nprivate: true\n---\nKeep a lamp 5 cm above.")
    seat(claude, said(argument=DEEP))
    more = cli("roundtables", "continue", table["id"], "--debug-tools", "--json")
    assert "5 cm" not in more.out + str(asked(claude)[3:])


@pytest.mark.parametrize("command", ["draft", "suggest", "roundtable"])
def test_the_switches_add_only_what_is_switched_on(desk, cli, claude, garden, command):
    seat(claude, said(argument="As the Keeper, I like it.", citations=[]))
    claude.writes = lambda body: ANSWER
    flags = {"suggest": ["--type", "expand"], "roundtable": ["--rounds", 1]}.get(command, [])

    def run(*switches):
        outcome = cli(command, TOPIC, "--json", *flags, *switches)
        assert KEY not in outcome.out + outcome.err
        return outcome

    assert not any(
        f'"{key}"' in run().out for key in ("_debug", "consensusSummaryFull", "toolCalls")
    )
    result = run("--debug").json
    debug, sent = (
        result["_debug"],
        [*claude.requests, *claude.analysis_requests, *claude.judge_requests],
    )
    assert ("toolCalls" in debug, "consensusSummaryFull" in result) == (
        False,
        command == "roundtable",
    )
    assert debug["calls"]
    for call in debug["calls"]:
        said_last = call["prompt"]["messages"][-1]["content"]
        assert said_last in [body["messages"][-1]["content"] for body in sent]
        assert call["rawOutput"]
    assert debug["retrieval"][0]["scores"][0]["score"] > 0.4
    desk.configuration.save(debug_tools=True)
    assert "_debug" not in run().json
    desk.configuration.save(debug=True)
    assert "short of light" in str(run().json["_debug"]["toolCalls"][0]["output"])
    assert "_debug" not in run("--no-debug").json
    if command == "roundtable":
        assert [each["departures"] for each in debug["seats"]] == [
            ["It checks facts, but cites no passage.", "It speaks as Keeper."],
            ["It speaks as Keeper."],
            [],
        ]


@pytest.mark.parametrize(
    ("arguments", "status", "fault"),
    [
        ([" "], 1, "The topic is empty"),
        (["x" * 10_001], 1, "the limit is 10,000"),
        (["Why?", "--mode", "brawl"], 1, "Choose from collaborative"),
        (["Why?", "--rounds", 0], 2, "--rounds"),
        (["--draft", "none"], 1, "There is no draft"),
    ],
    ids=range(5),
)
def test_a_wrong_call_is_named(cli, claude, arguments, status, fault):
    outcome = cli("roundtable", *arguments)
    assert (outcome.status, fault in outcome.err, claude.analysis_requests) == (status, True, [])


def test_a_note_that_turns_private_in_mid_round_stays_out(desk, profile, garden, claude, cli):
    table = desk.roundtables.start(profile, TOPIC, rounds=1)

    def after(others, then=lambda: None):
        def answer(body):
            wait_until(lambda: len(desk.roundtables.get(table.id).rounds[0].responses) == others)
            then()
            return said()

        return answer

    hide = partial((garden / "compost.md").write_text, "---\nprivate: true\n---\nCardboard.")
    seat(claude, said(searches=["smelly compost heap"], citations=[2]), after(1, hide), after(2))
    desk.roundtables.run(table.id)
    assert "cardboard" not in cli("roundtables", "show", table.id, "--debug-tools", "--json").out


def test_a_table_that_is_under_way_or_has_no_text_is_not_reopened(desk, profile, draft, claude):
    table = desk.roundtables.start(profile, draft_id=draft.id)
    with (
        FileLock(desk.database.lock_for(table.id)),
        pytest.raises(RejoinderError, match="under way"),
    ):
        ThreadPoolExecutor().submit(desk.roundtables.reopen, table.id).result()
    desk.drafts.edit(draft.id, "")
    with pytest.raises(RejoinderError, match="The draft is empty"):
        desk.roundtables.reopen(table.id)
