"""Suggested changes to any text, and every past suggestion."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.editors import Decisions, Edit, editor, review
from pages.widgets.jobs import offer_download
from pages.widgets.layout import download_button
from pages.widgets.plain import aside, reported
from pages.widgets.rewriting import ask_for_rewrite, summary
from pages.widgets.traces import show_debug
from rejoinder import tasks
from rejoinder.drafting.suggestions import texts_of

PAGE_SIZE = 50


@st.cache_resource(show_spinner=False)
def _pasted(profile_id: str) -> dict[str, str]:
    """It outlives a change of page and a reload."""
    return {"text": ""}


def show() -> None:
    st.title("Suggestions")
    profile_id = session.profile().id
    left, right = st.columns([2, 3], gap="medium")
    with left, reported():
        _ask(profile_id)
    with right:
        with st.container():
            jobs.follow("suggest", profile_id)
        _past(profile_id)
        offer_download()


def _ask(profile_id: str) -> None:
    pasted, files = _pasted(profile_id), []
    source = st.segmented_control(
        "What to rewrite", ["Pasted text", "Files"], default="Pasted text", required=True
    )
    if source == "Files":
        files = st.file_uploader(
            "Markdown or text files",
            ["md", "markdown", "txt"],
            accept_multiple_files=True,
            max_upload_size=1,
        )
    else:
        editor(
            "Your text or Markdown",
            pasted["text"],
            key=f"pasted-{profile_id}",
            document=f"pasted-{profile_id}",
            save=lambda edit: pasted.update(text=edit.text),
        )
    if wish := ask_for_rewrite():
        uploads = [(file.name, file.getvalue()) for file in files]
        texts = texts_of(uploads) if source == "Files" else {"": pasted["text"]}
        session.desk().suggestions.verify(texts, wish)
        tasks.suggest_for_texts.submit(session.desk(), profile_id, texts, wish)
        st.rerun()


def _past(profile_id: str) -> None:
    listed = st.session_state.get("suggestions_listed", PAGE_SIZE)
    past = {each.id: each for each in session.desk().suggestions.newest(profile_id, listed)}
    if not past:
        aside("Paste a text and press Improve. Each change shows here, for you to take or leave.")
        return
    labels = {
        each.id: f"{each.name or ' '.join(each.original.split())[:40]} · {summary(each)}"
        for each in past.values()
    }
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"past-{next(iter(past))}"  # a new suggestion is shown at once
        chosen = past[st.selectbox("Suggestion", labels, format_func=labels.__getitem__, key=key)]
        if len(past) == listed and st.button("List older ones"):
            st.session_state["suggestions_listed"] = listed + PAGE_SIZE
            st.rerun()
    review(
        "With the accepted changes",
        chosen.result,
        key="suggestion",
        document=chosen.id,
        save=_save,
        suggestion=chosen,
        editable=False,
        locked=bool(chosen.draft_id),
    )
    if chosen.name:
        download_button("Download the result", chosen.result.encode, chosen.name)
    show_debug("suggestion", session.desk().debugging().of_suggestion(chosen.id))
    if chosen.opportunity_id and st.button("Open its draft, to take or leave changes"):
        session.open_post(chosen.opportunity_id)


def _save(edit: Edit, decisions: Decisions | None) -> None:
    if decisions:
        session.desk().suggestions.mark(edit.document, decisions.statuses)
