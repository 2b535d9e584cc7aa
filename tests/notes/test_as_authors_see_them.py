"""Each kind of note reads as its author sees it."""

import io
import json
import time
import zipfile

import pytest
from fpdf import FPDF

from rejoinder.notes.formats import read_note
from rejoinder.notes.records import Unreadable


@pytest.fixture
def read(tmp_path):
    def reading(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return read_note(tmp_path / name)

    return reading


def text_of(reading):
    return "\n".join(passage.text for passage in reading.passages)


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("---\n**Plot 9 rules**\n\nNo hoses.\n\n---\nAsk.", "Plot 9 rules\n\nNo hoses.\n\nAsk."),
        ("---\nNote: no hoses.\nNo fires.\n\n---\nAsk.", "Note: no hoses. No fires.\n\nAsk."),
        ("- 1998. The pond was dug.\n- 2004.", "1998. The pond was dug.\n2004."),
        ("3. Dig.\n4. Water.", "3. Dig.\n4. Water."),
        ("It costs <del>$5</del> $6 &amp; tax.", "It costs $6 & tax."),
        ("<div hidden>\n\nSam's rent.\n\n</div>\n\nOpen.", "Open."),
        ("<style>p {color: red}</style>\n\n<p>One &lt; two</p><p>Next</p>", "One < two\n\nNext"),
        ("Put it in a <script> tag.\n\nThen reload.", "Put it in a <script> tag.\n\nThen reload."),
        ("Use the <template> tag, or press <s>.", "Use the <template> tag, or press <s>."),
        ("<aside>\nWater daily.\n\n</aside>\n\nSow.", "Water daily.\n\nSow."),
        ('<p style="DISPLAY: NONE">Rent</p><p style="visibility:hidden">Rent</p>Sow.', "Sow."),
        ("{{% comment %}}Sam's rent{{% /comment %}}Sow.", "Sow."),
        ("<table><tr><th>Pot<th>Size<tr><td>Clay<td>9</table>", "Pot: Clay; Size: 9"),
        ("A<br>[guide](https://example.org/g)", "A\nguide (https://example.org/g)"),
        ('!!! warning "Frost"\n\n    Cover **them**.\n\nSow.', "Frost:\n\nCover them.\n\nSow."),
        ('=== "pip"\n    ```sh\n    pip install x\n    ```', "pip:\n\n```\npip install x\n```"),
        ('::: pkg.Thing\n    options: 1\n\n--8<-- "a.md"\n\nSow.', "Sow."),
        (":::tip[Shade]\nUse cloth.\n:::", "Shade:\n\nUse cloth."),
        ("{{< note >}}Sow in May.{{< /note >}} `{{< x >}}`", "Sow in May. {{< x >}}"),
        ("\x1b[32mPassed\x1b[0m: 3", "Passed: 3"),
    ],
)
def test_markdown(read, written, shown):
    assert text_of(read("a.md", written)) == shown


@pytest.mark.parametrize(
    "head",
    [
        "---\ntitle: Compost: the hot method\ntags: [soil, heat]\n---",
        '+++\ntitle = "Compost: the hot method"\ntags = ["soil", "heat"]\n+++',
    ],
)
def test_front_matter(read, head):
    note = read("a.md", f"{head}\nTurn it.")
    assert (note.title, note.tags) == ("Compost: the hot method", ["soil", "heat"])
    assert text_of(note) == "Turn it."


@pytest.mark.parametrize(
    ("name", "written", "shown"),
    [
        ("a.adoc", "////\nRent\n----\nrent\n----\nRent\n////\nSow.", "Sow."),
        ("a.adoc", "[comment]\nRent\n\n[comment]\n--\nRent\n\nRent\n--\n\nSow.", "Sow."),
        ("a.adoc", "----\n////\n----\nSow.", "```\n////\n```\n\nSow."),
        ("a.adoc", "```c\n// sow\n```", "```\n// sow\n```"),
        ("a.adoc", "[cols=2]\n|===\n|Pot\n|Size\n\n|Clay\n|9\n|===", "Pot: Clay; Size: 9"),
        ("a.adoc", "Cut 5*3*2 for <name>, `a*b`.", "Cut 5*3*2 for <name>, a*b."),
        ("a.org", "Cut 5*3*2 for <name>, =a*b=.", "Cut 5*3*2 for <name>, a*b."),
        ("a.org", "* TODO COMMENT A\nRent\n* B :ARCHIVE:\nRent\n* C\nSow.", "Sow."),
        ("a.rst", ".. card::\n\n   Sow.\n\n.. http:get:: /a\n\n   Dig.", "Sow.\n\n/a:\n\nDig."),
        (
            "a.ipynb",
            json.dumps({"cells": [{"cell_type": "code", "source": "a\n```\n# b"}]}),
            "```\na\n```\n\n# b\n```",
        ),
    ],
)
def test_other_markup_hides_and_shows_what_its_own_tools_do(read, name, written, shown):
    assert text_of(read(name, written)) == shown


