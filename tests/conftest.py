import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from rejoinder import open_desk
from rejoinder.cli import main
from rejoinder.llm.encoders import CLAIMS, POSITIONS, REPOSITORY, encoder_for
from rejoinder.llm.weights import weights_for
from rejoinder.notes.search import RERANKER
from rejoinder.settings import DEFAULT_EMBEDDING_MODEL
from tests.support import forking
from tests.support.bluesky import Person, sandbox
from tests.support.claude import KEY, FakeClaude
from tests.support.loopback import serving
from tests.support.machine import ROOT, TINY_MODEL, require
from tests.support.mastodon import TOKEN, FakeMastodon
from tests.support.proxy import faulty
from tests.support.server import ScriptedServer

# Before anything runs: no test may see a real key, a real address or the user's own data.
for name in list(os.environ):
    if name.startswith(("ANTHROPIC_", "REJOINDER_")) and name != "REJOINDER_CACHE":
        del os.environ[name]
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"
# Two tests run at once, and threads that spin while they wait would starve each other.
os.environ.update(OMP_WAIT_POLICY="passive", OPENBLAS_NUM_THREADS="1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each process would compile the package anew
forking.UNTOUCHED.update(os.environ)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

GARDEN = {
    "seedlings.md": "# Seedlings\n\nSeedlings grow tall and floppy when they are short of light. "
    "Keep a lamp 5 cm above the leaves.",
    "compost.md": "# Compost\n\nA compost heap that smells is too wet. Mix in torn cardboard.",
    "kiln.txt": "Fire stoneware in the kiln at 1220 degrees, and let it cool overnight.",
}


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    for item in items:
        if "network" in item.fixturenames:  # PostgreSQL and Bluesky's servers
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("REJOINDER_HOME", str(tmp_path / "home"))
    yield tmp_path / "home"
    if (tmp_path / "home" / "index").exists():
        open_desk(tmp_path / "home").notes.close()


@pytest.fixture
def desk(home):
    return open_desk(home)


@pytest.fixture
def profile(desk):
    return desk.profiles.find().id


@pytest.fixture
def stored(home):
    """Opens a store as an earlier release left it."""

    def opened(name):
        home.mkdir(exist_ok=True)
        with closing(sqlite3.connect(home / "rejoinder.db")) as connection:
            connection.executescript((ROOT / "tests/stored" / name).read_text(encoding="utf-8"))
        return open_desk(home)

    return opened


def _download(code, tmp_path_factory, **variables):
    # In a process of its own: tests themselves can connect to loopback only.
    home = {"REJOINDER_HOME": str(tmp_path_factory.mktemp("download"))}
    subprocess.run([sys.executable, "-c", code], env=os.environ | home | variables, check=True)


def _download_encoders(repositories, tmp_path_factory):
    if missing := [each for each in repositories if not encoder_for(each).downloaded]:
        code = "from rejoinder.llm.encoders import encoder_for\n"
        _download(f"{code}for each in {missing}: encoder_for(each).load()", tmp_path_factory)


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    for_search = [*DEFAULT_EMBEDDING_MODEL.split("+"), RERANKER]
    for_checks = [REPOSITORY, CLAIMS.repository, POSITIONS.repository]
    _download_encoders(for_search + for_checks, tmp_path_factory)


@pytest.fixture(scope="session")
def tiny_weights(tmp_path_factory):
    weights = weights_for(TINY_MODEL.removeprefix("local:"))
    if not weights.find():
        code = "import rejoinder; rejoinder.open_desk().models.download()"
        _download(code, tmp_path_factory, REJOINDER_MODEL=TINY_MODEL)
    return weights.find()


@pytest.fixture(scope="session")
def checker(tmp_path_factory):
    _download_encoders([CLAIMS.repository], tmp_path_factory)


@pytest.fixture
def tiny_model(tiny_weights, embedder, checker, monkeypatch):
    monkeypatch.setenv("REJOINDER_MODEL", TINY_MODEL)


@pytest.fixture
def folder(tmp_path, embedder):
    """Three notes, not yet added."""
    folder = (tmp_path / "garden").resolve()
    folder.mkdir()
    for name, text in GARDEN.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.fixture
def garden(desk, profile, folder):
    """The same notes, indexed."""
    desk.notes.add(profile, [folder])
    desk.notes.sync(profile)
    return folder


@pytest.fixture
def claude(monkeypatch, embedder):
    fake = FakeClaude()
    with serving(fake.handler()) as url:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        yield fake


@pytest.fixture
def scripted_server(desk, embedder, checker):
    """A small model, until a test says otherwise."""
    script = ScriptedServer()
    with serving(script.handler()) as url:
        desk.configuration.save(model="server:scripted", server_url=url, server_small=True)
        yield script


@pytest.fixture(scope="session")
def network():
    script = ROOT.parent / "shared" / "bluesky-sandbox" / "run.sh"
    require(script.is_file() and shutil.which("micromamba"), "../shared's sandbox, and micromamba")
    with sandbox(script) as addresses:
        yield addresses


@pytest.fixture
def stranger(network):
    return Person(network)


@pytest.fixture
def me(network, desk, profile):
    """The user on Bluesky, connected through `me.proxy`."""
    person = Person(network)
    desk.configuration.save(retry_seconds=0, undo_seconds=0)
    with faulty(network["pds"]) as person.proxy:
        desk.accounts.add_bluesky(profile, person.handle, person.app_password(), person.proxy.url)
        yield person


@pytest.fixture
def mastodon(desk, profile):
    """A server where the user is @me, connected through `mastodon.proxy`."""
    fake = FakeMastodon()
    desk.configuration.save(retry_seconds=0, undo_seconds=0)
    with serving(fake.handler()) as fake.url, faulty(fake.url) as fake.proxy:
        desk.accounts.add_mastodon(profile, fake.proxy.url, TOKEN)
        yield fake


@pytest.fixture
def refresh(cli):
    return lambda: cli("inbox", "refresh", "--json").json["opportunities"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli():
    def run(*arguments, stdin=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def found(cli):
    """Every passage that a search returns, by its file's name."""

    def search(text):
        hits = cli("notes", "search", text, "--json").json["hits"]
        return {Path(hit["source"]).name: hit["text"] for hit in hits}

    return search


@pytest.fixture
def shared_rows():
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the evaluation data in ../shared/data")

    def rows(name):
        with (folder / f"{name}.jsonl").open(encoding="utf-8") as lines:
            return [json.loads(line) for line in lines]

    return rows
