"""Choosing a prompt, a version and a model."""

import streamlit as st

from pages.widgets import session
from rejoinder.prompts import Version
from rejoinder.prompts.prompt import built_in, name_for
from rejoinder.prompts.versions import NAMES


def prompt_title(name: str) -> str:
    prompt = built_in(name)
    return (
        f"{prompt.purpose.title()}, for {'small models' if prompt.for_small_models else 'Claude'}"
    )


def choose_prompt(key: str) -> str:
    drafts_with = name_for("drafting", small_model=session.desk().models.drafting().small)
    return st.selectbox(
        "Prompt",
        NAMES,
        NAMES.index(drafts_with),
        prompt_title,
        key=key,
        persist_state="session",
        help="Small models are the embedded one and those on your own server.",
    )


def version_title(version: Version) -> str:
    active = session.desk().prompts.in_use(version.name).id == version.id
    return version.title + " (active)" * active + f": {version.note}" * bool(version.note)


def models_for(name: str) -> list[str]:
    """Those that can be called, with one that would really use the prompt first."""
    desk, prompt = session.desk(), built_in(name)
    names = (desk.lab.experiments.model_for(prompt), *desk.models.choices())
    models = {model.name: model for model in map(desk.models.named, names)}
    return sorted(models, key=lambda each: models[each].small != prompt.for_small_models)
