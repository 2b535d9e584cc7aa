import streamlit as st

from pages.widgets.components import show_component


def ace(
    text: str, *, key: str, language: str, height: int, placeholder: str = "", lines: bool = False
) -> str:
    """It takes a new `text` only with a new key, and reports what is typed after a short pause."""
    from streamlit_ace import st_ace

    typed: str = st_ace(
        text,
        placeholder=placeholder,
        language=language,
        theme="tomorrow_night" if st.context.theme.type == "dark" else "tomorrow",
        wrap=True,
        show_gutter=lines,
        auto_update=True,
        height=height,
        key=key,
    )
    show_component("leave_ace", ("leave_ace.js",), "leave-ace", {})
    return typed
