"""One roundtable: as it goes, and then its decision, its evidence and its suggestion."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.editors import Decisions, Edit, review, save_reply
from pages.widgets.plain import aside, notice, price, reported, short_path
from pages.widgets.traces import show_debug
from rejoinder import tasks
from rejoinder.roundtable.outcome import Outcome
from rejoinder.roundtable.roundtables import MAX_FOCUS, MAX_ROUNDS
from rejoinder.rules.platforms import disclosure
from rejoinder.store.drafts import Round, Roundtable, SeatResponse

REFRESH_SECONDS = 1.5
STOPPED = {
    "rounds": "It ran every round.",
    "consensus": "It stopped early, at high consensus.",
    "failed": "It stopped at an error.",
    "cancelled": "It was cancelled.",
    None: "It has not ended.",
}


def show_roundtable(table_id: str) -> None:
    desk = session.desk()
    with st.container():
        running = jobs.follow("roundtable", table_id)
    if running:
        _arriving(table_id)
        return
    outcome, table = desk.roundtables.outcome(table_id), desk.roundtables.get(table_id)
    if outcome.rounds_run:
        _decision(outcome)
    aside(f"{STOPPED[table.stop_reason]} In all: {price(outcome.metadata.cost)}. {table.remark}")
    if table.suggestion_id:
        _suggestion(table, table.suggestion_id)
    with reported():
        _continuing(table)
    show_rounds(table, outcome)
    if outcome.rounds_run:
        _evidence(outcome)
    show_debug("roundtable", desk.debugging().of_roundtable(table_id))


@st.fragment(run_every=REFRESH_SECONDS)
def _arriving(table_id: str) -> None:
    service = session.desk().roundtables
    with reported():
        show_rounds(service.get(table_id), service.outcome(table_id))


def _decision(outcome: Outcome) -> None:
    decision = outcome.decision
    left, right = st.columns([3, 2], gap="large")
    with left:
        action = decision.recommended_action.title()
        if decision.recommended_action == "proceed":
            action += " as the seats advise"
        good = decision.recommended_action == "proceed" and decision.verdict not in (
            "hold",
            "revise",
        )
        notice(
            f"{action}. Consensus is {decision.consensus_level}, and mean confidence is "
            f"{decision.confidence:.2f}.\n{outcome.evidence.consensus_summary}",
            "success" if good else "warning",
        )
        if to_verify := outcome.metadata.to_verify:
            st.markdown("**To verify**")
            aside("\n".join(f"• {each}" for each in to_verify))
    with right:
        show_course(outcome)


def _suggestion(table: Roundtable, suggestion_id: str) -> None:
    desk = session.desk()
    draft = desk.drafts.recheck(table.draft_id or "")
    if st.session_state.get("branched_draft") == draft.id:
        notice("The draft had changed in another tab. Your text is a new version in the inbox.")
    st.subheader("Suggested changes", anchor=False)
    review(
        "Reply",
        draft.text,
        key=f"reply-{draft.opportunity_id}",
        document=draft.id,
        save=_save,
        platform=desk.drafts.platform(draft.opportunity_id),
        violations=draft.metadata.violations,
        ignored=draft.metadata.ignored,
        suggestion=desk.suggestions.get(suggestion_id),
        suffix=disclosure(desk.inbox.get(draft.opportunity_id), session.profile()),
        locked=draft.status != "draft",
    )


def _save(edit: Edit, decisions: Decisions | None) -> None:
    if not save_reply(edit, decisions):
        st.session_state["branched_draft"] = edit.document


def _continuing(table: Roundtable) -> None:
    desk = session.desk()
    with st.container(horizontal=True):
        if table.opportunity_id and st.button("Open the draft"):
            session.open_post(table.opportunity_id)
        with st.popover("Continue", key=f"continue-{table.id}-{len(table.rounds)}"):
            left = table.rounds_wanted - len(table.ended_rounds)
            rounds = st.number_input("More rounds", 1, MAX_ROUNDS, min(max(left, 1), MAX_ROUNDS))
            focus = st.text_input(
                "Focus question",
                table.focus,
                MAX_FOCUS,
                key=f"focus-{table.id}",
                persist_state="session",
            )
            aside(desk.roundtables.estimate(table.profile_id, rounds, table.id))
            if st.button("Hold them", type="primary"):
                tasks.roundtable.submit(desk, desk.roundtables.reopen(table.id, rounds, focus).id)
                st.rerun()


def _evidence(outcome: Outcome) -> None:
    st.subheader("Evidence", anchor=False)
    for conflict in outcome.evidence.conflicts:
        sides = (
            f"{seat}: {said}" for seat, said in zip(conflict.seats, conflict.positions, strict=True)
        )
        aside("In conflict. " + " ".join(sides))
    for citation in outcome.evidence.citations:
        with st.container(border=True):
            st.text(citation.text)
            aside(short_path(citation.source))
    if not outcome.evidence.citations:
        aside("No seat cited your notes.")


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
            *([f"Searches of your notes: {response.searches}"] if response.searches else []),
            *(response.validation.warnings if response.validation else ()),
        )
        aside("\n".join(details))
