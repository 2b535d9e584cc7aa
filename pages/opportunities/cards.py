"""A list of posts as one component: in Streamlit's own widgets, it takes a second to draw."""

from typing import Any

import streamlit as st

from pages.widgets import session
from pages.widgets.layout import show_component
from pages.widgets.plain import notice
from pages.widgets.posts import POINT_HINT, answer, flag_text, heading_of
from pages.widgets.sending import outcome_of
from rejoinder import RejoinderError
from rejoinder.social.inbox import MAX_POINT, Ranked

KEY, ASKED, FAILED = "cards", "cards-asked", "cards-failed"


def carry_out() -> None:
    """What a card's button asked for. Call it before drawing, as it may leave the page."""
    desk = session.desk()
    try:
        match st.session_state.pop(ASKED, None):
            case {"action": "Open draft", "ids": [post_id]}:
                session.go_to("drafts", post=post_id)
            case {"action": "Draft" | "Write" as action, "ids": [post_id]}:
                answer(desk.inbox.get(post_id), with_model=action == "Draft")
            case {"action": "Like", "ids": [post_id]}:
                desk.outbox.like(post_id)
            case {"action": "Dismiss", "ids": ids}:
                desk.inbox.dismiss_all(ids)
            case {"action": "Restore", "ids": [post_id]}:
                desk.inbox.restore(post_id)
    except RejoinderError as error:
        st.session_state[FAILED] = str(error)


def show_cards(ranked: list[Ranked]) -> None:
    with st.container():
        if error := st.session_state.pop(FAILED, None):
            notice(error, "error")
            st.toast("That didn't work. The reason is above the list.")
    data = {"cards": list(map(_card, ranked)), "hint": POINT_HINT, "longestPoint": MAX_POINT}
    show_component(
        "cards",
        ("cards.html", "cards.css", "cards.js"),
        KEY,
        data,
        on_points_change=lambda: _save_points(st.session_state[KEY]["points"]),
        on_act_change=_note_action,
    )


def _note_action() -> None:
    if asked := st.session_state[KEY]["act"]:
        _save_points(asked["points"])
        st.session_state[ASKED] = asked


def _save_points(points: dict[str, str] | None) -> None:
    try:
        for post_id, point in (points or {}).items():
            session.desk().inbox.set_point(post_id, point)
    except RejoinderError as error:
        st.session_state[FAILED] = str(error)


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
