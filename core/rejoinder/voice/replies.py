"""The replies that a profile's owner really wrote: storing them, and what they show."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from statistics import mean, median
from typing import Any

import regex
from pydantic import Field

from rejoinder.drafting.evidence import packed_vector
from rejoinder.errors import InvalidInput, NearRateLimit
from rejoinder.notes.replies import OwnReplies, PublicReply
from rejoinder.progress import Progress, unreported
from rejoinder.rules.care import CareClassifier
from rejoinder.schema import Schema
from rejoinder.social.connection import Connection
from rejoinder.store.posts import ARRIVED, Post
from rejoinder.store.profiles import PastReply
from rejoinder.store.tables import Tables
from rejoinder.text.input import (
    MAX_CHARACTERS,
    accept,
)
from rejoinder.text.spans import sentences, without_addresses
from rejoinder.text.words import FUNCTION_WORDS, words
from rejoinder.voice.importing import EVER, LEADING_HANDLES, Found

EMOJI = regex.compile(r"\p{Emoji_Presentation}|\p{Extended_Pictographic}\uFE0F")
MARKS = {
    "exclamation marks": regex.compile("!"),
    "questions": regex.compile(r"\?"),
    "dashes": regex.compile(r"[—–]| -+ "),
    "ellipses": regex.compile(r"\.\.\.|…"),
    "brackets": regex.compile(r"\([^()]+\)"),
    "semicolons": regex.compile(r"; "),
}
CONTRACTION = regex.compile(r"\w['’](?:t|re|ve|ll|d|m)\b|\b(?:it|that)['’]s\b", regex.IGNORECASE)
CLAUSE = regex.compile(r"[^.,;:!?()\n—–…]+")
ASIDES = frozenset(words("actually basically btw cheers fwiw haha honestly imho imo lol tbh yeah"))
LEADS_ON = frozenset(words("a an the of to in on for with and or is are was your my it that you i"))
OFTEN, MOSTLY, RARELY = 0.25, 0.7, 0.05  # shares of the replies
PET_PHRASES = 5
LONGEST_PHRASE = 4


class Habits(Schema):
    """How a person writes. Lengths are medians, and fractions are shares of the replies."""

    replies: int
    words: int
    characters: int
    sentence_words: int
    punctuation: dict[str, float]
    final_stop: float
    emoji: float
    favourite_emoji: list[str]
    lower_case: float  # of those that start with a letter
    contractions: float
    pet_phrases: dict[str, int]  # with how many replies have each


def habits_of(replies: Sequence[str]) -> Habits:
    texts = [without_addresses(reply).strip() or reply for reply in replies]
    lengths = [len(words(span.of(text))) for text in texts for span in sentences(text)]
    initials = [text[0] for text in texts if text[:1].isalpha()]
    emoji = Counter(each for text in texts for each in _emoji_in(text))

    def share(pattern: regex.Pattern[str]) -> float:
        return round(mean(bool(pattern.search(text)) for text in texts), 2)

    return Habits(
        replies=len(texts),
        words=round(median(len(words(text)) for text in texts)),
        characters=round(median(map(len, texts))),
        sentence_words=round(median(lengths or [0])),
        punctuation={name: share(pattern) for name, pattern in MARKS.items()},
        final_stop=share(regex.compile(r"[.!?…。][^\w]*\Z")),
        emoji=share(EMOJI),
        favourite_emoji=[each for each, count in emoji.most_common(3) if count > 1],
        lower_case=round(mean(map(str.islower, initials)), 2) if initials else 0,
        contractions=share(CONTRACTION),
        pet_phrases=_pet_phrases(texts),
    )


def described(habits: Habits) -> str:
    """A voice description, as instructions to a model."""
    frequent = [name for name, share in habits.punctuation.items() if share >= OFTEN]
    lacking = [n for n in ("exclamation marks", "dashes") if habits.punctuation[n] <= RARELY]
    liked = f" ({' '.join(habits.favourite_emoji)})" if habits.favourite_emoji else ""
    phrases = ", ".join(f"“{phrase}”" for phrase in list(habits.pet_phrases)[:3])
    lines = [
        (True, f"About {habits.words} words, in sentences of about {habits.sentence_words}."),
        (habits.lower_case >= MOSTLY, "Start sentences in lower case."),
        (habits.final_stop <= 1 - MOSTLY, "No full stop at the end."),
        (habits.contractions >= OFTEN, "Use contractions."),
        (frequent, f"Use {' and '.join(frequent)} at times."),
        (lacking, f"No {' or '.join(lacking)}."),
        (habits.emoji >= OFTEN, f"Often one emoji{liked}."),
        (habits.emoji <= RARELY, "No emoji."),
        (phrases, f"Now and then say {phrases}."),
    ]
    return " ".join(line for applies, line in lines if applies)


def _emoji_in(text: str) -> list[str]:
    return list(dict.fromkeys(each for each in regex.findall(r"\X", text) if EMOJI.search(each)))


def _pet_phrases(texts: Sequence[str]) -> dict[str, int]:
    counts = Counter(phrase for text in texts for phrase in sorted(_turns_of_phrase(text)))
    least = max(2, len(texts) // 50)
    kept: dict[str, int] = {}
    for phrase, count in sorted(counts.items(), key=lambda item: (-item[1], -len(item[0]))):
        overlaps = any(f" {phrase} " in f" {k} " or f" {k} " in f" {phrase} " for k in kept)
        if count >= least and not overlaps and len(kept) < PET_PHRASES:
            kept[phrase] = count
    return kept


def _turns_of_phrase(text: str) -> set[str]:
    """Short clauses, and the ways that longer ones open. A subject's own terms stand elsewhere."""
    found = set(ASIDES.intersection(words(text)))
    for clause in map(words, CLAUSE.findall(text)):
        if 1 < len(clause) <= LONGEST_PHRASE and not FUNCTION_WORDS.isdisjoint(clause):
            found.add(" ".join(clause))
        for length in range(2, min(len(clause), LONGEST_PHRASE + 1)):
            opening = clause[:length]
            personal = not {"i", "i'd", "my", "to", "be"}.isdisjoint(opening)
            if personal and opening[-1] not in LEADS_ON and not FUNCTION_WORDS.issuperset(opening):
                found.add(" ".join(opening))
    return found


