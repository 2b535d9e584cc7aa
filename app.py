"""The dashboard and its background worker. `rejoinder` starts it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import streamlit as st

from pages.shell import main
from rejoinder import open_desk
from rejoinder.api import GUARDS


@asynccontextmanager
async def lifespan(app: st.App) -> AsyncIterator[None]:
    desk = open_desk()
    worker = desk.background.worker(desk.errands)
    worker.start()
    yield
    worker.stop()


# A callable, because with a script Streamlit would run pages/ by itself, without the shell.
app = st.App(main, lifespan=lifespan, middleware=GUARDS)
