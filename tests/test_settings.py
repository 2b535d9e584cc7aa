import os

import pytest

from rejoinder import RejoinderError


def test_defaults_then_the_file_then_variables(desk, monkeypatch):
    assert desk.configuration.load().max_passages == 20
    desk.configuration.save(max_passages=4)
    assert desk.configuration.load().max_passages == 4
    monkeypatch.setenv("REJOINDER_MAX_PASSAGES", "5")
    assert desk.configuration.load().max_passages == 5


@pytest.mark.parametrize(
    "change",
    [{"max_passages": 21}, {"model": "gpt"}, {"server_url": "nowhere"}, {"max_pasages": 2}],
)
def test_a_wrong_value_is_named_and_not_saved(desk, change, monkeypatch):
    monkeypatch.setenv("REJOINDER_MAX_PASSAGES", "2")
    with pytest.raises(RejoinderError, match=next(iter(change))):
        desk.configuration.save(**change)
    assert not (desk.home / "settings.toml").exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_as_windows_saves_it(desk, encoding):
    (desk.home / "settings.toml").write_bytes("# Café\r\nMax_Passages = 2\r\n".encode(encoding))
    assert desk.configuration.load().max_passages == 2


def test_a_stored_file_may_name_a_retired_setting(desk):
    (desk.home / "settings.toml").write_text("require_notes = true\nmax_passages = 2")
    desk.configuration.save(debug=True)
    assert desk.configuration.load().max_passages == 2


def test_a_broken_file_is_named_and_not_overwritten(desk, cli):
    (desk.home / "settings.toml").write_text("model = local")
    assert "settings.toml can't be read" in cli("draft", "Hi").err
    with pytest.raises(RejoinderError):
        desk.configuration.save(effort="high")
    assert (desk.home / "settings.toml").read_text() == "model = local"


def test_a_saved_key_chooses_claude_and_lives_apart(desk):
    assert desk.models.drafting().name == "local:HuggingFaceTB/SmolLM3-3B"
    desk.configuration.save_secret("anthropic_api_key", " sk-secret\n")
    desk.configuration.save(effort="medium")
    assert desk.models.drafting().name == "claude-sonnet-5-6"
    assert "sk-secret" not in (desk.home / "settings.toml").read_text()
    if os.name == "posix":
        assert (desk.home / "secrets.toml").stat().st_mode & 0o777 == 0o600


def test_a_key_that_could_break_a_header_is_refused_unquoted(desk):
    with pytest.raises(RejoinderError) as refusal:
        desk.configuration.save_secret("anthropic_api_key", "sk-one\r\nHost: two")
    assert "sk-one" not in str(refusal.value)


def test_values_in_another_letter_case(desk):
    desk.configuration.save(model="Server:Llama", effort="High")
    settings = desk.configuration.load()
    assert (settings.model, settings.effort) == ("server:Llama", "high")


@pytest.mark.parametrize("name", ["missing.gguf", "my model", "a" * 300])
def test_doctor_faults_a_model_that_cannot_exist(cli, monkeypatch, name):
    monkeypatch.setenv("REJOINDER_MODEL", f"local:{name}")
    checks = cli("doctor", "--json").json["checks"]
    assert [check["name"] for check in checks if not check["ok"]] == ["models"]
