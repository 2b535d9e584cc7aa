"""Notes worth writing: what people asked that no note could answer."""

import numpy as np

from rejoinder.drafting.analysis import queries
from rejoinder.notes.library import Notes
from rejoinder.schema import Schema
from rejoinder.store.posts import Opportunity
from rejoinder.store.tables import Tables

NEWEST = 100  # each is searched for again when the notes change
SAME_TOPIC = 0.5  # on the embedder's scale of closeness


class Asked(Schema):
    """A question that no note answered."""

    opportunity_id: str
    text: str


class Gap(Schema):
    """Such questions on one topic."""

    topic: str
    posts: list[Asked]


class Gaps:
    """Finds the notes that are worth writing."""

    def __init__(self, tables: Tables, notes: Notes) -> None:
        self._tables, self._notes = tables, notes

    def topics(self, profile_id: str) -> list[Gap]:
        """The most asked first. A post leaves the list once a new note seems to answer it."""
        stored = self._tables.opportunities.find(
            profile_id=profile_id, unanswered=True, newest_first=True, limit=NEWEST
        )
        state = self._notes.state(profile_id)
        posts = [post for post in stored if self._is_still_unanswered(post, state)]
        gaps = [
            Gap(
                topic=_topic(group[0]),
                posts=[Asked(opportunity_id=p.id, text=p.text) for p in group],
            )
            for group in self._grouped(posts)
        ]
        return sorted(gaps, key=lambda gap: -len(gap.posts))

    def forget(self, gap: Gap) -> None:
        with self._tables.transaction():
            for post_id in self._tables.opportunities.ids(id=[p.opportunity_id for p in gap.posts]):
                self._tables.opportunities.change(post_id, unanswered=False)

    def _is_still_unanswered(self, post: Opportunity, state: str | None) -> bool:
        if state in (None, post.searched_in) or not post.analysis:
            return True
        wanted = queries(post.model_copy(update={"point": ""}), post.analysis)
        hits = self._notes.evidence(post.profile_id, wanted, condensed=False)
        unanswered = all(hit.chunk_id in post.ruled_out for hit in hits)
        self._tables.opportunities.change(post.id, unanswered=unanswered, searched_in=state)
        return unanswered

    def _grouped(self, posts: list[Opportunity]) -> list[list[Opportunity]]:
        """Each group starts with its most typical post."""
        if not posts:
            return []
        embedder = self._notes.embedder
        subjects = [
            ", ".join((_topic(p), *(p.analysis.keywords if p.analysis else ()))) for p in posts
        ]
        vectors = embedder.embed(subjects, as_query=True)
        near = embedder.closeness(vectors @ vectors.T) >= SAME_TOPIC
        groups, left = [], np.ones(len(posts), dtype=bool)
        while left.any():
            centre = int(np.argmax(left * (1 + (near & left).sum(axis=1))))
            members = dict.fromkeys((centre, *np.flatnonzero(near[centre] & left).tolist()))
            groups.append([posts[member] for member in members])
            left[list(members)] = False
        return groups


def _topic(post: Opportunity) -> str:
    return (post.analysis and post.analysis.main_topic) or post.text[:60]
