"""Running Rejoinder: the dashboard, `mcp`, `export`, `import`, `doctor` and `api-key`."""

import atexit
import os
import runpy
import socket
import sys
import threading
import time
import webbrowser
from pathlib import Path

import click

import rejoinder
from rejoinder.cli.invocation import Invocation, shared_options
from rejoinder.errors import InvalidInput

ADDRESS = "127.0.0.1"
OPENING_SECONDS = 120
USUAL_PORTS = range(8501, 8601)


def serve(call: Invocation, port: int | None, *, open_browser: bool) -> None:
    """Starts the dashboard, on loopback only."""
    from rejoinder.api.auth import link
    from rejoinder.files import data_folder
    from rejoinder.settings import SECRET_VARIABLES, Configuration

    os.environ["REJOINDER_PROFILE"] = call.profile_id  # this also refuses a newer data folder
    configuration = Configuration(data_folder())
    configuration.load()
    configuration.make_private()
    # A wrong variable is reported now. A saved key is left unread, as the keychain may prompt.
    in_variable = os.environ.get(SECRET_VARIABLES["api_key"], "").strip()
    if in_variable or not configuration.has_saved_secret("api_key"):
        configuration.api_key()
    port = _free_port(port)
    url = f"http://{ADDRESS}:{port}"
    call.show(
        {"url": url, "link": link(url)},
        f"Rejoinder is starting at {link(url)} (Ctrl+C stops it).",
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
    from rejoinder.files import data_folder, write_atomically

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


@click.command()
@shared_options
def mcp(call: Invocation) -> None:
    """Serve drafting, notes and roundtables to an MCP client, over stdio. No tool sends."""
    from rejoinder.mcp.server import server_for

    server_for(call.desk, call.profile_id).run("stdio")


@click.command()
@click.argument("file", type=click.Path(path_type=Path), required=False)
@shared_options
def export(call: Invocation, file: Path | None) -> None:
    """Write all data but secrets, of every profile, to FILE. Default: rejoinder-DATE.jsonl."""
    from rejoinder.backup.archive import usual_name

    done = call.desk.archive.export(file or Path(usual_name()))
    call.show(done, f"Exported to {done.file}. {done.summary}")


@click.command("import")
@click.argument("file", type=click.Path(path_type=Path))
@shared_options
def import_(call: Invocation, file: Path) -> None:
    """Read an export into an empty data folder, and index its notes."""
    done = call.desk.archive.restore(file, call.progress)
    call.show(done, "\n".join((f"Imported. {done.summary}", *done.remarks)))


@click.command()
@click.option("--test-models", is_flag=True, help="Also call the models, downloading if need be.")
@shared_options
def doctor(call: Invocation, test_models: bool) -> None:
    """Check the store, settings, notes and models, and rebuild a damaged index. Exits 1 if a
    fault remains."""
    from rejoinder.doctor import examine

    findings = examine(call.desk, call.profile_id, call_models=test_models, progress=call.progress)
    healthy = all(finding.ok for finding in findings)
    lines = [f"{'ok' if f.ok else 'FAULT':<6}{f.name:<10}{f.detail}" for f in findings]
    result = {"ok": healthy, "checks": findings}
    call.show(result, "\n".join(lines))
    if healthy:
        call.warn_of_spending()
    click.get_current_context().exit(int(not healthy))


@click.command("api-key")
@click.option("--replace", is_flag=True, help="Make a new one. The old one stops working at once.")
@shared_options
def api_key(call: Invocation, replace: bool) -> None:
    """Print the REST API's key."""
    key = call.desk.configuration.api_key(replace=replace).get_secret_value()
    call.show({"key": key}, key)
