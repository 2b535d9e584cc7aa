"""Secrets in a real GNOME keyring, on a bus of the test's own."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.loopback import wait_until
from tests.support.machine import program

RELEASED = """anthropic_api_key = "sk-first"

[accounts.a1]
password = "pw-second"
"""
READ = """
print(c.secret("anthropic_api_key").get_secret_value(), c.account_secrets("a1")["password"])"""
LIST = """
import secretstorage
items = secretstorage.get_default_collection(secretstorage.dbus_init()).get_all_items()
print(*sorted(item.get_secret().decode() for item in items))"""


def run(code, env):
    opened = "import rejoinder; c = rejoinder.open_desk().configuration\n"
    done = subprocess.run([sys.executable, "-c", opened + code], env=env, capture_output=True)
    return (done.stdout + done.stderr).decode().strip()


@pytest.fixture
def released(home):
    home.mkdir()
    (home / "secrets.toml").write_text(RELEASED)
    return home / "secrets.toml"


@pytest.fixture
def desktop(tmp_path, home):
    """The variables of a session that has an unlocked keyring."""
    env = os.environ | dict.fromkeys(("HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR"), str(tmp_path))
    del env["PYTHON_KEYRING_BACKEND"]
    bus = [program("dbus-daemon"), "--session", "--nofork", "--print-address"]
    keyring = [program("gnome-keyring-daemon"), "--foreground", "--unlock", "--components=secrets"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(bus, env=env, **pipes) as daemon:
        env["DBUS_SESSION_BUS_ADDRESS"] = daemon.stdout.readline().strip()
        with subprocess.Popen(keyring, env=env, **pipes) as server:
            try:
                server.stdin.write("the login password")
                server.stdin.close()
                wait_until((tmp_path / "keyrings" / "login.keyring").exists)
                yield env
            finally:
                server.kill()
                daemon.kill()


def test_stored_secrets_move_in_and_a_forgotten_one_leaves(released, desktop):
    assert run(READ, desktop) == "sk-first pw-second"
    assert "first" not in released.read_text()
    assert "second" not in released.read_text()
    assert run(READ + LIST, desktop) == "sk-first pw-second\npw-second sk-first"
    changed = "c.save_secret('anthropic_api_key', 'sk-new'); c.save_account_secrets('a1', None)"
    assert run(changed + LIST, desktop) == "sk-new"


def test_out_of_reach_they_are_not_lost_and_can_move_back(released, desktop):
    run("", desktop)
    assert "locked or out of reach" in run(READ, os.environ)
    assert run("c.save(use_keyring=False)" + LIST, desktop) == ""
    assert run(READ, os.environ) == "sk-first pw-second"


@pytest.mark.parametrize("backend", ["null", "fail"])
def test_with_no_keyring_the_private_file_stays(released, backend):
    env = os.environ | {"PYTHON_KEYRING_BACKEND": f"keyring.backends.{backend}.Keyring"}
    assert run(READ, env) == "sk-first pw-second"
    assert released.read_text() == RELEASED


def test_a_keyring_without_the_entries_loses_nothing(released, desktop):
    run("", desktop)
    other = os.environ | {"PYTHON_KEYRING_BACKEND": "keyring.backends.null.Keyring"}
    assert "locked or out of reach" in run(READ, other | {"REJOINDER_USE_KEYRING": "false"})
    assert run(READ, desktop) == "sk-first pw-second"


def test_a_copy_of_the_folder_leaves_the_originals_entries(released, desktop, tmp_path):
    run("", desktop)
    copy = desktop | {"REJOINDER_HOME": str(shutil.copytree(released.parent, tmp_path / "copy"))}
    assert run("c.save_secret('anthropic_api_key', 'sk-new')" + READ, copy) == "sk-new pw-second"
    assert run(READ, desktop) == "sk-first pw-second"
