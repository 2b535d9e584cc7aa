"""Checking the accounts, and drafting ahead."""

from collections.abc import Iterable

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.plain import aside, notice
from rejoinder.inbox.ranking import Ranked
from rejoinder.records.opportunities import Shelf

WATCH_SECONDS = 5


def gathering(profile_id: str) -> None:
    desk = session.desk()
    jobs.follow("sync", profile_id)
    if jobs.failed("sync", profile_id) and st.button("Index the notes again"):
        desk.background.sync(profile_id)
        st.rerun()
    polling = jobs.follow("poll", profile_id)
    jobs.follow("rank", profile_id)
    if jobs.failed("rank", profile_id) and st.button("Rank the posts again"):
        desk.errands.rank(profile_id)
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
    batch = desk.errands.drafting_ahead(profile_id)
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
            desk.errands.poll(profile_id)
            st.rerun()
        if (new := desk.inbox.count(profile_id) - listed) > 0 and (
            not listed or st.button(f"Show {new:,} new", type="primary")
        ):
            st.rerun()
        aside(f"Last checked at {max(times).astimezone():%H:%M}." if times else "Not checked yet.")


@st.fragment(run_every=jobs.REFRESH_SECONDS)
def _drafting(profile_id: str) -> None:
    errands = session.desk().errands
    batch = errands.drafting_ahead(profile_id)
    if (done := sum(not job.active for job in batch)) == len(batch):
        st.rerun()
    with st.container(border=True):
        st.progress(done / len(batch))
        with st.container(horizontal=True, vertical_alignment="center"):
            aside(f"Drafting {done + 1} of {len(batch)}…")
            if st.button("Stop drafting"):
                errands.stop_drafting_ahead(profile_id)
                st.rerun()


def draft_top(profile_id: str, shelf: Shelf, best: Iterable[Ranked] | None) -> None:
    """`best` is the start of the list, if the page has it already."""
    desk = session.desk()
    plan = desk.ahead.plan_among(best or desk.ranking.best_first(profile_id, shelf), profile_id)
    if st.button("Draft the top five", disabled=not plan.posts):
        desk.errands.draft_top(profile_id, shelf)
        st.rerun()
    if plan.posts:
        aside(plan.summary)
