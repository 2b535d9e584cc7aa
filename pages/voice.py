"""Profiles, with their principles and voice, and what Rejoinder learns of it."""

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import editor
from pages.widgets.lessons import TAB, lessons, preview
from pages.widgets.past_replies import past_replies
from pages.widgets.plain import aside, reported
from pages.widgets.tabs import show_tabs
from rejoinder.records.profiles import DEFAULT_VOICE, Profile
from rejoinder.voice import STARTERS


def show() -> None:
    st.title("Voice")
    profile = session.profile()
    tabs = {"Voice": _voice, "Your replies": past_replies, "Preview": preview}
    show_tabs(TAB, tabs, profile)


def _voice(profile: Profile) -> None:
    own, starters = st.columns([3, 2], gap="large")
    with own:
        _guidance(profile)
        _profiles(profile)
    with starters:
        lessons(profile)
        _starters(profile)


def _guidance(profile: Profile) -> None:
    profiles = session.desk().profiles
    aside(f"Every draft for the profile {profile.name} follows these. They save as you type.")
    editor(
        "Principles: what you stand for",
        profile.principles,
        key=f"principles-{profile.id}",
        document=f"principles-{profile.id}",
        save=lambda edit: profiles.update(profile.id, principles=edit.text),
        placeholder="Admit what I don't know.",
    )
    editor(
        "Voice: how you sound",
        profile.voice,
        key=f"voice-{profile.id}",
        document=f"voice-{profile.id}",
        save=lambda edit: profiles.update(profile.id, voice=edit.text),
        placeholder=DEFAULT_VOICE,
    )


def _profiles(profile: Profile) -> None:
    profiles = session.desk().profiles
    st.header("Profiles", anchor=False)
    aside("Each profile has its own voice, notes and posts.")
    with st.form(f"rename-{profile.id}", border=False), reported():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("This profile's name", profile.name)
            rename = st.form_submit_button("Rename")
        if rename:
            profiles.update(profile.id, name=name)
            st.rerun()
    with st.form(f"create-{profile.id}", border=False), reported():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("A new profile's name")
            create = st.form_submit_button("Create")
        if create:
            session.use_profile(profiles.create(name).id)


def _starters(profile: Profile) -> None:
    st.header("Examples to start from", anchor=False)
    for name, starter in STARTERS.items():
        with st.container(border=True), reported():
            st.markdown(f"**{name}**")
            st.caption(f"{starter.principles}\n\n{starter.voice}")
            if st.button("Add to mine", key=f"starter-{name}"):
                session.desk().profiles.add_starter(profile.id, starter)
                st.rerun()
