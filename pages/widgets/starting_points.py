"""Other ways to start a draft: from a template, or against one part of the post's argument."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.editor import Edit, editor
from pages.widgets.plain import aside
from rejoinder.records.drafts import Steer
from rejoinder.records.opportunities import ArgumentPart, Opportunity
from rejoinder.shapes import new_id

PARTS: dict[ArgumentPart, str] = {
    "claim": "what they want believed",
    "grounds": "their reasons",
    "warrant": "what they assume",
    "backing": "their source",
    "rebuttal": "when it wouldn't hold",
}


def argument_view(post: Opportunity) -> None:
    background = session.desk().background
    if post.argument is None:
        if not jobs.follow("argument", post.id) and st.button("Set out the argument"):
            background.argument(post.id)
            st.rerun()
        return
    if not any(text for _, text in post.argument):
        aside("This post makes no argument.")
        return
    aside("As a model reads it. With no point or note to draw on, a draft asks about the part.")
    for part, meaning in PARTS.items():
        st.markdown(f"**{part.title()}** :gray[{meaning}]")
        if not (text := getattr(post.argument, part)):
            aside("None given.")
            continue
        st.text(text)
        if st.button(f"Draft against the {part}"):
            background.draft(post.id, Steer(part=part))
            st.rerun()


def template_picker(post: Opportunity) -> None:
    desk = session.desk()
    templates = {template.id: template for template in desk.templates.all(post.profile_id)}
    if templates:
        chosen = st.selectbox("Template", templates, format_func=lambda n: templates[n].name)
        st.text(text := templates[chosen].text)
        with st.container(horizontal=True, gap="xsmall"):
            if st.button("Draft in this shape"):
                desk.background.draft(post.id, Steer(template=text))
                st.rerun()
            if st.button("Fill it in myself"):
                desk.drafts.write(post.id, text)
                desk.background.forget("draft", post.id)
                st.rerun()
            if st.button("Delete", type="tertiary"):
                desk.templates.remove(post.profile_id, chosen)
                # Left in the box below, so that a slip can be saved again.
                st.session_state.setdefault("new-template", Edit(new_id(), "", []))
                if not st.session_state["new-template"].text:
                    st.session_state["new-template"] = Edit(new_id(), text, [])
                st.rerun()
    _new_template(post.profile_id)


def _new_template(profile_id: str) -> None:
    typed: Edit = st.session_state.setdefault("new-template", Edit(new_id(), "", []))
    editor(
        "A new template, with {placeholders}",
        typed.text,
        key="new-template-text",
        document=typed.document,
        save=lambda edit: st.session_state.update({"new-template": edit}),
        placeholder="Thanks for the report. {What happens next}.",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Its name", key=f"template-name-{typed.document}")
        if st.button("Save template"):
            session.desk().templates.add(profile_id, name, typed.text)
            del st.session_state["new-template"]
            st.rerun()
