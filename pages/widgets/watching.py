"""Redraws a page when something is added from outside it, as through the REST API."""

from collections.abc import Callable

import streamlit as st

WATCH_SECONDS = 2


def redraw_on_change(state: Callable[[], object]) -> None:
    """Call it before drawing what `state` stands for, so that no change falls in between."""
    _watch(state, state())


@st.fragment(run_every=WATCH_SECONDS)
def _watch(state: Callable[[], object], drawn: object) -> None:
    if state() != drawn:
        st.rerun()
