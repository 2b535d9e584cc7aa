"""The desk, and where this browser tab is on it."""

from functools import cache
from pathlib import Path
from typing import NoReturn

import streamlit as st

from rejoinder import Desk, open_desk
from rejoinder.files import data_folder
from rejoinder.store.profiles import Profile

PAGES = "pages"


def desk() -> Desk:
    return desk_at(data_folder())


@cache
def desk_at(home: Path) -> Desk:
    return open_desk(home)


def profile() -> Profile:
    # The address remembers it through a reload, and the session through a change of page.
    chosen = st.session_state.get("profile_id") or st.query_params.get("profile")
    profiles = {each.id: each for each in desk().profiles.all()}
    if chosen not in profiles:
        return desk().profiles.served()
    st.session_state["profile_id"] = chosen
    if st.query_params.get("profile") != chosen:
        st.query_params["profile"] = chosen
    return profiles[chosen]


def use_profile(profile_id: str) -> NoReturn:
    st.session_state["profile_id"] = profile_id
    st.rerun()


def go_to(page: str, **query: str) -> NoReturn:
    st.switch_page(st.session_state[PAGES][page], query_params=query)


def open_post(post_id: str) -> NoReturn:
    from pages.widgets.place import here

    here().post_id = post_id
    go_to("inbox", post=post_id)


def link_to(page: str, label: str) -> None:
    st.page_link(st.session_state[PAGES][page], label=label)
