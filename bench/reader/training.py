"""One pass of gradient descent over the examples, which changes only the adapter."""

import random
from math import ceil
from pathlib import Path
from typing import Any

import click
import torch
from safetensors.torch import save_file
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    get_linear_schedule_with_warmup,
)

from bench.data import Row, read_rows
from rejoinder.llm.encoders import CLAIMS

EXAMPLES = Path(__file__).with_name("examples.jsonl")
RANK = 4
FIRST_LAYER = 6  # those below it need no gradient
ADAPTED = ("query_proj", "value_proj", "output.dense")
LEARNING_RATE, WARM_UP_STEPS = 5e-4, 15
BATCH, PARTS = 6, 3  # posts; and their pairs go in parts of like length, to save padding
MOST_TOKENS = 128
NEUTRAL = 1  # the place of that label
SEED = 1


def train(target: Path) -> None:
    torch.manual_seed(SEED)
    tokenizer = AutoTokenizer.from_pretrained(CLAIMS.repository)
    model = AutoModelForSequenceClassification.from_pretrained(
        CLAIMS.repository, dtype=torch.bfloat16
    )
    factors = _attach(model.requires_grad_(False))
    rows = read_rows(EXAMPLES)
    random.Random(SEED).shuffle(rows)
    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    optimizer = torch.optim.AdamW(factors.values(), LEARNING_RATE, betas=(0.9, 0.98))
    schedule = get_linear_schedule_with_warmup(optimizer, WARM_UP_STEPS, len(batches))
    for step, batch in enumerate(batches, 1):
        loss = _losses(model, tokenizer, batch).mean()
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


def _losses(model: Any, tokenizer: Any, batch: list[Row]) -> Any:
    """An excerpt that answers a post is to entail or contradict it, and any other to be neutral."""
    pairs = [
        (text, row["post"], float(kind == "answering"))
        for row in batch
        for kind in ("answering", "other")
        for text in row[kind]
    ]
    pairs.sort(key=lambda pair: len(pair[0] + pair[1]))
    size, losses = ceil(len(pairs) / PARTS), []
    for start in range(0, len(pairs), size):
        texts, posts, wanted = map(list, zip(*pairs[start : start + size], strict=True))
        inputs = tokenizer(
            texts, posts, padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        logits = model(**inputs).logits.float()
        odds = logits[:, list(CLAIMS.labels)].logsumexp(1) - logits[:, NEUTRAL]
        losses.append(
            torch.nn.functional.binary_cross_entropy_with_logits(
                odds, torch.tensor(wanted), reduction="none"
            )
        )
    return torch.cat(losses)
