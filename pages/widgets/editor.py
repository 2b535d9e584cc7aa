"""A text box that saves as the user types. Streamlit's own waits until they leave it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import streamlit as st

from pages.widgets.components import show_component
from pages.widgets.plain import notice
from rejoinder import RejoinderError


class Edit(NamedTuple):
    document: str
    text: str
    seen: list[str]  # the stored texts that the user knowingly replaced


def editor(
    label: str,
    text: str,
    *,
    key: str,
    document: str,
    save: Callable[[Edit], object],
    placeholder: str = "",
) -> None:
    """`document` names what is being edited; one box may show several in turn."""
    data = {"label": label, "text": text, "document": document, "placeholder": placeholder}
    saved_key = f"{key}-saved"

    def on_edit(sent: dict[str, Any]) -> None:
        save(Edit(**sent))
        st.session_state[saved_key] = sent["text"]

    files = ("editor.html", "editor.css", "editor.js")
    mount("editor", files, key, data | {"saved": st.session_state.pop(saved_key, None)}, on_edit)


def mount(
    name: str,
    files: tuple[str, ...],
    key: str,
    data: dict[str, Any],
    save: Callable[[dict[str, Any]], object],
) -> None:
    """A component that is built on autosave.js."""
    error_key = f"{key}-error"

    def on_edit() -> None:
        try:
            save(st.session_state[key]["edit"])
            st.session_state.pop(error_key, None)
        except RejoinderError as error:
            st.session_state[error_key] = str(error)

    show_component(name, ("autosave.js", *files), key, data, on_edit_change=on_edit)
    if error := st.session_state.get(error_key):
        notice(f"Not saved. {error}", "error")
