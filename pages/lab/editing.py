"""The prompt editor: its versions, an edit's exact request, and a try on the pinned posts."""

from functools import partial

import streamlit as st

from pages.lab.widgets import choose_prompt, models_for, show_grid, version_title
from pages.widgets import jobs, session
from pages.widgets.editors import Edit, ace
from pages.widgets.layout import close_dialog, open_dialog
from pages.widgets.plain import aside, excerpt, notice, reported, show_diff, show_table
from pages.widgets.traces import show_request
from rejoinder import RejoinderError, tasks
from rejoinder.lab.sets import PINS
from rejoinder.llm.prompt_editing import LAYERS, variables_in
from rejoinder.llm.prompt_versions import MAX_NOTE, Version, differences
from rejoinder.llm.prompts import Prompt
from rejoinder.store.runs import Case


def edit_prompts(profile_id: str) -> None:
    desk = session.desk()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = choose_prompt("edited-prompt")
        versions = {each.id: each for each in desk.prompts.all(name)}
        key = f"version-{name}"
        if saved := st.session_state.pop("saved-version", None):
            st.session_state[key] = saved
        st.session_state.setdefault(key, desk.prompts.in_use(name).id)
        titles = {each.id: version_title(each) for each in versions.values()}
        version = versions[
            st.selectbox(
                "Version", titles, format_func=titles.__getitem__, key=key, persist_state="session"
            )
        ]
        _switching(version)
    with st.container():
        if split := desk.prompts.split_of(name):
            rival = desk.prompts.get(split.rival or "").title
            notice(
                f"A split is on: {rival} drafts for {split.share:.0%} of posts. Telemetry reads it."
            )
        _history(version)
    layer = st.pills(
        "Layer",
        LAYERS,
        default="role",
        required=True,
        format_func=_label,
        key="layer",
        wrap=True,
        persist_state="session",
    )
    left, right = st.columns([3, 2], gap="medium")
    with left:
        prompt = _editor(version, layer)
    with right, reported():
        if prompt:
            preview(profile_id, prompt)
    with reported():
        try_out(profile_id, version, prompt)


def _switching(version: Version) -> None:
    prompts = session.desk().prompts
    active, split = prompts.in_use(version.name), prompts.split_of(version.name)
    if version.id != active.id and st.button("Activate", type="primary"):
        prompts.activate(version.id)
        st.toast("It applies from the next draft.")
        st.rerun()
    previous = prompts.previous(version.name)
    if previous and st.button(f"Roll back to {previous.title}"):
        st.session_state["saved-version"] = prompts.roll_back(version.name).id
        st.rerun()
    if split and st.button("End the split"):
        prompts.activate(active.id)
        st.rerun()
    if not split and version.id != active.id and version.prompt.purpose == "drafting":
        with st.popover("A/B split"):
            share = st.slider("Per cent of posts for this version", 10, 90, 50, 10)
            if st.button("Start the split"):
                prompts.split(version.id, share / 100)
                st.rerun()


def _history(version: Version) -> None:
    if version.parent:
        parent = session.desk().prompts.get(version.parent)
        with st.expander(f"What {version.title} changed from {parent.title}"):
            aside(f"Saved {version.created_at.astimezone():%d %b %Y, %H:%M}. {version.note}")
            show_changes(parent.prompt, version.prompt)


def show_changes(old: Prompt, new: Prompt) -> None:
    for layer, diff in differences(old, new).items():
        st.markdown(f"**{_label(layer)}**")
        show_diff(diff)


