"""One pass of gradient descent over the examples, which changes only the adapter."""

import random
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import click
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

from bench.adapter.examples import Example, lessons
from rejoinder.llm.embedded import undated
from rejoinder.llm.to_gguf import write_adapter
from rejoinder.llm.weights import DEFAULT

RANK = 2
FIRST_LAYER = 16  # those below it need no gradient
# llama.cpp is slow to apply an adapter to the wide outputs of the other two in the MLP.
ADAPTED = ("q_proj", "v_proj", "o_proj", "down_proj")
LEARNING_RATE, WARM_UP_STEPS = 4e-4, 4
BATCH_TOKENS = 800
VERDICT_WEIGHT = 6  # in tokens of a reply
SEED = 1


@dataclass
class Batch:
    """Examples as a tree of tokens, which branches where they differ."""

    tokens: dict[tuple[int, int], int] = field(default_factory=dict)  # (parent, token): place
    scored: list[tuple[int, int, int]] = field(default_factory=list)  # place, next token, weight

    def add(self, example: list[tuple[int, int]]) -> None:
        place = -1
        for token, weight in example:
            if weight:
                self.scored.append((place, token, weight))
            place = self.tokens.setdefault((place, token), len(self.tokens))


def train(target: Path) -> None:
    torch.manual_seed(SEED)
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT.repository)
    model = AutoModelForCausalLM.from_pretrained(DEFAULT.repository, dtype=torch.bfloat16)
    factors = _attach(model.requires_grad_(False))
    parameters = [factor for pair in factors.values() for factor in pair]
    batches = _batches(tokenizer)
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98))
    schedule = get_linear_schedule_with_warmup(optimizer, WARM_UP_STEPS, len(batches))
    for step, batch in enumerate(batches, 1):
        losses, weights = _losses(model, batch)
        (losses * weights).sum().backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        click.echo(f"{step} of {len(batches)}: {losses.mean():.3f}")
    arrays = {name: [each.detach().numpy() for each in pair] for name, pair in factors.items()}
    write_adapter(arrays, model.config.to_dict(), target)


def _attach(model: Any) -> dict[str, tuple[Any, Any]]:
    def add(a: Any, b: Any, _: Any, inputs: Any, output: Any) -> Any:
        return output + inputs[0] @ a.T.bfloat16() @ b.T.bfloat16()

    factors = {}
    for name, layer in model.named_modules():
        if name.endswith(ADAPTED) and int(name.split(".")[2]) >= FIRST_LAYER:
            a = torch.nn.Parameter(torch.randn(RANK, layer.in_features) / layer.in_features**0.5)
            b = torch.nn.Parameter(torch.zeros(layer.out_features, RANK))
            layer.register_forward_hook(partial(add, a, b))
            factors[name] = a, b
    return factors


def _batches(tokenizer: Any) -> list[Batch]:
    """Each has one system prompt, and whole lessons: what its examples share is then read once."""
    chance, shuffled = random.Random(SEED), list(lessons())
    chance.shuffle(shuffled)
    batches: defaultdict[str, list[Batch]] = defaultdict(lambda: [Batch()])
    for lesson in shuffled:
        for system in dict.fromkeys(example.request.system for example in lesson):
            if len(batches[system][-1].tokens) >= BATCH_TOKENS:
                batches[system].append(Batch())
        for example in lesson:
            batches[example.request.system][-1].add(_weighted(example, tokenizer))
    every = [batch for alike in batches.values() for batch in alike]
    return chance.sample(every, len(every))


def _weighted(example: Example, tokenizer: Any) -> list[tuple[int, int]]:
    """Its tokens, each with its weight in the loss."""
    request, lead, verdict, rest = example
    system = {"role": "system", "content": undated(request).system}
    messages = [system, *(message.to_json() for message in request.messages)]
    asked = tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, enable_thinking=False, tokenize=False
    )
    parts = (asked + lead, 0), (verdict, VERDICT_WEIGHT), (rest and rest + tokenizer.eos_token, 1)
    return [
        (token, weight)
        for text, weight in parts
        for token in tokenizer.encode(text, add_special_tokens=False)
    ]


def _losses(model: Any, batch: Batch) -> tuple[Any, Any]:
    """Of each scored token, and their weights. A token sees only the path that leads to it."""
    sees = torch.eye(len(batch.tokens), dtype=torch.bool)
    for (parent, _), place in list(batch.tokens.items())[1:]:
        sees[place] |= sees[parent]
    places, wanted, weights = torch.tensor(batch.scored).T
    logits = model(
        torch.tensor([[token for _, token in batch.tokens]]),
        position_ids=sees.sum(1)[None] - 1,
        attention_mask=sees[None, None],
        logits_to_keep=places,
        use_cache=False,
    ).logits[0]
    return torch.nn.functional.cross_entropy(logits.float(), wanted, reduction="none"), weights
