"""Obsidian vaults, Word files and web pages."""

import json
import zipfile

import pytest

from rejoinder.notes.formats import read_note
from rejoinder.notes.records import Unreadable
from tests.support.files import write

DOCUMENT = """<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">
<w:body><w:p><w:pPr><w:pStyle w:val="Heading1"/></w:pPr><w:r><w:t>Bees</w:t></w:r></w:p>
<w:p><w:r><w:t xml:space="preserve">Feed 2*3 kg of </w:t></w:r>
<w:del><w:r><w:delText>honey</w:delText></w:r></w:del>
<w:r><w:rPr><w:b/></w:rPr><w:t>fondant</w:t></w:r></w:p></w:body></w:document>"""
PAGE = """<!doctype html><title>Bees</title><style>p {color: red}</style><nav>Home</nav>
<script>track()</script><p>Feed 2*3&nbsp;kg of <a href="/shop">fondant</a><img src="a.png"></p>
<footer>Cookies</footer>"""


@pytest.fixture
def best(desk, profile, garden):
    def search(text):
        desk.notes.sync(profile)
        return desk.notes.search(profile, text).hits[0]

    return search


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Feed the [[Insects/Bees#Winter]] well.", "Feed the Bees well."),
        ("Feed the [[Apis mellifera|bees]] well.", "Feed the bees well."),
        ("Feed the bees ==well==. ^a1b2", "Feed the bees well."),
        ("![[hive.png|200]]\nFeed the bees. %%Sam never does%%", "Feed the bees."),
        ("> [!warning]-\n> Feed the bees.", "Feed the bees."),
        ("> [!tip] In winter\n> Feed the bees.", "In winter\n\nFeed the bees."),
        ("Feed the #bees well. #todo #farm/hives", "Feed the bees well."),
        ("Feed the bees in #winter", "Feed the bees in winter"),
        ("- Feed the bees\n\n    %%Sam never does%%", "Feed the bees"),
        (
            "Feed bees 100%% if x==1 or y==2.\n\nOr not.",
            "Feed bees 100%% if x==1 or y==2.\n\nOr not.",
        ),
        ("Feed 10<sup>3</sup> bees 3<br>4 times.", "Feed 10^3 bees 3\n4 times."),
        ("Feed the bees with `[[ $a ==b== ]]`.", "Feed the bees with [[ $a ==b== ]]."),
    ],
)
def test_a_vaults_syntax_is_read_as_obsidian_shows_it(garden, best, written, read):
    write(garden / "a.md", written)
    assert best("feeding bees").text == read


@pytest.mark.parametrize(
    ("name", "head"),
    [("a", "aliases: [Varroa mites]"), ("a", "Tags: varroa, mites"), ("Varroa mites", "a: b")],
)
def test_a_note_is_found_by_its_names_and_tags(garden, best, name, head):
    write(garden / f"{name}.md", f"---\n{head}\n---\nTreat them in December.")
    write(garden / "b.md", "Treat insects in December.")
    hit = best("When do I treat varroa mites?")
    assert (hit.source, hit.text) == (str(garden / f"{name}.md"), "Treat them in December.")


def test_a_vaults_own_exclusions_and_embedded_private_notes_stay_out(cli, garden, found):
    for name in ("Journal/a.md", "b.draft.md", "Journalism/c.md"):
        write(garden / name, "The gate code is 4471.")
    write(garden / "secret.md", "---\nprivate: true\n---\nThe gate code is 4471.")
    write(garden / "gate.md", "Shut the gate. ![[secret]]")
    cli("notes", "sync")
    filters = {"userIgnoreFilters": ["Journal/", r"/\.draft\.md$/"]}
    write(garden / ".obsidian" / "app.json", json.dumps(filters))
    assert cli("notes", "sync", "--json").json["removed"] == 2
    assert [name for name, text in found("gate code").items() if "4471" in text] == ["c.md"]


def test_a_word_file_keeps_its_headings_and_not_its_deletions(garden, best):
    with zipfile.ZipFile(garden / "a.DOCX", "w") as archive:
        archive.writestr("word/document.xml", DOCUMENT)
    hit = best("feeding bees")
    assert (hit.heading, hit.text) == ("Bees", "Feed 2*3 kg of fondant")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_web_page_is_read_without_its_furniture(garden, best, encoding):
    (garden / "a.htm").write_text(PAGE, encoding=encoding)
    hit = best("feeding bees")
    assert (hit.heading, hit.text) == ("Bees", "Feed 2*3 kg of fondant")


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [
        ("a.md", "| Plot | Crop | Rent |\n|-|-|-|\n", "| {0} | {1} | ${0} |\n"),
        ("a.html", "<table><tr><th>Plot<th>Crop<th>Rent", "<tr><td>{0}<td>{1}<td>${0}"),
    ],
)
def test_every_row_of_a_long_table_keeps_its_header(garden, best, name, head, row):
    rows = [row.format(n, "asparagus" if n == 70 else "potatoes") for n in range(80)]
    write(garden / name, head + "".join(rows))
    assert "Plot: 70; Crop: asparagus; Rent: $70" in best("asparagus").text.splitlines()


