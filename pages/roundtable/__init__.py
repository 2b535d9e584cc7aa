"""A second opinion on a draft or a question, from several seats."""

from typing import Any

import streamlit as st

from pages.roundtable.result import show_roundtable
from pages.widgets import session
from pages.widgets.editors import editor
from pages.widgets.jobs import offer_download
from pages.widgets.layout import folded
from pages.widgets.plain import aside, excerpt, notice, reported
from rejoinder import tasks
from rejoinder.roundtable.roundtables import DEFAULT_ROUNDS, MAX_FOCUS, MAX_ROUNDS
from rejoinder.roundtable.seats import MAX_NAME, MAX_PERSPECTIVE, MAX_SEATS, modes
from rejoinder.schema import new_id
from rejoinder.store.profiles import Seat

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
            placeholder="For a draft, choose Roundtable in the inbox.",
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
        tasks.roundtable.submit(desk, table.id)
        typed.update({"focus": ""} | ({} if draft_id else {"topic": ""}))
        st.query_params.pop("draft", None)
        st.rerun()


EDITION = "seats-edition"  # the boxes take new values only with new keys


def edit_seats(profile_id: str) -> None:
    service = session.desk().roundtables.seats
    seats = service.of(profile_id)
    for place, seat in enumerate(seats):
        with st.container(border=True):
            _seat(profile_id, place, seat, alone=len(seats) == 1)
    with st.container(horizontal=True):
        if st.button("Add a seat", disabled=len(seats) == MAX_SEATS):
            _replace(profile_id, [*seats, Seat(name=f"Seat {len(seats) + 1}", perspective="")])
        if st.button("Restore the built-in seats"):
            _replace(profile_id, None)


def _seat(profile_id: str, place: int, seat: Seat, *, alone: bool) -> None:
    desk, prefix = session.desk(), f"seat-{profile_id}-{st.session_state.get(EDITION)}-{place}"

    @reported()
    def save(field: str) -> None:
        seats = desk.roundtables.seats.of(profile_id)
        changed = {field: st.session_state[f"{prefix}-{field}"]}
        desk.roundtables.seats.save(
            profile_id,
            [s.model_copy(update=changed) if n == place else s for n, s in enumerate(seats)],
        )

    def saved(field: str) -> dict[str, Any]:
        return {"key": f"{prefix}-{field}", "on_change": save, "args": (field,)}

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input("Name", seat.name, MAX_NAME, live=True, **saved("name"))
        models = list(dict.fromkeys([seat.model, "", *desk.models.choices()]))
        st.selectbox(
            "Model",
            models,
            format_func=lambda name: name or "The one that drafts",
            accept_new_options=True,
            **saved("model"),
        )
        if st.button("Remove", key=f"{prefix}-remove", disabled=alone):
            seats = desk.roundtables.seats.of(profile_id)
            _replace(profile_id, seats[:place] + seats[place + 1 :])
    st.text_input(
        "Perspective", seat.perspective, MAX_PERSPECTIVE, live=True, **saved("perspective")
    )
    st.checkbox(
        "Tell it what the support check finds in a draft",
        seat.checks_facts,
        **saved("checks_facts"),
    )


def _replace(profile_id: str, seats: list[Seat] | None) -> None:
    session.desk().roundtables.seats.save(profile_id, seats)
    st.session_state[EDITION] = new_id()
    st.rerun()
