"""A text box that saves as the user types. Streamlit's own waits until they leave it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import streamlit as st

from pages.widgets.plain import notice
from rejoinder import RejoinderError

_SOURCES = {
    kind: Path(__file__).with_suffix(f".{kind}").read_text(encoding="utf-8")
    for kind in ("html", "css", "js")
}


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
    counter: str = "",
    copy_button: bool = False,
    read_only: bool = False,
) -> None:
    """`document` names what is being edited; one box may show several in turn."""
    error_key = f"{key}-error"

    def on_edit() -> None:
        try:
            save(Edit(**st.session_state[key]["edit"]))
            st.session_state.pop(error_key, None)
        except RejoinderError as error:
            st.session_state[error_key] = str(error)

    mount = st.components.v2.component(
        "editor", html=_SOURCES["html"], css=_SOURCES["css"], js=_SOURCES["js"]
    )
    mount(
        key=key,
        data={
            "label": label,
            "text": text,
            "document": document,
            "placeholder": placeholder,
            "counter": counter,
            "copyButton": copy_button,
            "readOnly": read_only,
        },
        on_edit_change=on_edit,
    )
    if error := st.session_state.get(error_key):
        notice(f"Not saved. {error}", "error")
