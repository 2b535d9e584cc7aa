"""What surrounds a post: its thread, its author and what it shows beside its text."""

from dataclasses import dataclass
from typing import Any, Self

from rejoinder.prompts.boundary import clipped
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.posts import Turn
from rejoinder.text.spans import sentences
from rejoinder.text.terms import terms

# Turns, and characters of each. A small model reads slowly, and answers whatever it reads.
ROOM, ROOM_IN_SMALL_MODELS = (8, 1000), (2, 300)
UNREAD = ("Image", "(The post has a picture that you can't see.)")
SAID_TERMS = 3
SAID_SHARE = 0.8


@dataclass(frozen=True)
class Context:
    thread: tuple[Turn, ...] = ()
    attachments: tuple[tuple[str, str], ...] = ()
    author: str = ""
    pictures: tuple[str, ...] = ()  # that the model can see
    pictures_unread: int = 0

    @classmethod
    def of(cls, opportunity: Opportunity, pictures: tuple[str, ...] = ()) -> Self:
        author = opportunity.post and opportunity.post.author
        about = (f"@{author.handle}", author.name, author.bio) if author and author.handle else ()
        return cls(
            tuple(opportunity.thread),
            tuple(opportunity.attachments),
            "\n".join(filter(None, about)),
            pictures,
            opportunity.post.picture_count - len(pictures) if opportunity.post else 0,
        )

    @property
    def texts(self) -> list[str]:
        turns = (f"@{turn.handle} {turn.text}" for turn in self.thread)
        return [self.author, *turns, *(text for _, text in self.attachments)]

    def for_prompt(self, *, small_model: bool) -> dict[str, Any]:
        turns, characters = ROOM_IN_SMALL_MODELS if small_model else ROOM
        attachments = [*self.attachments, *([UNREAD] if self.pictures_unread else [])]
        return {
            "thread": [
                turn.model_copy(update={"text": clipped(turn.text, characters)})
                for turn in self.thread[-turns:]
            ],
            "attachments": [(label, clipped(text, characters)) for label, text in attachments],
            "author": clipped(self.author, characters),
        }

    def already_said(self, sentence: str) -> bool:
        """Whether a sentence of the user's own earlier turns has nearly all of its words."""
        said = terms(sentence)
        return len(said) >= SAID_TERMS and any(
            len(said & terms(span.of(turn.text))) >= SAID_SHARE * len(said)
            for turn in self.thread
            if turn.own
            for span in sentences(turn.text)
        )


NO_CONTEXT = Context()
