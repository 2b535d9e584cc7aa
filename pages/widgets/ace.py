"""The Ace editor, which saves as the user types."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from pages.widgets.editor import Edit, mount


def ace(
    text: str,
    *,
    key: str,
    document: str,
    save: Callable[[Edit], object],
    language: str,
    height: int,
    placeholder: str = "",
    lines: bool = False,
) -> None:
    """streamlit-ace only draws it. ace.js gives it its text, unlocks it and sends the edits."""
    from streamlit_ace import st_ace

    frame, arrived = f"{key}-frame", f"{key}-arrived"

    def on_edit(sent: dict[str, Any]) -> None:
        save(Edit(**sent))
        st.session_state[arrived] = {"document": sent["document"], "text": sent["text"]}

    with st.container(gap=None):
        st_ace(
            placeholder=placeholder,
            language=language,
            theme="tomorrow_night" if st.context.theme.type == "dark" else "tomorrow",
            wrap=True,
            show_gutter=lines,
            readonly=True,
            auto_update=True,
            height=height,
            key=frame,
        )
        data = {"text": text, "document": document, "frame": frame, "language": language}
        last = {"arrived": st.session_state.get(arrived)}
        mount("ace", ("ace.html", "editor.css", "ace.js"), key, data | last, on_edit)
