"""One pass of gradient descent over the examples, which changes only the adapter."""

import random
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import click
import torch
from safetensors.torch import save_file
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from bench.data import Row, read_rows
from rejoinder.drafting.analysis import INTENTS
from rejoinder.llm.encoders import CLAIMS

EXAMPLES = {"reader": "examples.jsonl", "labeller": "intents.jsonl"}
RANK = 4
FIRST_LAYER = 6  # those below it need no gradient
ADAPTED = ("query_proj", "value_proj", "output.dense")
LEARNING_RATE, WARM_UP_STEPS = 5e-4, 15
BATCH, PARTS = 8, 3  # posts; and their pairs go in parts of like length, to save padding
MOST_TOKENS = 128
ENTAILS, CONTRADICTS = CLAIMS.labels
NEUTRAL = 1
LEANINGS = {"yes": 1, "no": -1, None: 0}
WRONG_INTENTS = 2  # for each post
SEED = 1


def train(examples: str, target: Path) -> None:
    torch.manual_seed(SEED)
    tokenizer = AutoTokenizer.from_pretrained(CLAIMS.repository)
    model = AutoModelForSequenceClassification.from_pretrained(
        CLAIMS.repository, dtype=torch.bfloat16
    )
    factors = _attach(model.requires_grad_(False))
    rows, chance = read_rows(Path(__file__).with_name(examples)), random.Random(SEED)
    chance.shuffle(rows)
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    optimizer = torch.optim.AdamW(factors.values(), LEARNING_RATE, betas=(0.9, 0.98))
    schedule = get_linear_schedule_with_warmup(optimizer, WARM_UP_STEPS, len(batches))
    for step, batch in enumerate(batches, 1):
        loss = _losses(model, tokenizer, [p for row in batch for p in _pairs(row, chance)]).mean()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(factors.values(), 1)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        click.echo(f"{step} of {len(batches)}: {loss:.3f}")
    save_file({name: factor.detach().half() for name, factor in factors.items()}, target)


def _attach(model: Any) -> dict[str, Any]:
    factors: dict[str, Any] = {}
    for name, layer in model.deberta.named_modules():
        if name.endswith(ADAPTED) and int(name.split(".")[2]) >= FIRST_LAYER:
            a = torch.nn.Parameter(torch.randn(layer.in_features, RANK) / layer.in_features**0.5)
            b = torch.nn.Parameter(torch.zeros(RANK, layer.out_features))

            def add(_: Any, inputs: Any, output: Any, a: Any = a, b: Any = b) -> Any:
                # The table of distances passes through here too, and is converted unchanged.
                is_text = output.shape[1] <= MOST_TOKENS
                return output + inputs[0] @ a.bfloat16() @ b.bfloat16() if is_text else output

            layer.register_forward_hook(add)
            factors |= {f"{name}.a": a, f"{name}.b": b}
    return factors


class _Pair(NamedTuple):
    premise: str
    hypothesis: str
    wanted: bool
    either_way: bool  # a "no" answers a post as well as a "yes" does
    leaning: int = 0  # 1 where that answer is yes, and -1 where it is no


def _pairs(row: Row, chance: random.Random) -> list[_Pair]:
    """A post is to entail its intent. A text that answers it is to entail or contradict it,
    as its `verdict` says, if it has one."""
    if intent := row.get("intent"):
        wrong = chance.sample([each for each in INTENTS if each != intent], WRONG_INTENTS)
        return [
            _Pair(row["post"], INTENTS[each], each == intent, False) for each in (intent, *wrong)
        ]
    leaning = LEANINGS[row.get("verdict")]
    answering = [_Pair(text, row["post"], True, True, leaning) for text in row["answering"]]
    return answering + [_Pair(text, row["post"], False, True) for text in row["other"]]


def _losses(model: Any, tokenizer: Any, pairs: list[_Pair]) -> Any:
    pairs = sorted(pairs, key=lambda pair: len(pair.premise + pair.hypothesis))
    softplus = torch.nn.functional.softplus
    size, losses = ceil(len(pairs) / PARTS), []
    for start in range(0, len(pairs), size):
        part = pairs[start : start + size]
        *texts, wanted, either_way, leaning = map(list, zip(*part, strict=True))
        inputs = tokenizer(
            *texts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        logits = model(**inputs).logits.float()
        odds = torch.where(
            torch.tensor(either_way),
            logits[:, [ENTAILS, CONTRADICTS]].logsumexp(1) - logits[:, NEUTRAL],
            logits[:, ENTAILS] - logits[:, [NEUTRAL, CONTRADICTS]].logsumexp(1),
        )
        sign = torch.tensor(leaning)
        wrong_way = softplus(sign * (logits[:, CONTRADICTS] - logits[:, ENTAILS])) * sign.abs()
        losses.append(softplus(torch.where(torch.tensor(wanted), -odds, odds)) + wrong_way)
    return torch.cat(losses)
