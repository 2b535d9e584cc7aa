"""How like the examples of each kind a post is in meaning, by kernel ridge regression.

The examples were written and labelled by a model. After changing them, fit again:
python -m rejoinder.discipline.care.likeness
"""

import hashlib
from functools import cache
from pathlib import Path
from typing import get_args

import numpy as np

from rejoinder.notes.embedder import Embedder, Vectors
from rejoinder.records.rules import Care

KINDS: tuple[Care, ...] = get_args(Care)
EXAMPLES = Path(__file__).with_name("examples")
FITTED = Path(__file__).with_name("fitted.npz")
SHARPNESS = 3
RIDGE = 0.3
SCALE = 400  # a unit vector's parts, times this, fit in a byte


def likeness(vectors: Vectors) -> dict[Care, float]:
    """For each kind, the best of the vectors' scores: about 0 for unlike, and 1 for like."""
    known, weights = _fitted()
    return dict(zip(KINDS, (_kernel(vectors, known) @ weights).max(axis=0).tolist(), strict=True))


def examples() -> list[tuple[str, str]]:
    return [
        (post, kind)
        for kind in (*KINDS, "none")
        for post in (EXAMPLES / f"{kind}.txt").read_text(encoding="utf-8").splitlines()
    ]


def fingerprint() -> str:
    return hashlib.sha256(repr((examples(), Embedder.name, SHARPNESS, RIDGE)).encode()).hexdigest()


def fit() -> None:
    posts, kinds = zip(*examples(), strict=True)
    stored = (Embedder().embed(posts) * SCALE).round().astype(np.int8)
    known = (stored / SCALE).astype(np.float32)
    wanted = np.equal.outer(kinds, KINDS).astype(np.float32)
    weights = np.linalg.solve(_kernel(known, known) + RIDGE * np.eye(len(known)), wanted)
    np.savez_compressed(
        FITTED, vectors=stored, weights=weights.astype(np.float32), fingerprint=fingerprint()
    )


@cache
def _fitted() -> tuple[Vectors, Vectors]:
    with np.load(FITTED) as fitted:
        return fitted["vectors"].astype(np.float32) / SCALE, fitted["weights"]


def _kernel(vectors: Vectors, known: Vectors) -> Vectors:
    return np.asarray(np.exp(SHARPNESS * (vectors @ known.T - 1)))


if __name__ == "__main__":
    fit()
