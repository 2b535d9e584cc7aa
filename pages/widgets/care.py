"""The flag on a post that calls for care."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import notice
from rejoinder.records.opportunities import Opportunity

FLAGS = {
    "emergency": "This may be an emergency. A draft will urge them to get help now.",
    "grief": "The author may be grieving. Consider answering in your own words.",
    "abuse": "The author may be telling of abuse. Their abuser may see a public reply.",
}


def care_flag(post: Opportunity, *, with_waiver: bool = False) -> None:
    desk = session.desk()
    if not (care := desk.drafting.care.for_text(post.whole_text)):
        return
    if not post.care_waived:
        notice(f"Needs care. {FLAGS[care]}", "error" if care == "emergency" else "warning")
    label = "Flag it for care again" if post.care_waived else "This flag is wrong"
    if with_waiver and st.button(label, type="tertiary"):
        desk.inbox.waive_care(post.id, not post.care_waived)
        st.rerun()
