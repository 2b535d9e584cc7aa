"""The user's own public replies, as evidence for later ones."""

import hashlib
from collections.abc import Callable, Sequence
from datetime import date, datetime
from typing import NamedTuple

from rejoinder.errors import NotFound
from rejoinder.notes.exclusions import forget_replies
from rejoinder.notes.formats import Reading, Section, passages_of
from rejoinder.notes.records import REPLIES, NoteTables, Read, Source
from rejoinder.notes.sync import as_note
from rejoinder.progress import Progress, unreported
from rejoinder.schema import Schema
from rejoinder.settings import Configuration
from rejoinder.store.drafts import REPLY, Draft
from rejoinder.store.migrations import UNLEARNT, field_sql
from rejoinder.store.posts import PRIVATE, SMALL_TALK
from rejoinder.text.spans import HANDLE, last_link, sentences, without_addresses
from rejoinder.text.statements import URGES_HELP, statement_in
from rejoinder.text.words import content_words, words

QUESTION_CHARACTERS = 200
STANDS_ALONE = 5  # content words: without its question, "Yes, on Fridays" answers anything
STORED_AT_ONCE = 100


class PublicReply(NamedTuple):
    """A reply that is known to be the user's, and public."""

    text: str
    posted_at: datetime
    question: str = ""  # a stranger's words: they help to find the reply, and back nothing


class KeptReply(Schema):
    """A reply that is evidence."""

    id: str
    text: str
    question: str
    answered_on: date | None


