"""Whether one text bears another out, as a small model on this computer judges it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rejoinder.notes.encoders import encoder_for
from rejoinder.progress import Progress

REPOSITORY = "cross-encoder/nli-MiniLM2-L6-H768"
NAME_LEAD = 2  # "However" is a little commoner than "however", by opening sentences
WORD_ENDINGS = ("ing", "ed", "ly", "tion", "ise", "ize", "able", "ness", "ment", "ous")


class Verdict(NamedTuple):
    """Probabilities, in the order of the model's labels."""

    contradicts: float
    entails: float
    neutral: float


def downloaded() -> bool:
    return encoder_for(REPOSITORY).downloaded


def load(progress: Progress) -> None:
    encoder_for(REPOSITORY).load(progress)


@lru_cache(maxsize=256)
def verdict(premise: str, claim: str) -> Verdict:
    odds = np.exp(encoder_for(REPOSITORY).run((premise, claim))[0])
    return Verdict(*(odds / odds.sum()).tolist())


def looks_like_a_name(word: str) -> bool:
    """For a sentence's first word, whose capital says nothing. The model's vocabulary is in order
    of frequency, so it shows whether English usually gives the word a capital."""
    as_name, as_word = (
        encoder_for(REPOSITORY).token_ids(f" {form}") for form in (word, word.lower())
    )
    if len(as_word) == 1:
        return len(as_name) == 1 and NAME_LEAD * as_name[0] < as_word[0]
    return len(as_name) < len(as_word) or not word.endswith(WORD_ENDINGS)
