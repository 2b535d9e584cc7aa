"""A profile's writing rules, and a box to try them in."""

from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import Any

import streamlit as st

from pages.widgets import session
from pages.widgets.editor import Edit, editor
from pages.widgets.own_rules import own_rules
from pages.widgets.plain import as_label, aside, reported
from pages.widgets.review import Decisions, review
from rejoinder import check
from rejoinder.discipline.tells import machine_phrases
from rejoinder.platforms import PLATFORMS, platform_named
from rejoinder.records.rules import PRESETS, Rulebook

ACTIONS = {"off": "Off", "log": "Log", "fix": "Fix", "reask": "Re-ask", "block": "Block"}
FAMILIES = {
    "banned": "Banned terms and your own rules",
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
}
BOUNDS = {
    "max_sentences": ("Most sentences", 1, 100),
    "max_tokens": ("Most tokens, roughly", 10, 1000),
    "min_length": ("Least characters", 0, 10_000),
}


def show() -> None:
    st.title("Rules")
    profile = session.profile()
    left, right = st.columns([3, 2], gap="large")
    with left:
        tabs = st.tabs(["What each rule does", "Length and tone", "Word lists", "Your own rules"])
        with tabs[0]:
            _actions(profile.id, profile.rules)
        with tabs[1]:
            _lengths(profile.id, profile.rules)
            _tone(profile.id, profile.rules)
        with tabs[2]:
            _word_lists(profile.id, profile.rules)
        with tabs[3]:
            rules = own_rules(profile.id)
    with right, reported():
        _try(rules)


def _bound(name: str, value: object, save: Callable[[Any], object]) -> dict[str, Any]:
    """Arguments for a widget that shows the stored value, and stores a change at once."""
    key = f"rules-{session.profile().id}-{name}"
    st.session_state[key] = value

    def on_change() -> None:
        with reported():
            save(st.session_state[key])

    return {"key": key, "on_change": on_change}


def _actions(profile_id: str, rules: Rulebook) -> None:
    rulebooks = session.desk().rules
    st.caption(
        "**Log** only marks it. **Fix** mends a model's draft where that is safe, and otherwise "
        "asks again. **Re-ask** always asks again. **Block** is Fix, and a reply that still breaks "
        "the rule can't be copied. Your own words are marked, never changed."
    )
    for family, members in groupby(rulebooks.catalogue(profile_id), lambda r: r.id.split(".")[0]):
        st.subheader(FAMILIES[family], anchor=False)
        for rule in members:
            examples = (("Breaks it", rule.hits[:1]), ("Doesn't", rule.misses[:1]))
            shown = [
                f"{name}: {as_label(text[:120])}" for name, texts in examples for text in texts
            ]
            st.segmented_control(
                f"{as_label(rule.message)} `{rule.id}`",
                ACTIONS,
                format_func=ACTIONS.__getitem__,
                required=True,
                help="\n\n".join(shown) or None,
                **_bound(
                    rule.id,
                    rule.action_in(rules),
                    partial(rulebooks.set_action, profile_id, rule.id),
                ),
            )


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


def _word_lists(profile_id: str, rules: Rulebook) -> None:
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
    if unseen and meaning == phrases:
        aside(f"Another tab added these, which are kept: {', '.join(unseen)}. Reload to edit them.")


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
