"""What a draft drew on, and which words bear out each of its sentences."""

from html import escape
from typing import Any

from pages.widgets import session
from pages.widgets.plain import TINTS, price, short_path
from rejoinder.drafting.claims import closest
from rejoinder.store.drafts import Basis, Citation, Draft, note_name
from rejoinder.text.spans import Span, last_link, sentences
from rejoinder.text.statements import statement_in

NOT_CONFIRMED = "Not confirmed"


def evidence_of(draft: Draft | None) -> dict[str, Any]:
    """One line, the markup that it opens on, and the sentences that the check left in doubt."""
    if not (draft and draft.metadata.model and draft.text):
        return {"source": "", "evidence": "", "doubts": []}
    metadata = draft.metadata
    used = [basis for link in metadata.support for basis in link.bases]
    cited = sorted(metadata.citations, key=lambda c: all(b.chunk_id != c.chunk_id for b in used))
    said = [span for span in sentences(draft.text) if span.of(draft.text) != last_link(draft.text)]
    backing = {span: _backing(span, draft) for span in said if cited or metadata.point}
    doubts = [span for span, found in backing.items() if found.startswith(NOT_CONFIRMED)]
    resting = [c for c in cited if any(b.chunk_id == c.chunk_id for b in used)]
    sources = [*(["your point"] if metadata.point else []), *map(_title, resting)]
    sources = list(dict.fromkeys(sources or map(_title, cited[:1])))
    line = f"From {' and '.join(sources[:2])}" if sources else "From none of your notes"
    rows = "".join(
        f"<tr><th scope=row>{escape(span.of(draft.text))}</th><td>{found}</td></tr>"
        for span, found in backing.items()
    )
    passages = "".join(
        f"<figure><blockquote>{_marked(citation, used)}</blockquote>"
        f"<figcaption>{escape(short_path(citation.source))}</figcaption></figure>"
        for citation in cited
    )
    written = (
        f"Written by {metadata.model} in {metadata.generation_time_ms / 1000:.1f} s, "
        f"{price(metadata.cost)}. Read as: {metadata.intent}, about {metadata.main_topic}."
    )
    table = rows and f'<table aria-label="What backs each sentence">{rows}</table>'
    return {
        "source": line + (f" · not confirmed: {len(doubts)}" if doubts else ""),
        "evidence": f"{table}{passages}<p>{escape(written)}</p>",
        "doubts": [span._asdict() for span in doubts],
    }


def _title(citation: Citation) -> str:
    trail = citation.heading.split(" > ")
    return " › ".join(dict.fromkeys((trail[0], trail[-1]))) or note_name(citation.source)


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
    return "<br>".join([f"{NOT_CONFIRMED}. Compare:", *near] if near else [NOT_CONFIRMED])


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