def test_a_link_keeps_its_address(garden, best):
    write(garden / "a.md", "Feed bees [fondant](https://example.org/f), not [honey](honey.md).")
    assert best("feeding bees").text == "Feed bees fondant (https://example.org/f), not honey."


@pytest.mark.parametrize(
    ("name", "head", "dated"),
    [
        ("a", "date: 2024-03-11\nUpdated: 2025-01-02T10:00", "2025-01-02"),
        ("2024-03-11-bees", "date: 2024-13-45", "2024-03-11"),
        ("a", "title: 2024-03-11", "None"),
    ],
)
def test_a_note_is_dated_by_its_front_matter_or_its_name(garden, best, name, head, dated):
    write(garden / f"{name}.md", f"---\n{head}\n---\nFeed the bees.")
    assert str(best("feeding bees").dated) == dated


def test_a_loosely_written_page_keeps_every_cell(garden, best):
    table = "<table><tr><th>Bees<tr><td>Feed<td>10<sup>3</sup> g<td><del>daily</del>weekly</table>"
    write(garden / "a.html", f"<html><head><title>Hives</title><body>{table}")
    assert best("feeding bees").text == "Bees\n\nFeed | 10^3 g | weekly"


@pytest.mark.parametrize(
    "head",
    [
        "---\n  private: true\n  title: x\n---",
        "---\nprivate: true\n...",
        "---\nprivate:\n  - true\n---",
        "+++\nprivate = true\n+++",
    ],
)
def test_every_way_of_marking_a_note_private(garden, best, head):
    write(garden / "a.md", f"{head}\nThe gate code is 4471.")
    assert "4471" not in best("gate code").text


def test_an_emoji_that_front_matter_escapes_in_halves(garden, best):
    head = r'title: "Bees \ud83d\udc1d \ud83d"' + "\n" + r'tags: ["\udc1d"]'
    (garden / "a.md").write_text(f"---\n{head}\n---\nWrap the hive in winter.")
    assert best("Wrap the hive").heading == "Bees 🐝 \ufffd"


@pytest.fixture
def read(tmp_path):
    def text_of(data, name="a.md"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return "\n".join(passage.text for passage in read_note(tmp_path / name).passages)

    return text_of


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Pomidory potrzebują więcej światła, więc postaw je przy oknie.", "cp1250"),
        ("Pomidory potrzebują więcej światła, więc postaw je przy oknie.", "iso8859-2"),
        ("Οι ντομάτες χρειάζονται περισσότερο φως.", "cp1253"),
        ("Domatesler daha fazla ışığa ihtiyaç duyar.", "cp1254"),
        ("עגבניות צריכות יותר אור שמש.", "cp1255"),
        ("الطماطم تحتاج إلى مزيد من الضوء.", "cp1256"),
        ("Помидорам нужно больше света.", "koi8-r"),
        ("Помидорам нужно больше света.", "cp1251"),
        ("番茄需要更多的陽光，所以把它們放在窗邊。", "big5"),
        ("Les tomates préfèrent être près de la fenêtre, même en été.", "mac-roman"),
        ("It costs £5.", "cp1252"),
        ("Don’t water.", "cp1252"),
    ],
)
def test_a_note_in_any_code_page(read, text, encoding):
    assert read(text.encode(encoding), "a.txt") == text


@pytest.mark.parametrize("text", ["Café.", "Crème brûlée — naïve 🌱", "Помидорам нужен свет."])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_stray_byte_spoils_nothing(read, text, encoding):
    assert read("220°C".encode() + b" \x92tis, \x92tis") == "220°C ’tis, ’tis"
    assert read(text.encode(encoding) + b" Don\x92t water.") == f"{text} Don’t water."


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("Start a cell with %%time.\n\nThen run it.", "Start a cell with %%time.\n\nThen run it."),
        ("Run it. %%time to quit\nreally%%", "Run it."),
        ("Use %%time or %%bash.", "Use %%time or %%bash."),
        ("Type %% for a sign.\n\nRun it.%%Sam won't%%", "Type %% for a sign.\n\nRun it."),
        ("Run it.\n\n%%\nSam won't.\n\nEver.\n%%\n\nTwice.", "Run it.\n\nTwice."),
        ("Run it. %%Sam\nwon't%%", "Run it."),
        ("".join(f"{'  ' * n}- a\n" for n in range(40)) + "- End.", "a\n" * 40 + "End."),
        (f"---\na: {'[' * 600}{']' * 600}\n---\nRun it.", "Run it."),
        ("---\ntitle: &a [*a]\n---\nRun it.", "Run it."),
    ],
    ids=range(9),
)
def test_a_note_is_read_to_its_end(read, written, shown):
    assert read(written) == shown


@pytest.mark.parametrize(
    ("middle", "cause"),
    [(">" * 300, "nested too deeply"), ("%% Sam", "End it with %%"), ("<!-- Sam", "with -->")],
    ids=range(3),
)
def test_a_note_that_would_be_cut_off_says_why(read, middle, cause):
    with pytest.raises(Unreadable, match=cause):
        read(f"Start.\n\n{middle} a\n\nEnd.")
