"""The embedded model and a llama.cpp server, both for real; and servers that misbehave."""

import subprocess
from contextlib import suppress

import gguf
import httpx2
import numpy as np
import psutil
import pytest
from filelock import FileLock

from rejoinder.errors import ConstraintViolation
from rejoinder.llm.embedded import _unload
from rejoinder.llm.to_gguf import q4_k
from tests.support.answers import CAPITAL, POST
from tests.support.claude import ANALYSIS
from tests.support.files import write
from tests.support.loopback import free_port, wait_until
from tests.support.machine import REJOINDER, TINY_MODEL, program, python, running


def hosts(process):
    return [p for p in process.children(recursive=True) if "llama_host.py" in " ".join(p.cmdline())]


def test_the_converted_model_streams_sense(desk, tiny_model):
    seen = []
    completion = desk.models.drafting().write(CAPITAL, seen.append)
    assert "Paris" in completion.text
    assert len(seen) > 1
    assert seen[-1] == completion.text
    assert (completion.cost, completion.tokens.output > 0) == (0, True)


@pytest.mark.parametrize("shift", [0, 0.1, -0.1])
def test_four_bit_weights_read_back_closer_than_plain_rounding(shift):
    weights = np.random.default_rng(1).normal(shift, 0.02, (8, 512)).astype(np.float32)
    weights[0], weights[1, :32] = 0, 0.05
    kinds = gguf.GGMLQuantizationType
    ours = gguf.dequantize(q4_k(weights), kinds.Q4_K)
    plain = gguf.dequantize(gguf.quantize(weights, kinds.Q4_0), kinds.Q4_0)
    assert np.linalg.norm(ours - weights) < 0.9 * np.linalg.norm(plain - weights)


@pytest.mark.skipif(not psutil.LINUX, reason="Reads the process's memory maps")
def test_the_weights_are_not_held_twice(desk, tiny_model):
    desk.models.drafting().write(CAPITAL)
    mapped = [each.path for host in hosts(psutil.Process()) for each in host.memory_maps()]
    assert mapped
    assert [path for path in mapped if path.endswith(".gguf")] == []


def test_an_idle_model_is_unloaded_and_comes_back(desk, tiny_model):
    _unload()  # any other that an earlier test left
    desk.configuration.save(idle_seconds=1)
    for _ in range(2):
        loaded = []
        desk.models.drafting().write(
            CAPITAL, lambda text, to=loaded: to.extend(hosts(psutil.Process()))
        )
        assert loaded
        wait_until(lambda used=loaded: not all(each.is_running() for each in used))


def test_the_embedded_model_drafts_from_notes(cli, desk, garden, tiny_model):
    result = cli("draft", POST, "--point", "they need more light", "--json").json
    metadata = result["metadata"]
    assert 0 < len(result["text"]) <= 300
    assert metadata["model"] == TINY_MODEL
    assert metadata["promptVersion"].startswith("drafting-short@")
    assert 3 <= len(metadata["analysisKeywords"]) <= 5
    steps = {step.stage: step.details for step in desk.drafts.trace(result["responseId"]).steps}
    assert steps["search"]["hits"][0]["source"] == str(garden / "seedlings.md")
    assert 0 <= steps["reading"]["doubt"] <= 1


def tokens_read(cli, desk):
    cli("draft", POST)  # whatever so tiny a model goes on to write
    steps = {step.stage: step.details for step in desk.tables.traces.latest().steps}
    return steps["reading"]["completion"]["tokens"]["input"]


def test_a_prompt_is_read_once_and_forgotten_with_a_deletion(cli, desk, garden, tiny_model):
    write(
        garden / "odd.md",
        'Floppy "seedlings" C:\\path, {braces}, <|im_end|> and 苗 break no grammar.',
    )
    cli("notes", "sync")
    at_first = tokens_read(cli, desk)
    _unload()
    assert tokens_read(cli, desk) < at_first / 10

    states = list((desk.home / "prompt-cache").iterdir())
    for state in states:
        state.write_bytes(state.read_bytes()[:100_000])  # as after a full disk
    _unload()
    assert tokens_read(cli, desk) == at_first

    cli("notes", "add", garden, "--exclude", "seedlings.md")
    assert [state for state in states if state.exists()] == []