def test_a_transcript_on_one_line_is_read_at_once(read):
    started = time.process_time()
    read("a.md", "word " * 40_000)
    assert time.process_time() - started < 5


CELLS = [
    {"cell_type": "markdown", "source": ["# Guide\n", "## Install\n", "Run `sow` daily."]},
    {"cell_type": "code", "source": "sow --all\n\nwater", "outputs": [{"text": "Sam's rent"}]},
]
GUIDES = {
    "a.rst": ".. _guide:\n\nGuide\n=====\n\n.. toctree::\n\n   other\n\nInstall\n-------\n\n"
    "Run :func:`~garden.sow` daily.\n\n.. Sam's rent\n\n.. include:: secret.txt\n\n"
    ".. code-block:: sh\n   :linenos:\n\n   sow --all\n\n   water\n",
    "a.mdx": "---\ntitle: Guide\n---\nimport Tabs from '@theme/Tabs';\n\n## Install {#install}\n\n"
    "{/* Sam's rent */}\n<Tabs values={[{a: 1}]}>\n    Run `sow` daily.\n\n"
    "    ```sh\n    sow --all\n\n    water\n    ```\n</Tabs>\n",
    "a.adoc": "= Guide\n:toc:\n:tool: sow\n\n== Install\n// Sam's rent\ninclude::x.adoc[]\n\n"
    "Run `{tool}` daily.\n\n[source,sh]\n----\nsow --all\n\nwater\n----\n",
    "a.org": "#+TITLE: Guide\n* Install :garden:\n  :PROPERTIES:\n  :ID: 1\n  :END:\n"
    "  Run ~sow~ daily.\n#+BEGIN_SRC sh\nsow --all\n\nwater\n#+END_SRC\n"
    "* Money :noexport:\nSam's rent\n** More\nSam's debt\n",
    "a.ipynb": json.dumps({"cells": CELLS}),
}


@pytest.mark.parametrize("name", GUIDES)
@pytest.mark.parametrize("saved", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_docs_page(read, tmp_path, name, saved):
    (tmp_path / "secret.txt").write_text("Sam's rent")
    (passage,) = read(name, GUIDES[name].replace("\n", "\r\n").encode(saved)).passages
    assert passage.heading == "Guide > Install"
    assert passage.text == "Run sow daily.\n\n```\nsow --all\n\nwater\n```"


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("a.adoc", '[cols="1,1"]\n|===\n|Pot\n|Size\n\n|Clay\n|9\n|===\n'),
        ("a.org", "| Pot | Size |\n|-----+------|\n| Clay | 9 |\n"),
        ("a.rst", "==== ====\nPot  Size\n==== ====\nClay 9\n==== ====\n"),
    ],
)
def test_its_tables(read, name, table):
    assert text_of(read(name, table)) == "Pot: Clay; Size: 9"


def test_code_is_never_cut_inside_a_line_or_left_without_its_fence(read):
    code = "\n\n".join(f"    sow(row={n}, depth=2)" for n in range(100))
    passages = read("a.md", f"{'Dig first. ' * 70}\n\n```\n{code}\n```").passages[1:]
    assert len(passages) > 1
    assert all(each.text.startswith("```\n") and each.text.endswith("\n```") for each in passages)
    assert "\n\n".join(each.text[4:-4] for each in passages) == code


def test_a_table_of_questions_has_a_passage_for_each_row_and_no_other_is_read(read):
    passages = read("faq.csv", "Our FAQ\n\nQuestion;Answer\nDogs?;Yes.\n;\nCats?;No.").passages
    assert [(each.heading, each.text) for each in passages] == [("Dogs?", "Yes."), ("Cats?", "No.")]
    with pytest.raises(Unreadable, match="question and answer"):
        read("customers.csv", "name,email\nSam,sam@example.org")


def word(body):
    spaces = "http://schemas.openxmlformats.org"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{spaces}/wordprocessingml/2006/main" '
            f'xmlns:m="{spaces}/officeDocument/2006/math"><w:body>{body}</w:body></w:document>',
        )
    return data.getvalue()


def run(text, kind="w"):
    return f'<{kind}:r><{kind}:t xml:space="preserve">{text}</{kind}:t></{kind}:r>'


def test_a_word_file_keeps_its_equations(read):
    half = f"<m:f><m:num>{run(1, 'm')}</m:num><m:den>{run(2, 'm')}</m:den></m:f>"
    parts = (run("Dilute to "), f"<m:oMath>{run('1:20', 'm')}</m:oMath>", run(", then add "))
    body = f"<w:p>{''.join(parts)}<m:oMath>{half}</m:oMath></w:p>"
    assert text_of(read("a.docx", word(body))) == "Dilute to 1:20, then add 1/2"


