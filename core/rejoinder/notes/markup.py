"""The markup of documentation tools, as plain Markdown or HTML without their directives."""

import json
import textwrap
from collections.abc import Callable

import regex

from rejoinder.notes.documents import ANCHOR
from rejoinder.notes.records import Private, Unreadable
from rejoinder.text.spans import FENCED_OR_INLINE

INDENTED = r"(?:\n(?:[ \t]*\n)*(?P=indent)[ \t]+\S.*)*"  # the block under a line
SITE_MARKUP = regex.compile(
    rf"""(?P<code>{FENCED_OR_INLINE})
    | ^(?P<indent>[ ]*)(?:!!!|\?\?\?\+?|===)[ ](?=[\w"])(?P<kind>[\w -]*)(?:"(?P<title>.*)")?[ ]*$
      (?P<body>{INDENTED})                                     # MkDocs: a box or a tab
    | ^(?P<indent>):::[ ]\w+\.[\w.]+${INDENTED}                # MkDocs: generated reference
    | ^[ ]*(?:-+8<-+.*|\[TOC\]|\{{!.*!\}})$                    # MkDocs: an included file
    | ^[ ]*:{{3,}}[ ]?\{{?\w*\}}?[ \[]?(?P<title>[^\]\n]*)\]?$  # Docusaurus or MyST: a box
    | (?=[ ]?\{{:?[ ]?\#)(?<=^\#.*)[ ]?\{{:?[ ]?\#(?P<id>[\w.:-]+)[^{{}}\n]*\}}$  # an anchor
    | (?=[ ]?\{{[ ]?[:.\#])  # attributes; asked first, as looking back reads the whole line
      (?<=[)\]]|^\#.*)[ ]?\{{(?::[ ]?[.\#\w]|[ ]?[.\#]\w)[^{{}}\n]*\}}
    | \{{\{{[<%][ ]*comment\b(?s:.*?)\{{\{{[<%][ ]*/comment[^}}]*\}}\}}
    | \{{\{{[<%][ ]*highlight\b[^}}]*\}}\}}(?P<listing>(?s:.*?))\{{\{{[<%][ ]*/highlight[^}}]*\}}\}}
    | \{{\{{[<%][^}}]*[>%]\}}\}}                               # Hugo: any other shortcode
    """,
    regex.VERBOSE | regex.MULTILINE,
)
MDX = regex.compile(
    rf"""(?P<code>{FENCED_OR_INLINE})
    | (?<=\A\s*|\n\n)(?:import|export)[ ].*(?:\n.+)* | \{{/\*(?s:.*?)\*/\}}
    | ^[ ]*</?\p{{Lu}}\w*(?:[^<>{{}}]|(?P<braces>\{{(?:[^{{}}]|(?&braces))*\}}))*>""",
    regex.VERBOSE | regex.MULTILINE,
)
MARKED_PRIVATE = regex.compile(
    r"(?im)^(?:#\+|:)?private: *(?:true|yes|t)\b|^#\+filetags:.*\bprivate\b"
)
LABEL = regex.compile(r"""\b(?:label|title)=["']([^"'\n]+)""")


def without_site_markup(markdown: str) -> str:
    """MkDocs's, Docusaurus's and Hugo's."""

    def shown(match: regex.Match[str]) -> str:
        if match["kind"] is not None:
            title = match["title"] or match["kind"].strip().capitalize()
            body = without_site_markup(textwrap.dedent(match["body"]))
            return textwrap.indent(f"{title}:\n{body}", match["indent"])
        if match["listing"]:
            return f"\n```\n{match['listing'].strip()}\n```\n"
        if match["id"]:
            return ANCHOR + match["id"]
        return match["code"] or (f"{match['title']}:\n" if match["title"] else "")

    return SITE_MARKUP.sub(shown, markdown)


def from_mdx(text: str) -> str:
    def shown(match: regex.Match[str]) -> str:
        label = match[0].lstrip().startswith("<") and LABEL.search(match[0])
        return match["code"] or (f"\n{label[1]}:\n" if label else "")

    # MDX has no indented code, and what a component holds is usually indented.
    unindented = regex.sub(
        r"(?ms)^([ \t]*)(```.*?^\1```)|^[ \t]{4,}(?![-*+\d])",
        lambda match: textwrap.dedent(match[0]) if match[2] else "",
        MDX.sub(shown, text),
    )
    return unindented.strip()


def _refuse_private(text: str) -> None:
    if MARKED_PRIVATE.search(text):
        raise Private("It is marked private.")


