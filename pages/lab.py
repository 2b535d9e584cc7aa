"""Edit a prompt, and prove that the edit is better."""

import streamlit as st

from pages.widgets import session
from pages.widgets.lab.editing import edit_prompts
from pages.widgets.lab.planning import experiments
from pages.widgets.lab.sets import manage_sets
from pages.widgets.tabs import show_tabs


def show() -> None:
    st.title("Lab")
    tabs = {"Prompts": edit_prompts, "Test sets": manage_sets, "Experiments": experiments}
    show_tabs("lab-tab", tabs, session.profile().id)
