"""One pass of gradient descent over the examples, which changes only the adapter."""

import random
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import click
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, get_linear_schedule_with_warmup

from bench.adapter.examples import examples
from rejoinder.llm.embedded import undated
from rejoinder.llm.to_gguf import write_adapter
from rejoinder.llm.weights import DEFAULT

RANK = 2
FIRST_LAYER = 16  # those below it need no gradient
# llama.cpp is slow to apply an adapter to the wide outputs of the other two in the MLP.
ADAPTED = ("q_proj", "v_proj", "o_proj", "down_proj")
LEARNING_RATE, WARM_UP_STEPS = 4e-4, 4
BATCH = 5
VERDICT_WEIGHT = 6  # in tokens of a reply
SEED = 1


class Exchange(NamedTuple):
    """An example's tokens."""

    system: tuple[int, ...]
    asked: list[int]
    answer: list[int]


def train(target: Path) -> None:
    torch.manual_seed(SEED)
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT.repository)
    model = AutoModelForCausalLM.from_pretrained(DEFAULT.repository, dtype=torch.bfloat16)
    factors = _attach(model.requires_grad_(False))
    parameters = [factor for pair in factors.values() for factor in pair]
    batches = _batches(list(_exchanges(tokenizer)))
    optimizer = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98))
    schedule = get_linear_schedule_with_warmup(optimizer, WARM_UP_STEPS, len(batches))
    for step, batch in enumerate(batches, 1):
        verdicts, replies = _losses(model, batch)
        ((VERDICT_WEIGHT * verdicts.sum() + replies.sum()) / BATCH).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        click.echo(f"{step} of {len(batches)}: {verdicts.mean():.3f}, {replies.mean():.3f}")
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


def _exchanges(tokenizer: Any) -> Iterator[Exchange]:
    for request, reply in examples():
        system = {"role": "system", "content": undated(request).system}
        messages = [system, *(message.to_json() for message in request.messages)]
        asked = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, return_dict=False
        )
        split = asked.index(tokenizer.eos_token_id) + 1
        answer = tokenizer.encode(reply + tokenizer.eos_token, add_special_tokens=False)
        yield Exchange(tuple(asked[:split]), asked[split:], answer)


def _batches(exchanges: list[Exchange]) -> list[list[Exchange]]:
    """Each has one system prompt, which is then read once. Each has its share of every verdict,
    or the model swings from one to the other."""
    chance, batches = random.Random(SEED), []
    chance.shuffle(exchanges)
    for _, group in groupby(sorted(exchanges, key=lambda e: e.system), lambda e: e.system):
        alike = sorted(group, key=lambda e: e.answer[0])
        count = ceil(len(alike) / BATCH)
        batches += [alike[start::count] for start in range(count)]
    chance.shuffle(batches)
    return batches


def _losses(model: Any, batch: list[Exchange]) -> tuple[Any, Any]:
    """Of each answer's first word, and of its other tokens. The exchanges stand in one row, where
    each sees only itself and the system prompt."""
    tokens = list(batch[0].system)
    shared = len(tokens)
    positions, owners, scored, first = list(range(shared)), [0] * shared, list[int](), list[bool]()
    for owner, (_, asked, answer) in enumerate(batch, 1):
        scored += range(len(tokens) + len(asked), len(tokens) + len(asked) + len(answer))
        first += [True] + [False] * (len(answer) - 1)
        tokens += asked + answer
        positions += range(shared, shared + len(asked) + len(answer))
        owners += [owner] * (len(asked) + len(answer))
    ids, whose, places, is_first = map(torch.tensor, (tokens, owners, scored, first))
    sees = ((whose[:, None] == whose) | (whose == 0)).tril()
    logits = model(
        ids[None],
        position_ids=torch.tensor([positions]),
        attention_mask=sees[None, None],
        logits_to_keep=places - 1,
        use_cache=False,
    ).logits[0]
    losses = torch.nn.functional.cross_entropy(logits.float(), ids[places], reduction="none")
    return losses[is_first], losses[~is_first]
