"""How a post is headed and flagged, and starting its reply."""

from pages.widgets import session
from rejoinder import tasks
from rejoinder.rules.platforms import platform_named
from rejoinder.store.posts import Opportunity
from rejoinder.store.profiles import Care

POINT_HINT = "Your point, like “fixed in 2.3”"


def heading_of(post: Opportunity) -> str:
    author = post.post and post.post.author
    parts = (
        f"{author.name} @{author.handle}".strip() if author and author.handle else "",
        platform_named(post.platform).title,
        f"{post.posted_at.astimezone():%d %b, %H:%M}",
        ("Example" if post.example else ""),
        ("🔒 Private" if post.private else ""),
    )
    return " · ".join(filter(None, parts))


def answer(post: Opportunity, *, with_model: bool) -> None:
    desk = session.desk()
    if not with_model:
        desk.drafts.write(post.id)
    elif not desk.models.barred_from(post):
        tasks.draft.submit(desk, post.id)
    session.open_post(post.id)


FLAGS = {
    "emergency": "This may be an emergency. A draft will urge them to get help now.",
    "grief": "The author may be grieving. Consider answering in your own words.",
    "abuse": "The author may be telling of abuse. Their abuser may see a public reply.",
}


def flag_text(care: Care) -> str:
    return f"Needs care. {FLAGS[care]}"
