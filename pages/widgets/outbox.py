"""Replies on their way, and how they ended. It stands beside every page."""

from math import ceil

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, excerpt, link, notice, reported
from rejoinder.records.deliveries import UNDER_WAY, Delivery
from rejoinder.shapes import now

REFRESH_SECONDS = 0.5
FAILURES_SHOWN = 2
OPENING = 60  # characters


def outbox() -> None:
    deliveries = session.desk().outbox.unacknowledged(session.profile().id)
    if under_way := [each.id for each in deliveries if each.status in UNDER_WAY]:
        with st.bottom:  # a phone hides the sidebar
            _live(under_way)
    failed, sent = ([each for each in deliveries if each.status == s] for s in ("failed", "sent"))
    if hidden := len(failed[:-FAILURES_SHOWN]):
        with st.bottom:
            aside(f"Earlier replies that need a look: {hidden}. Close these to see them.")
    for delivery in failed[-FAILURES_SHOWN:] + sent:
        place = st.bottom if delivery.status == "failed" else st.sidebar
        with place, st.container(border=True, gap="xsmall"), reported():
            _ended(delivery)


@st.fragment(run_every=REFRESH_SECONDS)
def _live(ids: list[str]) -> None:
    sending = session.desk().outbox
    deliveries = [d for d in sending.unacknowledged(session.profile().id) if d.status in UNDER_WAY]
    if [each.id for each in deliveries] != ids:
        st.rerun()
    for delivery in reversed(deliveries):
        with st.container(horizontal=True, vertical_alignment="center"), reported():
            aside(excerpt(delivery.reply, OPENING))
            seconds = ceil((delivery.due_at - now()).total_seconds())
            st.text(f"Sending in {seconds} s" if seconds > 0 else "Sending…")
            shortcut = "Z" if delivery is deliveries[-1] else None
            if delivery.status == "waiting" and st.button(
                "Undo sending", key=f"undo-{delivery.id}", shortcut=shortcut, type="primary"
            ):
                sending.undo(delivery.id)
                session.go_to("drafts", post=delivery.opportunity_id)
            if delivery.error:
                notice(f"{delivery.error} Rejoinder keeps asking.", "warning")
                if st.button("Stop asking", key=f"stop-{delivery.id}"):
                    sending.stop_asking(delivery.id)
                    st.rerun()


def _ended(delivery: Delivery) -> None:
    desk = session.desk()
    aside(excerpt(delivery.reply, OPENING))
    if delivery.in_doubt:
        notice(delivery.error, "warning")
    elif delivery.status == "failed":
        notice(f"Not sent. {delivery.error}", "error")
    else:
        link("Sent. See the reply", desk.drafts.get(delivery.draft_id).platform_post_url)
    with st.container(horizontal=True, gap="xsmall"):
        opened = st.button("Open", key=f"open-delivery-{delivery.id}")
        if st.button("Close", key=f"close-delivery-{delivery.id}") or opened:
            desk.outbox.acknowledge(delivery.id)
            if opened:
                session.go_to("drafts", post=delivery.opportunity_id)
            st.rerun()
