"""The replies that a profile's owner really wrote."""

from collections.abc import Sequence
from datetime import timedelta
from itertools import islice

from rejoinder.drafting.style import packed_vector
from rejoinder.errors import InvalidInput
from rejoinder.platforms.connection import Connection
from rejoinder.progress import Progress, unreported
from rejoinder.records import Tables
from rejoinder.records.replies import PastReply
from rejoinder.shapes import Shape, now
from rejoinder.text.limits import accept
from rejoinder.voice.habits import Habits, habits_of
from rejoinder.voice.importing import LEADING_HANDLES

MAX_REPLIES = 2000  # each draft compares its post with them all
FROM_AN_ACCOUNT = 200
ACCOUNT_HISTORY = timedelta(days=365)


class Imported(Shape):
    added: int
    known: int  # that were there already

    @property
    def summary(self) -> str:
        return f"Replies added: {self.added:,}." + f" Already there: {self.known:,}." * bool(
            self.known
        )


class PastReplies:
    def __init__(self, tables: Tables) -> None:
        self._transaction, self._replies = tables.transaction, tables.replies
        self._drafts = tables.drafts

    def all(self, profile_id: str) -> list[PastReply]:
        return self._replies.find(profile_id=profile_id)

    def add(
        self, profile_id: str, texts: Sequence[str], progress: Progress = unreported
    ) -> Imported:
        """All or none."""
        if not texts:
            raise InvalidInput("There are no replies to import.", "Paste some, or choose a file.")
        new = self._new_among(profile_id, texts)
        vectors = {}
        for done, text in enumerate(new):
            progress(f"Reading replies: {done:,} of {len(new):,}", done / len(new))
            vectors[text] = packed_vector(text, progress)
        with self._transaction():
            for text in (new := self._new_among(profile_id, new)):
                self._replies.add(PastReply(profile_id=profile_id, text=text, vector=vectors[text]))
        return Imported(added=len(new), known=len(texts) - len(new))

    def add_from(self, connection: Connection, progress: Progress = unreported) -> Imported:
        """An account's newest public replies, but none that a model drafted here."""
        profile_id = connection.account.profile_id
        drafted = {
            draft.platform_post_id
            for draft in self._drafts.find(profile_id=profile_id, status="posted")
            if draft.metadata.model
        }
        progress(f"Reading the replies of {connection.account.title}")
        texts = [
            LEADING_HANDLES.sub("", reply.text).strip()
            for reply in islice(connection.own_replies(now() - ACCOUNT_HISTORY), FROM_AN_ACCOUNT)
            if not reply.private and reply.id not in drafted
        ]
        if not (texts := list(filter(None, texts))):
            raise InvalidInput(
                f"{connection.account.title} has no public replies from the last year.",
                "Paste some on the Voice page instead.",
            )
        return self.add(profile_id, texts, progress)

    def remove(self, profile_id: str, reply_ids: Sequence[str] | None = None) -> int:
        """With no ids, all of them."""
        chosen = {} if reply_ids is None else {"id": list(reply_ids)}
        return self._replies.erase(profile_id=profile_id, **chosen)

    def habits(self, profile_id: str) -> Habits | None:
        texts = [reply.text for reply in self.all(profile_id)]
        return habits_of(texts) if texts else None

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
