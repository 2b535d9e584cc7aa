"""What a draft drew on, and which words bear out each of its sentences."""

from html import escape

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import PROSE, TINTS, aside, short_path
from rejoinder.drafting.claims import closest
from rejoinder.rules.sentences import statement_in
from rejoinder.store.drafts import Basis, Citation, Draft
from rejoinder.text.spans import Span, sentences

CELL = f"{PROSE}; padding: .4rem 1rem .4rem 0"


def show_evidence(draft: Draft) -> None:
    st.subheader("Evidence", anchor=False)
    metadata = draft.metadata
    if metadata.point:
        with st.container(border=True):
            st.text(metadata.point)
            aside("Your point")
    used = [basis for link in metadata.support for basis in link.bases]
    for citation in metadata.citations:
        with st.container(border=True):
            st.html(f'<div style="{PROSE}">{_marked(citation, used)}</div>')
            aside(short_path(citation.source))
    if not metadata.point and not metadata.citations:
        aside("None of your notes was used.")


def show_support(draft: Draft) -> None:
    metadata = draft.metadata
    if not draft.offered or not (metadata.citations or metadata.point):
        return
    st.subheader("What backs each sentence", anchor=False)
    rows = (
        f'<tr style="border-top: 1px solid rgb(128 128 128 / .25); vertical-align: top">'
        f'<td style="{CELL}; width: 45%">{escape(span.of(draft.text))}</td>'
        f'<td style="{CELL}; font-size: .875rem">{_backing(span, draft)}</td></tr>'
        for span in sentences(draft.text)
    )
    st.html(f'<table aria-label="Support" style="width: 100%">{"".join(rows)}</table>')


def _backing(span: Span, draft: Draft) -> str:
    """The source's own words stand beside every claim, whatever the check made of it."""
    metadata, sentence = draft.metadata, span.of(draft.text)
    near = _sources(closest(sentence, metadata.citations), metadata.citations, "warning")
    for violation in (*metadata.violations, *metadata.ignored):
        if violation.rule.startswith("support.") and span.start <= violation.start < span.end:
            return "<br>".join([_tinted(f"⚠ {violation.message}", "error"), *near])
    for link in metadata.support:
        if (link.start, link.end) == span:
            return "<br>".join(_sources(link.bases, metadata.citations, "success"))
    if sentence in (draft.offered or ""):
        if not statement_in(sentence):
            return "Claims nothing"
    elif not any(each.accepted for each in session.desk().suggestions.of_draft(draft.id)):
        return "Your own words"
    return "<br>".join(["Not confirmed. Compare:", *near] if near else ["Not confirmed"])


def _sources(bases: list[Basis], citations: list[Citation], tint: str) -> list[str]:
    cited, lines = {citation.chunk_id: citation for citation in citations}, []
    for basis in bases:
        if citation := cited.get(basis.chunk_id or ""):
            words, name = citation.text[basis.start : basis.end], short_path(citation.source)
            lines.append(f'{_tinted(words, tint)} <span style="opacity: .75">{escape(name)}</span>')
        else:
            lines.append("Your point, template or principles")
    return lines


def _marked(citation: Citation, used: list[Basis]) -> str:
    pieces, done = [], 0
    for start, end in sorted({(b.start, b.end) for b in used if b.chunk_id == citation.chunk_id}):
        pieces += [
            escape(citation.text[done:start]),
            _tinted(citation.text[max(start, done) : end], "success"),
        ]
        done = max(done, end)
    return "".join(pieces) + escape(citation.text[done:])


def _tinted(text: str, kind: str) -> str:
    style = f"color: inherit; padding: 0; background: rgb({TINTS[kind]} / .18)"
    return f'<mark style="{style}">{escape(text)}</mark>'
