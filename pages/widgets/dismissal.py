import streamlit as st

from pages.widgets import dialogs, session
from pages.widgets.plain import reported
from rejoinder.records.drafts import Draft
from rejoinder.review.drafts import MAX_REASON

REASONS = ("Wrong facts", "Misses the point", "Not my voice", "Too long", "No reply needed")


@st.dialog("Dismiss this draft", on_dismiss=dialogs.close)
def ask_why(draft: Draft) -> None:
    desk = session.desk()
    with st.form("dismissal", border=False), reported():
        picked = st.pills("Why? (optional)", REASONS)
        typed = st.text_input("Or in your own words", max_chars=MAX_REASON // 2)
        with st.container(horizontal=True):
            version = st.form_submit_button("Dismiss the draft", type="primary", shortcut="Enter")
            post = st.form_submit_button("Dismiss the post too", shortcut="Shift+Enter")
        if version or post:
            desk.drafts.dismiss(draft.id, ": ".join(filter(None, (picked, typed.strip()))))
            if post and desk.inbox.get(draft.opportunity_id).status == "pending":
                desk.inbox.dismiss(draft.opportunity_id)
                st.session_state["dismissed_post"] = draft.opportunity_id
            dialogs.close()
            st.rerun()
