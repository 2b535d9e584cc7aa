"""Where the data is, and a way to take it along."""

from pathlib import Path

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, notice, reported
from rejoinder.notes.paths import resolved
from rejoinder.upkeep.archive import usual_name


def export() -> None:
    desk = session.desk()
    aside(
        f"It is in {desk.home}. An export has all of it but your keys and passwords, for every "
        "profile. To read one back, run `rejoinder import FILE` on an empty data folder."
    )
    with st.form("export", border=False), reported():
        with st.container(horizontal=True, vertical_alignment="bottom"):
            path = st.text_input("Export to", str(Path.home() / usual_name()))
            asked = st.form_submit_button("Export")
        if asked:
            with st.spinner("Exporting"):
                done = desk.archive.export(resolved(path))
            notice(f"Exported to {done.file}. {done.summary}", "success")
