"""A second opinion on a draft or a question, from several seats."""

import streamlit as st

from pages.widgets import session
from pages.widgets.download import offer_download
from pages.widgets.editor import editor
from pages.widgets.plain import aside, excerpt, notice, reported
from pages.widgets.roundtable.result import show_roundtable
from pages.widgets.roundtable.seats import edit_seats
from pages.widgets.tabs import folded
from rejoinder.roundtable.modes import modes
from rejoinder.roundtable.service import DEFAULT_ROUNDS, MAX_FOCUS, MAX_ROUNDS

EARLY = {"As in Settings": None, "Yes": True, "No": False}


@st.cache_resource(show_spinner=False)
def _typed(profile_id: str) -> dict[str, str]:
    """It outlives a change of page and a reload."""
    return {"topic": "", "focus": ""}


def show() -> None:
    st.title("Roundtable")
    aside("A second opinion: several model seats examine a draft or a question, over a few rounds.")
    profile_id, draft_id = session.profile().id, st.query_params.get("draft")
    past = {each.id: each for each in session.desk().roundtables.newest(profile_id)}
    latest = next(iter(past), "")  # a new one is shown at once
    unfolded = not past or bool(draft_id)
    with st.expander("New roundtable", unfolded, key=f"new-{latest}-{draft_id}"), reported():
        _plan(profile_id, draft_id, f"{profile_id}-{latest}")
    offer_download()
    if past and not draft_id:
        titles = {
            t.id: f"{t.created_at.astimezone():%d %b %H:%M:%S} · {excerpt(t.topic)}"
            for t in past.values()
        }
        chosen = st.selectbox(
            "Roundtable", titles, format_func=titles.__getitem__, key=f"table-{latest}"
        )
        show_roundtable(chosen)


def _plan(profile_id: str, draft_id: str | None, form: str) -> None:
    desk, typed = session.desk(), _typed(profile_id)
    if draft_id:
        aside("The draft")
        st.text(desk.drafts.get(draft_id).text)
    else:
        editor(
            "A question or topic",
            typed["topic"],
            key=f"topic-{form}",
            document=f"topic-{form}",
            save=lambda edit: typed.update(topic=edit.text),
            placeholder="For a draft, press Roundtable on the Drafts page.",
        )
    typed["focus"] = st.text_input(
        "Focus question (optional)", typed["focus"], MAX_FOCUS, key=f"focus-{form}", live=True
    )
    with st.container(horizontal=True):
        mode = st.selectbox("Mode", modes(), format_func=lambda name: modes()[name].title)
        rounds = st.number_input("Rounds", 1, MAX_ROUNDS, DEFAULT_ROUNDS)
        early = EARLY[st.selectbox("Stop early at high consensus", EARLY)]
    aside(modes()[mode].rule)
    folded("Seats", edit_seats, profile_id)
    notice(desk.roundtables.estimate(profile_id, rounds))
    if st.button("Start", type="primary"):
        table = desk.roundtables.start(
            profile_id,
            typed["topic"],
            draft_id=draft_id,
            focus=typed["focus"],
            mode=mode,
            rounds=rounds,
            exit_on_consensus=early,
        )
        desk.background.roundtable(table.id)
        typed.update({"focus": ""} | ({} if draft_id else {"topic": ""}))
        st.query_params.pop("draft", None)
        st.rerun()
