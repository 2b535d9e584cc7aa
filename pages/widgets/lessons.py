"""Proposed changes to a voice, and a preview of each."""

from collections.abc import Sequence
from functools import partial

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.plain import aside, notice, reported, show_diff
from pages.widgets.tabs import folded
from rejoinder import diff
from rejoinder.records.profiles import Profile
from rejoinder.voice.patterns import Proposal
from rejoinder.voice.previews import Preview, Trial
from rejoinder.voice.profiles import MAX_GUIDANCE

TAB, TO_TRY = "voice-tab", "change-to-try"
PROPOSALS_SHOWN = 2
EVIDENCE_SHOWN = 5


def lessons(profile: Profile) -> None:
    learning = session.desk().lessons
    st.header("Proposals", anchor=False)
    if not (proposed := learning.proposed(profile.id)):
        aside("None now. They come from your imported replies, your edits and your dismissals.")
    _cards(profile, proposed[:PROPOSALS_SHOWN])
    if others := proposed[PROPOSALS_SHOWN:]:
        folded("More proposals", partial(_cards, profile), others)
    if decided := learning.decided(profile.id):
        with st.expander(f"Decided: {len(decided)}", key="decided", expanded=True):
            for lesson in reversed(decided):
                with st.container(horizontal=True, vertical_alignment="center"), reported():
                    verdict = "Accepted" if lesson.accepted else "Declined"
                    st.text(f"{verdict}. {lesson.change}", width="stretch")
                    if st.button("Undo", key=f"undo-{lesson.id}"):
                        learning.undo(profile.id, lesson.id)
                        st.rerun()


def _cards(profile: Profile, proposals: Sequence[Proposal]) -> None:
    for proposal in proposals:
        proposal_card(profile, proposal)


def proposal_card(profile: Profile, proposal: Proposal) -> None:
    learning = session.desk().lessons
    with st.container(border=True), reported():
        aside(proposal.title)
        st.text(proposal.change)
        if proposal.replaces:
            aside(f"In place of: {proposal.replaces}")
        if proposal.evidence:
            folded("Evidence", _evidence, proposal, key=proposal.id)
        with st.container(horizontal=True, gap="xsmall"):
            accept = st.button("Accept", key=f"accept-{proposal.id}", type="primary")
            decline = st.button("Decline", key=f"decline-{proposal.id}")
            st.button(
                "Preview",
                key=f"preview-{proposal.id}",
                on_click=st.session_state.update,
                args=({TAB: "Preview", TO_TRY: proposal.id},),
            )
        if accept or decline:
            (learning.accept if accept else learning.decline)(profile.id, proposal.id)
            st.rerun()


def _evidence(proposal: Proposal) -> None:
    for instance in proposal.evidence[:EVIDENCE_SHOWN]:
        if instance.after is None:
            st.text(f"{instance.before}\n→ {instance.reason}")
        else:
            show_diff(diff(instance.before, instance.after))


def preview(profile: Profile) -> None:
    desk = session.desk()
    aside("One post, answered in the old voice and in the new. Nothing is changed by it.")
    with st.container(width=760):
        trial = _trial(profile)
        with st.container():
            working = jobs.follow("preview", profile.id)
        with st.container(horizontal=True):
            write = not working and st.button("Write both", type="primary")
            adopt = not trial.lesson_id and st.button("Use the new voice")
        with reported():
            if write:
                desk.background.preview(profile.id, trial)
                st.rerun()
            if adopt:
                desk.lessons.adopt(profile.id, trial.voice)
                notice("It is your voice now. You can undo that under Voice.", "success")
    job = desk.background.current("preview", profile.id)
    if job and job.status == "done":
        _side_by_side(Preview.model_validate_json(job.message))


def _trial(profile: Profile) -> Trial:
    desk = session.desk()
    accepted = [lesson for lesson in desk.lessons.decided(profile.id) if lesson.accepted]
    changes = {each.id: each.change for each in (*desk.lessons.proposed(profile.id), *accepted)}
    changes[""] = "A voice that I type"
    lesson_id = st.selectbox("Change to try", changes, format_func=changes.__getitem__, key=TO_TRY)
    voice = ""
    if not lesson_id:
        voice = st.text_area(
            "The new voice",
            profile.voice,
            max_chars=MAX_GUIDANCE,
            key=f"new-voice-{profile.id}",
            persist_state="session",
        )
    latest = next((post for post in desk.inbox.newest(profile.id) if not post.private), None)
    post = st.text_area(
        "The post",
        latest.text if latest else "",
        key=f"preview-post-{profile.id}",
        persist_state="session",
    )
    point = st.text_input("Your point (optional)", key="preview-point", persist_state="session")
    return Trial(post=post, lesson_id=lesson_id, voice=voice, point=point)


def _side_by_side(both: Preview) -> None:
    samples = {"Old voice": both.old, "New voice": both.new}
    for column, (name, sample) in zip(st.columns(2, border=True), samples.items(), strict=True):
        with column:
            st.subheader(name, anchor=False)
            st.text(sample.text)
            aside(sample.voice)
            for remark in sample.remarks:
                notice(remark)
    aside(f"Written by {both.model}, for: {both.post[:200]}")
