"""The settings that stay folded away."""

from collections.abc import Callable, Mapping
from typing import Any, get_args

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import reported
from pages.widgets.settings.data import export
from pages.widgets.tabs import folded
from rejoinder.models.prices import PRICES
from rejoinder.settings import (
    DEFAULT_EMBEDDING_MODEL,
    Effort,
    Settings,
)

EMBEDDING_MODELS = {
    DEFAULT_EMBEDDING_MODEL: "English: e5-small with MiniLM-L12",
    "Xenova/all-MiniLM-L6-v2": "English, faster and less accurate: MiniLM-L6",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "Fifty languages",
}
POSTS_AND_SENDING = {
    "poll_seconds": (
        "Seconds between checks of the accounts (0: never; at least 60)",
        0.0,
        86_400.0,
    ),
    "expire_days": ("Days until a found post expires", 0.0, 365.0),
    "notes_weight": ("Ranking: the weight of a note that answers", 0.0, 10.0),
    "recency_weight": ("Ranking: the weight of recency", 0.0, 10.0),
    "reach_weight": ("Ranking: the weight of reach", 0.0, 10.0),
    "undo_seconds": ("Seconds to undo sending", 0.0, 120.0),
    "daily_cap": ("Most replies in 24 hours", 1, 10_000),
    "author_cap": ("Most replies to one author in 24 hours", 1, 10_000),
}
SPENDING_AND_TARGETS = {
    "monthly_cap": ("Monthly cap on paid calls, in US dollars (0: none)", 0.0, 1_000_000.0),
    "cap_warning": ("Warn from this share of the cap", 0.0, 1.0),
    "violation_target": ("Target: the share of first outputs that break a rule", 0.0, 1.0),
    "violation_alarm": ("Raise an alarm above this share", 0.0, 1.0),
    "alarm_drafts": ("Fewest drafts for an alarm", 1, 10_000),
}
ROUNDTABLES = {
    "high_consensus": ("Consensus is high from this agreement", 0.0, 1.0),
    "medium_consensus": ("Consensus is medium from this agreement", 0.0, 1.0),
    "high_confidence": ("Confidence is high from", 0.0, 1.0),
    "low_confidence": ("A seat is unsure below this confidence", 0.0, 1.0),
    "very_low_confidence": ("Rethink below this mean confidence", 0.0, 1.0),
    "confidence_variance": ("Point out a variance in confidence above", 0.0, 1.0),
    "short_reasoning": ("Point out reasoning shorter than this share of the mean", 0.0, 1.0),
    "summary_characters": ("Characters in the summary", 30, 10_000),
}
NUMBERS = {
    "min_entailment": (
        "With no key: least confidence that a note backs a sentence (0: words alone)",
        0.0,
        1.0,
    ),
    "style_examples": ("Past replies in each prompt", 0, 5),
    "sync_seconds": ("Seconds between looks for changed notes (0: never)", 0.0, 86_400.0),
    "max_passages": ("Most passages in a prompt (at 20, Claude gets short notes whole)", 1, 20),
    "min_relevance": ("Least relevance at which a post ranks as answerable", 0.0, 1.0),
    "analysis_seconds": ("Seconds allowed to analyse", 0.0, 3600.0),
    "idle_seconds": (
        "Idle seconds until the embedded model frees its memory (0: never)",
        0.0,
        86_400.0,
    ),
    "draft_seconds": ("Seconds allowed to draft", 0.0, 3600.0),
}
RETENTION = {
    "trace_days": ("Days to keep a draft's trace, with its prompts (0: for ever)", 0.0, 36_500.0)
}
UNSAVED = "unsaved-settings"


def folded_sections(saved: Settings) -> tuple[dict[str, object], bool]:
    """What was changed in them, folded again or not, and whether to save it."""
    sections: dict[str, Callable[[Settings], None]] = {
        "Posts and sending": _posts_and_sending,
        "Spending and targets": lambda saved: _numbers(saved, SPENDING_AND_TARGETS),
        "Roundtables": _roundtables,
        "REST API": _rest_api,
        "Your data": _data,
        "Advanced": _advanced,
    }
    for label, draw in sections.items():
        folded(label, draw, saved)
    changed = dict(st.session_state.get(UNSAVED, {}))
    return changed, bool(changed) and st.bottom.button("Save the changes", type="primary")


def forget_unsaved() -> None:
    st.session_state.pop(UNSAVED, None)


def _bound(saved: Settings, name: str, shown: Callable[[Any], Any] = lambda v: v) -> dict[str, Any]:
    """Arguments for a widget that shows the unsaved value, or else the stored one."""
    unsaved, key = st.session_state.setdefault(UNSAVED, {}), f"setting-{name}"
    st.session_state[key] = unsaved.get(name, shown(getattr(saved, name)))
    return {"key": key, "on_change": lambda: unsaved.update({name: st.session_state[key]})}


def _posts_and_sending(saved: Settings) -> None:
    st.toggle("Keep the top five posts drafted", **_bound(saved, "draft_after_poll"))
    _numbers(saved, POSTS_AND_SENDING)


def _roundtables(saved: Settings) -> None:
    st.toggle("Stop early at high consensus", **_bound(saved, "exit_on_consensus"))
    _numbers(saved, ROUNDTABLES)


def _rest_api(saved: Settings) -> None:
    configuration = session.desk().configuration
    st.markdown("Scripts and editors can use it at `/api`: [the routes](/api/docs).")
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = st.toggle("Show the key")
        replacing = st.button("Replace the key", help="The old one stops working at once")
    with reported():
        key = configuration.api_key(replace=replacing)
        if shown or replacing:
            st.code(key.get_secret_value(), language=None)
    st.text_input(
        "Other sites that may call it from a browser",
        placeholder="http://localhost:3000",
        **_bound(saved, "api_origins", ", ".join),
    )
    _numbers(saved, {"api_rate_limit": ("Model requests a minute", 1, 1_000_000)})


def _data(saved: Settings) -> None:
    export()
    _numbers(saved, RETENTION)


def _advanced(saved: Settings) -> None:
    analysts = {"": "Automatic: Haiku beside Claude, else the same model"}
    for name, label, titles in (
        (
            "analysis_model",
            "Which model analyses posts",
            analysts | {n: n for n in ("local", *PRICES)},
        ),
        ("embedding_model", "Embedding model, for searching notes", EMBEDDING_MODELS),
    ):
        bound = _bound(saved, name)
        chosen = st.session_state[bound["key"]]
        named = titles | {chosen: titles.get(chosen, chosen)}
        st.selectbox(label, named, format_func=named.__getitem__, accept_new_options=True, **bound)
    st.selectbox("Claude's effort", get_args(Effort), **_bound(saved, "effort"))
    st.toggle("Debug mode: show prompts, raw outputs and times", **_bound(saved, "debug"))
    st.toggle("Also show each search's input and output", **_bound(saved, "debug_tools"))
    _numbers(saved, NUMBERS)


def _numbers(saved: Settings, fields: Mapping[str, tuple[str, float, float]]) -> None:
    for name, (label, least, most) in fields.items():
        st.number_input(label, least, most, **_bound(saved, name, type(least)))
