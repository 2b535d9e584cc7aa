"""The adapter that teaches the default model plain replies. The tiny model stands in for that."""

import re
from dataclasses import replace
from typing import get_args

import gguf
import numpy as np
import pytest

from bench.adapter.examples import brief_for, lessons
from rejoinder.drafting.analysis import labels_request
from rejoinder.drafting.evidence import UNANALYSED
from rejoinder.llm.backend import SMALL, TUNED
from rejoinder.llm.embedded import _unload
from rejoinder.llm.prompts import Example, prompt_for
from rejoinder.llm.to_gguf import write_adapter
from rejoinder.llm.weights import DEFAULT, KNOWN, TINY
from rejoinder.rules.brief import NO_CONTEXT
from rejoinder.store.drafts import DraftOptions
from rejoinder.store.posts import Intent
from tests.support.answers import CAPITAL, POST, SOUND

TINY_NETWORK = {"model_type": "llama", "num_hidden_layers": 30}
WIDTH = 576
BOTH = "when do i plant peas and how deep do they go"
THANKS = {"analysis": UNANALYSED.model_copy(update={"intent": "thanks"}), "passages": []}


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


def test_with_an_adapter_the_post_and_notes_are_read_without_examples(cli, desk, garden, adapted):
    cli("draft", POST)  # whatever it goes on to write
    steps = {step.stage: step.details for step in desk.tables.traces.latest().steps}
    assert [len(steps[each]["request"]["messages"]) for each in ("analysis", "reading")] == [1, 1]


def test_prompts_with_the_adapter_do_not_push_each_other_out(desk, adapted):
    model = desk.models.drafting()
    first, second = (
        CAPITAL.model_copy(update={"system": words * 50, "with_adapter": True, "max_tokens": 1})
        for words in ("Answer briefly. ", "Be kind. ")
    )
    at_first, _, again = (model.write(each).tokens.input for each in (first, second, first))
    assert again < at_first / 10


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
        (THANKS, None, True),
        (THANKS, "courtesy", False),
        ({"passages": []}, None, False),
        ({"point": "more light"}, None, False),
        ({"care": "grief"}, None, False),
        ({"steer": DraftOptions(angle="brief")}, None, False),
        ({"steer": DraftOptions(template="Try {this}.")}, None, False),
    ],
)
def test_it_is_for_a_plain_reply_with_no_examples_of_the_users(changed, added, on):
    prompt = prompt_for("drafting", TUNED)
    mine = [Example(approach=added, given={"post": "open today?"}, answer="Aye.")] if added else []
    prompt = prompt.model_copy(update={"examples": [*prompt.examples, *mine]})
    brief = brief_for({"post": POST, "excerpts": [["Seedlings", SOUND]]})
    request = replace(brief, **changed).request(prompt)
    assert (request.with_adapter, len(request.messages) == 1) == (on, on)


@pytest.mark.parametrize(
    ("model", "read", "order"),
    [
        (TUNED, {"question": BOTH}, ["Sow", "when", "deep"]),
        (TUNED, {"question": "when? deep?", "halves": ["when?", "deep?"]}, ["Sow", "when", "deep"]),
        (TUNED, {"question": "how deep?"}, ["Sow", "when", "deep", "deep"]),
        (SMALL, {"question": BOTH}, ["when", "deep", "Sow", "when", "deep"]),
    ],
)
def test_it_reads_the_notes_first_and_a_whole_post_once(model, read, order):
    brief = brief_for({"post": BOTH, "excerpts": [["Peas", "Sow in March."]]})
    request = replace(brief, model=model, **read).request(prompt_for("drafting", model))
    assert re.findall("Sow|when|deep", request.messages[-1].content) == order


def test_another_model_is_shown_examples_of_labels():
    request = labels_request(POST, NO_CONTEXT, SMALL)
    assert (request.with_adapter, len(request.messages) > 1) == (False, True)


def test_the_default_model_has_an_adapter_of_its_architecture(desk):
    fields = gguf.GGUFReader(DEFAULT.adapter).fields
    stated = [fields[key].contents() for key in ("general.architecture", "adapter.type")]
    assert (stated, desk.models.named("local").profile.tuned) == (["smollm3", "lora"], True)


def test_each_training_example_is_a_request_for_the_adapter():
    examples = [example for lesson in lessons() for example in lesson]
    assert {(each.request.with_adapter, len(each.request.messages)) for each in examples} == {
        (True, 1)
    }
    verdicts = {"", "Answer", "Unknown", "Chat", *get_args(Intent)}
    assert {each.verdict.strip() for each in examples} == verdicts
