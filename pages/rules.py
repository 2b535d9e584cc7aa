"""A profile's writing rules, and a box to try them in."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from pages.widgets import session
from pages.widgets.editors import Decisions, Edit, editor, review
from pages.widgets.layout import show_tabs
from pages.widgets.plain import as_label, aside, reported
from rejoinder import check
from rejoinder.rules.platforms import PLATFORMS, platform_named
from rejoinder.rules.style import machine_phrases
from rejoinder.store.profiles import PRESETS, OwnRule, Profile, Rulebook
from rejoinder.voice.rulebooks import as_typed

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
    st.toggle(
        "Let a reply link to the page that it comes from",
        **_bound("links", rules.links, lambda on: rulebooks.update(profile_id, links=on)),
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
        session.desk().rules.update(profile_id, machine_phrases=map(as_typed, merged))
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
    text = typed if meaning == phrases else "\n".join(map(as_typed, phrases))
    editor(label, text, key=key, document=key, save=save)
    if joined := [f"“{phrase}”" for phrase in phrases if ", " in phrase and phrase in typed]:
        aside(f"Matched as a whole: {', '.join(joined)}. For separate words, use a line for each.")
    if unseen and meaning == phrases:
        aside(f"Another tab added these, which are kept: {', '.join(unseen)}. Reload to edit them.")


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
