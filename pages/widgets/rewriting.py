"""Asking for a suggestion."""

import streamlit as st

from pages.widgets import session
from rejoinder.drafting.suggestions import MAX_OPTION
from rejoinder.store.drafts import SUGGESTION_TYPES, RewriteOptions, Suggestion


def ask_for_rewrite() -> RewriteOptions | None:
    """The wish, on the run in which one of its buttons was pressed."""
    with st.container(horizontal=True, gap="xsmall"):
        pressed = [
            kind
            for number, kind in enumerate(SUGGESTION_TYPES, 1)
            if st.button(kind.title(), shortcut=str(number), key=f"suggest-{kind}")
        ]
        with st.popover("Options"):
            options = {
                "tone": _line("Tone", "warm"),
                "audience": _line("Audience", "beginners"),
                "model": _model(),
            }
    with st.form("instruction", border=False), st.container(horizontal=True, gap="xsmall"):
        instruction = st.text_input(
            "Your own instruction",
            placeholder="Or say how, like “more casual”",
            max_chars=MAX_OPTION,
            label_visibility="collapsed",
        )
        if st.form_submit_button("Rewrite"):
            return RewriteOptions.of("improve", instruction=instruction, **options)
    return RewriteOptions.of(pressed[0], **options) if pressed else None


def wish_for(kind: str) -> RewriteOptions:
    """With the options that were last set."""
    keys = {"tone": "wish-Tone", "audience": "wish-Audience", "model": _model_key()}
    return RewriteOptions.of(kind, **{k: st.session_state.get(v) or "" for k, v in keys.items()})


def summary(suggestion: Suggestion) -> str:
    when = suggestion.metadata.timestamp.astimezone()
    return f"{when:%d %b, %H:%M:%S} · {suggestion.wish.instruction or suggestion.wish.type}"


def _line(label: str, example: str) -> str:
    return st.text_input(
        label,
        placeholder=f"Optional, like “{example}”",
        max_chars=MAX_OPTION,
        key=f"wish-{label}",
        persist_state="session",
    )


def _model() -> str:
    choices, key = session.desk().models.choices(), _model_key()
    return st.selectbox("Model", choices, accept_new_options=True, key=key, persist_state="session")


def _model_key() -> str:
    """By the choices, so that a new model in Settings becomes the default here too."""
    return f"wish-model-{session.desk().models.choices()}"
