"""Running the programs that are measured."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from rejoinder import Desk
from rejoinder.api.auth import Cookie, cookie_for

REJOINDER = str(Path(sys.executable).with_name("rejoinder"))


class Server(NamedTuple):
    url: str
    process: psutil.Process
    cookie: Cookie | None = None

    @property
    def megabytes(self) -> int:
        """Resident, with its children."""
        total = 0
        for each in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                total += each.memory_info().rss
        return round(total / 1e6)


def variables(desk: Desk, **settings: object) -> dict[str, str]:
    chosen = {"home": desk.home} | settings
    return os.environ | {f"REJOINDER_{name.upper()}": str(v) for name, v in chosen.items()}


@contextmanager
def serving(command: Sequence[str], env: dict[str, str] | None = None) -> Iterator[Server]:
    """The command is given a free port as its last argument."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with subprocess.Popen([*command, str(port)], env=env, stdout=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None and not _listening(port):
                time.sleep(0.01)
            yield Server(f"http://127.0.0.1:{port}", psutil.Process(process.pid))
        finally:
            process.kill()


@contextmanager
def dashboard(desk: Desk, **settings: object) -> Iterator[Server]:
    with serving([REJOINDER, "--no-browser", "--port"], variables(desk, **settings)) as server:
        yield server._replace(cookie=cookie_for(desk.home))


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
