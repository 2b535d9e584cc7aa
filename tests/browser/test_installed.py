"""The package, away from its checkout."""

import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.actions import open_page, press, sees
from tests.support.machine import ROOT, dashboard, program

SOURCE = ["core", "pages", ".streamlit", "app.py", "pyproject.toml", "README.md", ".gitignore"]
LIGHT_BACKGROUND = "rgb(252, 251, 248)"


def run(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, **options)


def wheel(uv, folder):
    run(uv, "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(uv, folder):
    git = [program("git"), "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.org"]
    folder.mkdir()
    for name in SOURCE:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    for command in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy"]):
        run(*git, *command)
    return f"git+{folder.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_serves_the_dashboard(page, tmp_path, embedder, source):
    uv, site = program(os.environ.get("UV", "uv"), "uv"), tmp_path / "site"
    package = source(uv, tmp_path / "built")
    run(uv, "pip", "install", "--python", sys.executable, "--no-deps", "--target", site, package)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = run(sys.executable, "-c", "import rejoinder; print(rejoinder.__file__)", **options)
    assert where.stdout.decode().startswith(str(site))
    with dashboard(**options) as url:
        page.goto(url)
        expect(page.get_by_test_id("stApp")).to_have_css("background-color", LIGHT_BACKGROUND)
        press(page, "Try an example first")
        sees(page, "Remove the example")
        open_page(page, "Notes")
        sees(page, "3 indexed")
        open_page(page, "Voice")
        expect(page.get_by_label("Voice: how you sound")).to_be_visible()
