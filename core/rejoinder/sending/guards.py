"""What holds a reply back. These run when it is approved, and again just before it goes."""

from datetime import timedelta

from rapidfuzz.distance import Indel

from rejoinder.drafting.sentence_kinds import COURTESY, statement_in
from rejoinder.errors import ConstraintViolation, NotSent
from rejoinder.records import Tables
from rejoinder.records.deliveries import UNDER_WAY, Delivery
from rejoinder.review import Drafts
from rejoinder.settings import Settings
from rejoinder.shapes import now
from rejoinder.text.spans import HANDLE, LINK, sentences
from rejoinder.text.terms import terms, words

DAY = timedelta(days=1)
RECENT = timedelta(days=7)
LOOKED_AT = 2000
SHORT_WORDS = 12
TOO_FEW_TO_COPY = 3


def check(delivery: Delivery, tables: Tables, settings: Settings) -> None:
    if not delivery.reply.strip():
        raise ConstraintViolation("The reply is empty.", "Write it first.")
    for violation in Drafts(tables).violations(delivery.draft_id):
        if violation.action == "block":
            raise ConstraintViolation(
                f"A rule blocks this reply: {violation.message}", "Change the text, or the rule."
            )
    latest = tables.deliveries.find(
        profile_id=delivery.profile_id, newest_first=True, limit=LOOKED_AT + settings.daily_cap
    )
    others = [
        each
        for each in latest
        if each.opportunity_id != delivery.opportunity_id  # a second press is no near-copy
        and each.status in (*UNDER_WAY, "sent")
        and now() - each.approved_at < RECENT
    ]
    _check_caps(delivery, [each for each in others if now() - each.approved_at < DAY], settings)
    said = _words(delivery.reply)
    if not _is_a_short_courtesy(delivery.reply) and any(
        Indel.normalized_similarity(said, _words(each.reply)) >= settings.near_copy_similarity
        for each in others
    ):
        raise NotSent(
            "This is a near-copy of a reply that you sent this week, which reads as spam.",
            "Word it for this post.",
        )


def _check_caps(delivery: Delivery, today: list[Delivery], settings: Settings) -> None:
    if len(today) >= settings.daily_cap:
        raise NotSent(
            f"Your cap of {settings.daily_cap} replies in 24 hours is reached.",
            "Send it later, or raise the cap in Settings.",
        )
    to_them = [e for e in today if e.author_uri == delivery.author_uri and not e.follow_up]
    if not delivery.follow_up and len(to_them) >= settings.author_cap:
        raise NotSent(
            f"Your cap of {settings.author_cap} replies to one author in 24 hours is reached.",
            "Send it later, or raise the cap in Settings.",
        )


def _words(reply: str) -> list[str]:
    return words(HANDLE.sub("", reply))


def _is_a_short_courtesy(reply: str) -> bool:
    plain, length = HANDLE.sub("", reply).strip(), len(_words(reply))
    said = [span.of(plain) for span in sentences(plain)]
    stated = terms(" ".join(each if "?" in each else statement_in(each) for each in said))
    polite = length <= SHORT_WORDS and len(stated) <= bool(any(map(COURTESY.match, said)))
    return (length <= TOO_FEW_TO_COPY or polite) and not LINK.search(reply)
