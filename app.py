"""The dashboard, the REST API and the background worker. `rejoinder` starts them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from pages.shell import main
from rejoinder import open_desk
from rejoinder.api import GUARDS, ROUTES
from rejoinder.api.guard import refuse_beyond_loopback


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    refuse_beyond_loopback(st.get_option("server.address") or "every address")
    desk = open_desk()
    worker = desk.background.worker(desk.errands)
    worker.start()
    yield
    worker.stop()


# A callable, because with a script Streamlit would run pages/ by itself, without the shell.
app = st.App(main, lifespan=lifespan, middleware=GUARDS, routes=ROUTES)
