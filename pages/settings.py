"""The model, its key, a test of both, and the rest of the settings."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.download import offer_download
from pages.widgets.plain import notice, reported
from pages.widgets.settings.model import choose_model
from pages.widgets.settings.sections import folded_sections, forget_test, forget_unsaved
from pages.widgets.sources import offer_rebuild
from rejoinder.errors import InvalidInput
from rejoinder.settings import SECRET_VARIABLES, SecretName, Settings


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
                    desk.background.test_models(saved_keys=not typed.isdisjoint(variables))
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
