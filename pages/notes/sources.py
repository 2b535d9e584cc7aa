"""The files and folders that notes are read from, and what each leaves out."""

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

import psutil
import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.layout import close_dialog, folded, open_dialog
from pages.widgets.plain import as_label, aside, notice, reported, short_path
from rejoinder import tasks
from rejoinder.notes.exclusions import Contents, describe_count
from rejoinder.notes.formats import SUFFIXES
from rejoinder.notes.records import Source

PROPOSED = "proposed-source"


def choose_source(profile_id: str, page: str) -> bool:
    """False while a folder that was chosen waits for its exclusions."""
    desk = session.desk()

    def add(path: str | Path) -> None:
        if has_folders(source := desk.notes.propose(profile_id, path)):
            st.session_state[PROPOSED] = source
        else:
            _keep(source)
        st.rerun()

    if (proposed := st.session_state.get(PROPOSED)) and proposed.profile_id == profile_id:
        with st.container(border=True):
            _before_indexing(proposed)
        return False
    aside(
        "A docs site, a blog or its feed; an Obsidian vault, a docs folder, PDF or Word. "
        "They are only read, and are indexed on this computer."
    )
    if st.button("Choose a folder", icon=":material/folder_open:", type="primary"):
        open_dialog(page, partial(pick_folder, add))
    with st.form("path", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        path = st.text_input("Or type a site's address, or the path of a folder or file")
        typed = st.form_submit_button("Add")
    if typed:
        with reported():
            add(path)
    return True


def add_notes(profile_id: str) -> None:
    desk = session.desk()
    st.header("Add notes", anchor=False)
    if not choose_source(profile_id, "Notes"):
        return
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
        tasks.sync.submit(desk, profile_id)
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
        label = f"Index {count:,} note{'' if count == 1 else 's'}"
        agreed = st.button(label, key="index-proposed", type="primary", disabled=not chosen)
        cancelled = st.button("Cancel", key="cancel-proposed")
    if agreed and chosen:
        _keep(chosen)
    if cancelled or (agreed and chosen):
        del st.session_state[PROPOSED]
        st.rerun()


def _keep(source: Source) -> None:
    session.desk().notes.keep(source)
    task = tasks.fetch if source.kind == "site" else tasks.sync
    task.submit(session.desk(), source.profile_id)


def list_sources(profile_id: str) -> None:
    desk = session.desk()
    st.header("Sources", anchor=False)
    jobs.follow("fetch", profile_id, show_result=True)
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
        last = desk.jobs.current("sync", profile_id)
        if last and last.status == "cancelled":
            notice("You cancelled the last sync. Changes wait until you press Sync now.")
        offer_rebuild(profile_id)
        with st.container(horizontal=True):
            sync = st.button("Sync now", icon=":material/sync:", help="Read what has changed")
            rebuild = st.button("Rebuild the index", help="For when the index can't be read")
        if sync or rebuild:
            tasks.sync.submit(desk, profile_id, rebuild=rebuild)
            desk.notes.sites.make_due(profile_id)
            if desk.notes.sites.due(profile_id):
                tasks.fetch.submit(desk, profile_id)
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
            st.text(short_path(source.path) if source.is_our_copy else source.path)
            read = count or source.synced_at
            aside(f"{count:,} note{'' if count == 1 else 's'}" if read else "Not read yet")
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
    if source.kind == "path":
        _public_address(source)
    if source.kind != "site" and Path(source.path).suffix.lower() not in SUFFIXES:
        if source.exclude:
            show_counts(_left_out(source.id, source.signature, source.exclude, source))
        folded("Leave out some folders or files", _change_exclusions, source, key=source.id)


def _public_address(source: Source) -> None:
    typed = st.text_input(
        "Where it is published, so that replies can link to it",
        source.address,
        key=f"address-{source.id}-{source.address}",
        placeholder="https://example.org/docs/",
    )
    if typed != source.address:
        session.desk().notes.set_address(source.id, typed)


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
    ours = source.is_our_copy
    stays = (
        "The site stays as it is. " if source.kind == "site" else "Your files stay where they are. "
    )
    aside(
        ("Rejoinder's copy is deleted for good. " if ours else stays)
        + "The text leaves searches, and earlier drafts' citations and traces."
        + (" What you left out stays out if you add it again." if source.exclude else "")
    )
    if st.button("Delete the copy" if ours else "Remove the source", key=f"remove-{source.id}"):
        session.desk().notes.remove(source.id)
        tasks.sync.submit(session.desk(), source.profile_id)
        st.rerun()


def offer_rebuild(profile_id: str) -> None:
    desk = session.desk()
    if offer := desk.notes.rebuild_offer:
        notice(offer, "warning")
        if st.button("Rebuild with the new model", type="primary"):
            tasks.sync.submit(desk, profile_id, rebuild=True)
            st.rerun()


MAX_FOLDERS = 60  # the nearest to the top; a deeper one can be typed


def choose_exclusions(source: Source) -> tuple[Source, int]:
    """The source as it is ticked and typed, not yet saved, and how many notes it would keep."""
    contents, key = Contents(Path(source.path)), f"{source.id}-{hash(tuple(source.exclude))}"
    sizes = _sizes(contents.notes)
    folders = sorted(sorted(sizes, key=lambda f: len(f.parts))[:MAX_FOLDERS], key=_as_a_tree)
    ticks = {f"/{folder}/": folder for folder in folders}
    if folders:
        aside("Tick the folders to leave out. Each has its number of notes.")
    tree = st.container(height=300 if len(folders) > 9 else "content", gap="xxsmall", border=False)
    typed = st.text_area(
        "Other names or patterns to leave out, one on each line",
        "\n".join(line for line in source.exclude if line not in ticks),
        placeholder="Diary\n*.pdf",
        key=f"typed-{key}",
    )
    bare = source.model_copy(update={"exclude": [], "literal": []})
    chosen = contents.excluding(bare, typed.splitlines())
    counts, rest = contents.left_out(chosen), _sizes(contents.kept(chosen))
    ticked: list[PurePosixPath] = []
    with tree:
        for line, folder in ticks.items():
            if any(map(folder.is_relative_to, ticked)):
                continue
            label = as_label(f"{folder} ({sizes[folder]:,})")
            if not rest[folder] and line not in source.exclude:
                st.checkbox(label, True, key=f"covered-{key}-{line}", disabled=True)
            elif st.checkbox(label, line in source.exclude, key=f"tick-{key}-{line}"):
                ticked.append(folder)
    show_counts(counts)
    chosen = contents.excluding(chosen, [f"/{folder}/" for folder in ticked])
    return chosen, len(contents.kept(chosen))


def has_folders(source: Source) -> bool:
    return any("/" in name for name in Contents(Path(source.path)).notes)


def show_counts(counts: dict[str, int]) -> None:
    if found := [describe_count(line, count) for line, count in counts.items() if count]:
        aside("\n".join(found))
    if idle := [describe_count(line, count) for line, count in counts.items() if not count]:
        notice("\n".join(idle), "warning")


def _sizes(notes: list[str]) -> Counter[PurePosixPath]:
    shown = (PurePosixPath(name) for name in notes if name.encode(errors="ignore").decode() == name)
    return Counter(folder for note in shown for folder in note.parents[:-1])


def _as_a_tree(folder: PurePosixPath) -> list[str]:
    return [part.casefold() for part in folder.parts]


MAX_SHOWN = 200
FOLDER = "picker_folder"


@st.dialog("Choose a folder of notes", on_dismiss=close_dialog)
def pick_folder(on_pick: Callable[[Path], None]) -> None:
    folder: Path = st.session_state.get(FOLDER, Path.home())
    st.code(str(folder), language=None, wrap_lines=True)
    with st.container(horizontal=True):
        at_top = folder.parent == folder
        st.button(
            "Up",
            icon=":material/arrow_upward:",
            on_click=_open,
            args=[folder.parent],
            disabled=at_top,
        )
        st.button("Home", icon=":material/home:", on_click=_open, args=[Path.home()])
        picked = st.button("Add this folder", type="primary")
    if picked:
        with reported():
            close_dialog()
            on_pick(folder)
            st.rerun()
    inside = _folders_in(folder)
    if len(inside) > MAX_SHOWN:
        wanted = st.text_input(f"Filter these {len(inside):,} folders").lower()
        inside = [path for path in inside if wanted in path.name.lower()]
    with st.container(height=320, gap=None):
        for number, path in enumerate(inside[:MAX_SHOWN]):
            st.button(
                as_label(path.name or str(path)),
                key=f"folder-{number}",
                icon=":material/folder:",
                type="tertiary",
                on_click=_open,
                args=[path],
            )
        if not inside:
            aside("No folders inside this one.")


def _open(folder: Path) -> None:
    st.session_state[FOLDER] = folder


def _folders_in(folder: Path) -> list[Path]:
    try:
        names = sorted((name for name in os.listdir(folder) if name.isprintable()), key=str.lower)  # noqa: PTH208
    except OSError as error:
        notice(f"This folder can't be opened: {error.strerror}.", "error")
        names = []
    paths = [folder / name for name in names if not name.startswith(".")]
    if folder.parent == folder and folder.drive:  # Windows has no folder above its drives
        paths = [*(Path(disk.mountpoint) for disk in psutil.disk_partitions()), *paths]
    return [path for path in paths if path != folder and os.path.isdir(path)]  # noqa: PTH112
