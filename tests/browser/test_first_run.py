"""A newcomer's path, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import keys, open_page, paste, press, reply_box, sees, unfold
from tests.support.loopback import serving
from tests.support.machine import REJOINDER, dashboard, program, users_environment
from tests.support.server import ScriptedServer


@pytest.fixture
def watched(tmp_path, tiny_model):
    """A dashboard, and afterwards proof that neither it nor a child addressed another computer.
    A name server on loopback counts as one."""
    log = tmp_path / "calls.log"
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    strace = [program("strace"), "-D", "-f", "-qq", "--seccomp-bpf", "-e", calls, "-o", log]
    with dashboard([*strace, *REJOINDER], env=users_environment()) as url:
        yield url
    found = re.findall(r'port=htons\((\d+)\).*?"([\da-f.:]+)"', log.read_text(errors="replace"))
    assert {address for _, address in found} == {"127.0.0.1"}  # the embedded model's
    assert "53" not in {port for port, _ in found}


def test_notes_post_draft_edit_and_chart_with_no_key_and_no_traffic(page, folder, watched):
    page.goto(watched)
    sees(page, "What do you know?")
    page.get_by_label("Or type a site's address").fill(str(folder))
    press(page, "Add")
    sees(page, "3 indexed")
    sees(page, "Where do you post?")
    press(page, "Skip this")
    expect(page.get_by_label("Paste a post")).to_be_visible()
    open_page(page, "Notes")
    page.get_by_label("Search your notes").fill("Why does my compost heap smell?")
    page.keyboard.press("Enter")
    sees(page, "Mix in torn cardboard")

    paste(page, "Why are my seedlings so tall and floppy?", point="they need more light")
    expect(reply_box(page)).not_to_be_empty(timeout=120_000)
    page.keyboard.press("o")
    sees(page, "Written by local:HuggingFaceTB/SmolLM2-135M-Instruct")
    sees(page, "garden/")  # whichever note so tiny a model draws on
    reply_box(page).fill("Zebras.")
    sees(page, "7 of 300")
    keys(page, "Escape", "b")
    expect(page.locator("ins").first).to_contain_text("Zebras")
    keys(page, "Escape")

    open_page(page, "Telemetry")
    expect(page.get_by_role("definition").first).to_have_text("1")
    unfold(page, "Time by stage")
    expect(page.get_by_test_id("stVegaLiteChart").filter(has_text="Median")).to_contain_text(
        "writing"
    )


def test_the_download_is_stated_before_it_starts(page, tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    with dashboard() as url:
        page.goto(url)
        sees(page, "download of 1.9 GB and needs about 4 GB")
        sees(page, "Use a Claude key or your own server instead")
    assert not (tmp_path / "cache").exists()


def test_the_example_is_drafted_and_removed(page, claude, embedder, url, desk, profile):
    claude.will("They are short of light.")
    page.goto(url)
    press(page, "Try an example first")
    press(page, "Draft a reply")
    expect(reply_box(page)).to_have_value("They are short of light.")
    sees(page, "From Raising seedlings › Tall, floppy seedlings")
    press(page, "Remove the example")
    sees(page, "What do you know?")
    assert desk.notes.count(profile_id=profile) == 0


def test_a_folder_is_picked_by_clicking_and_a_file_uploaded(page, folder, monkeypatch):
    from rejoinder.files import cache_folder

    monkeypatch.setenv("REJOINDER_CACHE", str(cache_folder()))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(folder.parent))
    with dashboard() as url:
        page.goto(f"{url}/notes")
        press(page, "Choose a folder")
        press(page, "garden")
        sees(page, "No folders inside this one.")
        press(page, "Add this folder")
        sees(page, "3 indexed")
        note = {"name": "bees.md", "mimeType": "text/markdown", "buffer": b"Wrap the hive."}
        page.locator("input[type=file]").set_input_files(note)
        sees(page, "bees.md (upload)")
        sees(page, "1 indexed")


def test_a_running_ollama_is_offered(page, desk, url):
    ollama = ScriptedServer()
    models = (("chat:8b", "8.0B"), ("nomic-embed-text", "1.1B"))
    ollama["told"]["/api/tags"] = {
        "models": [{"name": name, "details": {"parameter_size": size}} for name, size in models]
    }
    with serving(ollama.handler()) as address:
        desk.configuration.save(server_url=address)
        page.goto(url)
        sees(page, "Ollama is running here")
        expect(page.get_by_text("nomic")).to_have_count(0)
        press(page, "Use chat:8b")
        sees(page, f"chat:8b at {address}")
    assert not desk.configuration.load().server_small
