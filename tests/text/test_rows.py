"""Tables, in each place that reads one."""

import json
import subprocess

import pytest

from rejoinder import RejoinderError
from rejoinder.text.input import read_rows
from tests.support.machine import python

UNCLOSED = 'id,text\n1,One\n2,"Two\n3,Three\n4,{last}\n'
LAST = pytest.mark.parametrize("last", ["Four", '"Four"'])


@LAST
def test_an_unclosed_quote_costs_the_inbox_one_named_row(cli, desk, profile, last):
    added = desk.sources.add_file(profile, "posts.csv", UNCLOSED.format(last=last).encode())
    assert {post.text for post in desk.inbox.newest(profile)} == {"One", "Three", "Four"}
    (skipped,) = added.skipped
    assert skipped.startswith("Line 3 opens a quotation mark")


@LAST
def test_an_unclosed_quote_costs_a_batch_one_named_row(cli, last):
    rows = cli("check", "--batch", "-", stdin=UNCLOSED.format(last=last)).rows
    assert [row["id"] for row in rows] == ["1", None, "3", "4"]
    assert rows[1]["error"].startswith("Line 3 opens a quotation mark")


@LAST
def test_an_unclosed_quote_is_named_in_replies_and_test_cases(cli, profile, tmp_path, last):
    from rejoinder.lab.sets import from_file

    (path := tmp_path / "rows.csv").write_text(UNCLOSED.format(last=last))
    assert "Line 3 opens a quotation mark" in cli("voice", "import", path).err
    with pytest.raises(RejoinderError, match="Line 3 opens a quotation mark"):
        from_file(profile, path.name, path.read_bytes())


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_closed_quote_may_span_lines(separator):
    text = 'text,id\n"A ""big"" one\n\nindeed" ,1\nA 12" pot,2'.replace(",", separator)
    assert [(row.number, row.fields["text"]) for row in read_rows(text, ["text"])] == [
        (2, 'A "big" one\n\nindeed'),
        (5, 'A 12" pot'),
    ]


def test_two_imports_at_once_count_each_row_once(desk, profile, tmp_path):
    (path := tmp_path / "posts.csv").write_text("text\n" + "\n".join(f"P{n}" for n in range(900)))
    code = "import sys, rejoinder; d = rejoinder.open_desk(); print(flush=True); input()\n"
    code += "added = d.sources.add_file(sys.argv[1], 'a.csv', open(sys.argv[2], 'rb').read())\n"
    code += "print(added.model_dump_json())"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with python(code, profile, path, **pipes) as one, python(code, profile, path, **pipes) as two:
        for each in (one, two):
            each.stdout.readline()
        for each in (one, two):
            print(file=each.stdin, flush=True)
        counts = [json.loads(each.stdout.read()) for each in (one, two)]
    assert [sum(each[name] for each in counts) for name in ("added", "known")] == [900, 900]