def from_notebook(text: str) -> str:
    """Its Markdown and its code. Outputs are long, and often hold data."""
    try:
        cells = [
            (cell["cell_type"], "".join(cell["source"]))
            for cell in json.loads(text)["cells"]
            if not {"remove-cell", "remove_cell"} & {*cell.get("metadata", {}).get("tags", ())}
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("The notebook is damaged or too old. Save it again in Jupyter.") from None
    _refuse_private(cells[0][1] if cells else "")
    shown = {"markdown": "{}", "code": "``````\n{}\n``````"}  # the code may hold a fence
    return "\n\n".join(shown[kind].format(s) for kind, s in cells if kind in shown and s.strip())


Step = tuple[str, str | Callable[[regex.Match[str]], str]]


def _heading(match: regex.Match[str]) -> str:
    return f"\n{'#' * min(len(match[1]), 6)} {match[2]}\n"


def _pipe_table(rows: list[list[str]]) -> str:
    lines = [f"|{'|'.join(row)}|" for row in rows]
    return "\n".join(("", *lines[:1], "|-" * len(rows[0]) + "|", *lines[1:], "")) if rows else ""


def _asciidoc_table(match: regex.Match[str]) -> str:
    cells = [" ".join(cell.split()) for cell in match["rows"].split("|")[1:]]
    first = match["rows"].strip().partition("\n")[0].count("|")
    columns = regex.search(r'cols="?(?:(\d+)[*"]|(\d+)$|([^"\]]+))', match["options"] or "")
    width = int(columns[1] or columns[2] or columns[3].count(",") + 1) if columns else first
    return _pipe_table([cells[at : at + width] for at in range(0, len(cells), max(width, 1))])


def _org_table(match: regex.Match[str]) -> str:
    lines = (line.strip() for line in match[0].splitlines())
    return _pipe_table([line.strip("|").split("|") for line in lines if line[:2] != "|-"])


ASCIIDOC_CODE = r"^(?:\[source.*\n)?(-{4,}|\.{4,}|```)\w*\n(?P<code>(?s:.*?))^\1$"
# Taken out before the code is set apart, as a comment may hold some.
ASCIIDOC_HIDDEN = rf"""{ASCIIDOC_CODE}(*SKIP)(*FAIL) | ^////+\n(?s:.*?)(?:^////+$|\Z)
    | ^\[comment\]\n(?:--\n(?s:.*?)^--$|(?:.+\n?)*)"""
# Text in these formats that Markdown would take for emphasis or HTML: 5*3*2, <name>.
LITERAL: Step = (r"`[^`\n]+`(*SKIP)(*FAIL)|(?<=\w)\*(?=\w)|<(?=[A-Za-z])(?!https?:)", r"\\\g<0>")
ASCIIDOC: list[Step] = [
    (r"^//.*\n?", ""),
    (r"(?:^\[(?P<options>.*)\]\n)?^\|===+\n(?P<rows>(?s:.*?))^\|===+$", _asciidoc_table),
    (r"^(?::!?[\w-]+!?:(?: .*)?|\w+::\S*\[.*\]|\[.*\]|={4,}|\*{4,}|_{4,}|--|\+)$", ""),
    (r"^(=+) (.+)", _heading),
    (r"^\.+ ", "1. "),
    (r"^\*+ ", "- "),
    (r"^\.(?=\w)(.+)", r"\1:\n"),
    (r"(?:link:)?(https?://[^\s\[]+)\[([^\]\n]*)\]", r"[\2](\1)"),
    (r"(?:xref|link|kbd|btn):[^\s\[]*\[([^\]\n]*)\]|<<(?:[^,>\n]+, ?)?([^>\n]+)>>", r"\1\2"),
    (r"^(\S.*)::(?= |$)", r"\1:"),
    LITERAL,
]
ORG_CODE = r"(?i)^[ \t]*#\+begin_(?:src|example).*\n(?P<code>(?s:.*?))^[ \t]*#\+end_\w+$"
# What Org itself never exports.
ORG_HIDDEN = r"""(?i)^(\*+)[ ](?:(?-i:(?:TODO[ ]|DONE[ ])?(?:\[\#\w\][ ])?COMMENT)\b.*
    | .*:(?:noexport|private|crypt|(?-i:ARCHIVE)):\S*)$
    (?:\n(?!\*+[ ]).*|\n\1\*+[ ].*)* | ^[ \t]*\#\+begin_comment(?s:.*?)\#\+end_comment"""
ORG: list[Step] = [
    (r"(?i)^[ \t]*:(?:properties|logbook):(?s:.*?):end:$|^[ \t]*(?:#(?: .*)?|SCHEDULED:.*)$", ""),
    (r"(?i)^#\+title: *(.+)", r"\n# \1\n"),
    (r"^[ \t]*#\+.*", ""),
    (r"^(\*+) (?:(?:TODO|DONE) )?(.+?)(?: +:[\w:@]+:)?$", lambda m: f"\n#{_heading(m)[1:]}"),
    (r"(?:^[ \t]*\|.*\n?)+", _org_table),
    (r"\[\[(https?://[^\]\n]+)\]\[([^\]\n]+)\]\]", r"[\2](\1)"),
    (r"\[\[(?:[^\]\n]+\]\[)?([^\]\n]+)\]\]", r"\1"),
    (r"(?<![^\s(])([=~])(?=\S)(.+?)(?<=\S)\1(?![^\s.,;:!?)])", r"`\2`"),
    (r"^[ \t]+(?![-+\d])", ""),
    LITERAL,
]


def from_asciidoc(text: str) -> str:
    _refuse_private(text)
    defined = set(regex.findall(r"(?m)^:([\w-]+):", text))
    text = regex.sub(
        r"(?ms)^ifdef::([\w-]+)\[\]$.*?(?:^endif::[\w-]*\[\]$|\Z)",
        lambda block: block[0] if block[1] in defined else "",
        text,
    )
    for name, value in regex.findall(r"(?m)^:([\w-]+): (.{1,200})$", text)[:100]:
        text = text.replace(f"{{{name}}}", value.replace("{", "("))
    text = regex.sub(ASCIIDOC_HIDDEN, "", text, flags=regex.M | regex.X)
    return _converted(text, ASCIIDOC_CODE, ASCIIDOC)


def from_org(text: str) -> str:
    _refuse_private(text)
    return _converted(regex.sub(ORG_HIDDEN, "", text, flags=regex.M | regex.X), ORG_CODE, ORG)


def _converted(text: str, code: str, steps: list[Step]) -> str:
    """The steps apply to all but the code."""

    def prose(part: str) -> str:
        for pattern, replacement in steps:
            part = regex.sub(pattern, replacement, part, flags=regex.MULTILINE)
        return part

    pieces, done = [], 0
    for block in regex.finditer(code, text, regex.MULTILINE):
        pieces += [prose(text[done : block.start()]), f"\n```\n{textwrap.dedent(block['code'])}```"]
        done = block.end()
    return "".join((*pieces, prose(text[done:])))


# Sphinx's own, which docutils doesn't know.
SPHINX_CODE = r"(?:code-block|sourcecode|code|doctest|testcode|parsed-literal)"
SPHINX_BOXES = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "deprecated": "Deprecated since version",
    "seealso": "See also",
}
# These hold no text of the page, and are left for docutils to drop.
SPHINX_UNSHOWN = """toctree index todo todolist ifconfig only comment literalinclude highlight
autosummary testsetup testcleanup graphviz digraph graph mermaid plot uml spelling tabularcolumns"""
OPTIONS = r"(?:\n[ \t]+:[\w-]+:(?:[ ].*)?$(?:\n[ \t]+\S.*)*)?"


