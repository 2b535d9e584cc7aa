import json
import socket
import subprocess
import sys

import pytest

import rejoinder


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["notes", "sync"], {"indexed": 0, "removed": 0, "skipped": []}),
        (["notes", "search", "compost"], {"answerable": False, "score": 0, "hits": []}),
        (["check", "Fine."], {"length": 5, "limit": 300, "violations": [], "cleaned": "Fine."}),
        (["diff", "a", "a"], {"original": "a", "suggested": "a", "changes": []}),
        (["stats"], {"drafts": 0, "violationRate": 0, "byRule": {}}),
        (["doctor"], {"ok": True}),
    ],
)
def test_every_command_works_on_an_empty_folder(cli, command, expected):
    for arguments in ([*command, "--json"], ["--json", "--profile", "default", *command]):
        outcome = cli(*arguments)
        assert outcome.status == 0
        assert outcome.json.items() >= expected.items()
    assert cli(*command).out.strip()


@pytest.mark.parametrize(
    "command",
    [
        ["draft"],
        ["draft", "Hi", "--opportunity", "1"],
        ["check", "Hi", "--platform", "myspace"],
        ["check", "--batch", "missing.jsonl"],
        ["diff", "one"],
        ["notes", "add"],
        ["--port", "0"],
    ],
)
def test_a_wrong_call_exits_2(cli, command):
    assert cli(*command).status == 2


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["draft", " "], "The post is empty"),
        (["draft", "a" * 10_001], "the limit is 10,000"),
        (["check", "a" * 10_001], "the limit is 10,000"),
        (["diff", "a", "a" * 10_001], "the limit is 10,000"),
        (["check", "a\udc80"], "broken character"),
        (["draft", "--opportunity", "nope"], "no opportunity with the id"),
        (["draft", "--opportunity", "\udc80"], "broken character"),
        (["notes", "add", ".", "--exclude", "[z-a]"], "nor a pattern"),
        (["stats", "--profile", "nobody"], "no profile called"),
    ],
)
def test_bad_input_exits_1_with_its_cause_on_stderr(cli, command, message):
    outcome = cli(*command, "--json")
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_check_exits_1_for_a_violation_and_counts_code_points(cli):
    outcome = cli("check", "🌱 Mulch it. Hope this helps!", "--json")
    (violation,) = outcome.json["violations"]
    assert outcome.status == 1
    assert (violation["rule"], violation["start"], violation["end"]) == ("closer.generic", 12, 28)


def test_diff_for_people_and_for_programs(cli):
    assert cli("diff", "On Tuesday.", "On Friday.").out == "On [-Tuesday-]{+Friday+}.\n"
    (row,) = cli("diff", "--batch", "-", stdin='{"original": "a b", "suggested": "a c"}').rows
    assert row["changes"] == [
        {
            "id": "1",
            "type": "modification",
            "position": {"start": 2, "end": 3},
            "original": "b",
            "suggested": "c",
            "reason": "Replaced",
        }
    ]


def test_a_batch_goes_on_past_a_bad_row(cli, claude):
    claude.will("Which one?", "Since when?")
    lines = ['{"id": "a", "text": "Help?"}', "nonsense", '{"id": 3}', '{"id": "d", "text": "Why?"}']
    outcome = cli("draft", "--batch", "-", stdin="\n".join(lines))
    assert outcome.status == 1
    assert [(row["id"], row.get("text")) for row in outcome.rows] == [
        ("a", "Which one?"),
        (None, None),
        (3, None),
        ("d", "Since when?"),
    ]
    assert outcome.rows[1]["error"].startswith("Line 2 is not whole, valid JSON")


def test_a_table_without_a_text_column_is_told_so(cli):
    first, _ = cli("check", "--batch", "-", stdin="id,words\n1,Hello").rows
    assert "no header above it names a column to read" in first["error"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_batch_as_windows_saves_it(cli, encoding):
    text = "Un café crème, s’il vous plaît."
    line = json.dumps({"ID": "a", "Text": text, "Platform": "X"}, ensure_ascii=False)
    (row,) = cli("check", "--batch", "-", stdin=f"\r\n{line}\r\n\r\n".encode(encoding)).rows
    assert (row["id"], row["cleaned"], row["limit"]) == ("a", text, 280)


def test_utf8_is_never_taken_for_another_encoding(cli):
    text = "my mind is :explode:\u200b"
    line = json.dumps({"text": text}, ensure_ascii=False)
    assert cli("check", "--batch", "-", stdin=line.encode()).rows[0]["cleaned"] == text


def test_other_peoples_text_cannot_steer_the_terminal(cli):
    assert "\x1b" not in cli("diff", "a", "a \x1b]0;owned\x07").out


def test_a_taken_port_is_named(cli, monkeypatch):
    monkeypatch.setenv("REJOINDER_PROFILE", "")  # serving sets it; this restores it
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("--no-browser", "--port", taken.getsockname()[1])
    assert outcome.status == 1
    assert "is taken" in outcome.err


def test_check_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rejoinder", "check", "Hi"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rejoinder.rules" in imports
    heavy = ("streamlit", "chromadb", "anthropic", "pandas", "rejoinder.views", "rejoinder.desk")
    assert not [name for name in heavy if name in imports]


def test_opening_a_data_folder_loads_no_client_library():
    code = "import sys, rejoinder; rejoinder.open_desk(); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "rejoinder.social.outbox" in loaded
    assert not loaded & {"anthropic", "atproto_client", "chromadb", "mastodon", "pandas"}


def test_the_public_python_api():
    assert rejoinder.__all__ == ["Desk", "RejoinderError", "check", "diff", "open_desk"]
    assert isinstance(rejoinder.open_desk(), rejoinder.Desk)
