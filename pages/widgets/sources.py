"""The files and folders that notes are read from."""

from pathlib import Path

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.exclusions import choose_exclusions, has_folders, show_counts
from pages.widgets.folder_picker import pick_folder
from pages.widgets.plain import aside, notice, reported, short_path
from pages.widgets.tabs import folded
from rejoinder.notes import Source
from rejoinder.notes.reading import SUFFIXES

PROPOSED = "proposed-source"


def add_notes(profile_id: str) -> None:
    desk = session.desk()

    def add(path: str | Path) -> None:
        if has_folders(source := desk.notes.propose(profile_id, path)):
            st.session_state[PROPOSED] = source
            st.rerun()
        _keep(source)

    st.header("Add notes", anchor=False)
    if (proposed := st.session_state.get(PROPOSED)) and proposed.profile_id == profile_id:
        with st.container(border=True):
            _before_indexing(proposed)
        return
    aside(
        "An Obsidian vault, Markdown, text, PDF, DOCX or HTML. Your files are only read, "
        "and are indexed on this computer."
    )
    if st.button("Choose a folder", icon=":material/folder_open:", type="primary"):
        pick_folder(add)
    with st.form("path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        path = st.text_input("Or type the path of a folder or file")
        typed = st.form_submit_button("Add")
    if typed:
        with reported():
            add(path)

    uploads = st.session_state.get("uploads", 0)  # a new key empties the uploader
    files = st.file_uploader(
        "Or upload files (one with the same name is replaced)",
        type=SUFFIXES,
        accept_multiple_files=True,
        key=f"upload-{uploads}",
    )
    if files:
        for file in files:
            desk.notes.upload(profile_id, file.name, file.getvalue())
        desk.background.sync(profile_id)
        st.session_state["uploads"] = uploads + 1
        st.rerun()


def _before_indexing(source: Source) -> None:
    st.text(source.path)
    aside("Nothing has been read yet. A model may be shown any note that you index.")
    chosen, count = None, 0
    with reported():
        chosen, count = choose_exclusions(source)
    with st.container(horizontal=True):
        # With a key, since the label changes as the press itself sends what was just typed.
        label = f"Index {count:,} note{'s' * (count != 1)}"
        agreed = st.button(label, key="index-proposed", type="primary", disabled=not chosen)
        cancelled = st.button("Cancel", key="cancel-proposed")
    if agreed and chosen:
        _keep(chosen)
    if cancelled or (agreed and chosen):
        del st.session_state[PROPOSED]
        st.rerun()


def _keep(source: Source) -> None:
    session.desk().notes.keep(source)
    session.desk().background.sync(source.profile_id)


def list_sources(profile_id: str) -> None:
    desk = session.desk()
    st.header("Sources", anchor=False)
    if sources := desk.notes.sources(profile_id):
        _list(profile_id, sources)
    else:
        aside("None yet. Add a folder above.")
    for source in desk.notes.removed_sources(profile_id):
        with st.container(horizontal=True, vertical_alignment="center"):
            aside(f"{source.path} is removed, and still leaves out: {', '.join(source.exclude)}")
            if st.button("Forget these", key=f"forget-{source.id}", type="tertiary"):
                desk.notes.remove(source.id, forget_exclusions=True)
                st.rerun()


def _list(profile_id: str, sources: list[Source]) -> None:
    desk = session.desk()
    if not jobs.follow("sync", profile_id, show_result=True):
        last = desk.background.current("sync", profile_id)
        if last and last.status == "cancelled":
            notice("You cancelled the last sync. Changes wait until you press Sync now.")
        offer_rebuild(profile_id)
        with st.container(horizontal=True):
            sync = st.button("Sync now", icon=":material/sync:", help="Read what has changed")
            rebuild = st.button("Rebuild the index", help="For when the index can't be read")
        if sync or rebuild:
            desk.background.sync(profile_id, rebuild=rebuild)
            st.rerun()
    if written := sum(source.kind == "written" for source in sources):
        aside(f"Written here: {written:,}. They are under Write.")
    for source in (source for source in sources if source.kind != "written"):
        with st.container(border=True), reported():
            _source(source)


def _source(source: Source) -> None:
    desk = session.desk()
    count = desk.notes.count(source_id=source.id)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.text(source.path if source.kind == "path" else short_path(source.path))
            read = count or source.synced_at
            aside(f"{count:,} note{'s' * (count != 1)}" if read else "Not read yet")
        with st.popover("Remove", key=f"removing-{source.id}"):
            _confirm_removal(source)
    reference = st.toggle(
        "Reference material",
        source.reference,
        key=f"reference-{source.id}-{source.reference}",
        help="Other people wrote it. A draft may use its facts, but never its “I” or “we”.",
    )
    if reference != source.reference:
        desk.notes.set_reference(source.id, reference)
        st.rerun()
    if source.skipped:
        with st.expander(f"Skipped: {len(source.skipped):,}", expanded=len(source.skipped) < 4):
            for skipped in source.skipped[:100]:
                aside(f"{short_path(skipped.source)}: {skipped.reason}")
    if Path(source.path).suffix.lower() not in SUFFIXES:
        if source.exclude:
            show_counts(_left_out(source.id, source.signature, source.exclude, source))
        folded("Leave out some folders or files", _change_exclusions, source, key=source.id)


@st.cache_data(ttl=60, max_entries=100, show_spinner=False)
def _left_out(source_id: str, signature: str, lines: list[str], _source: Source) -> dict[str, int]:
    """Counting lists the whole folder, which is too slow for every click."""
    return session.desk().notes.left_out(_source)


def _change_exclusions(source: Source) -> None:
    chosen, count = choose_exclusions(source)
    aside(f"Notes that stay in: {count:,}.")
    if st.button("Save and sync", key=f"exclude-{source.id}"):
        _keep(chosen)
        st.rerun()


def _confirm_removal(source: Source) -> None:
    ours = source.kind != "path"
    aside(
        ("Rejoinder's copy is deleted for good. " if ours else "Your files stay where they are. ")
        + "The text leaves searches, and earlier drafts' citations and traces."
        + (" What you left out stays out if you add it again." if source.exclude else "")
    )
    if st.button("Delete the copy" if ours else "Remove the source", key=f"remove-{source.id}"):
        session.desk().notes.remove(source.id)
        session.desk().background.sync(source.profile_id)
        st.rerun()


def offer_rebuild(profile_id: str) -> None:
    desk = session.desk()
    if offer := desk.notes.rebuild_offer:
        notice(offer, "warning")
        if st.button("Rebuild with the new model", type="primary"):
            desk.background.sync(profile_id, rebuild=True)
            st.rerun()
