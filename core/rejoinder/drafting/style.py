"""Picks the past replies that show a model how the user would answer a post like this."""

from base64 import b64decode, b64encode

import numpy as np

from rejoinder.notes.embedder import Embedder
from rejoinder.progress import Progress
from rejoinder.records import Tables

LONGEST = 600
LONGEST_FOR_SMALL_MODELS = 240  # they read a prompt slowly


def packed_vector(text: str, progress: Progress) -> str:
    return b64encode(Embedder().embed([text], progress).astype("<f2").tobytes()).decode()


def examples_for(
    post: str, tables: Tables, profile_id: str, count: int, *, small_model: bool
) -> tuple[str, ...]:
    longest = LONGEST_FOR_SMALL_MODELS if small_model else LONGEST
    stored = tables.replies.find(profile_id=profile_id) if count else []
    if not (replies := [reply for reply in stored if len(reply.text) <= longest]):
        return ()
    vectors = np.array([np.frombuffer(b64decode(reply.vector), "<f2") for reply in replies])
    likeness = vectors.astype(np.float32) @ Embedder().embed([post])[0]
    return tuple(replies[place].text for place in np.argsort(-likeness, kind="stable")[:count])