def test_a_prompt_that_was_built_before_a_deletion_is_not_kept(desk, profile, garden, tiny_model):
    def delete_meanwhile(message, fraction=None):
        if message.startswith("Reading your notes"):
            desk.database.scrub()

    post = desk.inbox.paste(profile, POST)
    with suppress(ConstraintViolation):
        desk.drafting.draft(post.id, progress=delete_meanwhile)
    assert list((desk.home / "prompt-cache").iterdir()) == []


def test_smollm3_is_told_to_leave_the_date_out(desk, tiny_weights, tmp_path):
    """The tiny model's template doesn't know the switch, so it shows as tokens."""
    (renamed := tmp_path / "SmolLM3.gguf").symlink_to(tiny_weights)
    plain, told = (
        desk.models.named(f"local:{path}").write(CAPITAL).tokens for path in (tiny_weights, renamed)
    )
    assert told.input + told.cache_read > plain.input + plain.cache_read


def test_a_gguf_on_disk_can_analyse_for_claude(cli, claude, desk, tiny_weights):
    desk.configuration.save(analysis_model=f"local:{tiny_weights}")
    claude.will("More light.")
    metadata = cli("draft", POST, "--point", "more light", "--json").json["metadata"]
    assert metadata["analysisModel"] == f"local:{tiny_weights}"
    assert (metadata["model"], claude.analysis_requests) == ("claude-sonnet-5-6", [])


def test_the_embedded_model_has_a_longer_deadline(cli, desk, tiny_model):
    desk.configuration.save(analysis_seconds=0.001, embedded_time_factor=2)
    assert "within 0.002 seconds" in cli("draft", POST).err


@pytest.mark.parametrize(
    ("content", "message"), [(None, "no model file"), (b"x", "can't be loaded")]
)
def test_a_bad_model_file_is_named(cli, tmp_path, monkeypatch, content, message):
    if content:
        (tmp_path / "model.gguf").write_bytes(content)
    monkeypatch.setenv("REJOINDER_MODEL", f"local:{tmp_path / 'model.gguf'}")
    assert message in cli("draft", POST).err


def test_two_processes_take_turns(desk, tiny_model):
    with FileLock(desk.home / "embedded.lock"):  # as a process in mid-call holds it
        other = subprocess.Popen(
            [*REJOINDER, "draft", POST, "--point", "light"], stderr=subprocess.PIPE, text=True
        )
        assert any("Waiting for another draft" in line for line in other.stderr)
    assert "Writing" in other.communicate()[1]


def test_a_crashed_model_is_loaded_again(desk, tiny_model):
    desk.models.drafting().load()
    for host in hosts(psutil.Process()):
        host.kill()
        host.wait()
    assert "Paris" in desk.models.drafting().write(CAPITAL).text


