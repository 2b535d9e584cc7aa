"""Profiles, with their principles and voice, and what Rejoinder learns of it."""

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import editor
from pages.widgets.lessons import TAB, lessons, preview
from pages.widgets.past_replies import past_replies
from pages.widgets.plain import aside, notice, reported
from pages.widgets.tabs import folded, show_tabs
from rejoinder.errors import InvalidInput
from rejoinder.records.profiles import DEFAULT_VOICE, Profile
from rejoinder.voice import STARTERS


def show() -> None:
    st.title("Voice")
    profile = session.profile()
    tabs = {
        "Voice": _voice,
        "Your replies": past_replies,
        "Preview": preview,
        "Profiles": _profiles,
    }
    show_tabs(TAB, tabs, profile)


def _voice(profile: Profile) -> None:
    own, proposed = st.columns([3, 2], gap="large")
    with own:
        _guidance(profile)
        unwritten = not (profile.principles or profile.voice)
        folded("Examples to start from", _starters, profile, unfolded=unwritten)
    with proposed:
        lessons(profile)


def _guidance(profile: Profile) -> None:
    profiles = session.desk().profiles
    aside(f"Every draft for the profile {profile.name} follows these. They save as you type.")
    editor(
        "Principles: what you stand for",
        profile.principles,
        key=f"principles-{profile.id}",
        document=f"principles-{profile.id}",
        save=lambda edit: profiles.edit(profile.id, "principles", edit.text, edit.seen),
        placeholder="Admit what I don't know.",
    )
    editor(
        "Voice: how you sound",
        profile.voice,
        key=f"voice-{profile.id}",
        document=f"voice-{profile.id}",
        save=lambda edit: profiles.edit(profile.id, "voice", edit.text, edit.seen),
        placeholder=DEFAULT_VOICE,
    )


def _profiles(profile: Profile) -> None:
    profiles = session.desk().profiles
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
    if st.button("Delete this profile"):
        _deleting(profile)


@st.dialog("Delete this profile?")
def _deleting(profile: Profile) -> None:
    desk = session.desk()
    with st.form("deleting", border=False), reported():
        notice(desk.erasing.warning(profile.id), "warning")
        typed = st.text_input("Type its name to agree")
        if st.form_submit_button("Delete it for good"):
            if typed.strip().casefold() != profile.name.casefold():
                raise InvalidInput("Nothing was deleted.", f"The name is {profile.name}.")
            with st.spinner("Deleting"):
                desk.erasing.profile(profile.id)
            st.query_params.clear()
            session.use_profile(desk.profiles.find().id)


def _starters(profile: Profile) -> None:
    for name, starter in STARTERS.items():
        with st.container(horizontal=True, vertical_alignment="center"), reported():
            aside(f"{name}. {starter.principles} {starter.voice}".replace("\n", " "))
            if st.button("Add to mine", key=f"starter-{name}"):
                session.desk().profiles.add_starter(profile.id, starter)
                st.rerun()
