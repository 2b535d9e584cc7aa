"""Notes that are written in Rejoinder. Each is a Markdown file in the data folder."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

import regex

from rejoinder.errors import InvalidInput, NotFound
from rejoinder.files import decode
from rejoinder.notes.library import Notes
from rejoinder.notes.records import Source
from rejoinder.store.posts import Opportunity
from rejoinder.store.tables import Tables
from rejoinder.text.input import accept
from rejoinder.text.spans import without_addresses

MAX_TITLE = 60  # four bytes for each must fit in a file's name
MAX_CHARACTERS = 200_000
NOT_IN_NAMES = regex.compile(r'[\\/:*?"<>|\p{Cc}]')
DEVICE = regex.compile(r"\A(?:con|prn|aux|nul|com\d|lpt\d)\b(?=\.|\Z)", regex.IGNORECASE)


class Notebook:
    """The notes that are written in Rejoinder. A change reaches the index with the next sync."""

    def __init__(self, tables: Tables, notes: Notes) -> None:
        self._tables, self._notes = tables, notes

    def titles(self, profile_id: str) -> list[str]:
        return list(self._sources(profile_id))

    def read(self, profile_id: str, title: str) -> str:
        path = Path(self._source(profile_id, title).path)
        try:
            return decode(data) if (data := path.read_bytes()) else ""
        except (OSError, ValueError):
            raise NotFound(
                f"{path} can't be read.", "Restore the file, or delete the note."
            ) from None

    def create(self, profile_id: str, title: str, text: str = "") -> str:
        """Returns the title that it got, which no other note has."""
        plain = " ".join(NOT_IN_NAMES.sub(" ", accept(title, "title")).split())
        plain = DEVICE.sub(r"\g<0> note", plain[:MAX_TITLE].strip(". ~$")) or "Note"
        with self._tables.transaction():
            taken = {each.casefold() for each in self.titles(profile_id)}
            names = (plain if n == 1 else f"{plain} {n}" for n in count(1))
            return self._write(
                profile_id, next(n for n in names if n.casefold() not in taken), text
            )

    def save(self, profile_id: str, title: str, text: str, *, seen: str | Sequence[str]) -> str:
        """If the note is no longer as it was `seen`, the text becomes a note of its own."""
        known = [text, seen] if isinstance(seen, str) else [text, *seen]
        with self._tables.transaction():
            if title in self.titles(profile_id) and self.read(profile_id, title) in known:
                return self._write(profile_id, title, text)
            return self.create(profile_id, title, text)

    def delete(self, profile_id: str, title: str) -> None:
        self._notes.remove(self._source(profile_id, title).id)

    def keep_reply(self, draft_id: str) -> str:
        """Save a reply as a note. The post helps to find and read it, but backs nothing."""
        draft = self._tables.drafts.get(accept(draft_id, "draft's id"))
        if not draft.in_own_words:
            raise InvalidInput(
                "Only a reply that you wrote or edited can become a note.",
                "Put it in your own words first.",
            )
        if any(v.rule.startswith("support.") for v in draft.metadata.violations):
            raise InvalidInput(
                "The reply still holds something of the model's that nothing backs.",
                "Change it, or ignore its flag, and save again.",
            )
        return self._keep(self._tables.opportunities.get(draft.opportunity_id), draft.text)

    def keep_point(self, opportunity_id: str) -> str:
        """Save a point as a note, so that the next post to ask this needs none."""
        post = self._tables.opportunities.get(accept(opportunity_id, "post's id"))
        if not post.point:
            raise InvalidInput("This post has no point to keep.", "Type one first.")
        return self._keep(post, post.point)

    def _keep(self, post: Opportunity, answer: str) -> str:
        if post.private:
            raise InvalidInput(
                "What you say in a private conversation would become evidence for public ones.",
                "Write what may be shared as a note, on the Notes page.",
            )
        asked = " ".join(without_addresses(post.searchable).split())[:200]
        text = f"---\nasked: {json.dumps(asked, ensure_ascii=False)}\n---\n{answer}\n"
        with self._tables.transaction():
            for title, source in self._sources(post.profile_id).items():
                if Path(source.path).is_file() and self.read(post.profile_id, title) == text:
                    return title  # a second press
            topic = post.analysis and post.analysis.main_topic
            return self.create(post.profile_id, topic or asked or "Reply", text)

    def _write(self, profile_id: str, title: str, text: str) -> str:
        accept(text, "note", may_be_empty=True, limit=MAX_CHARACTERS)
        self._notes.upload(profile_id, f"{title}.md", text.encode(), "written")
        return title

    def _sources(self, profile_id: str) -> dict[str, Source]:
        sources = self._notes.sources(profile_id)
        return {Path(source.path).stem: source for source in sources if source.kind == "written"}

    def _source(self, profile_id: str, title: str) -> Source:
        if source := self._sources(profile_id).get(title):
            return source
        raise NotFound(f"There is no note called {title!r}.", "It may have been deleted.")