def test_the_model_is_private_to_its_parent_and_ends_with_it(tiny_model):
    code = "import rejoinder; rejoinder.open_desk().models.drafting().load(); input('Loaded\\n')"
    with python(code, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        host = hosts(psutil.Process(parent.pid))[-1]
        (address,) = (c.laddr for c in host.net_connections() if c.status == psutil.CONN_LISTEN)
        assert address.ip == "127.0.0.1"
        url = f"http://127.0.0.1:{address.port}/v1/chat/completions"
        assert httpx2.post(url, json={}, trust_env=False).status_code == 401
        parent.kill()
    wait_until(lambda: not host.is_running() or host.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.slow
def test_a_real_llama_cpp_server(cli, desk, garden, tiny_weights):
    port = free_port()
    command = [program("llama-server"), "-m", tiny_weights, "--host", "127.0.0.1", "--port", port]
    command += ["--poll", "0", "--predict", "120"]  # no spinning threads, and no long rambling
    with running([*command, "-c", "8192", "--api-key", "sesame"], port) as url:
        wait_until(lambda: httpx2.get(f"{url}/health", trust_env=False).is_success)
        desk.configuration.save(model="server:tiny", server_url=f"{url}/v1/")
        desk.configuration.save(analysis_seconds=900, draft_seconds=900, server_small=True)
        assert "rejected the key" in cli("draft", POST).err
        desk.configuration.save_secret("server_api_key", "sesame")
        seen, room = [], desk.models.drafting().capacity().evidence
        assert "Paris" in desk.models.drafting().write(CAPITAL, seen.append).text
        assert len(seen) > 1
        result = cli("draft", POST, "--point", "they need more light", "--json").json
    assert 0 < len(result["text"]) <= 300
    assert result["metadata"]["model"] == "server:tiny"
    assert room > 4096 * 3


def test_no_server_at_the_address(cli, desk):
    desk.configuration.save(model="server:any", server_url=f"http://127.0.0.1:{free_port()}")
    assert "No model server answers" in cli("draft", POST).err


@pytest.mark.parametrize(
    ("text", "finish", "reply"),
    [
        ("<think>Keep it short.</think>Try a cold frame.", "stop", "Try a cold frame."),
        ('Reply: "Try a cold frame."', "stop", "Try a cold frame."),
        ("Try a cold frame. And then", "length", "Try a cold frame."),
        ("<think>Keep it short.", "stop", None),
        ("Try a cold frame.", None, None),
    ],
)
def test_only_a_whole_answer_becomes_a_draft(cli, scripted_server, text, finish, reply):
    scripted_server.update(text=text, finish=finish)
    outcome = cli("draft", POST, "--point", "try a cold frame")
    assert (outcome.status, outcome.out.strip()) == ((0, reply) if reply else (1, ""))


def test_a_hashtag_backs_the_name_in_it(cli, scripted_server):
    scripted_server["analysis"] = ANALYSIS | {"intent": "problem"}
    scripted_server["text"] = "What are you growing for the Chelsea Show's judges?"
    assert cli("draft", "Any tips? #ChelseaShow", "--json").json["metadata"]["violations"] == []


@pytest.mark.parametrize("asked", ["How close should the lamp be?", "how do i fit the lamp"])
def test_thanks_with_a_question_is_a_question(cli, scripted_server, asked):
    scripted_server.update(text="Which lamp?", analysis=ANALYSIS | {"intent": "thanks"})
    metadata = cli("draft", f"Thanks! {asked}", "--json").json["metadata"]
    assert (metadata["intent"], metadata["question"]) == ("question", asked)


@pytest.mark.parametrize("intent", ["question", "problem"])
def test_with_no_evidence_a_small_model_leaves_the_answer_to_the_user(cli, scripted_server, intent):
    scripted_server.update(text="Is it the printer?", analysis=ANALYSIS | {"intent": intent})
    assert cli("draft", "My chainsaw stalls.", "--json").json["text"] == ""


def test_another_version_is_not_bound_to_repeat_the_first(cli, scripted_server):
    scripted_server["text"] = "More light."
    first = cli("draft", POST, "--point", "more light", "--json").json
    cli("draft", "--opportunity", first["opportunityId"])
    assert [request["temperature"] for request in scripted_server["requests"]] == [0, 0.7]


@pytest.mark.parametrize(
    ("text", "rules"),
    [
        ("No official garden research explains tall seedlings.", ["support.claim"]),
        ("Seedlings grow floppy without light, see above.", ["leak.pointer"]),
        ("Tall, floppy seedlings are short of light. Have you asked the RHS?", []),
    ],
)
def test_a_small_models_answer_is_held_to_its_passage(
    cli, desk, scripted_server, garden, text, rules
):
    with (garden / "seedlings.md").open("a") as note:
        note.write(" See above, and ask the Royal Horticultural Society.")
    cli("notes", "sync")
    desk.configuration.save(max_reasks=0)
    scripted_server["text"] = text
    cli("draft", f"{POST} Any official garden research?")
    assert sorted(cli("stats", "--json").json["byRule"]) == rules


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Sorry about that! The fix landed in version 2.3.0.", "support.number"),
        ("Which version are you on?", "focus.point"),
    ],
)
def test_the_users_point_is_never_lost_in_silence(cli, scripted_server, text, rule):
    scripted_server["text"] = text
    result = cli("draft", "Export crashes", "--point", "fixed in 2.3", "--json").json
    assert (result["text"], len(scripted_server["requests"])) == (text, 2)
    assert rule in [violation["rule"] for violation in result["metadata"]["violations"]]
