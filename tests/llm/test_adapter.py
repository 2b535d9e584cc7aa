"""The adapter that teaches the default model plain answers. The tiny model stands in for that."""

from dataclasses import replace

import gguf
import numpy as np
import pytest

from bench.adapter.examples import brief_for, examples
from rejoinder.llm.backend import TUNED
from rejoinder.llm.embedded import _unload
from rejoinder.llm.prompts import Example, prompt_for
from rejoinder.llm.to_gguf import write_adapter
from rejoinder.llm.weights import DEFAULT, KNOWN, TINY
from rejoinder.store.drafts import DraftOptions
from tests.support.answers import CAPITAL, POST, SOUND

TINY_NETWORK = {"model_type": "llama", "num_hidden_layers": 30}
WIDTH = 576


@pytest.fixture
def adapted(tiny_model, tmp_path, monkeypatch):
    """With an adapter that makes it talk nonsense."""
    a, b = (np.random.default_rng(1).normal(0, 1, shape) for shape in ((2, WIDTH), (WIDTH, 2)))
    adapter = tmp_path / "noise.gguf"
    write_adapter({"model.layers.20.self_attn.o_proj": (a, b * 10)}, TINY_NETWORK, adapter)
    monkeypatch.setitem(KNOWN, TINY.repository.lower(), replace(TINY, adapter=adapter))
    _unload()
    yield
    _unload()


def test_the_adapter_is_on_only_for_a_request_that_asks_for_it(desk, adapted):
    model = desk.models.drafting()
    asked = [CAPITAL.model_copy(update={"with_adapter": on}) for on in (False, True, False)]
    assert ["Paris" in model.write(each).text for each in asked] == [True, False, True]


def test_with_an_adapter_the_notes_are_read_without_worked_examples(cli, desk, garden, adapted):
    cli("draft", POST)  # whatever it goes on to write
    steps = {step.stage: step.details for step in desk.tables.traces.latest().steps}
    assert len(steps["reading"]["request"]["messages"]) == 1


def test_a_prompt_without_the_adapter_is_still_kept_on_disk(desk, adapted):
    long = CAPITAL.model_copy(update={"system": "Answer briefly. " * 150})
    at_first = desk.models.drafting().write(long).tokens.input
    _unload()
    assert desk.models.drafting().write(long).tokens.input < at_first / 10


@pytest.mark.parametrize(
    ("changed", "added", "on"),
    [
        ({}, None, True),
        ({}, "courtesy", True),
        ({}, "answer", False),
        ({"point": "more light"}, None, False),
        ({"care": "grief"}, None, False),
        ({"steer": DraftOptions(angle="brief")}, None, False),
        ({"steer": DraftOptions(template="Try {this}.")}, None, False),
    ],
)
def test_it_is_for_a_plain_answer_with_no_examples_of_the_users(changed, added, on):
    prompt = prompt_for("drafting", TUNED)
    mine = [Example(approach=added, given={"post": "open today?"}, answer="Aye.")] if added else []
    prompt = prompt.model_copy(update={"examples": [*prompt.examples, *mine]})
    brief = brief_for({"post": POST, "excerpts": [["Seedlings", SOUND]]})
    request = replace(brief, **changed).request(prompt)
    assert (request.with_adapter, len(request.messages) == 1) == (on, on)


def test_the_default_model_has_an_adapter_of_its_architecture(desk):
    fields = gguf.GGUFReader(DEFAULT.adapter).fields
    stated = [fields[key].contents() for key in ("general.architecture", "adapter.type")]
    assert (stated, desk.models.named("local").profile.tuned) == (["smollm3", "lora"], True)


def test_each_training_example_is_a_request_for_the_adapter():
    made = [(r.with_adapter, len(r.messages), reply.split(":")[0]) for r, reply in examples()]
    assert set(made) == {(True, 1, verdict) for verdict in ("Answer", "Unknown", "Chat")}