def rst_html(text: str) -> str:
    from docutils.core import publish_parts
    from docutils.parsers.rst.languages.en import directives

    _refuse_private(text)

    def box(match: regex.Match[str]) -> str:
        indent, argument = match["indent"], match["argument"].strip()
        named = argument if match["name"] in SPHINX_BOXES else argument and f"``{argument}``"
        title = f"{SPHINX_BOXES.get(match['name'], '')} {named}".strip()
        return f"{indent}{title}{':' if title else ''}\n"

    def role(match: regex.Match[str]) -> str:
        label = regex.sub(r"\s*<[^<>]*>\Z|\A(?:~[\w.]*\.|[!.~])", "", match[2])
        return label if match[1] in ("ref", "doc", "term", "guilabel") else f"``{label}``"

    directive = rf"^(?P<indent>[ \t]*)\.\.[ ](?P<name>{{}})::(?P<argument>.*){OPTIONS}"
    flags = regex.MULTILINE | regex.VERBOSE
    text = regex.sub(directive.format(SPHINX_CODE), r"\g<indent>::", text, flags=flags)
    others = "|".join((*directives, *SPHINX_UNSHOWN.split()))
    names = rf"class|only(?=::[ ]html$)|(?!(?i:{others})::)[\w.+-]+(?::[\w.+-]+)*"
    text = regex.sub(directive.format(names), box, text, flags=flags)
    text = regex.sub(r"(?m)^\.\. _[\w.-]+:$", "", text)  # a label would take its heading's anchor
    text = regex.sub(r"(?<![\w`]):(?:\w+:)?([\w-]+):`([^`]+)`", role, text)
    settings = {
        "file_insertion_enabled": False,  # a note must not pull in a file that is excluded
        "raw_enabled": False,
        "_disable_config": True,
        "report_level": 5,
        "halt_level": 5,
        "doctitle_xform": False,
        "docinfo_xform": False,
        "strip_comments": True,
        "embed_stylesheet": False,
    }
    try:
        return str(publish_parts(text, writer="html4css1", settings_overrides=settings)["body"])
    except RecursionError:
        raise Unreadable("It is nested too deeply. Flatten it.") from None
