import json

import streamlit as st

from rejoinder.debugging import Extras


def show_debug(what: str, extras: Extras) -> None:
    """Nothing, with debug mode off."""
    if extras:
        with st.expander(f"Debug: the {what}"):
            st.code(
                json.dumps(extras, indent=2, ensure_ascii=False),
                "json",
                wrap_lines=True,
                height=480,
            )
