"""Editing a profile's seats. Each change is saved at once."""

from typing import Any

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import reported
from rejoinder.records.roundtables import Seat
from rejoinder.roundtable.seats import MAX_NAME, MAX_PERSPECTIVE, MAX_SEATS
from rejoinder.shapes import new_id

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
