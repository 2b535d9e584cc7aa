"""A list of posts as one component: in Streamlit's own widgets, it takes a second to draw."""

from typing import Any

import streamlit as st

from pages.widgets import place, sending, session
from pages.widgets.layout import show_component
from pages.widgets.place import Act
from pages.widgets.plain import notice, reported
from pages.widgets.posts import POINT_HINT, answer, flag_text, heading_of
from pages.widgets.sending import outcome_of
from rejoinder import RejoinderError
from rejoinder.social.inbox import MAX_POINT, Ranked

KEY, LEAVING, LISTED = "cards", "cards-leaving", "cards-listed"
FILES = ("cards.html", "cards.css", "acts.js", "keys.js", "cards.js")


def carry_out() -> None:
    """What a callback may not do. Call it before drawing, as it may leave the page."""
    _act()
    match st.session_state.pop(LEAVING, None):
        case "Open draft", post_id:
            session.open_post(post_id)
        case action, post_id:
            with reported():
                answer(session.desk().inbox.get(post_id), with_model=action == "Draft")


def show_cards(ranked: list[Ranked]) -> None:
    here = place.here()
    st.session_state[LISTED] = [each.opportunity.id for each in ranked]
    with st.container():
        if here.error:
            notice(here.error, "error")
            st.toast("That didn't work. The reason is above the list.")
            here.error = ""
    data: dict[str, Any] = {
        "cards": list(map(_card, ranked)),
        "hint": POINT_HINT,
        "longestPoint": MAX_POINT,
    }
    data["receipt"] = here.receipt
    show_component("cards", FILES, KEY, data, on_acts_change=_act)


def points_on_cards() -> list[str]:
    """Another tab may change one."""
    posts = session.desk().tables.opportunities.find(id=st.session_state.get(LISTED, []))
    return [post.point for post in posts]


def _act() -> None:
    here, inbox = place.here(), session.desk().inbox

    def perform(act: Act) -> None:
        try:
            match act:
                case {"name": "point", "post": post_id, "text": text}:
                    inbox.set_point(post_id, text)
                case {"name": "Open draft" | "Draft" | "Write" as action, "posts": [post_id]}:
                    st.session_state[LEAVING] = action, post_id
                case {"name": "Like", "posts": [post_id]}:
                    sending.like(here, post_id)
                case {"name": "Dismiss", "posts": ids}:
                    sending.dismiss(here, ids)
                case {"name": "Restore", "posts": [post_id]}:
                    inbox.restore(post_id)
                case {"name": "undo"}:
                    here.undo()
        except RejoinderError as error:
            here.error = str(error)

    here.carry_out(KEY, perform)


def _card(ranked: Ranked) -> dict[str, Any]:
    desk, post = session.desk(), ranked.opportunity
    pending, job = post.status == "pending", desk.jobs.current("draft", post.id)
    started = bool(desk.drafts.count(post.id) or (job and job.active))
    care = None if post.care_waived else desk.drafting.care.for_listing(post)
    offered = {
        "Open draft": started,
        "Draft": pending and not started,
        "Write": pending and not started,
        "Like": pending and post.account_id,
        "Dismiss": pending,
        "Restore": post.restorable,
    }
    why = f"{', '.join(ranked.reasons)}." if pending else outcome_of(post)
    return {
        "id": post.id,
        "about": heading_of(post),
        "text": post.text,
        "aside": "\n".join((*(f"{label}: {text}" for label, text in post.attachments), why)),
        "care": flag_text(care) if care else "",
        "urgent": care == "emergency",
        "point": post.point,
        "pending": pending,
        "actions": [action for action, applies in offered.items() if applies],
    }
