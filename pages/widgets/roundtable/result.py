"""One roundtable: as it goes, and then its decision, its evidence and its suggestion."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.debug import show_debug
from pages.widgets.plain import aside, notice, price, reported, short_path
from pages.widgets.reply import show_reply
from pages.widgets.roundtable.rounds import show_course, show_rounds
from rejoinder.records.roundtables import Roundtable
from rejoinder.roundtable import Outcome
from rejoinder.roundtable.service import MAX_FOCUS, MAX_ROUNDS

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
    if (branch := st.session_state.get("branched_draft")) and branch in [
        each.id for each in desk.drafts.versions(draft.opportunity_id)
    ]:
        notice(
            "The draft had changed in another tab. Your text is a new version on the Drafts page."
        )
    st.subheader("Suggested changes", anchor=False)
    show_reply(desk.inbox.get(draft.opportunity_id), draft, desk.suggestions.get(suggestion_id))


def _continuing(table: Roundtable) -> None:
    desk = session.desk()
    with st.container(horizontal=True):
        if table.opportunity_id and st.button("Open the draft"):
            session.go_to("drafts", post=table.opportunity_id)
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
                desk.background.roundtable(desk.roundtables.reopen(table.id, rounds, focus).id)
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
