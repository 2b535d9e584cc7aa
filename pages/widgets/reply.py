"""A draft in the review component, saved as it is changed."""

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import Edit
from pages.widgets.plain import notice
from pages.widgets.review import Decisions, review
from rejoinder.platforms import disclosure
from rejoinder.records.drafts import NEEDS_POINT, Draft
from rejoinder.records.opportunities import Opportunity
from rejoinder.records.suggestions import Suggestion


def show_reply(post: Opportunity, draft: Draft, suggestion: Suggestion | None) -> None:
    review(
        "Reply",
        draft.text,
        key=f"reply-{draft.opportunity_id}",
        document=draft.id,
        save=_save,
        platform=session.desk().drafts.platform(draft.opportunity_id),
        violations=draft.metadata.violations,
        ignored=draft.metadata.ignored,
        suggestion=suggestion,
        placeholder="Write your reply",
        suffix=disclosure(post, session.profile()),
        locked=draft.status != "draft",
        focus=st.session_state.get("to_write") == draft.id and not draft.text,
    )
    with st.container():
        if draft.status != "draft":
            notice(f"This version is {draft.status}. {draft.dismissal_reason}".strip())
            return
        if st.session_state.get("branched_draft") == draft.id:
            notice("The draft had changed in another tab, so your text became this new version.")
        for remark in draft.metadata.remarks:
            if remark != NEEDS_POINT:  # the page asks for it, above the reply
                notice(remark)


def _save(edit: Edit, decisions: Decisions | None) -> None:
    desk = session.desk()
    saved = desk.drafts.edit_or_branch(edit.document, edit.text, seen=edit.seen)
    if saved.text.splitlines() != edit.text.splitlines():
        return  # decisions about a text that another tab has replaced
    desk.drafts.choose(saved.id)
    if saved.id != edit.document:
        st.session_state["branched_draft"] = saved.id
    elif decisions and decisions.suggestion:
        desk.suggestions.mark(decisions.suggestion, decisions.statuses)
    if decisions and saved.status == "draft":
        desk.drafts.ignore(saved.id, decisions.places)
