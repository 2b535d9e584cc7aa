"""Starts the dashboard, on loopback only."""

import atexit
import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path

import rejoinder
from rejoinder.api.auth import link
from rejoinder.cli.call import Call
from rejoinder.errors import InvalidInput
from rejoinder.files import data_folder, write_atomically
from rejoinder.settings import Configuration

ADDRESS = "127.0.0.1"
OPENING_SECONDS = 120
USUAL_PORTS = range(8501, 8601)


def serve(call: Call, port: int | None, *, open_browser: bool) -> None:
    os.environ["REJOINDER_PROFILE"] = call.profile_id  # this also refuses a newer data folder
    configuration = Configuration(data_folder())
    configuration.load()
    configuration.make_private()
    if not configuration.has_saved_secret("api_key"):
        configuration.api_key()
    port = _free_port(port)
    url = f"http://{ADDRESS}:{port}"
    call.show(
        {"url": url, "link": link(url)},
        lambda result: f"Rejoinder is starting at {result['link']} (Ctrl+C stops it).",
    )
    if open_browser:
        threading.Thread(target=_open, args=[link(url), port], daemon=True).start()
    # As flags, because those win over a STREAMLIT_ variable or a config file of the user's.
    flags = {
        "server.address": ADDRESS,
        "server.port": port,
        "server.headless": True,
        "server.baseUrlPath": "",
        "browser.serverAddress": ADDRESS,
        "browser.gatherUsageStats": False,
        "logger.hideWelcomeMessage": True,
    }
    sys.argv = ["streamlit", "run", str(_app_file()), *(f"--{k}={v}" for k, v in flags.items())]
    runpy.run_module("streamlit", run_name="__main__")


def _open(address: str, port: int) -> None:
    """Through a private file, because every account can read a browser's command line."""
    # A browser that is installed as a snap can't read hidden folders.
    folder = Path.home() if Path("/snap/bin").is_dir() else data_folder().resolve()
    page = folder / "open-rejoinder.html"
    atexit.register(page.unlink, missing_ok=True)
    write_atomically(page, f'<meta http-equiv="refresh" content="0;url={address}">'.encode())
    while True:
        try:
            socket.create_connection((ADDRESS, port)).close()
            break
        except OSError:
            time.sleep(0.1)
    webbrowser.open(page.as_uri())
    time.sleep(OPENING_SECONDS)
    page.unlink(missing_ok=True)


def _app_file() -> Path:
    package = Path(rejoinder.__file__).parent
    in_wheel = package / "_app" / "app.py"
    return in_wheel if in_wheel.exists() else package.parents[1] / "app.py"


def _free_port(wanted: int | None) -> int:
    for port in [wanted] if wanted else USUAL_PORTS:
        try:
            socket.create_server((ADDRESS, port)).close()
        except OSError:
            continue
        return port
    raise InvalidInput(
        f"Port {wanted or USUAL_PORTS[0]} is taken or not allowed.",
        "Rejoinder may be running already. If not, choose another port with --port.",
    )
