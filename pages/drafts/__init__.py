"""The post beside its reply."""

from functools import partial

import streamlit as st

from pages.drafts.choices import (
    argument_view,
    ask_why,
    choose_post,
    choose_version,
    compare,
    template_picker,
)
from pages.drafts.evidence import show_evidence, show_support
from pages.widgets import jobs, session
from pages.widgets.editors import show_reply
from pages.widgets.jobs import offer_download, redraw_on_change
from pages.widgets.layout import draw_dialog, folded, open_dialog
from pages.widgets.plain import aside, link, notice, price, reported
from pages.widgets.posts import ask_consent, care_flag, point_box, show_post, show_thread
from pages.widgets.rewriting import ask_for_rewrite, summary
from pages.widgets.sending import finishing, move_on
from pages.widgets.traces import show_debug
from rejoinder import tasks
from rejoinder.store.drafts import Draft, Suggestion
from rejoinder.store.posts import Opportunity


def show() -> None:
    st.title("Drafts")
    post = choose_post()
    desk, profile_id = session.desk(), session.profile().id
    with st.sidebar:
        redraw_on_change(
            lambda: (
                _status_lines(desk.drafts.versions(post.id))
                if post
                else desk.inbox.count(profile_id)
            )
        )
    if post is None:
        aside("No post is waiting for a reply.")
        session.link_to("opportunities", "Find or paste a post to answer")
        return
    left, right = st.columns([3, 5], gap="medium")
    with right:
        with st.container():  # the editor below stays where it is, whatever this shows
            drafting = jobs.follow("draft", post.id)
            ask_consent(post)
        with st.container():
            draft = _reply(post, drafting)
            offer_download()
        folded("The post's argument", argument_view, post, key=post.id)
        folded("Templates", template_picker, post)
    with left:
        show_thread(post)
        with st.container(border=True):
            show_post(post)
            link("Open the post", post.post.url if post.post else None)
            care_flag(post)
        if not (draft and _needs_point(draft)):
            point_box(post)
        if draft and draft.metadata.model:
            show_evidence(draft)
    draw_dialog(post.id)


def _status_lines(versions: list[Draft]) -> list[tuple[str, str]]:
    return [(draft.status, draft.text) for draft in versions]


def _reply(post: Opportunity, drafting: bool) -> Draft | None:
    drafts = session.desk().drafts
    versions = drafts.versions(post.id)
    if draft := choose_version(versions):
        draft = drafts.recheck(draft.id)
        with st.container():
            if _needs_point(draft):
                _ask_for_point(post, drafting)
        show_reply(post, draft, _open_suggestion(draft))
    with st.container(), reported():
        finishing(post, draft)
    with st.container(), reported():
        if not drafting:
            _actions(post, draft)
    if draft:
        with st.container():
            show_support(draft)
        if draft.status == "draft":
            _suggest(draft)
        compare(draft, versions)
        _provenance(draft)
        debugging = session.desk().debugging()
        show_debug("draft", debugging.of_draft(draft))
        if suggestion := _open_suggestion(draft):
            show_debug("suggestion", debugging.of_suggestion(suggestion.id))
    return draft


def _needs_point(draft: Draft) -> bool:
    return draft.status == "draft" and draft.metadata.needs_point


def _ask_for_point(post: Opportunity, drafting: bool) -> None:
    with st.container(border=True):
        st.markdown("**Your notes don't answer this.** What do you want to say?")
        point_box(post)
        # Never disabled for want of a point: the click that leaves the box would be lost.
        if st.button("Draft from my point", type="primary", disabled=drafting):
            if not post.point:
                notice("Type your point first, or write the reply yourself below.")
                return
            tasks.draft.submit(session.desk(), post.id)
            st.rerun()


def _actions(post: Opportunity, draft: Draft | None) -> None:
    desk = session.desk()
    with st.container(horizontal=True, gap="xsmall"):
        label = "Regenerate" if draft and draft.metadata.model else "Draft a reply"
        if st.button(label, shortcut="G", type="secondary" if draft else "primary"):
            tasks.draft.submit(desk, post.id)
            st.rerun()
        if st.button("Three variants", shortcut="V"):
            tasks.variants.submit(desk, post.id)
            st.rerun()
        if st.button("Write it myself", shortcut="W"):
            st.session_state["to_write"] = desk.drafts.write(post.id).id
            desk.jobs.forget("draft", post.id)
            st.rerun()
        if draft and draft.status == "draft" and st.button("Dismiss", shortcut="D"):
            open_dialog(post.id, partial(ask_why, draft))
        if not draft and post.status == "pending" and st.button("Dismiss", shortcut="D"):
            desk.inbox.dismiss(post.id)
            move_on(post.id)
        if draft and draft.status == "dismissed" and st.button("Restore"):
            desk.drafts.restore(draft.id)
            st.rerun()
        if draft and draft.status == "draft" and draft.text and st.button("Roundtable"):
            session.go_to("roundtable", draft=draft.id)
        if draft and draft.in_own_words and st.button("Save as a note"):
            desk.notebook.keep_reply(draft.id)
            tasks.sync.submit(desk, draft.profile_id)
            st.toast("Saved. It is on the Notes page, under Write.")


def _open_suggestion(draft: Draft) -> Suggestion | None:
    """The newest, until the user picks another or closes it."""
    past = {each.id: each for each in session.desk().suggestions.of_draft(draft.id)}
    chosen = st.session_state.get(f"suggestion-{draft.id}-{len(past)}", next(iter(past), None))
    return past.get(chosen)


def _suggest(draft: Draft) -> None:
    desk = session.desk()
    with st.container():
        working = jobs.follow("suggest", draft.id)
    with st.expander("Suggest changes"), reported():  # drawn though folded, so that its keys work
        if (wish := ask_for_rewrite()) and not working:
            tasks.suggest.submit(desk, draft.id, wish)
            st.rerun()
    if past := desk.suggestions.of_draft(draft.id):
        labels = {"": "None"} | {each.id: summary(each) for each in past}
        key = f"suggestion-{draft.id}-{len(past)}"
        st.selectbox("Suggestion shown", labels, 1, format_func=labels.__getitem__, key=key)


def _provenance(draft: Draft) -> None:
    metadata = draft.metadata
    if not metadata.model:
        aside("Written by you, with no model.")
        return
    aside(
        f"Written by {metadata.model} in {metadata.generation_time_ms / 1000:.1f} s, "
        f"{price(metadata.cost)}. Read as: {metadata.intent}, about {metadata.main_topic}."
    )
