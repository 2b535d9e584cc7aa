"""A profile's writing rules, and a box to try them in."""

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import Edit
from pages.widgets.own_rules import own_rules
from pages.widgets.plain import aside, reported
from pages.widgets.review import Decisions, review
from pages.widgets.rulebook import length_and_tone, rule_actions, word_lists
from pages.widgets.tabs import show_tabs
from rejoinder import check
from rejoinder.platforms import PLATFORMS, platform_named
from rejoinder.records.profiles import Profile
from rejoinder.records.rules import Rulebook

TRYING = "rules-with-the-unsaved-one"


def show() -> None:
    st.title("Rules")
    profile = session.profile()
    left, right = st.columns([3, 2], gap="large")
    with left:
        tabs = {
            "What each rule does": rule_actions,
            "Length and tone": length_and_tone,
            "Word lists": word_lists,
            "Your own rules": _own_rules,
        }
        show_tabs("rules-tab", tabs, profile)
    with right, reported():
        _try(st.session_state.pop(TRYING, profile.rules))


def _own_rules(profile: Profile) -> None:
    st.session_state[TRYING] = own_rules(profile.id)


def _try(rules: Rulebook) -> None:
    def save(edit: Edit, decisions: Decisions | None) -> None:
        check(edit.text)  # refuses what is too long, before it replaces the last good text
        st.session_state["tried"] = edit.text, decisions.places if decisions else set()

    st.subheader("Try them", anchor=False)
    name = st.selectbox("Platform", PLATFORMS, format_func=lambda name: PLATFORMS[name].title)
    text, ignored = st.session_state.get("tried", ("", set()))
    result = check(text, name, rules)
    let_stand = [v for v in result.violations if (v.rule, v.start, v.end) in ignored]
    review(
        "Text to try",
        text,
        key="try",
        document="try",
        save=save,
        platform=platform_named(name, rules),
        violations=[v for v in result.violations if v not in let_stand],
        ignored=let_stand,
        placeholder="Type a reply here, to see what the rules find",
    )
    if text and not result.violations:
        aside("No violations.")
    elif result.cleaned != text:
        aside("A model's draft would be mended to:")
        st.text(result.cleaned)