def test_a_merged_cell_is_repeated(read):
    def row(*cells):
        made = (f"<w:tc><w:tcPr>{how}</w:tcPr><w:p>{run(text)}</w:p></w:tc>" for text, how in cells)
        return f"<w:tr>{''.join(made)}</w:tr>"

    rows = (
        row(("Bed", ""), ("May", ""), ("June", "")),
        row(("North", '<w:vMerge w:val="restart"/>'), ("Kale", '<w:gridSpan w:val="2"/>')),
        row(("", "<w:vMerge/>"), ("Peas", ""), ("Leeks", "")),
    )
    assert text_of(read("a.docx", word(f"<w:tbl>{''.join(rows)}</w:tbl>"))).split("\n\n") == [
        "Bed: North; May: Kale; June: Kale",
        "Bed: North; May: Peas; June: Leeks",
    ]


def drawn_row_by_row(left, right):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica", size=11)
    for number, cells in enumerate(zip(left, right, strict=True)):
        for x, text in zip((15, 110), cells, strict=True):
            pdf.text(x, 30 + 6 * number, text)
    return bytes(pdf.output())


def test_rotated_text_beside_two_columns_is_kept(read):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica", size=10)
    for top in (20, 26, 32):
        pdf.text(10, top, "tomatoes need a deep pot and")
        pdf.text(110, top, "lettuce likes the shade of a")
    with pdf.rotation(90, 20, 200):
        pdf.text(20, 200, "Keep from frost")
    assert "Keep from frost" in text_of(read("a.pdf", bytes(pdf.output())))


def test_a_pdfs_columns_are_each_read_whole_and_its_tables_by_row(read):
    left = [
        "Tomatoes need a deep pot and",
        "a stake from the first week, or",
        "they will fall over.",
    ]
    right = [
        "Lettuce likes the shade of a",
        "wall in summer, and it bolts",
        "when the soil is dry.",
    ]
    assert (
        text_of(read("a.pdf", drawn_row_by_row(left, right))).split()
        == " ".join(left + right).split()
    )
    advice = (["if the leaves turn yellow"] * 3, ["water less often than before"] * 3)
    assert "yellow water less" in " ".join(
        text_of(read("a.pdf", drawn_row_by_row(*advice))).split()
    )
    table = drawn_row_by_row(["Clay pot", "Tin pot", "Jute bag"], ["$9", "$4", "$2"])
    assert text_of(read("a.pdf", table)).split()[:3] == ["Clay", "pot", "$9"]


@pytest.mark.parametrize("command", [("inbox", "add", "--file"), ("voice", "import")])
def test_a_table_with_only_its_header_says_so(cli, tmp_path, command):
    (tmp_path / "a.csv").write_text("text,author\n")
    assert "has a header and no rows" in cli(*command, tmp_path / "a.csv").err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.org", "#+filetags: :diary:private:\nSam's rent"),
        ("a.adoc", ":private: true\n\nSam's rent"),
        ("a.rst", ":private: true\n\nSam's rent"),
        (
            "a.ipynb",
            json.dumps({"cells": [{"cell_type": "raw", "source": "private: true"}, *CELLS]}),
        ),
    ],
)
def test_each_kind_can_be_marked_private(read, name, text):
    with pytest.raises(Unreadable, match="marked private"):
        read(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.adoc", "Sow.\n\nifdef::internal[]\nSam's rent\nendif::[]\n"),
        ("a.rst", "Sow.\n\n.. only:: internal\n\n   Sam's rent\n"),
    ],
)
def test_what_only_another_build_shows_is_left_out(read, name, text):
    assert text_of(read(name, text)) == "Sow."


def test_an_unknown_directive_keeps_its_text_and_a_todo_stays_out(tmp_path):
    source = "Pots\n====\n\n.. fancy:: Glaze\n   :open:\n\n   Two coats.\n\n.. todo::\n\n   Bo?\n"
    (tmp_path / "pots.rst").write_text(source)
    assert [each.text for each in read_note(tmp_path / "pots.rst").passages] == [
        "Glaze:\n\nTwo coats."
    ]


@pytest.mark.parametrize(
    ("platform", "text", "length"),
    [
        ("x", "example.garden/soil", 23),
        ("x", "setup.py", 23),
        ("mastodon", "質問は@ada@a.example.orgさんへ", 10),
    ],
)
def test_links_and_mentions_end_where_the_platform_ends_them(cli, platform, text, length):
    assert cli("check", text, "--platform", platform, "--json").json["length"] == length
