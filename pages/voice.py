"""Profiles, with their principles and voice, and what Rejoinder learns of it."""

from collections.abc import Sequence
from functools import partial
from io import BytesIO

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.editors import editor
from pages.widgets.layout import close_dialog, folded, open_dialog, show_tabs
from pages.widgets.plain import aside, notice, reported, show_diff
from rejoinder import diff, tasks
from rejoinder.errors import InvalidInput
from rejoinder.store.profiles import DEFAULT_VOICE, Profile
from rejoinder.voice.importing import Found, found_in_file, replies_in
from rejoinder.voice.lessons import Preview, Trial
from rejoinder.voice.patterns import Proposal
from rejoinder.voice.profiles import MAX_GUIDANCE, STARTERS
from rejoinder.voice.replies import Habits


def show() -> None:
    st.title("Voice")
    profile = session.profile()
    tabs = {
        "Voice": _voice,
        "Your replies": past_replies,
        "Preview": preview,
        "Profiles": _profiles,
    }
    show_tabs(TAB, tabs, profile)


def _voice(profile: Profile) -> None:
    own, proposed = st.columns([3, 2], gap="large")
    with own:
        _guidance(profile)
        unwritten = not (profile.principles or profile.voice)
        folded("Examples to start from", _starters, profile, unfolded=unwritten)
    with proposed:
        lessons(profile)


def _guidance(profile: Profile) -> None:
    profiles = session.desk().profiles
    aside(f"Every draft for the profile {profile.name} follows these. They save as you type.")
    editor(
        "Principles: what you stand for",
        profile.principles,
        key=f"principles-{profile.id}",
        document=f"principles-{profile.id}",
        save=lambda edit: profiles.edit(profile.id, "principles", edit.text, edit.seen),
        placeholder="Admit what I don't know.",
    )
    editor(
        "Voice: how you sound",
        profile.voice,
        key=f"voice-{profile.id}",
        document=f"voice-{profile.id}",
        save=lambda edit: profiles.edit(profile.id, "voice", edit.text, edit.seen),
        placeholder=DEFAULT_VOICE,
    )


def _profiles(profile: Profile) -> None:
    profiles = session.desk().profiles
    aside("Each profile has its own voice, notes and posts.")
    with st.form(f"rename-{profile.id}", border=False), reported():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("This profile's name", profile.name)
            rename = st.form_submit_button("Rename")
        if rename:
            profiles.update(profile.id, name=name)
            st.rerun()
    with st.form(f"create-{profile.id}", border=False), reported():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            name = st.text_input("A new profile's name")
            create = st.form_submit_button("Create")
        if create:
            session.use_profile(profiles.create(name).id)
    if st.button("Delete this profile"):
        open_dialog("Voice", partial(_deleting, profile))


@st.dialog("Delete this profile?", on_dismiss=close_dialog)
def _deleting(profile: Profile) -> None:
    desk = session.desk()
    with st.form("deleting", border=False), reported():
        notice(desk.deletion.warning(profile.id), "warning")
        typed = st.text_input("Type its name to agree")
        if st.form_submit_button("Delete it for good"):
            if typed.strip().casefold() != profile.name.casefold():
                raise InvalidInput("Nothing was deleted.", f"The name is {profile.name}.")
            with st.spinner("Deleting"):
                desk.deletion.profile(profile.id)
            close_dialog()
            st.query_params.clear()
            session.use_profile(desk.profiles.find().id)


def _starters(profile: Profile) -> None:
    for name, starter in STARTERS.items():
        with st.container(horizontal=True, vertical_alignment="center"), reported():
            aside(f"{name}. {starter.principles} {starter.voice}".replace("\n", " "))
            if st.button("Add to mine", key=f"starter-{name}"):
                session.desk().profiles.add_starter(profile.id, starter)
                st.rerun()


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
                desk.previews.verify(trial)
                tasks.preview.submit(desk, profile.id, trial)
                st.rerun()
            if adopt:
                desk.lessons.adopt(profile.id, trial.voice)
                notice("It is your voice now. You can undo that under Voice.", "success")
    job = desk.jobs.current("preview", profile.id)
    if job and job.result:
        _side_by_side(Preview.model_validate(job.result))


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


ENOUGH = 10


def past_replies(profile: Profile) -> None:
    desk = session.desk()
    importing, findings = st.columns(2, gap="large")
    with importing:
        _import(profile)
        _stored(profile)
    with findings:
        st.header("What they reveal", anchor=False)
        if not (habits := desk.replies.habits(profile.id)):
            aside("Import twenty or so, and Rejoinder will describe how you write.")
            return
        _habits(habits)
        for proposal in desk.lessons.proposed(profile.id):
            if not proposal.evidence:
                proposal_card(profile, proposal)


def _import(profile: Profile) -> None:
    st.header("Import replies that you wrote", anchor=False)
    aside(
        "The few most like a post go into its prompt, as examples of style. The public replies "
        "in an archive are also evidence, which you can see on the Notes page."
    )
    imports = st.session_state.get("imports", 0)  # a new key empties the form
    pasted = st.text_area(
        "Paste them, one on each line or with an empty line between",
        key=f"pasted-replies-{profile.id}-{imports}",
        height=160,
        persist_state="session",
    )
    file = st.file_uploader(
        "Or choose a CSV, JSON or text file, or your archive from Bluesky, Mastodon or X",
        type=["csv", "tsv", "json", "jsonl", "txt", "md", "zip", "gz", "js", "car"],
        help="For a larger archive, run `rejoinder voice import FILE`.",
        key=f"replies-file-{imports}",
    )
    if st.button("Import", type="primary"):
        with reported(), st.spinner("Reading your replies"):
            texts, public = (
                found_in_file(file.name, BytesIO(file.getvalue())) if file else Found([])
            )
            texts = [*replies_in(pasted), *texts]
            added = session.desk().replies.add(profile.id, texts, public=public)
            st.session_state["imported"] = added.summary
            st.session_state["imports"] = imports + 1
            st.rerun()
    if summary := st.session_state.pop("imported", None):
        notice(summary, "success")


def _stored(profile: Profile) -> None:
    replies = session.desk().replies
    if not (stored := replies.all(profile.id)):
        return
    with st.expander(f"Imported: {len(stored):,}"):
        table = st.dataframe(
            {"Reply": [reply.text for reply in stored]},
            hide_index=True,
            on_select="rerun",
            key=f"replies-{profile.id}-{len(stored)}",
        )
        chosen = [stored[row].id for row in table["selection"]["rows"]]
        if st.button("Remove the selected", disabled=not chosen):
            replies.remove(profile.id, chosen)
            st.rerun()


def _habits(habits: Habits) -> None:
    marks = [f"{name} in {share:.0%}" for name, share in habits.punctuation.items() if share]
    phrases = [f"“{phrase}” ({count})" for phrase, count in habits.pet_phrases.items()]
    findings = {
        "Length": f"{habits.words} words, {habits.characters} characters",
        "Sentences": f"{habits.sentence_words} words",
        "Punctuation": ", ".join((*marks, f"a closing mark on {habits.final_stop:.0%}")),
        "Emoji": f"in {habits.emoji:.0%} {' '.join(habits.favourite_emoji)}",
        "Casing": f"{habits.lower_case:.0%} start in lower case",
        "Pet phrases": ", ".join(phrases) or "none found",
    }
    for name, finding in findings.items():
        label, value = st.columns([2, 5])
        label.markdown(f"**{name}**")
        value.text(finding)
    if habits.replies < ENOUGH:
        aside(f"From only {habits.replies}, so take it lightly.")
