"""The daily screen: who is waiting, what they said, and the reply."""

from typing import Any

import streamlit as st

from pages.accounts import finish_sign_in
from pages.inbox import actions, first_steps
from pages.inbox.screen import detail_of, row_of
from pages.widgets import jobs, place, session
from pages.widgets.editors import REVIEW
from pages.widgets.layout import OPEN, show_component
from pages.widgets.plain import notice, reported
from pages.widgets.traces import show_debug
from rejoinder.social.inbox import MAX_POINT
from rejoinder.social.triage import Item

FILES = ("autosave.js", *REVIEW, "inbox.html", "inbox.css", "acts.js", "inbox.js")
BEHIND, AHEAD = 1, 3  # posts that the browser holds whole, to show without asking
BACKGROUND = ("download", ""), ("fetch", None), ("sync", None), ("poll", None), ("warm_up", None)
BUSY_SECONDS, QUIET_SECONDS = 0.5, 2
ROOMY = "<style>[data-testid=stMainBlockContainer] { padding: 3.8rem 1rem 0 }</style>"


def show() -> None:
    desk, profile_id, here = session.desk(), session.profile().id, place.here()
    actions.follow_up()
    with reported():
        finish_sign_in()
    listed = _list_state(profile_id)  # first, or a draft that ends meanwhile is never shown
    items = desk.triage.items(profile_id)
    opened = _opened(items, here)
    if not opened and first_steps.wanted(profile_id):
        first_steps.show(profile_id)
        return
    st.html(ROOMY)
    with st.container():
        _problems(profile_id)
    shown = listed, _post_state(profile_id, here.post_id)
    show_component(
        "inbox", FILES, actions.KEY, _data(items, opened, here), on_acts_change=actions.carry_out
    )
    busy = any(job and job.active for job in _jobs(profile_id, here.post_id))
    with st.sidebar:
        st.fragment(_watch, run_every=BUSY_SECONDS if busy else QUIET_SECONDS)(
            profile_id, here.post_id, shown
        )
    with reported():
        first_steps.warm_up(profile_id)
    if opened and (draft := opened.draft):
        show_debug("draft", desk.debugging().of_draft(draft))
        if suggestion := here.suggestion_for(draft):
            show_debug("suggestion", desk.debugging().of_suggestion(suggestion.id))


def _opened(items: list[Item], here: place.Place) -> Item | None:
    """A post that is open stays so, even if it has left the list behind the user's back."""
    desk, listed = session.desk(), {item.post.id: item for item in items}
    if (linked := st.query_params.get("post")) and linked != here.in_address:
        with reported():
            post = desk.inbox.get(linked)
            if post.profile_id != here.profile_id:
                session.use_profile(post.profile_id)
            here.post_id = post.id
    opened = listed.get(here.post_id)
    if not opened and (left := desk.tables.opportunities.latest(id=here.post_id)):
        items.insert(0, opened := desk.triage.item(left))
    opened = opened or next(iter(items), None)
    here.order = [item.post.id for item in items]
    here.post_id = here.in_address = opened.post.id if opened else ""
    if opened:
        st.query_params["post"] = opened.post.id
    else:
        st.query_params.pop("post", None)
    return opened


def _data(items: list[Item], opened: Item | None, here: place.Place) -> dict[str, Any]:
    desk, profile_id = session.desk(), session.profile().id
    at = here.order.index(here.post_id) if opened else 0
    near = items[max(0, at - BEHIND) : at + 1 + AHEAD]
    return {
        "rows": [row_of(item, items) for item in items],
        "details": {item.post.id: detail_of(item, items, here) for item in near},
        "open": here.post_id,
        "waiting": desk.inbox.count(profile_id),
        "connected": bool(desk.accounts.all(profile_id)),
        "example": desk.examples.present(profile_id),
        "longestPoint": MAX_POINT,
        "error": here.error,
        "receipt": here.receipt,
    }


def _problems(profile_id: str) -> None:
    desk = session.desk()
    for account in desk.accounts.all(profile_id):
        if account.error:
            notice(f"{account.title}: {account.error}", "error")
        if account.signed_out:
            session.link_to("accounts", "Connect it again")
    for kind in ("sync", "fetch"):
        if jobs.failed(kind, profile_id):
            jobs.follow(kind, profile_id)
    download = desk.jobs.current("download")
    if not (download and download.active):
        jobs.offer_download()


def _jobs(profile_id: str, post_id: str) -> list[Any]:
    """The open post's first, then what goes on behind it."""
    desk = session.desk()
    versions = desk.tables.drafts.ids(opportunity_id=post_id)
    own = [("draft", post_id), *(("suggest", each) for each in versions)]
    behind = [(kind, profile_id if target is None else target) for kind, target in BACKGROUND]
    return [desk.jobs.current(*each) for each in (*own, *behind)]


def _list_state(profile_id: str) -> object:
    """What can change from outside: another tab, a poll, or a job that ends."""
    desk = session.desk()
    drafting = desk.jobs.next_in("drafts")
    return (
        desk.inbox.count(profile_id),
        drafting and (drafting.id, drafting.status),
        desk.jobs.current("rank", profile_id),
    )


def _post_state(profile_id: str, post_id: str) -> object:
    desk = session.desk()
    return (
        desk.tables.opportunities.latest(id=post_id),
        [(draft.status, draft.text) for draft in desk.drafts.versions(post_id)],
        [job and (job.id, job.status) for job in _jobs(profile_id, post_id)],
    )


def _watch(profile_id: str, post_id: str, shown: object) -> None:
    """Progress goes to the screen as an event: drawing it all again would slow the model."""
    # Drawing a dialog again could lose what is being typed in it. Closing one draws the page.
    if OPEN not in st.session_state and shown != (
        _list_state(profile_id),
        _post_state(profile_id, post_id),
    ):
        st.rerun()
    active = [job for job in _jobs(profile_id, post_id) if job and job.active]
    progress = [
        {
            "post": post_id if job.subject.startswith(("draft:", "suggest:")) else None,
            "message": job.message,
            "fraction": job.fraction,
            "text": job.partial_text,
        }
        for job in active
    ]
    show_component("progress", ("progress.js",), "progress", {"jobs": progress})
