"""A dialog that outlasts a redraw, as when a countdown or a job ends. Streamlit would close it."""

from collections.abc import Callable

import streamlit as st

OPEN = "open-dialog"


def keep_open(subject: str, dialog: Callable[[], None]) -> None:
    """Until `close`, which is also the dialog's `on_dismiss`, or a page about another subject."""
    st.session_state[OPEN] = subject, dialog


def close() -> None:
    st.session_state.pop(OPEN, None)


def draw(subject: str) -> None:
    about, dialog = st.session_state.get(OPEN, (None, close))
    if about == subject:
        dialog()
    else:
        close()
