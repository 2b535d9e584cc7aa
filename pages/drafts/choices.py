"""Moving from post to post, and choosing among a post's drafts and ways to start one."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.editors import Edit, editor
from pages.widgets.layout import close_dialog
from pages.widgets.plain import aside, reported, show_diff
from rejoinder import diff, tasks
from rejoinder.drafting.drafts import MAX_REASON, wanted_version
from rejoinder.drafting.pipeline import ANGLES
from rejoinder.schema import new_id
from rejoinder.store.drafts import Draft, DraftOptions
from rejoinder.store.posts import UNDER_WAY, ArgumentPart, Opportunity
from rejoinder.text.input import MAX_CHARACTERS

POSTS_LISTED = 40
KEYS = """
| Keys | Action |
|---|---|
| `J`, `K` | Next post, previous post |
| `G`, `V`, `W`, `D` | Regenerate, three variants, write it myself, dismiss |
| `S` then `Enter`, `Z` | Send and next, undo sending |
| `L` | Like and next |
| `E`, `Esc` | Enter the reply, leave it |
| `C`, or `Ctrl+Enter` in the reply | Copy |
| `F`, `I` | Fix or ignore the first violation |
| `1` to `4` | Improve, grammar, simplify, expand |
| `A`, `R`, `Shift+A` | Accept a change, reject it, accept all |
| `N`, `P` | Next change, previous change |
| `U`, `Shift+U` | Undo, redo |
"""


def choose_post() -> Opportunity | None:
    desk, profile_id = session.desk(), session.profile().id
    sending = {
        d.opportunity_id for d in desk.outbox.unacknowledged(profile_id) if d.status in UNDER_WAY
    }
    ranked = desk.inbox.find(profile_id, limit=POSTS_LISTED).posts
    posts = {post.id: post for post, _, _ in ranked if post.id not in sending}
    remembered = f"open-post-{profile_id}"
    wanted = st.session_state.get(remembered)
    if st.session_state.pop("dismissed_post", None):
        wanted = st.session_state.get("post_after")
        st.query_params.pop("post", None)
    if linked := st.query_params.get("post"):
        with reported():
            posts[linked] = desk.inbox.get(linked)
            wanted = linked
    if not posts:
        return None
    ids = list(posts)
    shown = ids.index(wanted) if wanted in posts else 0
    chosen = _picker(posts, shown)
    st.session_state[remembered] = st.query_params["post"] = ids[chosen]
    st.session_state["post_after"] = ids[(chosen + 1) % len(ids)]
    if chosen != shown:
        st.rerun()
    return posts[ids[chosen]]


def _picker(posts: dict[str, Opportunity], shown: int) -> int:
    labels = [
        f"{n}. {' '.join(post.text.split())[:110]}" for n, post in enumerate(posts.values(), 1)
    ]
    with st.container(horizontal=True, gap="xsmall"):
        label = st.selectbox("Post", labels, shown, label_visibility="collapsed")
        back = st.button("Previous", shortcut="K", disabled=shown == 0)
        forward = st.button("Next", shortcut="J", disabled=shown == len(labels) - 1)
        if (keys := st.popover("Keys", key="keys", on_change="rerun")).open:
            keys.markdown(KEYS)
        if shown + 1 == len(labels) >= POSTS_LISTED:
            aside(f"This list has the best {POSTS_LISTED}. Any others are in Opportunities.")
    return min(max(labels.index(label) + forward - back, 0), len(labels) - 1)


def choose_version(versions: list[Draft]) -> Draft | None:
    # A place of its own, so that the editor below keeps its place, and so its focus.
    with st.container():
        if len(versions) < 2:
            return next(iter(versions), None)
        key = f"version-{versions[0].opportunity_id}-{len(versions)}"  # a new one gets a new choice
        st.session_state.setdefault(key, wanted_version(versions).version)
        number = st.segmented_control(
            "Version",
            [draft.version for draft in versions],
            required=True,
            key=key,
            persist_state="session",
            on_change=lambda: _choose(versions[st.session_state[key] - 1]),
        )
        chosen = versions[(number or len(versions)) - 1]
        _variants(chosen, versions, key)
    return chosen


def _choose(draft: Draft, state: dict[str, object] | None = None) -> None:
    st.session_state.update(state or {})
    with reported():
        session.desk().drafts.choose(draft.id)


def _variants(chosen: Draft, versions: list[Draft], key: str) -> None:
    if not (variant_set := chosen.metadata.steer.variant_set):
        return
    # An edit that was kept as a new version stands in for the variant that it came from.
    by_angle = {
        draft.metadata.steer.angle: draft
        for draft in (*versions, chosen)
        if draft.metadata.steer.variant_set == variant_set
    }
    unfolded = f"variants-{variant_set}"
    with st.expander("Variants", expanded=True, key=unfolded, on_change="rerun"):
        columns = st.columns(len(by_angle), gap="small")
        for column, draft in zip(columns, by_angle.values(), strict=True):
            with column:
                _variant(draft)
                st.button(
                    "Use this",
                    key=f"use-{draft.id}",
                    type="primary" if draft.id == chosen.id else "secondary",
                    on_click=_choose,
                    args=(draft, {key: draft.version, unfolded: False}),
                )
        if len(by_angle) < len(ANGLES):
            aside(f"Only {len(by_angle)} of {len(ANGLES)} came out different and fit to show.")


def _variant(draft: Draft) -> None:
    metadata = draft.metadata
    # Without evidence there is nothing to be brief about, or to explain.
    angle = metadata.steer.angle if metadata.point or metadata.drawn_from_notes else None
    st.markdown(f"**{draft.version}. {(angle or 'variant').title()}**")
    st.text(draft.text)
    length = session.desk().drafts.platform(draft.opportunity_id).count(draft.text)
    faults = f", {len(metadata.violations)} to check" if metadata.violations else ""
    aside(f"{length:,} characters{faults}" if draft.status == "draft" else draft.status.title())


def compare(draft: Draft, versions: list[Draft]) -> None:
    texts = {f"Version {each.version}": each.text for each in versions}
    if draft.first_output is not None:
        texts = {"The model's first output": draft.first_output[:MAX_CHARACTERS], **texts}
    if len(versions) < 2 and len(set(texts.values())) < 2:
        return
    st.subheader("Compare", anchor=False)
    names = list(texts)
    own = names.index(f"Version {draft.version}")
    with st.container(horizontal=True):
        start = 0 if draft.first_output is not None else abs(own - 1)
        old = st.selectbox("From", names, start, key=f"compare-from-{draft.id}")
        new = st.selectbox("To", names, own, key=f"compare-to-{draft.id}")
    if texts[old] == texts[new]:
        aside("No difference.")
    else:
        show_diff(diff(texts[old], texts[new]))


PARTS: dict[ArgumentPart, str] = {
    "claim": "what they want believed",
    "grounds": "their reasons",
    "warrant": "what they assume",
    "backing": "their source",
    "rebuttal": "when it wouldn't hold",
}


def argument_view(post: Opportunity) -> None:
    desk = session.desk()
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
            st.rerun()


def template_picker(post: Opportunity) -> None:
    desk = session.desk()
    templates = {template.id: template for template in desk.templates.all(post.profile_id)}
    if templates:
        chosen = st.selectbox("Template", templates, format_func=lambda n: templates[n].name)
        st.text(text := templates[chosen].text)
        with st.container(horizontal=True, gap="xsmall"):
            if st.button("Draft in this shape"):
                tasks.draft.submit(desk, post.id, DraftOptions(template=text))
                st.rerun()
            if st.button("Fill it in myself"):
                desk.drafts.write(post.id, text)
                desk.jobs.forget("draft", post.id)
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


REASONS = ("Wrong facts", "Misses the point", "Not my voice", "Too long", "No reply needed")


@st.dialog("Dismiss this draft", on_dismiss=close_dialog)
def ask_why(draft: Draft) -> None:
    desk = session.desk()
    with st.form("dismissal", border=False), reported():
        picked = st.pills("Why? (optional)", REASONS)
        typed = st.text_input("Or in your own words", max_chars=MAX_REASON // 2)
        with st.container(horizontal=True):
            version = st.form_submit_button("Dismiss the draft", type="primary", shortcut="Enter")
            post = st.form_submit_button("Dismiss the post too", shortcut="Shift+Enter")
        if version or post:
            desk.drafts.dismiss(draft.id, ": ".join(filter(None, (picked, typed.strip()))))
            if post and desk.inbox.get(draft.opportunity_id).status == "pending":
                desk.inbox.dismiss(draft.opportunity_id)
                st.session_state["dismissed_post"] = draft.opportunity_id
            close_dialog()
            st.rerun()
