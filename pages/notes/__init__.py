"""Where the notes come from, what a search finds in them, and the editor for those kept here."""

from dataclasses import dataclass, field
from functools import partial

import streamlit as st

from pages.notes.sources import add_notes, list_sources
from pages.widgets import session
from pages.widgets.editors import Edit, ace
from pages.widgets.layout import show_tabs
from pages.widgets.plain import aside, notice, reported, short_path
from rejoinder import tasks
from rejoinder.notes.notebook import MAX_TITLE
from rejoinder.store.drafts import note_name, spoken_date

POSTS_SHOWN = 5
REPLIES_SHOWN = 30


def show() -> None:
    st.title("Notes")
    profile_id = session.profile().id
    tabs = {
        "Library": _library,
        WRITE: notebook,
        "Your replies": _replies,
        "Worth writing": _gaps,
        "Used": _usage,
    }
    show_tabs(TAB, tabs, profile_id)


def _library(profile_id: str) -> None:
    sources, search = st.columns(2, gap="large")
    with sources:
        add_notes(profile_id)
        list_sources(profile_id)
    with search, reported():
        _search(profile_id)


def _replies(profile_id: str) -> None:
    replies = session.desk().notes.replies
    aside("Public replies that you sent or imported. A draft may rest on them, as on a note.")
    if not (total := replies.count(profile_id)):
        notice("None yet. Send a reply, or import your archive on the Voice page.")
        return
    wanted = st.text_input(f"Search these {total:,}", type="search", width=760)
    for reply in (found := replies.newest(profile_id, REPLIES_SHOWN, wanted)):
        with st.container(border=True, width=760, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                day = spoken_date(reply.answered_on) if reply.answered_on else ""
                aside(" · ".join(filter(None, (day, reply.question))))
                st.text(reply.text)
            if st.button("Forget", key=f"forget-{reply.id}", help="It stays where you posted it."):
                replies.forget(profile_id, reply.id)
                st.rerun()
    if len(found) == REPLIES_SHOWN:
        aside(f"These are the newest {REPLIES_SHOWN}. Search for any other.")


def _gaps(profile_id: str) -> None:
    gaps = session.desk().gaps
    aside("Questions and problems that no note answered. Each leaves the list once one does.")
    with st.spinner("Looking through your notes"):
        topics = gaps.topics(profile_id)
    if not topics:
        notice("Nothing yet. A post lands here when you draft a reply and no note can answer it.")
    for gap in topics:
        key, count = gap.posts[0].opportunity_id, len(gap.posts)
        with st.container(border=True, width=760):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.text(f"{gap.topic}: {count} post{'' if count == 1 else 's'}", width="stretch")
                st.button(
                    "Write this note", key=f"write-{key}", on_click=start_note, args=(gap.topic,)
                )
                st.button("Not for me", key=f"forget-{key}", on_click=gaps.forget, args=(gap,))
            for post in gap.posts[:POSTS_SHOWN]:
                aside(" ".join(post.text.split())[:240])


def _usage(profile_id: str) -> None:
    notes = session.desk().notes
    used, total = notes.usage(profile_id), notes.count(profile_id=profile_id)
    aside(f"Drafts have drawn on {len(used):,} of your {total:,} notes.")
    if not used:
        session.link_to("inbox", "Draft a reply" if total else "Try the example")
    rows = [
        {
            "Note": note_name(usage.source),
            "Posts": usage.posts,
            "Last used": usage.last_used.astimezone().date(),
            "File": short_path(usage.source),
        }
        for usage in used
    ]
    if rows:
        st.dataframe(rows, hide_index=True, width=760)


def _search(profile_id: str) -> None:
    st.header("Search", anchor=False)
    text = st.text_input(
        "Search your notes", type="search", placeholder="A question, or a whole post"
    )
    if not text.strip():
        aside("See which notes a post would draw on.")
        return
    with st.spinner("Searching"):
        result = session.desk().notes.search(profile_id, text)
    if not result.hits:
        notice("There are no notes to search yet. Choose a folder first.")
    elif result.answerable:
        notice("Your notes can answer this.", "success")
    else:
        notice("No note is close enough to be sure of. These are the nearest.")
    if result.notes_incomplete:
        notice("Some notes aren't indexed yet, so a better one may be missing.", "warning")
    for hit in result.hits:
        with st.container(border=True):
            st.text(hit.text)
            where = " · ".join(filter(None, (short_path(hit.source), hit.heading)))
            aside(f"{where} · relevance {hit.score:.2f}")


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
    tasks.sync.submit(desk, profile_id)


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
            tasks.sync.submit(desk, profile_id)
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
