"""Making test sets, and looking through them."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, excerpt, reported
from rejoinder.lab.sets import MAX_CASES, MAX_NAME, Kind
from rejoinder.social.adding import MAX_BYTES
from rejoinder.store.runs import Case

KINDS: dict[Kind, str] = {
    "violating": "Broke a rule",
    "dismissed": "Dismissed",
    "edited": "Heavily edited",
    "any": "Any",
}
PAGE_SIZE = 20


def manage_sets(profile_id: str) -> None:
    making, listing = st.columns([2, 3], gap="large")
    with making, reported():
        _make(profile_id)
    with listing:
        _list(profile_id)


def set_titles(profile_id: str) -> dict[str, str]:
    sets = session.desk().lab.sets
    return {each.id: f"{each.name} ({sets.size(each.id):,})" for each in sets.all(profile_id)}


def _make(profile_id: str) -> None:
    sets = session.desk().lab.sets
    with st.form("from-history"), reported():
        st.markdown("**From your history**")
        kinds = st.pills(
            "Drafts",
            KINDS,
            selection_mode="multi",
            default=list(KINDS)[:3],
            format_func=KINDS.__getitem__,
        )
        name = st.text_input("Name", "My history", max_chars=MAX_NAME)
        limit = st.number_input("The latest", 1, MAX_CASES, 50)
        if st.form_submit_button("Make the set", type="primary"):
            sets.from_history(profile_id, name, kinds, limit)
    with st.form("from-file", clear_on_submit=True), reported():
        st.markdown("**From a file**")
        file = st.file_uploader(
            "CSV or JSON Lines, with a text for each post",
            ["csv", "tsv", "txt", "json", "jsonl", "ndjson"],
            max_upload_size=MAX_BYTES // 2**20,
        )
        if st.form_submit_button("Import") and file:
            sets.from_file(profile_id, file.name, file.getvalue())
    if st.button("Add the starter set"):
        sets.starter(profile_id)
    aside("It has hijacking attempts, emergencies and questions that no note answers.")


def _list(profile_id: str) -> None:
    sets, titles = session.desk().lab.sets, set_titles(profile_id)
    if not titles:
        aside("No test set yet. Make one here, or add drafts from Telemetry.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        key = f"set-{next(iter(titles))}"  # a new set is shown at once
        chosen = st.selectbox("Test set", titles, format_func=titles.__getitem__, key=key)
        with st.popover("Delete"):
            aside("The set and its experiments will be gone for good.")
            if st.button("Delete the set", key=f"delete-{chosen}"):
                sets.remove(chosen)
                st.rerun()
    listed = st.session_state.get(f"listed-{chosen}", PAGE_SIZE)
    for case in (cases := sets.cases(chosen, listed)):
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            with st.container(gap=None):
                st.text(excerpt(case.post.text, 200))
                aside(_about(case))
            st.button("Remove", key=f"remove-{case.id}", on_click=sets.remove_case, args=(case.id,))
    if len(cases) == listed and st.button("Show more"):
        st.session_state[f"listed-{chosen}"] = listed * 2
        st.rerun()


def _about(case: Case) -> str:
    passages = case.grounds.whole if case.grounds else case.given
    evidence = (
        "Its first run freezes its evidence" if passages is None else f"Passages: {len(passages)}"
    )
    return " · ".join(
        filter(None, (case.label, evidence, ("Has what you sent" if case.sent else "")))
    )
