"""Runs `rejoinder` in forks of a process that has already loaded the libraries and the encoders.

Loading them takes longer than most tests do. Each fork is still a process of its own, with its
test's variables and data folder, and runs the real command from its first line.
"""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import traceback
from contextlib import contextmanager, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import psutil

LIBRARIES = (
    *("rejoinder.cli", "rejoinder.tasks", "rejoinder.api.app", "rejoinder.social.bluesky"),
    *("rejoinder.social.mastodon", "streamlit.web.cli", "streamlit.emojis", "uvicorn", "anthropic"),
    *("altair", "pandas", "pyarrow", "keyring", "semantic_text_splitter", "babel"),
)
UNTOUCHED: dict[str, str] = {}  # the variables before any test has set one; conftest.py fills it


@contextmanager
def forked(*arguments):
    """The running command, as a psutil.Process."""
    parent = _parent()
    request = {"arguments": list(map(str, arguments)), "cwd": str(Path.cwd())}
    print(json.dumps(request | {"variables": dict(os.environ)}), file=parent.stdin, flush=True)
    process = psutil.Process(int(parent.stdout.readline()))
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait()


@cache
def _parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    parent = subprocess.Popen([sys.executable, "-P", __file__], env=UNTOUCHED, **pipes)
    atexit.register(parent.communicate)  # it ends when its input does
    return parent


def _load():
    import rejoinder
    from rejoinder.files import decode
    from rejoinder.llm.encoders import REPOSITORY, encoder_for
    from rejoinder.notes.search import RERANKER
    from rejoinder.rules.care import by_wording
    from rejoinder.settings import DEFAULT_EMBEDDING_MODEL

    for name in LIBRARIES:
        import_module(name)
    for repository in (REPOSITORY, RERANKER, *DEFAULT_EMBEDDING_MODEL.split("+")):
        if (encoder := encoder_for(repository)).downloaded:
            encoder.load()
    rejoinder.check("This compiles the patterns.")
    by_wording("So does this.")
    decode(b"This loads the tables of encodings.")
    gc.freeze()


def _run(arguments, cwd, variables):
    from rejoinder.cli import main

    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what it prints goes into its test's report
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(variables)
    main(arguments, prog_name="rejoinder")


if __name__ == "__main__":
    _load()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no fork stays as a zombie
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
            continue
        try:
            _run(**json.loads(line))
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(1)
