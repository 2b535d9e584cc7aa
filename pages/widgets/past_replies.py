"""Importing the user's real replies, and what they reveal."""

import streamlit as st

from pages.widgets import session
from pages.widgets.lessons import proposal_card
from pages.widgets.plain import aside, notice, reported
from rejoinder.records.profiles import Profile
from rejoinder.voice.habits import Habits
from rejoinder.voice.importing import replies_in, replies_in_file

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
    aside("The few most like a post go into its prompt, as examples of style and never as facts.")
    imports = st.session_state.get("imports", 0)  # a new key empties the form
    pasted = st.text_area(
        "Paste them, one on each line or with an empty line between",
        key=f"pasted-replies-{profile.id}-{imports}",
        height=160,
        persist_state="session",
    )
    file = st.file_uploader(
        "Or choose a CSV, JSON or text file",
        type=["csv", "tsv", "json", "jsonl", "txt", "md"],
        key=f"replies-file-{imports}",
    )
    if st.button("Import", type="primary"):
        with reported(), st.spinner("Reading your replies"):
            texts = replies_in(pasted) + (
                replies_in_file(file.name, file.getvalue()) if file else []
            )
            st.session_state["imported"] = session.desk().replies.add(profile.id, texts).summary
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
