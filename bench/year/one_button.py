"""The baseline of the pages."""

import streamlit as st

if st.button("Press"):
    st.session_state["presses"] = st.session_state.get("presses", 0) + 1
st.title(f"Presses: {st.session_state.get('presses', 0)}")
