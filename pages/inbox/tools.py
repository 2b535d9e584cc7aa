"""The dialogs behind the inbox's menu."""

from functools import partial
from typing import NoReturn

import streamlit as st

from pages.widgets import jobs, place, sending, session
from pages.widgets.editors import Edit, editor
from pages.widgets.layout import close_dialog
from pages.widgets.place import Done
from pages.widgets.plain import aside, reported, show_diff
from pages.widgets.rewriting import ask_for_rewrite, summary
from rejoinder import diff, tasks
from rejoinder.drafting.drafts import MAX_REASON
from rejoinder.schema import new_id
from rejoinder.store.drafts import DraftOptions
from rejoinder.store.posts import ArgumentPart, Opportunity
from rejoinder.text.input import MAX_CHARACTERS


def _close() -> NoReturn:
    close_dialog()
    st.rerun()


@st.dialog("Side by side", width="large", on_dismiss=close_dialog)
@reported()
def compare(draft_id: str) -> None:
    draft = session.desk().drafts.get(draft_id)
    versions = session.desk().drafts.versions(draft.opportunity_id)
    texts = {f"Version {each.version}": each.text for each in versions}
    if draft.first_output is not None:
        texts = {"The model's first output": draft.first_output[:MAX_CHARACTERS], **texts}
    names = list(texts)
    own = names.index(f"Version {draft.version}")
    unchanged = draft.first_output in (None, draft.text) and len(versions) > 1
    left, right = st.columns(2, gap="medium")
    before = (own - 1 if draft.version > 1 else own + 1) if unchanged else 0
    old = left.selectbox("From", names, before, key=f"compare-from-{draft.id}")
    new = right.selectbox("To", names, own, key=f"compare-to-{draft.id}")
    changes = diff(texts[old], texts[new])
    with left:
        show_diff(changes, only="del")
    with right:
        show_diff(changes, only="ins")
    if not changes.changes:
        aside("No difference.")


@st.dialog("Versions", width="medium", on_dismiss=close_dialog)
@reported()
def versions(draft_id: str) -> None:
    drafts = session.desk().drafts
    for each in reversed(drafts.versions(drafts.get(draft_id).opportunity_id)):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap="xxsmall"):
                by, angle = each.metadata.model or "you", each.metadata.steer.angle
                status = each.status if each.status != "draft" else ""
                aside(" · ".join(filter(None, (f"Version {each.version}, by {by}", angle, status))))
                st.text(each.text)
            if st.button("Use this", key=f"use-{each.id}", disabled=each.id == draft_id):
                drafts.choose(each.id)
                _close()


@st.dialog("Suggest changes", width="medium", on_dismiss=close_dialog)
@reported()
def rewrite(draft_id: str) -> None:
    desk, here = session.desk(), place.here()
    if wish := ask_for_rewrite():
        tasks.suggest.submit(desk, draft_id, wish)
        _close()
    if past := desk.suggestions.of_draft(draft_id):
        labels = {"": "None"} | {each.id: summary(each) for each in past}
        shown = here.suggestion_for(desk.drafts.get(draft_id))
        at = list(labels).index(shown.id if shown else "")
        chosen = st.selectbox("Suggestion shown", labels, at, format_func=labels.__getitem__)
        if chosen != list(labels)[at]:
            here.suggestions[draft_id, len(past)] = chosen
            _close()


@st.dialog("Delete the reply?", on_dismiss=close_dialog)
@reported()
def retract(draft_id: str) -> None:
    aside("It is removed from the platform. Its text stays here as a draft.")
    if st.button("Yes, delete it", type="primary"):
        session.desk().outbox.retract(draft_id)
        _close()


PARTS: dict[ArgumentPart, str] = {
    "claim": "what they want believed",
    "grounds": "their reasons",
    "warrant": "what they assume",
    "backing": "their source",
    "rebuttal": "when it wouldn't hold",
}


@st.dialog("The post's argument", width="medium", on_dismiss=close_dialog)
@reported()
def argument(post_id: str) -> None:
    desk = session.desk()
    post = desk.inbox.get(post_id)
    if post.argument is None:
        if not jobs.follow("argument", post.id) and st.button("Set out the argument"):
            tasks.argument.submit(desk, post.id)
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
            tasks.draft.submit(desk, post.id, DraftOptions(part=part))
            _close()


@st.dialog("Templates", width="medium", on_dismiss=close_dialog)
@reported()
def templates(post: Opportunity) -> None:
    with st.container():  # even when empty, so that the boxes below keep their place
        _saved_templates(post)
    _new_template(post.profile_id)


def _saved_templates(post: Opportunity) -> None:
    desk = session.desk()
    templates = {template.id: template for template in desk.templates.all(post.profile_id)}
    if templates:
        chosen = st.selectbox("Template", templates, format_func=lambda n: templates[n].name)
        st.text(text := templates[chosen].text)
        with st.container(horizontal=True, gap="xsmall"):
            if st.button("Draft in this shape"):
                tasks.draft.submit(desk, post.id, DraftOptions(template=text))
                _close()
            if st.button("Fill it in myself"):
                desk.drafts.write(post.id, text)
                desk.jobs.forget("draft", post.id)
                _close()
            if st.button("Delete", type="tertiary"):
                desk.templates.remove(post.profile_id, chosen)
                # Left in the box below, so that a slip can be saved again.
                st.session_state.setdefault("new-template", Edit(new_id(), "", []))
                if not st.session_state["new-template"].text:
                    st.session_state["new-template"] = Edit(new_id(), text, [])
                st.rerun()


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


REASONS = ("Wrong facts", "Misses the point", "Not my voice", "Too long", "No reply needed")


@st.dialog("Dismiss this draft", on_dismiss=close_dialog)
def reject(draft_id: str) -> None:
    desk = session.desk()
    with st.form("dismissal", border=False), reported():
        picked = st.pills("Why? (optional)", REASONS)
        typed = st.text_input("Or in your own words", max_chars=MAX_REASON // 2)
        with st.container(horizontal=True):
            version = st.form_submit_button("Dismiss the draft", type="primary", shortcut="Enter")
            post = st.form_submit_button("Dismiss the post too", shortcut="Shift+Enter")
        reason = ": ".join(filter(None, (picked, typed.strip())))
        if post:
            post_id = desk.drafts.get(draft_id).opportunity_id
            sending.dismiss(place.here(), [post_id], draft_id, reason)
        elif version:
            post_id = desk.drafts.dismiss(draft_id, reason).opportunity_id
            done = Done("Dismissed the draft.", post_id, partial(desk.drafts.restore, draft_id))
            place.here().history.append(done)
        if version or post:
            _close()


ON_A_DRAFT = {each.__name__: each for each in (compare, versions, rewrite, retract, reject)}