class OwnReplies:
    """Keeps, lists and forgets the replies that drafts may rest on."""

    def __init__(
        self,
        tables: NoteTables,
        configuration: Configuration,
        store: Callable[[list[Read], Progress], int],
    ) -> None:
        self._tables, self._configuration, self._store = tables, configuration, store

    def count(self, profile_id: str) -> int:
        return self._tables.notes.count(profile_id=profile_id, source_id=REPLIES)

    def newest(self, profile_id: str, limit: int = -1, holding: str = "") -> list[KeptReply]:
        text, asked = field_sql("text"), field_sql("asked")
        sql = f"""SELECT {field_sql("path")}, group_concat({text}, ' '), {asked},
            {field_sql("dated")} FROM passages WHERE {field_sql("noteId")} IN (
                SELECT {field_sql("id")} FROM notes
                WHERE {field_sql("sourceId")} = ? AND {field_sql("profileId")} = ?)
            GROUP BY 1 HAVING max(instr(lower({text} || ' ' || {asked}), lower(?)))
            ORDER BY 4 DESC, max(doc_id) DESC LIMIT ?"""
        rows = self._tables.database.execute(sql, [REPLIES, profile_id, holding.strip(), limit])
        return [
            KeptReply(id=path.removeprefix(REPLY), text=said, question=question, answered_on=day)
            for path, said, question, day in rows
        ]

    def forget(self, profile_id: str, reply_id: str) -> None:
        """The reply itself stays where it was posted."""
        with self._tables.transaction():
            if not forget_replies(self._tables, profile_id, [wanted := reply_id.strip()]):
                raise NotFound(f"No reply has the id {wanted!r}.", "See `rejoinder notes replies`.")
            earlier = self._tables.profiles.get(profile_id).forgotten_replies
            self._tables.profiles.change(profile_id, forgotten_replies=[*earlier, wanted])

    def forget_imported(self, profile_id: str, texts: Sequence[str] | None = None) -> None:
        """With no texts, all of them."""
        with self._tables.transaction():
            if texts is None:
                kept = (each.id for each in self.newest(profile_id))
                ids = [each for each in kept if not self._tables.drafts.count(id=each)]
            else:
                ids = list(map(_id_of, texts))
            forget_replies(self._tables, profile_id, ids)

    def add(self, profile_id: str, replies: Sequence[PublicReply], progress: Progress) -> int:
        """They come newest first. Those that were sent from here are known already."""
        posted = self._tables.drafts.find(profile_id=profile_id, status="posted")
        sent, added = {_id_of(text) for d in posted for text in (d.text, d.posted_text or "")}, 0
        sent.update(self._tables.profiles.get(profile_id).forgotten_replies)
        newest = {_id_of(reply.text): reply for reply in reversed(replies)}
        new = [reply for reply_id, reply in newest.items() if reply_id not in sent]
        for done in range(0, len(new), STORED_AT_ONCE):
            progress(f"Indexing replies: {done:,} of {len(new):,}", done / len(new))
            batch = new[done : done + STORED_AT_ONCE]
            read = (_as_note(profile_id, _id_of(reply.text), reply) for reply in batch)
            added += self._store(list(filter(None, read)), progress)
        return added

    def unlearnt(self, profile_id: str, limit: int = STORED_AT_ONCE) -> list[str]:
        sql = f"""SELECT {field_sql("id")} FROM drafts INDEXED BY drafts_unlearnt
            WHERE {UNLEARNT} AND {field_sql("profileId")} = ? ORDER BY doc_id DESC LIMIT ?"""
        return [each for (each,) in self._tables.database.execute(sql, [profile_id, limit])]

    def learn_sent(self, profile_id: str, progress: Progress = unreported) -> None:
        """The newest that were sent since the last time."""
        tables = self._tables
        drafts = tables.drafts.find(id=self.unlearnt(profile_id))
        public = ((draft.id, reply) for draft in drafts if (reply := self._public(draft)))
        self._store(list(filter(None, (_as_note(profile_id, *each) for each in public))), progress)
        with tables.transaction():
            for draft in drafts:
                if tables.drafts.latest(id=draft.id) == draft:
                    tables.drafts.change(draft.id, learnt=True)
                else:  # retracted meanwhile
                    forget_replies(tables, profile_id, [draft.id])

    def _public(self, draft: Draft) -> PublicReply | None:
        """Nor a courtesy, or what was said to someone in trouble."""
        post, metadata = self._tables.opportunities.get(draft.opportunity_id), draft.metadata
        sent = self._tables.deliveries.find(opportunity_id=post.id, draft_id=draft.id)
        audience = sent[-1].outgoing.visibility if sent else None
        informs = metadata.point or metadata.drawn_from_notes or draft.in_own_words
        if post.private or audience in PRIVATE or post.visibility in PRIVATE or post.example:
            return None
        scores, least = post.fit and post.fit.care, self._configuration.load().care_threshold
        care = metadata.care or (scores and max(scores.values()) >= least)
        if (
            (care and not post.care_waived)
            or metadata.intent in SMALL_TALK
            or not (informs and draft.posted_at)
        ):
            return None
        return PublicReply(draft.text, draft.posted_at, post.searchable)


def _id_of(text: str) -> str:
    return hashlib.sha256(" ".join(words(without_addresses(text))).encode()).hexdigest()[:20]


def _as_note(profile_id: str, reply_id: str, reply: PublicReply) -> Read | None:
    """Without those whom it greeted. A link at its end can end the next reply too."""
    text = reply.text.strip()
    while greeted := HANDLE.match(text):
        text = text[greeted.end() :].lstrip(" ,:")
    link = last_link(text)
    question = " ".join(without_addresses(reply.question).split())[:QUESTION_CHARACTERS]
    stated = (statement_in(span.of(text)) for span in sentences(text))
    said = content_words(without_addresses(" ".join(stated)))
    if len(said) < (1 if question else STANDS_ALONE) or URGES_HELP.search(text):
        return None
    day = reply.posted_at.astimezone().date()
    sections = [Section("", each) for each in passages_of(text.removesuffix(link).strip())]
    owner = Source(id=REPLIES, profile_id=profile_id, path="")
    reading = Reading(question, sections, dated=day, asked=question)
    return as_note(owner, REPLY + reply_id, reading, day, url=link)
