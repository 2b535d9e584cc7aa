from collections.abc import Callable, Mapping
from typing import TypeVar

import streamlit as st

from pages.widgets.plain import reported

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
