"""Records that a reply has reached its server, however that came to light."""

from rapidfuzz.distance import Indel

from rejoinder.records import Tables
from rejoinder.records.deliveries import UNDER_WAY, Delivery
from rejoinder.records.posts import Post
from rejoinder.shapes import new_id, now
from rejoinder.text.spans import without_addresses
from rejoinder.text.terms import words

SAME_TEXT = 0.8  # a server may rewrite markup


def recognise(tables: Tables, opportunity_id: str, replies: list[Post]) -> bool:
    """Settle on the try, of any version, that made one of the account's replies to the post."""
    with tables.transaction():
        tries = tables.deliveries.find(opportunity_id=opportunity_id, newest_first=True)
        if any(each.status == "sent" for each in tries):
            return True
        # A server may go on listing a deleted reply for a while.
        deleted = {value for d in tries if d.status == "deleted" for value in (d.key, d.post_id)}
        known = tables.opportunities.get(opportunity_id).own_replies
        matches = [
            (_likeness(delivery.outgoing.text, reply.text), delivery, reply)
            for delivery in tries
            if delivery.requests and delivery.key not in deleted
            for reply in replies
            if reply.id not in deleted and reply.id not in known
        ]
        if not matches or (best := max(matches, key=lambda match: match[0]))[0] < SAME_TEXT:
            return False
        settle(tables, best[1], best[2])
        return True


def settle(tables: Tables, arrived: Delivery, reply: Post) -> None:
    with tables.transaction():
        tables.close_failures(opportunity_id=arrived.opportunity_id)
        for other in tables.deliveries.find(
            opportunity_id=arrived.opportunity_id, status=UNDER_WAY
        ):
            if other.outgoing == arrived.outgoing:  # the same reply, approved again
                arrived = other
                continue
            error = "An earlier try had arrived after all, so this one was not sent."
            tables.deliveries.change(other.id, status="failed", error=error)
            tables.drafts.change(other.draft_id, status="draft")
        draft = tables.drafts.get(arrived.draft_id)
        if draft.text != arrived.reply:  # edited since; both texts are kept
            metadata = draft.metadata.model_copy(update={"violations": [], "support": []})
            as_sent = {"id": new_id(), "text": arrived.reply, "metadata": metadata}
            draft = tables.add_version(draft.model_copy(update=as_sent))
        tables.deliveries.change(
            arrived.id,
            status="sent",
            post_id=reply.id,
            draft_id=draft.id,
            error="",
            seen=False,
            in_doubt=False,
        )
        tables.drafts.change(
            draft.id,
            status="posted",
            posted_at=now(),
            posted_text=arrived.outgoing.text,
            platform_post_id=reply.id,
            platform_post_url=reply.url,
        )
        tables.opportunities.change(arrived.opportunity_id, status="responded", outcome="sent")


def _likeness(sent: str, seen: str) -> float:
    ours, theirs = (words(without_addresses(text)) for text in (sent, seen))
    return Indel.normalized_similarity(ours, theirs)
