"""The real SDK, against a server on loopback."""

import asyncio
import threading

import pytest

from rejoinder import RejoinderError
from tests.support.claude import KEY, Fail, Say, WebPage
from tests.support.loopback import free_port

POST = "Why are my seedlings floppy?"
REPLY = "How much light do they get?"
SPENT = {"error_code": "enforced_spend_limit_reached"}


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, which are noted instead of taken."""
    noted, sleep = [], asyncio.sleep

    async def note(seconds, *arguments):
        noted.extend([seconds] if seconds else [])
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note)
    return noted


def test_a_key_means_sonnet_drafts_at_low_effort_and_haiku_analyses(cli, claude):
    claude.will(REPLY)
    metadata = cli("draft", POST, "--json").json["metadata"]
    (analysis,), (writing,) = claude.analysis_requests, claude.requests
    assert analysis["model"] == metadata["analysisModel"] == "claude-haiku-5-5"
    assert analysis["output_config"]["format"]["type"] == "json_schema"
    assert [each["model"] for each in claude.judge_requests] == ["claude-haiku-5-5"]
    assert writing["model"] == metadata["model"] == "claude-sonnet-5-6"
    assert writing["output_config"] == {"effort": "low"}
    assert not {"temperature", "tools"} & writing.keys()
    assert metadata["tokens"] == {"input": 300, "output": 60, "cacheRead": 3000, "cacheWrite": 0}
    assert metadata["cost"] == pytest.approx((400 * 0.1 + 40 * 0.5 + 200 * 2 + 20 * 10) / 1e6)


def test_models_and_effort_are_settings_and_an_unknown_price_is_not_zero(cli, claude, desk):
    desk.configuration.save(model="claude-next", analysis_model="claude-opus-5-6", effort="high")
    claude.will(REPLY)
    assert cli("draft", POST, "--json").json["metadata"]["cost"] is None
    assert claude.analysis_requests[0]["model"] == "claude-opus-5-6"
    assert claude.requests[0]["model"] == "claude-next"
    assert claude.requests[0]["output_config"]["effort"] == "high"


def test_the_cached_part_is_the_same_for_every_post_and_point(cli, claude):
    claude.will(REPLY, "Fixed in 2.3.")
    cli("draft", POST)
    cli("draft", "It crashes", "--point", "fixed in 2.3")
    first, second = (request["system"] for request in claude.requests)
    assert first == second
    assert first[-1]["cache_control"] == {"type": "ephemeral"}


def test_text_streams_without_the_thinking(desk, profile, claude):
    claude.will("Which lamp?")
    seen = []
    desk.drafting.draft(desk.inbox.paste(profile, POST).id, on_text=seen.append)
    assert seen == ["Which", "Which lamp?"]


def test_passing_failures_are_retried_after_1_2_and_4_seconds(cli, claude, waits):
    claude.will(Fail(529), Say("Half an", error="overloaded_error"), Fail(429), REPLY)
    assert cli("draft", POST, "--json").json["text"] == REPLY
    assert waits == [1, 2, 4]


def test_the_fourth_failure_is_final(cli, claude, waits, desk):
    desk.configuration.save(retry_seconds=0.5)
    claude.will(*[Fail(500)] * 4, REPLY)
    assert "overloaded or down" in cli("draft", POST).err
    assert waits == [0.5, 1, 2]


def test_a_short_retry_after_is_honoured(cli, claude, waits):
    claude.will(Fail(429, headers={"retry-after": "3"}), REPLY)
    assert cli("draft", POST).status == 0
    assert waits == [3]


def test_no_retry_starts_past_the_deadline(cli, claude, waits, desk):
    desk.configuration.save(draft_seconds=30, retry_seconds=40)
    claude.will(Fail(529), REPLY)
    assert cli("draft", POST).status == 1
    assert waits == []


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Say("I can't", "refusal"), "refused to answer"),
        (Say("", "refusal", category="cyber"), "refused to answer this post (its category: cyber)"),
        (Fail(429, "rate_limit_error", details=SPENT), "has reached its spend limit"),
        (Fail(400, "invalid_request_error", "No workspace"), "Give the id of the workspace"),
        (Say("They need more", "max_tokens"), "was cut off"),
        (Say("They need more", None), "broke off"),
        (Say("They need more", torn=True), "broke off"),
        (WebPage(), "broke off"),
        (Say("Wait", "pause_turn"), "without a usable answer"),
        (Say(""), "without a usable answer"),
        (Fail(429, headers={"retry-after": "3600"}), "wait of 3,600 seconds"),
        (Fail(404, "not_found_error"), "no model called claude-sonnet-5-6"),
        (Fail(400, "invalid_request_error", f"No credit for {KEY}"), "No credit for [key]"),
    ],
)
def test_a_lasting_failure_has_its_own_message_and_leaves_no_draft(
    cli, claude, waits, answer, message
):
    claude.will(answer, REPLY)
    outcome = cli("draft", POST, "--json")
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
    assert (len(claude.requests), waits) == (1, [])
    stats = cli("stats", "--json").json
    assert (stats["drafts"], stats["failed"]) == (0, 1)


def test_a_wrong_key_is_named_but_never_shown_or_stored(cli, claude, monkeypatch, home):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-wrong-key")
    outcome = cli("draft", POST)
    assert "rejected the API key" in outcome.err
    assert len(claude.analysis_requests) == 1
    assert "sk-wrong-key" not in outcome.err
    assert not any(b"sk-wrong-key" in path.read_bytes() for path in home.glob("rejoinder.db*"))


def test_claude_without_a_key_is_not_replaced_by_another_model(cli, monkeypatch):
    monkeypatch.setenv("REJOINDER_MODEL", "claude-sonnet-5-6")
    assert "needs a Claude key" in cli("draft", POST).err


def test_no_connection_is_retried_and_then_named(cli, claude, waits, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{free_port()}")
    assert "can't be reached" in cli("draft", POST).err
    assert waits == [1, 2, 4]


@pytest.mark.parametrize("stage", ["analysis", "draft"])
def test_a_trickling_stream_ends_at_the_deadline(desk, profile, claude, stage):
    desk.configuration.save(**{f"{stage}_seconds": 0.5})
    stalled = Say("Never ending", pause=threading.Event())
    (claude.answers if stage == "draft" else claude.analysis_answers).append(stalled)
    with pytest.raises(RejoinderError, match=r"didn't finish within 0\.5 seconds"):
        desk.drafting.draft(desk.inbox.paste(profile, POST).id)
    stalled.pause.set()


@pytest.mark.parametrize("answer", ["not JSON", '{"intent": "question"}'])
def test_a_malformed_analysis_is_an_error(cli, claude, answer):
    claude.analysis_answers.append(Say(answer))
    assert "didn't answer in the form asked for" in cli("draft", POST).err
    assert claude.requests == []


@pytest.mark.parametrize(
    ("model", "has_effort"),
    [("claude-haiku-4-5-20251001", False), ("claude-sonnet-4-5", False), ("claude-opus-5", True)],
)
def test_effort_goes_only_to_models_that_take_it(cli, claude, desk, model, has_effort):
    desk.configuration.save(model=model, analysis_model=model)
    claude.will(REPLY)
    assert cli("draft", POST).status == 0
    requests = (*claude.analysis_requests, *claude.requests)
    assert {"effort" in each.get("output_config", {}) for each in requests} == {has_effort}


def test_a_workspace_is_named_only_when_one_is_set(cli, claude, desk):
    claude.will(REPLY, REPLY)
    cli("draft", POST)
    assert set(claude.workspaces) == {None}
    claude.workspaces.clear()
    desk.configuration.save(anthropic_workspace="wrkspc_01")
    cli("draft", POST)
    assert set(claude.workspaces) == {"wrkspc_01"}


def test_a_draft_can_be_written_from_inside_an_event_loop(cli, claude):
    async def as_in_a_notebook():
        return cli("draft", POST, "--json").json

    claude.will(REPLY)
    assert asyncio.run(as_in_a_notebook())["text"] == REPLY
