"""Where the notes come from, what a search finds in them, and what they lack."""

from pathlib import Path

import streamlit as st

from pages.widgets import session
from pages.widgets.notebook import TAB, WRITE, notebook, start_note
from pages.widgets.plain import aside, notice, reported, short_path
from pages.widgets.sources import add_notes, list_sources
from pages.widgets.tabs import show_tabs

POSTS_SHOWN = 5


def show() -> None:
    st.title("Notes")
    profile_id = session.profile().id
    tabs = {"Library": _library, WRITE: notebook, "Worth writing": _gaps, "Used": _usage}
    show_tabs(TAB, tabs, profile_id)


def _library(profile_id: str) -> None:
    sources, search = st.columns(2, gap="large")
    with sources:
        add_notes(profile_id)
        list_sources(profile_id)
    with search, reported():
        _search(profile_id)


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
                st.text(f"{gap.topic}: {count} post{'s' * (count != 1)}", width="stretch")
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
        session.link_to("opportunities", "Draft a reply" if total else "Try the example")
    rows = [
        {
            "Note": Path(usage.source).stem,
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
