"""Starts the dashboard, on loopback only."""

import os
import runpy
import socket
import sys
from pathlib import Path

import rejoinder
from rejoinder.cli.call import Call
from rejoinder.errors import InvalidInput
from rejoinder.settings import Configuration, data_folder

ADDRESS = "127.0.0.1"
USUAL_PORTS = range(8501, 8601)


def serve(call: Call, port: int | None, *, open_browser: bool) -> None:
    os.environ["REJOINDER_PROFILE"] = call.profile_id  # this also refuses a newer data folder
    configuration = Configuration(data_folder())
    configuration.load()
    configuration.api_key()
    port = _free_port(port)
    call.show(
        {"url": f"http://{ADDRESS}:{port}"},
        lambda result: f"Rejoinder is starting at {result['url']} (Ctrl+C stops it).",
    )
    # As flags, because those win over a STREAMLIT_ variable or a config file of the user's.
    flags = {
        "server.address": ADDRESS,
        "server.port": port,
        "server.headless": not open_browser,
        "server.baseUrlPath": "",
        "browser.serverAddress": ADDRESS,
        "browser.gatherUsageStats": False,
        "logger.hideWelcomeMessage": True,
    }
    sys.argv = ["streamlit", "run", str(_app_file()), *(f"--{k}={v}" for k, v in flags.items())]
    runpy.run_module("streamlit", run_name="__main__")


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
