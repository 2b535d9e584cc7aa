"""The dashboard, the REST API and the background worker. `rejoinder` starts them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from pages.startup import behind_the_page, main
from rejoinder.api import GUARDS, ROUTES
from rejoinder.api.auth import link
from rejoinder.api.origin import refuse_beyond_loopback


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    refuse_beyond_loopback(st.get_option("server.address") or "every address")
    if not st.get_option("logger.hideWelcomeMessage"):  # started by `streamlit run`
        print("Sign in at", link(f"http://127.0.0.1:{st.get_option('server.port')}"), flush=True)
    with behind_the_page():
        yield


# A callable, because with a script Streamlit would run pages/ by itself, without the shell.
app = st.App(main, lifespan=lifespan, middleware=GUARDS, routes=ROUTES)
