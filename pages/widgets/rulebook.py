"""A profile's choices about the rules. Each change is saved at once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import Edit, editor
from pages.widgets.plain import as_label, aside, reported
from rejoinder.discipline.tells import machine_phrases
from rejoinder.platforms import PLATFORMS
from rejoinder.records.profiles import Profile
from rejoinder.records.rules import PRESETS, Rulebook

ACTIONS = {"off": "Off", "log": "Log", "fix": "Fix", "reask": "Re-ask", "block": "Block"}
FAMILIES = {
    "closer": "Closers",
    "focus": "Focus",
    "format": "Formatting",
    "leak": "Leaks",
    "length": "Length",
    "opener": "Openers",
    "repeat": "Repeats",
    "safety": "Safety",
    "support": "Support",
    "tell": "Machine-written phrases",
    "banned": "Banned terms and your own rules",
}
BOUNDS = {
    "max_sentences": ("Most sentences", 1, 100),
    "max_tokens": ("Most tokens, roughly", 10, 1000),
    "min_length": ("Least characters", 0, 10_000),
}


def _bound(name: str, value: object, save: Callable[[Any], object]) -> dict[str, Any]:
    """Arguments for a widget that shows the stored value, and stores a change at once."""
    key = f"rules-{session.profile().id}-{name}"
    st.session_state[key] = value

    def on_change() -> None:
        with reported():
            save(st.session_state[key])

    return {"key": key, "on_change": on_change}


def rule_actions(profile: Profile) -> None:
    st.caption(
        "**Log** only marks it. **Fix** mends a model's draft where that is safe, and otherwise "
        "asks again. **Re-ask** always asks again. **Block** is Fix, and a reply that still breaks "
        "the rule can't be copied. Your own words are marked, never changed."
    )
    family = st.pills(
        "Family of rules",
        FAMILIES,
        default="closer",
        required=True,
        wrap=True,
        format_func=FAMILIES.__getitem__,
        key="family",
        persist_state="session",
    )
    rulebooks = session.desk().rules
    for rule in (
        each for each in rulebooks.catalogue(profile.id) if each.id.startswith(f"{family}.")
    ):
        examples = (("Breaks it", rule.hits[:1]), ("Doesn't", rule.misses[:1]))
        shown = [f"{name}: {as_label(text[:120])}" for name, texts in examples for text in texts]
        save = partial(rulebooks.set_action, profile.id, rule.id)
        st.segmented_control(
            f"{as_label(rule.message)} `{rule.id}`",
            ACTIONS,
            format_func=ACTIONS.__getitem__,
            required=True,
            help="\n\n".join(shown) or None,
            **_bound(rule.id, rule.action_in(profile.rules), save),
        )


def length_and_tone(profile: Profile) -> None:
    _lengths(profile.id, profile.rules)
    _tone(profile.id, profile.rules)


def _lengths(profile_id: str, rules: Rulebook) -> None:
    rulebooks = session.desk().rules
    preset = next((name for name, lengths in PRESETS.items() if lengths == rules.lengths), None)
    st.segmented_control(
        "Preset",
        PRESETS,
        format_func=str.title,
        **_bound("preset", preset, lambda name: name and rulebooks.use_preset(profile_id, name)),
    )
    with st.container(horizontal=True):
        for name, (label, least, most) in BOUNDS.items():

            def save(value: int, name: str = name) -> None:
                rulebooks.set_lengths(profile_id, **{name: value})

            st.number_input(label, least, most, **_bound(name, getattr(rules.lengths, name), save))
    st.number_input(
        "Your Mastodon server's limit",
        1,
        100_000,
        width=260,
        **_bound(
            "mastodon",
            rules.mastodon_limit,
            lambda n: rulebooks.update(profile_id, mastodon_limit=n),
        ),
    )


def _tone(profile_id: str, rules: Rulebook) -> None:
    rulebooks = session.desk().rules
    st.toggle(
        "End an answer with one specific follow-up question",
        **_bound(
            "follow_up", rules.follow_up, lambda on: rulebooks.update(profile_id, follow_up=on)
        ),
    )
    for name, platform in PLATFORMS.items():
        save = partial(rulebooks.set_tone_hint, profile_id, name)
        st.text_input(
            f"Tone on {platform.title}",
            placeholder=platform.tone_hint,
            **_bound(f"tone-{name}", rules.tone_hints.get(name, ""), save),
        )


def word_lists(profile: Profile) -> None:
    profile_id, rules = profile.id, profile.rules
    aside("One on each line, matched as whole words in any case. delv* matches any ending.")
    _word_list(profile_id, "banned_terms", "Banned terms", rules.banned_terms)
    label = "Phrases that sound machine-written"
    _word_list(profile_id, "machine_phrases", label, machine_phrases(rules))
    if rules.machine_phrases is not None and st.button("Add the built-in phrases again"):
        merged = [*rules.machine_phrases, *machine_phrases(Rulebook())]
        session.desk().rules.update(profile_id, machine_phrases=merged)
        st.rerun()


def _word_list(profile_id: str, field: str, label: str, phrases: list[str]) -> None:
    key = f"{field}-{profile_id}"

    def save(edit: Edit) -> None:
        rulebooks = session.desk().rules
        unseen = rulebooks.edit_list(profile_id, field, edit.text, edit.seen)
        stored = getattr(rulebooks.get(profile_id), field)
        st.session_state[f"{key}-typed"] = edit.text, stored, unseen

    # As it was typed, blank lines and all, for as long as that is what is stored.
    typed, meaning, unseen = st.session_state.get(f"{key}-typed", ("", None, []))
    text = typed if meaning == phrases else "\n".join(phrases)
    editor(label, text, key=key, document=key, save=save)
    if joined := [f"“{phrase}”" for phrase in phrases if ", " in phrase and phrase in typed]:
        aside(f"Matched as a whole: {', '.join(joined)}. For separate words, use a line for each.")
    if unseen and meaning == phrases:
        aside(f"Another tab added these, which are kept: {', '.join(unseen)}. Reload to edit them.")
