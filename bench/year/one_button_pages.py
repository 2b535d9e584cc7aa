"""One button on each page of a menu as long as ours: the least that a change of page costs."""

from functools import partial

import streamlit as st


def show(title: str) -> None:
    st.title(title)
    st.button("Press")


titles = [f"Page{letter}" for letter in "ABCDEFGHIJK"]
pages = [st.Page(partial(show, t), title=t, url_path=t, icon=":material/rule:") for t in titles]
st.navigation(pages, expanded=True).run()
