"""Choosing among a post's drafts, and comparing them."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, reported, show_diff
from rejoinder import diff
from rejoinder.drafting import ANGLES
from rejoinder.records.drafts import Draft
from rejoinder.review.drafts import wanted_version
from rejoinder.text.limits import MAX_CHARACTERS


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
