"""The model, its key, and a test of both."""

from collections.abc import Mapping
from typing import get_args

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.download import offer_download
from pages.widgets.plain import aside, notice, reported
from pages.widgets.sources import offer_rebuild
from rejoinder.errors import InvalidInput
from rejoinder.models.embedded.catalogue import DEFAULT, LIGHTER
from rejoinder.models.prices import PRICES
from rejoinder.settings import (
    DEFAULT_CLAUDE_MODEL,
    DEFAULT_EMBEDDING_MODEL,
    Effort,
    SecretName,
    Settings,
)

KINDS = {
    "": "Automatic: Claude if there is a key, else the embedded model",
    "claude": "Claude: the post and the passages found go to Anthropic",
    "local": "Embedded: runs on this computer, with no key",
    "server": "A server that I run, such as Ollama or llama.cpp",
}
EMBEDDED = {
    "local": f"{DEFAULT.title}: {DEFAULT.ready_gb} GB, needs {DEFAULT.memory_gb} GB of memory",
    f"local:{LIGHTER.repository}": f"{LIGHTER.title}: {LIGHTER.ready_gb} GB, for slower machines",
    "other": "Another GGUF file, on the hub or on this computer",
}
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
    "min_entailment": ("Least confidence that a note backs a sentence (0: words alone)", 0.0, 1.0),
    "style_examples": ("Past replies in each prompt", 0, 5),
    "sync_seconds": ("Seconds between looks for changed notes (0: never)", 0.0, 86_400.0),
    "max_passages": ("Passages for each draft", 1, 5),
    "min_relevance": ("Least relevance that counts as evidence", 0.0, 1.0),
    "analysis_seconds": ("Seconds allowed to analyse", 0.0, 3600.0),
    "draft_seconds": ("Seconds allowed to draft", 0.0, 3600.0),
}


def show() -> None:
    st.title("Settings")
    desk = session.desk()
    saved = desk.configuration.load()
    if variables := desk.configuration.set_by_variable():
        notice(f"These variables are set, and win over this page: {', '.join(variables)}.")
    with st.container(width=760):
        secrets: dict[SecretName, str] = {}
        chosen = _model(saved, secrets) | _posts_and_sending(saved)
        with st.expander("Spending and targets"):
            chosen |= _numbers(SPENDING_AND_TARGETS, saved)
        with st.expander("Roundtables"):
            early = st.toggle("Stop early at high consensus", saved.exit_on_consensus)
            chosen |= _numbers(ROUNDTABLES, saved) | {"exit_on_consensus": early}
        with st.expander("REST API"):
            chosen |= _rest_api(saved)
        chosen |= _advanced(saved)
        with st.container(horizontal=True):
            save = st.button("Save", type="primary")
            test = st.button("Save and test", help="Makes one short call to each model")
        if save or test:
            with reported():
                _save(saved, chosen, secrets)
                if test:
                    desk.background.test_models()
                st.toast("Saved")
                st.rerun()
        jobs.follow("test", show_result=True)
        if not jobs.follow("sync", session.profile().id):
            offer_rebuild(session.profile().id)
        offer_download(with_alternatives=False)
        aside(f"Your data is in {desk.home}.")


def _save(saved: Settings, chosen: dict[str, object], secrets: dict[SecretName, str]) -> None:
    desk = session.desk()
    if chosen["model"] in ("local:", "server:"):
        raise InvalidInput("The model has no name yet.", "Fill it in, and save again.")
    for setting in ("model", "analysis_model"):
        desk.models.verify(str(chosen[setting]))
    # Only what was changed, so that a variable's value is never written into the file.
    desk.configuration.save(**{k: v for k, v in chosen.items() if v != getattr(saved, k)})
    for name, value in secrets.items():
        if value.strip():
            desk.configuration.save_secret(name, value)
    st.session_state["saves"] = st.session_state.get("saves", 0) + 1
    desk.background.forget("test")


