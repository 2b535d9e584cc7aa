"""Tabs, folds and dialogs, and our own components, which need no build."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import streamlit as st

from pages.widgets.plain import reported
from rejoinder.schema import new_id

T = TypeVar("T")


def show_tabs(key: str, tabs: Mapping[str, Callable[[T], None]], subject: T) -> None:
    """Only the open tab is worked out."""
    for tab, draw in zip(
        st.tabs(list(tabs), key=key, on_change="rerun"), tabs.values(), strict=True
    ):
        if tab.open:
            with tab, reported():
                draw(subject)


def folded(
    label: str, draw: Callable[[T], object], subject: T, *, key: str = "", unfolded: bool = False
) -> None:
    """Worked out and drawn only while it is open."""
    # Only its first value counts: Streamlit would take a change for another fold.
    unfolded = st.session_state.setdefault(f"first-{label}{key}", unfolded)
    if (fold := st.expander(label, unfolded, key=f"fold-{label}{key}", on_change="rerun")).open:
        with fold, reported():
            draw(subject)


OPEN = "open-dialog"


def open_dialog(subject: str, dialog: Callable[[], None]) -> None:
    """Streamlit would close it at a redraw, as when a countdown or a job ends. This one lasts until
    `close_dialog`, which is also its `on_dismiss`. Its subject is its page's title."""
    st.session_state[OPEN] = subject, dialog


def close_dialog() -> None:
    st.session_state.pop(OPEN, None)


def draw_dialog(subject: str) -> None:
    """Closes one that is about something else."""
    about, dialog = st.session_state.get(OPEN, (None, close_dialog))
    if about == subject:
        dialog()
    else:
        close_dialog()


def show_component(
    name: str, files: Sequence[str], key: str, data: dict[str, Any], **callbacks: Callable[[], None]
) -> None:
    html, css, js = (_joined(kind, *files) or None for kind in (".html", ".css", ".js"))
    component: Any = st.components.v2.component(name, html=html, css=css, js=js)
    # As text: to look into a list or dict, Streamlit would spend a second importing pandas.
    component(key=key, data={"json": json.dumps(data)}, **callbacks)


def download_button(label: str, make: Callable[[], bytes], name: str) -> None:
    """For UTF-8 text. Streamlit's own may delete a file before the browser has fetched it."""
    if st.button(label, icon=":material/download:"):
        data = {"name": name, "text": make().decode()}
        with st.bottom:
            show_component("save_file", ("save_file.js",), new_id(), data)


@cache
def _joined(kind: str, *files: str) -> str:
    paths = (Path(__file__).with_name("assets") / name for name in files if name.endswith(kind))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)
