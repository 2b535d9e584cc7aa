"""The editor for notes that are kept in Rejoinder."""

from dataclasses import dataclass, field

import streamlit as st

from pages.widgets import session
from pages.widgets.ace import ace
from pages.widgets.plain import aside, notice, reported
from rejoinder.notes.notebook import MAX_TITLE
from rejoinder.shapes import new_id

TAB, WRITE = "notes-tab", "Write"
OPEN = "open-note"


@dataclass
class _Open:
    profile_id: str
    title: str
    text: str  # as this tab last read or saved it
    key: str = field(default_factory=new_id)  # Ace takes a new text only with a new key
    branched: bool = False


def start_note(title: str) -> None:
    """As a button's callback, since it changes the tab."""
    profile_id = session.profile().id
    with reported():
        _open(profile_id, session.desk().notebook.create(profile_id, title))
        st.session_state[TAB] = WRITE


def save_open_note() -> None:
    """On every page: the editor's last words can arrive together with a move away from it."""
    if (note := st.session_state.get(OPEN)) and (
        text := st.session_state.get(note.key)
    ) is not None:
        _save(note, text)


def _save(note: _Open, text: str) -> None:
    if text != note.text:
        desk = session.desk()
        title = desk.notebook.save(note.profile_id, note.title, text, seen=note.text)
        note.branched |= title != note.title
        note.title, note.text = title, text
        desk.background.sync(note.profile_id)


def notebook(profile_id: str) -> None:
    titles = session.desk().notebook.titles(profile_id)
    note = st.session_state.get(OPEN)
    if not (note and note.profile_id == profile_id and note.title in titles):
        note = _open(profile_id, titles[-1]) if titles else None
    choice, editing = st.columns([1, 2], gap="large")
    with editing:
        if note:
            _edit(note)
        else:
            aside("Give a new note a title, and write it here in Markdown.")
    with choice:
        _choose(profile_id, note)


def _open(profile_id: str, title: str) -> _Open:
    note = _Open(profile_id, title, session.desk().notebook.read(profile_id, title))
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
        "Note", titles, titles.index(note.title), key=f"note-{note.key}-{note.title}"
    )
    if chosen != note.title:
        _open(profile_id, chosen)
        st.rerun()
    with st.popover("Delete"):
        aside(f"{note.title} will be gone for good.")
        if st.button("Delete the note", key=f"delete-{note.key}"):
            desk.notebook.delete(profile_id, note.title)
            desk.background.sync(profile_id)
            st.rerun()


def _edit(note: _Open) -> None:
    desk = session.desk()
    if note.key not in st.session_state:  # the editor is drawn afresh, so it shows today's text
        note.text = desk.notebook.read(note.profile_id, note.title)
    hint = "What do you know about it?"
    text = ace(note.text, key=note.key, language="markdown", height=420, placeholder=hint)
    with reported():
        _save(note, text)
        aside(f"{note.title} is saved. It saves as you type, and drafts can use it at once.")
    if note.branched:
        notice("The note had changed in another tab, so your text became a note of its own.")