MAX_REPLIES = 2000  # each draft compares its post with them all
MAX_HISTORY = 50_000  # as evidence, which is searched by its index


class Imported(Schema):
    """How many replies an import added."""

    added: int
    known: int  # that were there already
    older: int = Field(0, exclude_if=lambda count: not count)  # that there was no room for
    evidence: int = Field(0, exclude=True)  # that drafts may now rest on

    @property
    def summary(self) -> str:
        counts = {
            "Already there": self.known,
            "Older ones, not used for style": self.older,
            "Public answers that drafts can now draw on": self.evidence,
        }
        others = "".join(f" {name}: {count:,}." for name, count in counts.items() if count)
        return f"Replies added: {self.added:,}.{others}"


class PastReplies:
    """Imports and stores the replies that the user wrote."""

    def __init__(self, tables: Tables, evidence: OwnReplies, care: CareClassifier) -> None:
        self._care = care
        self._evidence, self._deliveries = evidence, tables.deliveries
        self._transaction, self._replies = tables.transaction, tables.replies
        self._drafts = tables.drafts

    def all(self, profile_id: str) -> list[PastReply]:
        return self._replies.find(profile_id=profile_id)

    def add(
        self,
        profile_id: str,
        texts: Sequence[str],
        progress: Progress = unreported,
        *,
        public: Sequence[PublicReply] = (),
    ) -> Imported:
        """All or none; but of an archive, which comes newest first, as many as fit. Those
        that are known to be `public` are also evidence."""
        if not texts:
            raise InvalidInput("There are no replies to import.", "Paste some, or choose a file.")
        given = len(texts)
        if public:
            texts = self._fitting(profile_id, texts)
        new = self._new_among(profile_id, texts)
        vectors = {}
        for done, text in enumerate(new):
            progress(f"Reading replies: {done:,} of {len(new):,}", done / len(new))
            vectors[text] = packed_vector(text, progress)
        with self._transaction():
            for text in (new := self._new_among(profile_id, new)):
                self._replies.add(PastReply(profile_id=profile_id, text=text, vector=vectors[text]))
        return Imported(
            added=len(new),
            known=len(texts) - len(new),
            older=given - len(texts),
            evidence=self._evidence.add(profile_id, public[:MAX_HISTORY], progress),
        )

    def add_from(self, connection: Connection, progress: Progress = unreported) -> Imported:
        """An account's public replies, but none that a model drafted here."""
        profile_id, title = connection.account.profile_id, connection.account.title
        posted = self._drafts.find(profile_id=profile_id, status="posted")
        by_model = {draft.id for draft in posted if draft.metadata.model}
        drafted = {
            post_id
            for sent in self._deliveries.find(profile_id=profile_id, status=ARRIVED)
            for post_id in (sent.post_id, *(part.post.id for part in sent.parts if part.post))
            if sent.draft_id in by_model
        }
        replies: list[Post] = []
        with suppress(NearRateLimit):  # the newest are worth having
            for reply in islice(connection.own_replies(EVER), MAX_HISTORY):
                progress(f"Reading the replies of {title}: {len(replies):,}", 0)
                replies += [] if reply.private or reply.id in drafted else [reply]
        asked, secret = dict[str, str](), set[str]()
        for post in connection.posts([reply.parent_id for reply in replies]):
            progress(f"Reading what they answered: {len(asked):,}", len(asked) / len(replies))
            asked[post.id] = post.text
            secret |= {post.id} if post.private else set()
        texts = [LEADING_HANDLES.sub("", reply.text).strip() for reply in replies]
        if not any(texts):
            raise InvalidInput(
                f"{title} has no public replies.", "Paste some on the Voice page instead."
            )
        found = Found.archived(
            PublicReply(text, reply.posted_at, asked.get(reply.parent_id, ""))
            for text, reply in zip(texts, replies, strict=True)
            if reply.parent_id not in secret
        )
        fit = [e for e in found.public if not (e.question and self._care.for_text(e.question))]
        return self.add(profile_id, found.texts, progress, public=fit)

    def remove(self, profile_id: str, reply_ids: Sequence[str] | None = None) -> int:
        """With no ids, all of them. They leave the evidence too."""
        chosen: dict[str, Any] = {} if reply_ids is None else {"id": list(reply_ids)}
        texts = [reply.text for reply in self._replies.find(profile_id=profile_id, **chosen)]
        self._evidence.forget_imported(profile_id, texts if chosen else None)
        return self._replies.erase(profile_id=profile_id, **chosen)

    def habits(self, profile_id: str) -> Habits | None:
        texts = [reply.text for reply in self.all(profile_id)]
        return habits_of(texts) if texts else None

    def _fitting(self, profile_id: str, texts: Sequence[str]) -> list[str]:
        stored = {reply.text for reply in self.all(profile_id)}
        usable = [text for text in texts if len(text) <= MAX_CHARACTERS]
        new = dict.fromkeys(text for text in usable if text not in stored)
        kept = stored | set(islice(new, max(0, MAX_REPLIES - len(stored))))
        return [text for text in usable if text in kept]

    def _new_among(self, profile_id: str, texts: Sequence[str]) -> list[str]:
        stored = {reply.text for reply in self.all(profile_id)}
        given = (accept(text, f"reply number {n}").strip() for n, text in enumerate(texts, 1))
        new = [text for text in dict.fromkeys(given) if text not in stored]
        if (total := len(stored) + len(new)) > MAX_REPLIES:
            raise InvalidInput(
                f"That would make {total:,} replies; a profile may have {MAX_REPLIES:,}.",
                "Import only the recent ones, or remove some on the Voice page.",
            )
        return new
