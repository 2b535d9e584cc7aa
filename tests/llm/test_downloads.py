"""The real hub client, against a hub on loopback."""

import hashlib
import subprocess
from dataclasses import dataclass, field

import pytest

from tests.support.loopback import QuietHandler, serving, wait_until
from tests.support.machine import REJOINDER, python

FILE = "/someone/tiny-GGUF/resolve/main/tiny.gguf"
DOWNLOAD = "import rejoinder; rejoinder.open_desk().models.download()"


@dataclass
class Hub:
    files: dict
    stall_at: int | None = None
    damaged: bool = False
    requests: list = field(default_factory=list)

    def handler(hub):  # noqa: N805
        class Handler(QuietHandler):
            def do_HEAD(self):
                hub.requests.append((self.command, self.path, self.headers["Range"]))
                if self.path not in hub.files:
                    self.begin(403, {"Content-Length": 0})
                    return b""
                data = hub.files[self.path]
                start = int((self.headers["Range"] or "bytes=0-")[6:].partition("-")[0])
                headers = {
                    "ETag": hashlib.sha256(data + b"x" * hub.damaged).hexdigest(),
                    "X-Repo-Commit": "0" * 40,
                    "Content-Length": len(data) - start,
                }
                if start:
                    headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
                self.begin(206 if start else 200, headers)
                return data[start:]

            def do_GET(self):
                self.wfile.write(self.do_HEAD()[: hub.stall_at])
                wait_until(lambda: hub.stall_at is None)

        return Handler


@pytest.fixture
def hub(tiny_weights, tmp_path, monkeypatch):
    hub = Hub({FILE: tiny_weights.read_bytes()})
    with serving(hub.handler()) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub-cache"))
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        monkeypatch.setenv("REJOINDER_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("REJOINDER_MODEL", "local:someone/tiny-GGUF/tiny.gguf")
        yield hub


def run(*arguments):
    return subprocess.run([*REJOINDER, *arguments], capture_output=True, text=True)


def test_a_killed_download_resumes_and_then_needs_no_hub(hub, tmp_path):
    hub.stall_at = 50 * 2**20
    with python(DOWNLOAD) as download:
        wait_until(lambda: any(part.stat().st_size for part in tmp_path.rglob("*.part")))
        download.kill()
    hub.stall_at = None
    (kept,) = (part.stat().st_size for part in tmp_path.rglob("*.part"))
    assert "one-time download" in run("doctor").stdout

    resumed = run("draft", "Hello there", "--point", "say hello")
    assert "Downloading someone/tiny-GGUF" in resumed.stderr
    assert [each for each in hub.requests if each[1] == FILE][-1] == ("GET", FILE, f"bytes={kept}-")
    assert not any("e5-small" in path for _, path, _ in hub.requests)  # there are no notes
    assert next(tmp_path.rglob("tiny.gguf")).read_bytes() == hub.files[FILE]

    hub.requests.clear()
    assert run("doctor", "--test-models").returncode == 0
    assert hub.requests == []


def test_a_damaged_download_is_not_kept(hub, tmp_path):
    hub.damaged = True
    assert "arrived damaged" in run("draft", "Hello").stderr
    assert [*tmp_path.rglob("*.gguf"), *tmp_path.rglob("*.part")] == []


def test_the_default_prefers_the_ready_file(hub, monkeypatch):
    monkeypatch.delenv("REJOINDER_MODEL")
    hub.files = {"/ggml-org/SmolLM3-3B-GGUF/resolve/main/SmolLM3-Q4_K_M.gguf": hub.files[FILE]}
    assert "1.9 GB" in run("doctor").stdout
    assert python(DOWNLOAD).wait() == 0  # the tiny file can't be loaded with the adapter
    assert {path for _, path, _ in hub.requests} == hub.files.keys()


def test_a_refused_ready_file_leads_to_the_publishers(hub, monkeypatch):
    monkeypatch.delenv("REJOINDER_MODEL")
    assert "won't serve HuggingFaceTB/SmolLM3-3B (HTTP 403)" in run("draft", "Hello").stderr
    assert hub.requests[0][1].startswith("/ggml-org/")
