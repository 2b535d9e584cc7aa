"""Principles and voices to start from."""

from typing import NamedTuple


class Starter(NamedTuple):
    principles: str
    voice: str


STARTERS = {
    "Practitioner": Starter(
        "Say what has worked in practice. Admit what I don't know. Never talk down to a beginner.",
        "Plain and warm. Short sentences, everyday words, no exclamation marks.",
    ),
    "Maintainer": Starter(
        "Take every report seriously. Promise no dates. Ask for the version before guessing.",
        "Brief and precise. Name the exact setting or command. No marketing words.",
    ),
    "Researcher": Starter(
        "Keep what is shown apart from what is suspected. Argue with ideas, not with people.",
        "Measured and curious. Explain any jargon in passing. One caveat at most.",
    ),
}
