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
    mount(
        "editor", ("editor.html", "editor.css", "editor.js"), key, data, lambda e: save(Edit(**e))
    )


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
