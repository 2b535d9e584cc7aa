"""Edit a prompt, and prove that the edit is better."""

import streamlit as st

from pages.lab.editing import edit_prompts
from pages.lab.experiments import experiments
from pages.lab.sets import manage_sets
from pages.widgets import session
from pages.widgets.layout import show_tabs


def show() -> None:
    st.title("Lab")
    tabs = {"Prompts": edit_prompts, "Test sets": manage_sets, "Experiments": experiments}
    show_tabs("lab-tab", tabs, session.profile().id)
