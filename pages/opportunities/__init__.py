"""The posts worth answering, in two lists, for searching and for work in bulk."""

from collections.abc import Iterable
from functools import partial

import streamlit as st

from pages.opportunities.cards import carry_out, points_on_cards, show_cards
from pages.widgets import jobs, session
from pages.widgets.adding import add_posts
from pages.widgets.jobs import offer_download, redraw_on_change
from pages.widgets.layout import open_dialog
from pages.widgets.plain import aside, notice
from rejoinder import tasks
from rejoinder.rules.platforms import PLATFORMS
from rejoinder.social.inbox import Ranked
from rejoinder.store.posts import InboxList, OpportunityStatus

PAGE_SIZE = 20
LISTS: dict[InboxList, str] = {"to_you": "To you", "found": "Found"}
STATUSES: tuple[OpportunityStatus, ...] = ("pending", "responded", "dismissed", "expired")
ONLY = {"": "Everything", "answerable": "My notes can answer"} | {
    name: platform.title for name, platform in PLATFORMS.items()
}
NO_MATCH = "Nothing matches. Clear the search, or choose Everything."
NONE_CLOSED = "Nothing is {} here. Choose Pending to see what waits."
EMPTY = {
    (
        "pending",
        "to_you",
    ): "No reply or mention waits. They come from the accounts that you connect.",
    ("pending", "found"): "Nothing waits here. Paste a post, or add a search on the Accounts page.",
}


def show() -> None:
    carry_out()
    st.title("Opportunities")
    profile_id = session.profile().id
    with st.container():
        offer_download()
        gathering(profile_id)
    _list(profile_id)
    with st.sidebar:
        redraw_on_change(lambda: _added(profile_id))


def _added(profile_id: str) -> object:
    """Only what was pasted: a polled post waits for a press, so that the list stays still."""
    desk = session.desk()
    newest = desk.inbox.newest(profile_id, limit=PAGE_SIZE)
    pasted = next((post.id for post in newest if post.origin == "pasted"), None)
    return pasted, pasted and desk.drafts.count(pasted), points_on_cards()


def _list(profile_id: str) -> None:
    bar = st.container(horizontal=True, vertical_alignment="center")
    words, status, only = _filters()
    shown = st.session_state.get("posts_shown", PAGE_SIZE)
    find = partial(
        session.desk().inbox.find,
        profile_id,
        status,
        containing=words,
        platform=only if only in PLATFORMS else None,
        answerable=only == "answerable",
        limit=shown,
    )
    inbox_list: InboxList = st.session_state.get("inbox_list") or "to_you"
    posts, _, counts = find(inbox_list=inbox_list)
    if not (posts or st.session_state.get("inbox_list")) and counts["found"]:
        posts, _, counts = find(inbox_list=(inbox_list := "found"))
    filtered = bool(words.strip() or only)
    with bar:
        for each, title in LISTS.items():
            st.button(
                f"{title}: {counts[each]:,}",
                key=f"list-{each}",
                type="primary" if each == inbox_list else "secondary",
                on_click=st.session_state.update,
                kwargs={"inbox_list": each},
            )
        if st.button("Paste a post", icon=":material/add:"):
            open_dialog("Opportunities", partial(add_posts, profile_id))
        if status == "pending" and posts:
            draft_top(profile_id, inbox_list, None if filtered else posts)
    with st.container():
        if not posts:
            aside(
                NO_MATCH
                if filtered
                else EMPTY.get((status, inbox_list), NONE_CLOSED.format(status))
            )
    show_cards(posts)
    if counts[inbox_list] > shown and st.button("Show more"):
        st.session_state["posts_shown"] = shown + PAGE_SIZE
        st.rerun()


def _filters() -> tuple[str, OpportunityStatus, str]:
    search, status, kinds = st.columns([2, 1, 1])
    return (
        search.text_input(
            "Search the posts", type="search", placeholder="Search", label_visibility="collapsed"
        ),
        status.selectbox("Status", STATUSES, format_func=str.title, label_visibility="collapsed"),
        kinds.selectbox("Only", ONLY, format_func=ONLY.__getitem__, label_visibility="collapsed"),
    )


WATCH_SECONDS = 5


def gathering(profile_id: str) -> None:
    desk = session.desk()
    jobs.follow("sync", profile_id)
    if jobs.failed("sync", profile_id) and st.button("Index the notes again"):
        tasks.sync.submit(desk, profile_id)
        st.rerun()
    polling = jobs.follow("poll", profile_id)
    jobs.follow("rank", profile_id)
    if jobs.failed("rank", profile_id) and st.button("Rank the posts again"):
        tasks.rank.submit(desk, profile_id)
        st.rerun()
    jobs.follow("top", profile_id)
    accounts = desk.accounts.all(profile_id)
    for account in accounts:
        if account.error:
            notice(f"{account.title}: {account.error}", "error")
    if accounts and not polling:
        _checked(profile_id, desk.inbox.count(profile_id))
    if any(account.signed_out for account in accounts):
        session.link_to("accounts", "Connect it again")
    batch = desk.jobs.in_batch(profile_id)
    if any(job.active for job in batch):
        _drafting(profile_id)
    elif failed := [job for job in batch if job.status == "failed"]:
        notice(f"Drafts that failed: {len(failed)}. {failed[0].message}", "error")


@st.fragment(run_every=WATCH_SECONDS)
def _checked(profile_id: str, listed: int) -> None:
    """New posts wait for a press, so that the list doesn't move under the pointer."""
    desk = session.desk()
    times = [each.polled_at for each in desk.accounts.all(profile_id) if each.polled_at]
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Check now", icon=":material/refresh:"):
            tasks.poll.submit(desk, profile_id)
            st.rerun()
        if (new := desk.inbox.count(profile_id) - listed) > 0 and (
            not listed or st.button(f"Show {new:,} new", type="primary")
        ):
            st.rerun()
        aside(f"Last checked at {max(times).astimezone():%H:%M}." if times else "Not checked yet.")


@st.fragment(run_every=jobs.REFRESH_SECONDS)
def _drafting(profile_id: str) -> None:
    batch = session.desk().jobs.in_batch(profile_id)
    if (done := sum(not job.active for job in batch)) == len(batch):
        st.rerun()
    with st.container(border=True):
        st.progress(done / len(batch))
        with st.container(horizontal=True, vertical_alignment="center"):
            aside(f"Drafting {done + 1} of {len(batch)}…")
            if st.button("Stop drafting"):
                session.desk().jobs.cancel_all(batch=profile_id)
                st.rerun()


def draft_top(profile_id: str, inbox_list: InboxList, best: Iterable[Ranked] | None) -> None:
    """`best` is the start of the list, if the page has it already."""
    desk = session.desk()
    predrafter = desk.predrafter
    plan = (
        predrafter.plan_among(best, profile_id) if best else predrafter.plan(profile_id, inbox_list)
    )
    if st.button("Draft the top five", disabled=not plan.posts):
        tasks.top.submit(desk, profile_id, inbox_list)
        st.rerun()
    if plan.posts:
        aside(plan.summary)
