"""Says what the embedded model needs, before anything is downloaded."""

import streamlit as st

from pages.widgets import jobs, session
from pages.widgets.plain import aside, reported


@reported()
def offer_download(*, with_alternatives: bool = True) -> None:
    desk = session.desk()
    if not (missing := desk.models.missing()):
        return
    with st.container(border=True):
        st.markdown("**The model isn't on this computer yet**")
        for needs in missing:
            st.text(needs)
        aside("The first draft also starts the download. Notes and search work in the meantime.")
        downloading = jobs.follow("download")
        with st.container(horizontal=True, vertical_alignment="center"):
            if not downloading and st.button("Download the model", icon=":material/download:"):
                desk.background.download()
                st.rerun()
            if with_alternatives:
                session.link_to("settings", "Use a Claude key or your own server instead")
