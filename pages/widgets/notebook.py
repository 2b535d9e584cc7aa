"""The editor for notes that are kept in Rejoinder."""

from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from pages.widgets import session
from pages.widgets.ace import ace
from pages.widgets.editor import Edit
from pages.widgets.plain import aside, notice, reported
from rejoinder.notes.notebook import MAX_TITLE

TAB, WRITE = "notes-tab", "Write"
OPEN = "open-note"


@dataclass
class _Open:
    profile_id: str
    title: str
    branches: dict[str, str] = field(default_factory=dict)  # where edits of a title now go


def start_note(title: str) -> None:
    """As a button's callback, since it changes the tab."""
    profile_id = session.profile().id
    with reported():
        _open(profile_id, session.desk().notebook.create(profile_id, title))
        st.session_state[TAB] = WRITE


def _save(note: _Open, edit: Edit) -> None:
    desk = session.desk()
    profile_id, _, typed_in = edit.document.partition("/")
    meant = note.branches.get(typed_in, typed_in)
    title = desk.notebook.save(profile_id, meant, edit.text, seen=edit.seen)
    if title != meant:
        note.title = note.branches[typed_in] = title
    desk.background.sync(profile_id)


def notebook(profile_id: str) -> None:
    titles = session.desk().notebook.titles(profile_id)
    note = st.session_state.get(OPEN)
    if not (note and note.profile_id == profile_id and note.title in titles):
        note = _open(profile_id, titles[-1]) if titles else None
    choice, editing = st.columns([1, 2], gap="large")
    with editing, reported():
        if note:
            _edit(note)
        else:
            aside("Give a new note a title, and write it here in Markdown.")
    with choice:
        _choose(profile_id, note)


def _open(profile_id: str, title: str) -> _Open:
    note = _Open(profile_id, title)
    st.session_state[OPEN] = note
    return note


def _choose(profile_id: str, note: _Open | None) -> None:
    desk = session.desk()
    with st.form("new-note", border=False, clear_on_submit=True), reported():
        title = st.text_input("A new note's title", max_chars=MAX_TITLE)
        if st.form_submit_button("Create the note", type="primary"):
            _open(profile_id, desk.notebook.create(profile_id, title))
            st.rerun()
    if not note:
        return
    titles = sorted(desk.notebook.titles(profile_id), key=str.casefold)
    chosen = st.selectbox(
        "Note", titles, titles.index(note.title), key=f"note-{profile_id}-{note.title}"
    )
    if chosen != note.title:
        _open(profile_id, chosen)
        st.rerun()
    with st.popover("Delete"):
        aside(f"{note.title} will be gone for good.")
        if st.button("Delete the note", key=f"delete-{note.title}"):
            desk.notebook.delete(profile_id, note.title)
            desk.background.sync(profile_id)
            st.rerun()


def _edit(note: _Open) -> None:
    ace(
        session.desk().notebook.read(note.profile_id, note.title),
        key="note-editor",
        document=f"{note.profile_id}/{note.title}",
        save=partial(_save, note),
        language="markdown",
        height=420,
        placeholder="What do you know about it?",
    )
    aside(f"{note.title} saves as you type, and drafts can use it at once.")
    if note.branches:
        notice("The note had changed in another tab, so your text became a note of its own.")
