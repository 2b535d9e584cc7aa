"""A real Ollama with a small GGUF; and a stand-in for its cloud and its failures."""

import json
import os
import subprocess
import threading

import httpx2
import pytest

from rejoinder import RejoinderError
from rejoinder.store.posts import Turn
from tests.llm.test_local_models import CAPITAL, POST
from tests.support.loopback import free_port, serving
from tests.support.machine import program, running
from tests.support.server import ScriptedServer

# Ollama takes a model for one that thinks if its template has a place for that.
TEMPLATE = """{{- range .Messages }}<|im_start|>{{ .Role }}
{{ if .Thinking }}<think>{{ .Thinking }}</think>{{ end }}{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
{{ if .Think }}<think>{{ end }}"""


@pytest.fixture
def ollama(tmp_path, tiny_weights, desk):
    command, port = program("ollama"), free_port()
    env = os.environ | {"HOME": str(tmp_path), "OLLAMA_HOST": f"127.0.0.1:{port}"}
    env |= {"OLLAMA_NO_CLOUD": "1", "OLLAMA_MODELS": str(tmp_path / "models")}
    one_thread = "PARAMETER num_thread 1"  # two would spin beside another test
    model = f'FROM {tiny_weights}\n{one_thread}\nTEMPLATE """{TEMPLATE}"""'
    (tmp_path / "Modelfile").write_text(model)
    quiet = {"env": env, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with running([command, "serve"], port, **quiet) as url:
        subprocess.run([command, "create", "tiny"], cwd=tmp_path, check=True, **quiet)
        desk.configuration.save(model="server:tiny", server_url=url)
        desk.configuration.save(analysis_seconds=300, draft_seconds=300)
        try:
            yield url
        finally:
            subprocess.run([command, "stop", "tiny"], **quiet)


@pytest.mark.slow
def test_a_real_ollama_drafts_without_thinking(cli, desk, garden, checker, ollama):
    told = httpx2.post(f"{ollama}/api/show", json={"model": "tiny"}, trust_env=False).json()
    assert "thinking" in told["capabilities"]
    assert "Paris" in desk.models.drafting().write(CAPITAL).text
    assert desk.models.barred_from(private_post(desk)) == []
    desk.configuration.save(server_small=True)
    result = cli("draft", POST, "--point", "they need more light", "--json").json
    assert 0 < len(result["text"]) <= 300
    desk.configuration.save(model="server:absent")
    assert "model 'absent' not found" in cli("draft", POST).err


def private_post(desk):
    post = desk.inbox.paste(desk.profiles.find().id, "Between us: why?")
    return post.model_copy(
        update={"thread": [Turn(handle="bo", text="Psst", own=False, private=True)]}
    )


@pytest.mark.parametrize(
    ("model", "told", "barred"),
    [
        ("server:llama3", {}, False),
        ("server:llama3", {"capabilities": ["completion"]}, False),
        ("server:kimi:cloud", {}, True),
        ("server:gpt-oss:120b-Cloud", {}, True),
        ("server:renamed", {"remote_host": "https://ollama.com:443"}, True),
        ("local", {}, False),
    ],
)
def test_a_private_post_needs_consent_wherever_the_model_really_runs(
    desk, scripted_server, model, told, barred
):
    scripted_server["told"] = {"/api/show": told} if told else {}
    desk.configuration.save(model=model)
    assert bool(desk.models.barred_from(private_post(desk))) == barred


def test_the_deadline_starts_once_the_model_is_loaded(desk):
    script, events = ScriptedServer(), []
    script.update(text="Paris.", told={"/api/ps": {"models": []}, "/api/generate": {}})

    class Loading(script.handler()):
        def do_GET(self):
            if self.path == "/api/generate":
                threading.Event().wait(0.3)  # longer than the deadline
                events.append("loaded")
            super().do_GET()

    with serving(Loading) as url:
        desk.configuration.save(model="server:big", server_url=url, draft_seconds=0.001)
        with pytest.raises(RejoinderError, match="didn't finish within"):
            desk.models.drafting().write(CAPITAL)
    assert events == ["loaded"]


FAILED = json.dumps({"error": {"message": "out of memory"}})


@pytest.mark.parametrize("failure", [(500, FAILED), (200, f"data: {FAILED}\n\n")])
def test_a_lasting_failure_keeps_its_reason_and_is_not_retried(desk, scripted_server, failure):
    scripted_server.update(text="Paris.", failures=[failure])
    with pytest.raises(RejoinderError, match=r": out of memory\. "):
        desk.models.drafting().write(CAPITAL)


def test_a_busy_server_is_asked_again(desk, scripted_server):
    desk.configuration.save(retry_seconds=0)
    scripted_server.update(text="Paris.", failures=[(503, FAILED)])
    assert desk.models.drafting().write(CAPITAL).text == "Paris."