def _model(saved: Settings, secrets: dict[SecretName, str]) -> dict[str, object]:
    saved_kind, _, name = saved.model.partition(":")
    if saved_kind.startswith("claude-"):
        saved_kind, name = "claude", saved.model
    kind = st.radio(
        "Which model drafts", KINDS, list(KINDS).index(saved_kind), format_func=KINDS.__getitem__
    )
    name = name if kind == saved_kind else ""
    chosen: dict[str, object] = {"model": ""}
    if kind == "local":
        chosen["model"] = _embedded(name)
    elif kind == "server":
        chosen["server_url"] = st.text_input("The server's address", saved.server_url)
        chosen["model"] = "server:" + st.text_input("The model's name there", name).strip()
        secrets["server_api_key"] = _key("server_api_key", "The server's key, if it has one")
    elif kind == "claude":
        names = list(dict.fromkeys([name or DEFAULT_CLAUDE_MODEL, *PRICES]))
        chosen["model"] = st.selectbox("Claude model", names, accept_new_options=True)
    if kind in ("", "claude"):
        secrets["anthropic_api_key"] = _key("anthropic_api_key", "Claude API key")
    return chosen


def _embedded(name: str) -> str:
    model = f"local:{name}" if name else "local"
    size = st.radio(
        "Embedded model",
        EMBEDDED,
        list(EMBEDDED).index(model if model in EMBEDDED else "other"),
        format_func=EMBEDDED.__getitem__,
    )
    if size != "other":
        return size
    hint = "publisher/repository/file.gguf, or the full path of a file"
    return "local:" + st.text_input("Which GGUF", name, placeholder=hint).strip().strip('"')


def _key(name: SecretName, label: str) -> str:
    """A stored key never goes back to the browser, and a typed one is cleared on saving."""
    configuration = session.desk().configuration
    stored = configuration.has_saved_secret(name)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        typed = st.text_input(
            label,
            type="password",
            autocomplete="off",
            placeholder="A key is saved. Type here to replace it." if stored else "",
            key=f"{name}-{st.session_state.get('saves', 0)}",
        )
        if stored and st.button("Forget the key", key=f"forget-{name}"):
            configuration.save_secret(name, "")
            st.rerun()
    return typed


def _advanced(saved: Settings) -> dict[str, object]:
    chosen: dict[str, object] = {}
    with st.expander("Advanced"):
        chosen["analysis_model"] = st.selectbox(
            "Which model analyses posts",
            list(dict.fromkeys([saved.analysis_model, "", "local", *PRICES])),
            format_func=lambda name: name or "Automatic: Haiku beside Claude, else the same model",
            accept_new_options=True,
        )
        chosen["embedding_model"] = st.selectbox(
            "Embedding model, for searching notes",
            list(dict.fromkeys([saved.embedding_model, *EMBEDDING_MODELS])),
            format_func=lambda name: EMBEDDING_MODELS.get(name, name),
            accept_new_options=True,
        )
        efforts = get_args(Effort)
        chosen["effort"] = st.selectbox("Claude's effort", efforts, efforts.index(saved.effort))
        chosen["require_notes"] = st.toggle(
            "Write no draft if the notes can't be searched", saved.require_notes
        )
        chosen["debug"] = st.toggle("Debug mode: show prompts, raw outputs and times", saved.debug)
        chosen["debug_tools"] = st.toggle(
            "Also show each search's input and output", saved.debug_tools
        )
        return chosen | _numbers(NUMBERS, saved)


def _rest_api(saved: Settings) -> dict[str, object]:
    configuration = session.desk().configuration
    st.markdown("Scripts and editors can use it at `/api`: [the routes](/api/docs).")
    with st.container(horizontal=True, vertical_alignment="center"):
        shown = st.toggle("Show the key")
        replacing = st.button("Replace the key", help="The old one stops working at once")
    with reported():
        key = configuration.api_key(replace=replacing)
        if shown or replacing:
            st.code(key.get_secret_value(), language=None)
    origins = st.text_input(
        "Other sites that may call it from a browser",
        ", ".join(saved.api_origins),
        placeholder="http://localhost:3000",
    )
    limit = {"api_rate_limit": ("Model requests a minute", 1, 1_000_000)}
    return _numbers(limit, saved) | {"api_origins": origins.replace(",", " ").split()}


def _posts_and_sending(saved: Settings) -> dict[str, object]:
    with st.expander("Posts and sending"):
        ahead = st.toggle("Draft the top five after each check", saved.draft_after_poll)
        return _numbers(POSTS_AND_SENDING, saved) | {"draft_after_poll": ahead}


def _numbers(fields: Mapping[str, tuple[str, float, float]], saved: Settings) -> dict[str, object]:
    return {
        name: st.number_input(label, least, most, type(least)(getattr(saved, name)))
        for name, (label, least, most) in fields.items()
    }
