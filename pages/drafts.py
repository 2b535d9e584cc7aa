"""The post beside its reply."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.download import offer_download
from pages.widgets.editor import Edit, editor
from pages.widgets.plain import aside, notice, reported, short_path, show_diff
from pages.widgets.posts import point_box, show_post
from rejoinder import diff
from rejoinder.platforms import platform_named
from rejoinder.records.drafts import Draft
from rejoinder.records.opportunities import Opportunity
from rejoinder.text.limits import MAX_CHARACTERS

POSTS_LISTED = 50


def show() -> None:
    st.title("Drafts")
    post = _chosen_post()
    if post is None:
        aside("No post is waiting for a reply.")
        session.link_to("opportunities", "Paste a post to answer")
        return
    left, right = st.columns([2, 3], gap="large")
    with left:
        with st.container(border=True):
            show_post(post)
        point_box(post)
    with right:
        draft = None if jobs.follow("draft", post.id) else _reply(post)
        offer_download()
    if draft and draft.metadata.model:
        with left:
            _evidence(draft)


def _chosen_post() -> Opportunity | None:
    desk, profile_id = session.desk(), session.profile().id
    posts = {post.id: post for post in desk.inbox.newest(profile_id, limit=POSTS_LISTED)}
    remembered = f"open-post-{profile_id}"
    wanted = st.session_state.get(remembered)
    if linked := st.query_params.get("post"):
        with reported():
            posts[linked] = desk.inbox.get(linked)
            wanted = linked
    if wanted not in posts:
        latest = desk.drafts.latest_open(profile_id)
        wanted = latest.opportunity_id if latest else None
    if not posts:
        return None
    labels = {
        post.id: f"{number}. {' '.join(post.text.split())[:110]}"
        for number, post in enumerate(posts.values(), 1)
    }
    chosen = st.selectbox(
        "Post",
        labels,
        index=list(labels).index(wanted) if wanted in labels else 0,
        format_func=labels.__getitem__,
        label_visibility="collapsed",
    )
    st.session_state[remembered] = st.query_params["post"] = chosen
    if wanted in labels and chosen != wanted:
        st.rerun()
    return posts[chosen]


def _reply(post: Opportunity) -> Draft | None:
    desk = session.desk()
    draft = _chosen_version(post)
    if draft:
        _editor(post, draft)
    with st.container(horizontal=True):
        label = "Regenerate" if draft and draft.metadata.model else "Draft a reply"
        if st.button(label, icon=":material/autorenew:"):
            desk.background.draft(post.id)
            st.rerun()
        if st.button("Write it myself", icon=":material/edit:"):
            desk.drafts.write(post.id)
            desk.background.forget("draft", post.id)
            st.rerun()
        if draft and draft.status == "draft" and st.button("Dismiss", icon=":material/close:"):
            desk.drafts.dismiss(draft.id)
            st.rerun()
    if draft:
        _changes(draft)
        _provenance(draft)
    return draft


def _chosen_version(post: Opportunity) -> Draft | None:
    versions = session.desk().drafts.versions(post.id)
    # A place of its own, so that the editor below keeps its place, and so its focus.
    with st.container():
        if len(versions) < 2:
            return next(iter(versions), None)
        number = st.segmented_control(
            "Version",
            [draft.version for draft in versions],
            default=len(versions),
            required=True,
            key=f"version-{post.id}-{len(versions)}",  # a new version is shown at once
        )
    return versions[number - 1]


def _editor(post: Opportunity, draft: Draft) -> None:
    def save(edit: Edit) -> None:
        saved = session.desk().drafts.edit_or_branch(edit.document, edit.text, seen=edit.seen)
        if saved.id != edit.document:
            st.session_state["branched_draft"] = saved.id

    platform = platform_named(post.platform)
    editor(
        "Reply",
        draft.text,
        key=f"reply-{post.id}",
        document=draft.id,
        save=save,
        placeholder="Write your reply",
        counter=f"{platform.count(draft.text):,} of {platform.limit:,}",
        copy_button=True,
        read_only=draft.status != "draft",
    )
    if draft.status != "draft":
        notice(f"This version is {draft.status}.")
        return
    if st.session_state.get("branched_draft") == draft.id:
        notice("The draft had changed in another tab, so your text became this new version.")
    for violation in draft.metadata.violations:
        words = draft.text[violation.start : violation.end]
        notice(f"“{words[:120]}{'…' * (len(words) > 120)}”\n{violation.message}", "warning")
    for remark in draft.metadata.remarks:
        notice(remark)


def _changes(draft: Draft) -> None:
    if draft.first_output is None:
        return
    st.subheader("Changes since the model's first output", anchor=False)
    if draft.first_output == draft.text:
        aside("None.")
    else:
        show_diff(diff(draft.first_output[:MAX_CHARACTERS], draft.text))


def _provenance(draft: Draft) -> None:
    metadata = draft.metadata
    if not metadata.model:
        aside("Written by you, with no model.")
        return
    cost = (
        "cost unknown"
        if metadata.cost is None
        else f"${metadata.cost:.4f}"
        if metadata.cost
        else "no cost"
    )
    aside(
        f"Written by {metadata.model} in {metadata.generation_time_ms / 1000:.1f} s, {cost}. "
        f"Read as: {metadata.intent}, about {metadata.main_topic}."
    )


def _evidence(draft: Draft) -> None:
    st.subheader("Evidence", anchor=False)
    metadata = draft.metadata
    if metadata.point:
        with st.container(border=True):
            st.text(metadata.point)
            aside("Your point")
    for citation in metadata.citations:
        with st.container(border=True):
            st.text(citation.text)
            aside(f"{short_path(citation.source)} · relevance {citation.score:.2f}")
    if not metadata.point and not metadata.citations:
        aside("None of your notes was used.")
