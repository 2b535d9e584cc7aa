"""The files and folders that notes are read from."""

from pathlib import Path

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.folder_picker import pick_folder
from pages.widgets.plain import aside, notice, reported, short_path
from rejoinder.notes import Source
from rejoinder.notes.reading import SUFFIXES


def add_notes(profile_id: str) -> None:
    desk = session.desk()

    def add(path: str | Path) -> None:
        desk.notes.add(profile_id, [path])
        desk.background.sync(profile_id)

    st.header("Add notes", anchor=False)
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


def list_sources(profile_id: str) -> None:
    desk = session.desk()
    st.header("Sources", anchor=False)
    if not (sources := desk.notes.sources(profile_id)):
        aside("None yet. Add a folder above.")
        return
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
            aside(f"{count:,} note{'s' * (count != 1)}" if source.synced_at else "Not read yet")
        if st.button(
            "Remove", key=f"remove-{source.id}", help="Your own files stay where they are"
        ):
            desk.notes.remove(source.id)
            desk.background.sync(source.profile_id)
            st.rerun()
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
        with st.expander("Leave out some folders or files"), st.form(source.id, border=False):
            patterns = st.text_area(
                "One name or pattern on each line",
                "\n".join(source.exclude),
                placeholder="Diary\n*.pdf",
            )
            if st.form_submit_button("Save and sync"):
                desk.notes.set_exclusions(source.id, patterns.splitlines())
                desk.background.sync(source.profile_id)
                st.rerun()


def offer_rebuild(profile_id: str) -> None:
    desk = session.desk()
    if offer := desk.notes.rebuild_offer:
        notice(offer, "warning")
        if st.button("Rebuild with the new model", type="primary"):
            desk.background.sync(profile_id, rebuild=True)
            st.rerun()
