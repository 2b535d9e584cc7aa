"""The foot of every page: replies on their way, those that failed, and what can be undone."""

from math import ceil

import streamlit as st

from pages.widgets import place, session
from pages.widgets.plain import aside, excerpt, link, notice, reported
from rejoinder.schema import now
from rejoinder.store.posts import UNDER_WAY, Delivery

REFRESH_SECONDS = 0.5
FAILURES_SHOWN = 2
OPENING = 60  # characters
SLIM = "<style>[data-testid=stBottomBlockContainer] { padding: .5rem 1rem }</style>"


def show_outbox(*, with_undo: bool) -> None:
    deliveries = session.desk().outbox.unacknowledged(session.profile().id)
    under_way = [each.id for each in deliveries if each.status in UNDER_WAY]
    failed = [each for each in deliveries if each.status in ("failed", "stalled")]
    last = next(reversed(place.here().history), None) if with_undo else None
    st.html(SLIM)
    with st.bottom, st.container(gap="xsmall"):
        if hidden := len(failed[:-FAILURES_SHOWN]):
            aside(f"Earlier replies that need a look: {hidden}. Close these to see them.")
        for delivery in failed[-FAILURES_SHOWN:]:
            _ended(delivery)
        if under_way:
            _live(under_way, has_key=not (last and last.label))
        if last and last.label:
            _undoable(last.label)
        elif (
            with_undo
            and not under_way
            and (sent := [each for each in deliveries if each.status == "sent"])
        ):
            _ended(sent[-1])


@reported()
def _undoable(label: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        aside(label)
        if st.button("Undo", shortcut="Z", key="undo"):
            place.here().undo()
            st.rerun()


@st.fragment(run_every=REFRESH_SECONDS)
def _live(ids: list[str], has_key: bool) -> None:
    """One line for the newest, so that quick work doesn't pile them up. Z reaches the rest."""
    outbox = session.desk().outbox
    deliveries = [d for d in outbox.unacknowledged(session.profile().id) if d.status in UNDER_WAY]
    if [each.id for each in deliveries] != ids:
        st.rerun()
    for delivery in deliveries:
        if not (delivery.error or delivery is deliveries[-1]):
            continue
        with st.container(horizontal=True, vertical_alignment="center"), reported():
            seconds = ceil((delivery.due_at - now()).total_seconds())
            when = f"Sending in {seconds} s" if seconds > 0 else "Sending"
            aside(f"{when}: {excerpt(delivery.reply, OPENING)}")
            if delivery.status == "waiting" and st.button(
                "Undo sending",
                key=f"undo-{delivery.id}",
                shortcut="Z" if has_key and delivery is deliveries[-1] else None,
                type="primary",
            ):
                outbox.undo(delivery.id)
                here = place.here()
                here.history = [e for e in here.history if e.post_id != delivery.opportunity_id]
                session.open_post(delivery.opportunity_id)
            if delivery.error:
                notice(f"{delivery.error} Rejoinder keeps asking.", "warning")
                if st.button("Stop asking", key=f"stop-{delivery.id}"):
                    outbox.stop_asking(delivery.id)
                    st.rerun()


@reported()
def _ended(delivery: Delivery) -> None:
    desk = session.desk()
    draft = desk.drafts.get(delivery.draft_id)
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
        aside(excerpt(delivery.reply, OPENING))
        if delivery.status == "sent":
            link("Sent. See the reply", draft.platform_post_url)
        elif delivery.in_doubt or delivery.status == "stalled":
            notice(delivery.error, "warning")
        else:
            notice(f"Not sent. {delivery.error}", "error")
        if delivery.status == "stalled" and st.button("Send the rest", key=f"rest-{delivery.id}"):
            desk.outbox.unfinished(draft)
            st.rerun()
        opened = st.button("Open", key=f"open-delivery-{delivery.id}")
        if st.button("Close", key=f"close-delivery-{delivery.id}") or opened:
            desk.outbox.acknowledge(delivery.id)
            if opened:
                session.open_post(delivery.opportunity_id)
            st.rerun()
