"""The user's own rules: the list, and the form for one of them."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, reported
from rejoinder.records.rules import OwnRule, Rulebook

FORM = "own-rule"


def own_rules(profile_id: str) -> Rulebook:
    """The profile's rules, with the one in the form, so that it can be tried before it is saved."""
    rulebooks = session.desk().rules
    rules = rulebooks.get(profile_id)
    key = f"{FORM}-{profile_id}"
    typed = _form(st.session_state.setdefault(key, OwnRule(find="")))
    save = st.button("Save the rule", type="primary")
    with st.container(), reported():
        if save:
            rulebooks.add(profile_id, typed)
            del st.session_state[key]
            st.rerun()
        if typed.find.strip():
            rules = rulebooks.trying(profile_id, typed)
            aside("The box on the right already applies this rule.")
    for own in rulebooks.get(profile_id).own_rules:
        with st.container(border=True, horizontal=True, vertical_alignment="center"), reported():
            fix = "" if own.replacement is None else f" → {own.replacement or '(deleted)'}"
            st.text(f"{own.find}{fix}\n{own.message}".strip(), width="stretch")
            st.button(
                "Edit", key=f"edit-{own.id}", on_click=st.session_state.update, args=({key: own},)
            )
            if st.button("Remove", key=f"remove-{own.id}"):
                rulebooks.remove(profile_id, own.rule_id)
                st.rerun()
    return rules


def _form(start: OwnRule) -> OwnRule:
    def line(label: str, value: str) -> str:
        key = f"{FORM}-{start.id}-{label}"
        return st.text_input(label, value, key=key, live=True, persist_state="session")

    def box(label: str, value: bool) -> bool:
        return st.checkbox(label, value, key=f"{FORM}-{start.id}-{label}", persist_state="session")

    find = line("Phrase or pattern", start.find)
    is_pattern = box("It is a regular expression", start.is_pattern)
    message = line("Message (optional)", start.message)
    replacement = line("Replacement (optional)", start.replacement or "")
    deletes = box("With no replacement, delete it", start.replacement == "")
    return OwnRule(
        id=start.id,
        find=find,
        is_pattern=is_pattern,
        message=message.strip(),
        replacement=replacement or ("" if deletes else None),
    )
