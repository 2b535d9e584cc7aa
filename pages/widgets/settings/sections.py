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
    "poll_seconds": "Seconds between checks of the accounts (0: never; at least 60)",
    "expire_days": "Days until a found post expires",
    "notes_weight": "Ranking: the weight of a note that answers",
    "recency_weight": "Ranking: the weight of recency",
    "reach_weight": "Ranking: the weight of reach",
    "undo_seconds": "Seconds to undo sending",
    "daily_cap": "Most replies in 24 hours",
    "author_cap": "Most replies to one author in 24 hours",
}
SPENDING_AND_TARGETS = {
    "monthly_cap": "Monthly cap on paid calls, in US dollars (0: none)",
    "cap_warning": "Warn from this share of the cap",
    "violation_target": "Target: the share of first outputs that break a rule",
    "violation_alarm": "Raise an alarm above this share",
    "alarm_drafts": "Fewest drafts for an alarm",
}
ROUNDTABLES = {
    "high_consensus": "Consensus is high from this agreement",
    "medium_consensus": "Consensus is medium from this agreement",
    "high_confidence": "Confidence is high from",
    "low_confidence": "A seat is unsure below this confidence",
    "very_low_confidence": "Rethink below this mean confidence",
    "confidence_variance": "Point out a variance in confidence above",
    "short_reasoning": "Point out reasoning shorter than this share of the mean",
    "summary_characters": "Characters in the summary",
}
NUMBERS = {
    "min_entailment": "With no key: least confidence that a note backs a sentence (0: words alone)",
    "style_examples": "Past replies in each prompt",
    "sync_seconds": "Seconds between looks for changed notes (0: never)",
    "max_passages": "Most passages in a prompt (at 20, Claude gets short notes whole)",
    "min_relevance": "Least relevance at which a post ranks as answerable",
    "analysis_seconds": "Seconds allowed to analyse",
    "idle_seconds": "Idle seconds until the embedded model frees its memory (0: never)",
    "draft_seconds": "Seconds allowed to draft",
}
RETENTION = {"trace_days": "Days to keep a draft's trace, with its prompts (0: for ever)"}
UNSAVED = "unsaved-settings"
SMALLEST_STEP = 0.01  # for a setting that must be above 0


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
    save = changed and st.bottom.button("Save the changes", type="primary", on_click=forget_test)
    return changed, bool(save)


def forget_test() -> None:
    """Its result is about the settings as they were."""
    session.desk().background.forget("test")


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
    _numbers(saved, {"api_rate_limit": "Model requests a minute"})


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


def _numbers(saved: Settings, labels: Mapping[str, str]) -> None:
    """Each within its field's own range."""
    schemas = Settings.model_json_schema()["properties"]
    for name, label in labels.items():
        schema = schemas[name]
        kind = int if schema["type"] == "integer" else float
        least = schema.get("minimum", min(SMALLEST_STEP, getattr(saved, name)))
        st.number_input(label, kind(least), kind(schema["maximum"]), **_bound(saved, name, kind))