def _editor(version: Version, layer: str) -> Prompt | None:
    """The edited prompt, if it is a valid one."""
    workbench = session.desk().lab.workbench
    aside(LAYERS[layer])
    ace(
        workbench.texts(version.id)[layer],
        key="prompt-editor",
        document=f"{version.id}/{layer}",
        save=_keep,
        language="toml" if layer == "examples" else "django",
        height=340,
        lines=True,
    )
    prompt, changed = None, workbench.changed(version.id)
    with st.container():
        try:
            prompt = workbench.edited(version.id)
        except RejoinderError as error:
            notice(str(error), "error")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Save as a new version", type="primary", disabled=not (prompt and changed)):
            open_dialog("Lab", partial(_saving, version))
        with st.popover("Discard", disabled=not changed):
            if st.button("Discard the edit"):
                workbench.discard(version.id)
                st.rerun()
        if changed:
            aside(f"Edited, and kept until you save or discard: {', '.join(changed)}.")
    if layer != "max_tokens":
        variables = variables_in(version.prompt.purpose, layer)
        rows = {f"{{{{ {name} }}}}": [each.meaning] for name, each in variables.items()}
        with st.expander(f"Variables in this layer ({len(rows)})", expanded=len(rows) < 9):
            show_table("Variables", (), rows)
    return prompt


@st.dialog("Save as a new version", width="medium", on_dismiss=close_dialog)
def _saving(version: Version) -> None:
    workbench = session.desk().lab.workbench
    with reported():
        show_changes(version.prompt, workbench.edited(version.id))
        with st.form("saving", border=False):
            note = st.text_input("What did you change, and why?", max_chars=MAX_NOTE)
            if st.form_submit_button("Save", type="primary"):
                st.session_state["saved-version"] = workbench.save(version.id, note).id
                st.toast("Saved. Compare it under Experiments, or activate it.")
                close_dialog()
                st.rerun()


def _keep(edit: Edit) -> None:
    version_id, _, layer = edit.document.rpartition("/")
    session.desk().lab.workbench.type(version_id, layer, edit.text)


def _label(layer: str) -> str:
    return layer.replace("_", " ").capitalize()


RECENT = 20


def preview(profile_id: str, prompt: Prompt) -> None:
    lab, cases = session.desk().lab, _posts(profile_id)
    case = cases[st.selectbox("Preview the request for", cases, format_func=excerpt)]
    if prompt.purpose == "drafting" and not (case.grounds or case.post.analysis):
        aside("This post is taken for a question until Try has analysed it.")
    with st.container(height=470):
        show_request(lab.workbench.preview(prompt, case, models_for(prompt.name)[0]))


def try_out(profile_id: str, version: Version, prompt: Prompt | None) -> None:
    desk = session.desk()
    lab, last = desk.lab, desk.lab.workbench.last_try(profile_id, version.name)
    st.subheader("Try it on the pinned posts", anchor=False)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        model = st.selectbox("Model", models_for(version.name), accept_new_options=True, width=320)
        trying = st.button("Try", disabled=not prompt)
        if (pins := st.popover("Pinned posts", key="pinned", on_change="rerun")).open:
            with pins:
                _pin(profile_id)
    if trying:
        if last and (job := desk.jobs.current("experiment", last.id)):
            desk.jobs.cancel(job)
        planned = lab.workbench.plan_try(profile_id, version.id, model)
        tasks.experiment.submit(desk, lab.experiments.start(planned).id)
        st.rerun()
    if not last:
        aside("Try runs the text above without saving it, beside the active version's outputs.")
    elif not jobs.follow("experiment", last.id):
        if last.arms[-1].prompt != prompt:
            notice("These outputs are not from the text above. Press Try again.")
        show_grid(lab.experiments.results(last.id), "try")


def _posts(profile_id: str) -> dict[str, Case]:
    """By text, the pinned ones first."""
    sets, cases = session.desk().lab.sets, dict[str, Case]()
    for case in (*sets.pinned(profile_id), *sets.recent(profile_id, RECENT)):
        cases.setdefault(case.post.text, case)
    return cases


def _pin(profile_id: str) -> None:
    sets, cases = session.desk().lab.sets, _posts(profile_id)
    for each in sets.all(profile_id):
        cases = cases | {c.post.text: c for c in sets.cases(each.id, RECENT)} | cases
    pinned = [case.post.text for case in sets.pinned(profile_id)]
    with st.form("pins", border=False, width=520), reported():
        chosen = st.multiselect(
            f"Up to {PINS}, from your latest posts and your test sets",
            cases,
            pinned,
            excerpt,
            max_selections=PINS,
        )
        if st.form_submit_button("Pin these"):
            sets.pin(profile_id, [cases[text] for text in chosen])
            st.rerun()
