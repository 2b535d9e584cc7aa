"""Choosing the model, and giving its key."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside
from rejoinder.models.embedded.catalogue import DEFAULT, LIGHTER
from rejoinder.models.prices import PRICES
from rejoinder.settings import (
    DEFAULT_CLAUDE_MODEL,
    SecretName,
    Settings,
)

KINDS = {
    "": "Automatic: Claude if there is a key, else the embedded model",
    "claude": "Claude: the post and your notes go to Anthropic",
    "local": "Embedded: runs on this computer, with no key",
    "server": "A server that I run, such as Ollama or llama.cpp",
}
WHAT_LEAVES = (
    "With a key, each draft sends Anthropic the post with its thread and pictures, your voice and "
    "principles, and your notes: all of them if they are under about 13,000 words, or else the 20 "
    "passages that fit best. Excluded and private notes never go."
)
EMBEDDED = {
    "local": f"{DEFAULT.title}: {DEFAULT.ready_gb} GB, needs {DEFAULT.memory_gb} GB of memory",
    f"local:{LIGHTER.repository}": f"{LIGHTER.title}: {LIGHTER.ready_gb} GB, for slower machines",
    "other": "Another GGUF file, on the hub or on this computer",
}


def choose_model(saved: Settings, secrets: dict[SecretName, str]) -> dict[str, object]:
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
        chosen["server_small"] = st.toggle(
            "It is a small model, of under about 7 billion parameters", saved.server_small
        )
        aside("The server gets each post with its pictures, and as much of your notes as fits.")
        secrets["server_api_key"] = _key("server_api_key", "The server's key, if it has one")
    elif kind == "claude":
        names = list(dict.fromkeys([name or DEFAULT_CLAUDE_MODEL, *PRICES]))
        chosen["model"] = st.selectbox("Claude model", names, accept_new_options=True)
    if kind in ("", "claude"):
        secrets["anthropic_api_key"] = _key("anthropic_api_key", "Claude API key")
        aside(WHAT_LEAVES)
        chosen["anthropic_workspace"] = st.text_input(
            "Workspace id, only for a key that spans workspaces",
            saved.anthropic_workspace,
            placeholder="wrkspc_…",
        )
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
