"""The model, its key, a test of both, and the rest of the settings."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from pages.notes.sources import offer_rebuild
from pages.widgets import jobs, session
from pages.widgets.jobs import offer_download
from pages.widgets.layout import folded
from pages.widgets.plain import aside, notice, reported
from rejoinder import tasks
from rejoinder.backup.archive import usual_name
from rejoinder.errors import InvalidInput
from rejoinder.llm.spending import PRICES
from rejoinder.llm.weights import DEFAULT, LIGHTER
from rejoinder.notes.exclusions import resolved
from rejoinder.settings import (
    DEFAULT_CLAUDE_MODEL,
    DEFAULT_EMBEDDING_MODEL,
    SECRET_VARIABLES,
    SecretName,
    Section,
    Settings,
)


def show() -> None:
    st.title("Settings")
    desk = session.desk()
    saved = desk.configuration.load()
    if variables := desk.configuration.set_by_variable():
        notice(f"These variables are set, and win over this page: {', '.join(variables)}.")
    with st.container(width=760):
        secrets: dict[SecretName, str] = {}
        chosen = choose_model(saved, secrets)
        with st.container(horizontal=True):
            save = st.button("Save", type="primary", on_click=forget_test)
            test = st.button(
                "Save and test", help="Makes one short call to each model", on_click=forget_test
            )
        with st.container():
            jobs.follow("test", show_result=True)
        problem = st.container()
        changed, save_below = folded_sections(saved)
        if save or test or save_below:
            with st.bottom if save_below else problem, reported():
                _save(saved, chosen | changed, secrets)
                if test:
                    typed = {SECRET_VARIABLES[name] for name in secrets if secrets[name].strip()}
                    (tasks.test if typed.isdisjoint(variables) else tasks.test_saved_keys).submit(
                        desk
                    )
                st.toast("Saved")
                st.rerun()
        if not jobs.follow("sync", session.profile().id):
            offer_rebuild(session.profile().id)
        offer_download(with_alternatives=False)


def _save(saved: Settings, chosen: dict[str, object], secrets: dict[SecretName, str]) -> None:
    desk = session.desk()
    if chosen["model"] in ("local:", "server:"):
        raise InvalidInput("The model has no name yet.", "Fill it in, and save again.")
    for setting in ("model", "analysis_model"):
        desk.models.verify(str(chosen.get(setting, "")))
    if isinstance(origins := chosen.get("api_origins"), str):
        chosen["api_origins"] = origins.replace(",", " ").split()
    # Only what was changed, so that a variable's value is never written into the file.
    desk.configuration.save(**{k: v for k, v in chosen.items() if v != getattr(saved, k)})
    for name, value in secrets.items():
        if value.strip():
            desk.configuration.save_secret(name, value)
    st.session_state["saves"] = st.session_state.get("saves", 0) + 1
    forget_unsaved()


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


EMBEDDING_MODELS = {
    DEFAULT_EMBEDDING_MODEL: "English: e5-small with MiniLM-L12",
    "Xenova/all-MiniLM-L6-v2": "English, faster and less accurate: MiniLM-L6",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "Fifty languages",
}
SECTIONS: dict[Section, str] = {
    "posts": "Posts and sending",
    "spending": "Spending and targets",
    "roundtables": "Roundtables",
    "rest": "REST API",
    "data": "Your data",
    "advanced": "Advanced",
}
UNSAVED = "unsaved-settings"
SMALLEST_STEP = 0.01  # for a setting that must be above 0


def folded_sections(saved: Settings) -> tuple[dict[str, object], bool]:
    """What was changed in them, folded again or not, and whether to save it."""
    for section, label in SECTIONS.items():
        folded(label, partial(_section, section), saved)
    changed = dict(st.session_state.get(UNSAVED, {}))
    save = changed and st.bottom.button("Save the changes", type="primary", on_click=forget_test)
    return changed, bool(save)


def forget_test() -> None:
    """Its result is about the settings as they were."""
    session.desk().jobs.forget("test")


def forget_unsaved() -> None:
    st.session_state.pop(UNSAVED, None)


def _bound(saved: Settings, name: str, shown: Callable[[Any], Any] = lambda v: v) -> dict[str, Any]:
    """Arguments for a widget that shows the unsaved value, or else the stored one."""
    unsaved, key = st.session_state.setdefault(UNSAVED, {}), f"setting-{name}"
    st.session_state[key] = unsaved.get(name, shown(getattr(saved, name)))
    return {"key": key, "on_change": lambda: unsaved.update({name: st.session_state[key]})}


def _section(section: Section, saved: Settings) -> None:
    """Each field that names the section, by its own type and range."""
    if section == "rest":
        _rest_api(saved)
    elif section == "data":
        export()
    elif section == "advanced":
        _helper_models(saved)
    for name, field in Settings.model_json_schema()["properties"].items():
        if field.get("section") != section:
            continue
        if field["type"] == "boolean":
            st.toggle(field["title"], **_bound(saved, name))
        elif "enum" in field:
            st.selectbox(field["title"], field["enum"], **_bound(saved, name))
        else:
            kind = int if field["type"] == "integer" else float
            least = field.get("minimum", min(SMALLEST_STEP, getattr(saved, name)))
            bounds = kind(least), kind(field["maximum"])
            st.number_input(field["title"], *bounds, **_bound(saved, name, kind))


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


def _helper_models(saved: Settings) -> None:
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


def export() -> None:
    desk = session.desk()
    aside(
        f"It is in {desk.home}. An export has all of it but your keys and passwords, for every "
        "profile. To read one back, run `rejoinder import FILE` on an empty data folder."
    )
    with st.form("export", border=False), reported():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            path = st.text_input("Export to", str(Path.home() / usual_name()))
            asked = st.form_submit_button("Export")
        if asked:
            with st.spinner("Exporting"):
                done = desk.archive.export(resolved(path))
            notice(f"Exported to {done.file}. {done.summary}", "success")
