"""What the inbox's component is told about each post."""

from typing import Any

from pages.inbox.evidence import evidence_of
from pages.widgets import session
from pages.widgets.editors import review_data
from pages.widgets.place import Place
from pages.widgets.plain import excerpt
from pages.widgets.posts import flag_text, heading_of
from pages.widgets.sending import outcome_of
from rejoinder.rules.platforms import disclosure, platform_for, platform_named
from rejoinder.social.outbox import AUDIENCES
from rejoinder.social.triage import Item, State
from rejoinder.store.drafts import NEEDS_POINT, Draft
from rejoinder.store.posts import Opportunity
from rejoinder.text.spans import last_link

BLANK = "blank:"  # with a post's id, stands for the version that typing will make
NOTED = "Kept as a note. It is on the Notes page, under Write."
STATES: dict[State, str] = {
    "ready": "Ready",
    "check": "Check it",
    "point": "Needs your point",
    "care": "Needs care",
    "no reply": "No reply needed",
    "drafting": "Drafting",
    "new": "Not drafted",
    "sending": "Sending",
    "closed": "Done",
}


def row_of(item: Item, items: list[Item]) -> dict[str, Any]:
    post, alike = item.post, _alike(item, items)
    return {
        "id": post.id,
        "who": _who(post) + (" 🔒" if post.private else ""),
        "what": excerpt(post.whole_text, 120),
        "state": item.state,
        "label": STATES[item.state],
        "group": post.group if alike else "",
    }


def detail_of(item: Item, items: list[Item], here: Place) -> dict[str, Any]:
    desk, post = session.desk(), item.post
    draft = item.draft and desk.drafts.recheck(item.draft.id)
    profile = session.profile()
    platform = platform_for(post, profile)
    jobs = [item.job, draft and desk.jobs.current("suggest", draft.id)]
    working = any(job and job.active for job in jobs)
    parts = platform.parts(draft.text) if draft else []
    return {
        "about": heading_of(post),
        "url": post.post.url if post.post else "",
        "text": post.text,
        "attachments": "\n".join(f"{label}: {text}" for label, text in post.attachments),
        "thread": [["You" if t.own else f"@{t.handle}", t.text] for t in post.thread],
        "point": post.point,
        "needsPoint": item.asks_for_point,
        "alike": [
            [each.post.id, excerpt(each.post.text)]
            for each in _alike(item, items)
            if each.post.point in ("", post.point)
        ],
        "draft": draft and draft.id,
        "version": f"Version {draft.version}" if draft and len(item.versions) > 1 else "",
        "variants": _variants(draft, item.versions),
        "parts": parts if len(parts) > 1 else [],
        "terms": terms_of(post),
        "working": working,
        "notices": _notices(item, draft)
        + ([[NOTED, "info", ""]] if here.noted == post.id else [])
        + [[job.message, "error", ""] for job in jobs if job and job.status == "failed"],
        "offered": [name for name, applies in _offered(item, draft).items() if applies],
        "review": review_data(
            "Reply",
            draft.text if draft else "",
            document=draft.id if draft else BLANK + post.id,
            platform=platform,
            violations=draft.metadata.violations if draft else (),
            ignored=draft.metadata.ignored if draft else (),
            suggestion=here.suggestion_for(draft) if draft else None,
            placeholder="Or write the reply yourself",
            suffix=disclosure(post, profile),
            locked=draft.status != "draft" if draft else post.status != "pending",
            token=here.tokens.get(post.id),
        ),
    } | evidence_of(draft)


def terms_of(post: Opportunity) -> str:
    """Who sends it, and to whom. With the reply, it is what one key approves."""
    if not (post.post and (account := session.desk().accounts.of(post.account_id))):
        return ""
    audience = AUDIENCES[post.visibility or post.post.visibility]
    return " · ".join(
        filter(
            None, (f"From {account.title}", audience, disclosure(post, session.profile()).strip())
        )
    )


def _who(post: Opportunity) -> str:
    if (author := post.post and post.post.author) and (author.name or author.handle):
        return excerpt(author.name or f"@{author.handle}", 40)
    return "Example" if post.example else f"Pasted, for {platform_named(post.platform).title}"


def _alike(item: Item, items: list[Item]) -> list[Item]:
    post = item.post
    return [e for e in items if post.group and e.post.group == post.group and e.post.id != post.id]


def _variants(draft: Draft | None, versions: list[Draft]) -> list[list[str]]:
    """Until one is picked."""
    chosen = draft and draft.metadata.steer.variant_set
    found = [each for each in versions if chosen and each.metadata.steer.variant_set == chosen]
    if len(found) < 2 or any(each.chosen_at or each.updated_at for each in found):
        return []
    return [[each.id, each.text] for each in found]


def _notices(item: Item, draft: Draft | None) -> list[list[str]]:
    """Each has its text, its kind, and any action that goes with it."""
    post, notices = item.post, []
    if item.care and not post.care_waived:
        kind = "error" if item.care == "emergency" else "warning"
        notices.append([flag_text(item.care), kind, "waive"])
    if barred := session.desk().models.barred_from(post):
        text = f"This conversation is private. Drafting would send it to {barred[0].title}."
        notices.append([text, "warning", "allow"])
    if post.status != "pending":
        notices.append([outcome_of(post), "info", "restore" if post.restorable else ""])
    if draft and draft.status == "draft":
        remarks = (each for each in draft.metadata.remarks if each != NEEDS_POINT)
        notices += [[remark, "info", ""] for remark in remarks]
        if session.desk().drafts.fits_a_thread(draft):
            notices.append(["The whole answer needs more than one post.", "info", "thread"])
    elif draft and draft.status == "sending":
        notices.append(["This reply is approved, and on its way.", "info", ""])
    elif draft and draft.status == "dismissed" and post.status == "pending":
        text = f"This version is dismissed. {draft.dismissal_reason}".strip()
        notices.append([text, "info", "revive"])
    return notices


def _offered(item: Item, draft: Draft | None) -> dict[str, object]:
    """The actions that apply now. inbox.js has their names and keys."""
    desk, post = session.desk(), item.post
    pending, account = post.status == "pending", desk.accounts.of(post.account_id)
    is_open = draft and draft.status == "draft"
    written = draft and is_open and draft.text.strip()
    last = desk.outbox.latest(post.id)
    by_hand = not account or account.signed_out or (last and last.status == "failed")
    posted, drafting = draft and draft.status == "posted", item.job and item.job.active
    return {
        "send": pending and account and (is_open or not draft),
        "posted": pending and by_hand and (is_open or not draft),
        "like": pending and account,
        "dismiss": pending,
        "draft": pending and not drafting,
        "variants": pending and not drafting,
        "write": pending,
        "templates": pending,
        "argument": pending,
        "unlink": written and draft and last_link(draft.text),
        "thread": written and draft and desk.drafts.fits_a_thread(draft),
        **dict.fromkeys(("improve", "grammar", "simplify", "expand", "rewrite"), written),
        "roundtable": written,
        "compare": draft and (draft.first_output is not None or len(item.versions) > 1),
        "versions": len(item.versions) > 1,
        "keepPoint": not post.private,
        "keepReply": draft and draft.in_own_words and not post.private,
        "disclose": pending and not disclosure(post, session.profile()),
        "undisclose": pending and disclosure(post, session.profile()),
        "reject": is_open,
        "flag": item.care and post.care_waived,
        "retract": posted and draft and draft.platform_post_id,
        "unpost": posted and draft and not draft.platform_post_id,
    }
