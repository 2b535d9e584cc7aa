"""What some tests need from the machine, and running Rejoinder as a process."""

import io
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.forking import forked
from tests.support.loopback import free_port, listening, wait_until

ROOT = Path(__file__).parents[2]
REJOINDER = [sys.executable, "-m", "rejoinder"]
TINY_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


class Terminal(io.BytesIO):
    """A stdin at which a person sits."""

    def isatty(self):
        return True


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Needs {what}.")
    return found


def program(*names):
    return require(next(filter(None, map(shutil.which, names)), None), f"{names[0]} on PATH")


def users_environment():
    """Without the signs of CI, on which some libraries keep their telemetry to themselves."""
    kept = (
        "REJOINDER_",
        "HF_HOME",
        "HF_HUB_CACHE",
        "XDG_",
        "HOME",
        "PATH",
        "LANG",
        "PYTHON_KEYRING_",
        "OMP_",
        "OPENBLAS_",
    )
    return {name: value for name, value in os.environ.items() if name.startswith(kept)}


def python(code, *arguments, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], **options)


@contextmanager
def running(command, port, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            wait_until(lambda: listening(port) or process.poll() is not None)
            assert process.poll() is None, f"{command} ended at once."
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@contextmanager
def dashboard(command=None, **options):
    """Given a command or any of Popen's options, it starts from nothing, as a user's does."""
    port = free_port()
    arguments = ["--no-browser", "--port", port]
    if command or options or sys.platform != "linux":  # where alone a fork is safe
        with running([*(command or REJOINDER), *arguments], port, **options) as url:
            yield url
    else:
        with forked(*arguments) as process:
            wait_until(lambda: listening(port) or not process.is_running())
            assert process.is_running(), "The dashboard ended at once."
            yield f"http://127.0.0.1:{port}"
