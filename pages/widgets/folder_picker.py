"""Choosing a folder by clicking. A browser's own dialog never tells a page the path."""

import os
from collections.abc import Callable
from pathlib import Path

import psutil
import streamlit as st

from pages.widgets.plain import as_label, aside, notice, reported

MAX_SHOWN = 200
FOLDER = "picker_folder"


@st.dialog("Choose a folder of notes")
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
