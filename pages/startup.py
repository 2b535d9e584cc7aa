"""The port opens first, then a page is drawn, and the slow things load behind it."""

import gc
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from rejoinder.errors import RejoinderError

FIRST_PAGE_SECONDS = 4  # the work starts without one, as for a user of the REST API
REOPEN_SECONDS = 10
PAINTING_SECONDS = 1.5  # the browser still fetches and runs code after our script has ended
FOR_THE_FIRST_PAGE = ("pages.shell", "pages.inbox", "rejoinder.llm.embedded")

logger = logging.getLogger(__name__)
_drawn = threading.Event()
_importing = threading.Lock()  # two threads that import one cycle of modules can deadlock


def main() -> None:
    with _importing:
        from pages import shell

    try:
        shell.main()
    finally:
        _drawn.set()


@contextmanager
def behind_the_page() -> Iterator[None]:
    stopping = threading.Event()
    threading.Thread(target=_work, args=[stopping], daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


def _work(stopping: threading.Event) -> None:
    with _importing:  # while the browser loads its own code
        for module in FOR_THE_FIRST_PAGE:
            import_module(module)
        from pages.widgets.session import desk_at
        from rejoinder import tasks
        from rejoinder.files import data_folder

    while True:  # the pages recover from a locked or full store, and so must the work
        try:
            desk = desk_at(data_folder())
            break
        except RejoinderError as error:
            logger.error("Background work can't start yet: %s", error)
            if stopping.wait(REOPEN_SECONDS):
                return
    if _drawn.wait(FIRST_PAGE_SECONDS):
        stopping.wait(PAINTING_SECONDS)
    worker = tasks.worker(desk)
    worker.start()
    try:
        desk.drafting.warm_up()
    except RejoinderError as error:  # the first draft will say so on the page
        logger.info("Models weren't loaded ahead: %s", error)
    gc.freeze()  # or each full collection would walk all that is loaded, in the middle of a page
    stopping.wait()
    worker.stop()
