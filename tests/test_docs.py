"""The manual's commands run, and its tables are true."""

import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest

from rejoinder import open_desk
from rejoinder.backup.archive import SHAPES
from rejoinder.cli import main
from rejoinder.files import cache_folder
from rejoinder.rules import engine
from rejoinder.rules.platforms import platform_named
from rejoinder.rules.rule import Masked
from rejoinder.settings import Settings
from rejoinder.store.profiles import DEFAULT_RULES
from tests.support.bluesky import Person
from tests.support.machine import ROOT, dashboard, program
from tests.support.mastodon import TOKEN
from tests.support.seats import said, seat

PAGES = {path.name: path for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)


def lines(page, starting):
    every = "".join(blocks(page, "sh")).splitlines()
    return [line for line in every if re.match(rf"(?:\w+=\S+ )?{starting} ", line)]


@pytest.fixture
def reader(tmp_path, monkeypatch, folder, claude):
    """Someone with the files that the manual speaks of, in their home folder."""
    monkeypatch.setenv("REJOINDER_CACHE", str(cache_folder()))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    folder.rename("notes")
    Path("manuals").mkdir()
    Path("replies.csv").write_text("reply\nTry a lamp.\n")
    claude.writes = lambda body: "What have you tried?"
    seat(claude, said())


def with_commands(page):
    needs_bluesky = any("name.bsky.social" in line for line in lines(page, "rejoinder"))
    return pytest.param(page, marks=[pytest.mark.slow] if needs_bluesky else [])


@pytest.mark.parametrize("page", [with_commands(p) for p in PAGES if lines(p, "rejoinder")])
def test_the_commands(page, reader, cli, request, monkeypatch):
    for line in lines(page, "rejoinder"):
        words, secret, saved = shlex.split(line, comments=True), None, None
        if "=" in words[0]:
            monkeypatch.setenv(*words.pop(0).split("="))
        if ">" in words:
            *words, _, saved = words
        if "name.bsky.social" in words:
            person = Person(network := request.getfixturevalue("network"))
            words[-1:], secret = [person.handle, "--server", network["pds"]], person.app_password()
        if "mastodon.social" in words:
            words[-1], secret = request.getfixturevalue("mastodon").proxy.url, TOKEN
        if "--max-violation-rate" in words:
            words[-1] = "1"  # the stand-in has one answer for everything
        outcome = cli(*words[1:], stdin=secret)
        assert outcome.status == 0, f"{line}: {outcome.err}"
        if saved:  # "edit it"
            Path(saved).write_text(outcome.out.replace("You ", "Now you ", 1), encoding="utf-8")
    open_desk().notes.close()


def test_the_python_example(reader, capsys):
    exec(blocks("python.md", "python")[0], {})
    assert "What have you tried?" in capsys.readouterr().out


def test_the_curl_example(reader, desk, profile):
    program("curl")
    paste, draft = blocks("rest.md", "sh")[0].rsplit("curl", 1)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with dashboard() as url:
        for script in (paste, f"{paste.splitlines()[0]}\ncurl{draft}"):
            post = "".join(each.id for each in desk.inbox.newest(profile))
            typed = script.replace("http://127.0.0.1:8501", url).replace("/ID/", f"/{post}/")
            subprocess.run(
                [program("sh"), "-ec", typed], env=os.environ | {"PATH": path}, check=True
            )
    assert (
        desk.tables.drafts.latest(profile_id=profile, status="draft").text == "What have you tried?"
    )


def test_the_example_of_a_rule():
    exec(blocks("architecture.md", "python")[0], names := {})
    rule, platform = names["RULE"], platform_named("bluesky")
    found = [
        engine.run([rule], Masked(t, platform, DEFAULT_RULES)) for t in rule.hits + rule.misses
    ]
    assert list(map(bool, found)) == [True, False, False]


def test_the_benchmarks_take_their_arguments(tmp_path, monkeypatch):
    """They run for hours, so they are only parsed."""
    for folder in (
        "shared/data",
        "clone/released",
        *(f"clone/{p}/{f}" for p in ("starlette", "flask") for f in ("docs", "site")),
    ):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "clone")
    found = re.findall(r"python -m (bench\.\w+)(.*)", "".join(blocks("benchmarks.md", "sh")))
    assert len(found) > 5
    for name, arguments in found:
        module = import_module(name + ".__main__" * hasattr(import_module(name), "__path__"))
        module.main.make_context(name, shlex.split(arguments)).close()


def test_every_command_and_option_is_in_the_table_and_no_other():
    def named(command, path=""):
        options = {
            each
            for param in command.params
            for each in (*param.opts, *param.secondary_opts)
            if each[:2] == "--"
        }
        yield path.strip(), options
        for name, each in command.commands.items() if isinstance(command, click.Group) else ():
            yield from named(each, f"{path} {name}")

    commands, page = dict(named(main)), text_of("cli.md")
    assert [name for name in commands if f"`{name}" not in page] == []
    options = set().union(*commands.values()) - {"--host", "--version"}
    both = re.sub(r"--\[no-\]([a-z-]+)", r"--\1 --no-\1", page)
    assert set(re.findall(r"--[a-z][a-z-]+", both)) == options


def test_the_settings_table_has_each_setting_with_its_default():
    def shown(default):
        if isinstance(default, int | float) and not isinstance(default, bool):
            return {f"{default:g}"}
        return {"automatic", "none"} if default in ("", []) else {f"`{default}`".lower()}

    table = dict(re.findall(r"^\| `([a-z_]+)` \| (.*?) \|", text_of("settings.md"), re.MULTILINE))
    assert set(table) == set(Settings.model_fields)
    assert [
        n for n, f in Settings.model_fields.items() if table[n].lower() not in shown(f.default)
    ] == []


def test_every_table_of_an_export_is_described():
    assert [table for table in SHAPES if f"`{table}`" not in text_of("data.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", text_of(page))
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / (name or page)
        assert target.is_file(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
