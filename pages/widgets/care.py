"""The flag on a post that calls for care."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import notice
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.rules import Care

FLAGS = {
    "emergency": "This may be an emergency. A draft will urge them to get help now.",
    "grief": "The author may be grieving. Consider answering in your own words.",
    "abuse": "The author may be telling of abuse. Their abuser may see a public reply.",
}


def flag_text(care: Care) -> str:
    return f"Needs care. {FLAGS[care]}"


def care_flag(post: Opportunity) -> None:
    desk = session.desk()
    if not (care := desk.drafting.care.for_listing(post)):
        return
    if not post.care_waived:
        notice(flag_text(care), "error" if care == "emergency" else "warning")
    label = "Flag it for care again" if post.care_waived else "This flag is wrong"
    if st.button(label, type="tertiary"):
        desk.inbox.waive_care(post.id, not post.care_waived)
        st.rerun()
