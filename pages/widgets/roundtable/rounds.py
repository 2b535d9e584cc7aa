"""The seats side by side in each round, and how agreement and confidence moved."""

import streamlit as st

from pages.widgets.plain import aside, notice, short_path
from rejoinder.records.roundtables import Round, Roundtable, SeatResponse
from rejoinder.roundtable import Outcome

SEATS_ACROSS = 4


def show_rounds(table: Roundtable, outcome: Outcome) -> None:
    """The latest first."""
    figures = {each.number: each for each in outcome.rounds}
    for number, held in reversed(list(enumerate(table.rounds, 1))):
        st.subheader(f"Round {number}", anchor=False)
        if ended := figures.get(number):
            aside(f"Agreement {ended.agreement:.2f}, mean confidence {ended.confidence:.2f}.")
        if number > 1 and held.subject != table.rounds[number - 2].subject:
            aside(f"On the edited draft: {held.subject}")
        _seats(table, held, number)


def show_course(outcome: Outcome) -> None:
    import altair as alt  # these take a second, which a page with no roundtable is spared
    import pandas as pd

    rows = pd.DataFrame(
        {"round": each.number, "measure": name.title(), "value": getattr(each, name)}
        for each in outcome.rounds
        for name in ("agreement", "confidence")
    )
    chart = alt.Chart(rows, height=270).mark_line(point={"size": 90})
    st.altair_chart(
        chart.encode(
            alt.X("round:O", title="Round").axis(labelAngle=0),
            alt.Y("value:Q", title=None).scale(domain=[0, 1]),
            alt.Color("measure:N", title=None).legend(orient="top"),
            tooltip=["measure:N", "value:Q"],
        )
    )


def _seats(table: Roundtable, held: Round, number: int) -> None:
    responses = {response.seat: response for response in held.responses}
    for start in range(0, len(table.seats), SEATS_ACROSS):
        columns = st.columns(min(len(table.seats), SEATS_ACROSS), border=True)
        for column, seat in zip(columns, table.seats[start:], strict=False):
            with column, st.container(gap="xsmall"):
                response = responses.get(seat.name)
                aside(seat.name + (f" · {response.model}" if response else ""))
                if not response:
                    aside("No answer yet.")
                elif response.absent:
                    notice(f"Absent. {response.error}", "warning")
                else:
                    _response(response, f"{table.id}-{number}-{seat.name}")


def _response(response: SeatResponse, key: str) -> None:
    st.text(response.position)
    aside(
        "\n".join(
            (f"Confidence {response.confidence:.2f}", *(f"• {p}" for p in response.key_points))
        )
    )
    with st.expander("Reasoning", key=f"reasoning-{key}"):
        st.text(response.reasoning)
        details = (
            *(f"Against: {each}" for each in response.counter_arguments),
            *(f"Cites {short_path(each.source)}" for each in response.citations),
            *[f"Searches of your notes: {response.searches}"] * bool(response.searches),
            *(response.validation.warnings if response.validation else ()),
        )
        aside("\n".join(details))
