"""Ways to show text that isn't ours. Markdown would fetch any image that a stranger names."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Literal

import streamlit as st

from rejoinder import RejoinderError
from rejoinder.store.drafts import REPLY, Violation
from rejoinder.text.diff import Diff

# See-through tints, so that they suit the light and the dark theme alike.
TINTS = {"error": "220 50 47", "warning": "214 140 0", "info": "38 139 210", "success": "42 161 92"}
PROSE = "white-space: pre-wrap; overflow-wrap: anywhere"


def notice(text: str, kind: Literal["error", "warning", "info", "success"] = "info") -> None:
    tint = TINTS[kind]
    st.html(
        f'<div role="{"alert" if kind == "error" else "status"}" style="{PROSE}; '
        f"padding: .6rem .9rem; border-radius: .4rem; background: rgb({tint} / .13); "
        f'border-left: 4px solid rgb({tint})">{escape(text)}</div>'
    )


def aside(text: str) -> None:
    st.html(f'<div style="{PROSE}; font-size: .875rem; opacity: .75">{escape(text)}</div>')


def link(label: str, url: str | None) -> None:
    if url:
        address = f'href="{escape(url)}" target="_blank" rel="noopener noreferrer"'
        st.html(f'<a {address} style="color: inherit; font-size: .875rem">{escape(label)}</a>')


def show_diff(diff: Diff, only: Literal["del", "ins", None] = None) -> None:
    """Struck through and underlined, so that colour isn't the only sign."""
    pieces, done = [], 0
    for change in diff.changes:
        pieces.append(escape(diff.original[done : change.position.start]))
        for tag, kind, text in (
            ("del", "error", change.original),
            ("ins", "success", change.suggested),
        ):
            if text and only in (None, tag):
                style = f"background: rgb({TINTS[kind]} / .22)"
                style += "; margin-right: .15rem" if tag == "del" and not only else ""
                pieces.append(f'<{tag} style="{style}">{escape(text)}</{tag}>')
        done = change.position.end
    st.html(f'<div style="{PROSE}">{"".join(pieces)}{escape(diff.original[done:])}</div>')


def show_marked(text: str, violations: Sequence[Violation]) -> None:
    """Each span underlined, and each violation named below."""
    cuts = sorted(
        {0, len(text), *(min(at, len(text)) for v in violations for at in (v.start, v.end))}
    )
    style = f"color: inherit; padding: 0; background: rgb({TINTS['error']} / .18)"
    style += f"; text-decoration: underline wavy rgb({TINTS['error']})"
    pieces = (
        f'<mark style="{style}">{escape(text[start:end])}</mark>'
        if any(v.start <= start < v.end for v in violations)
        else escape(text[start:end])
        for start, end in pairwise(cuts)
    )
    st.html(f'<div style="{PROSE}">{"".join(pieces)}</div>')
    if violations:
        aside("\n".join(dict.fromkeys(f"{v.rule}: {v.message}" for v in violations)))


def show_table(label: str, header: Iterable[str], rows: Mapping[str, Iterable[str]]) -> None:
    """Streamlit's own reads each cell as Markdown."""
    cell = f"{PROSE}; padding: .3rem 1.2rem .3rem 0; text-align: left; vertical-align: top"
    head = "".join(f'<th style="{cell}">{escape(title)}</th>' for title in header)
    body = "".join(
        f'<tr style="border-top: 1px solid rgb(128 128 128 / .25)">'
        f'<th scope="row" style="{cell}; font-weight: normal">{escape(name)}</th>'
        + "".join(f'<td style="{cell}">{escape(value)}</td>' for value in values)
        + "</tr>"
        for name, values in rows.items()
    )
    st.html(
        f'<table aria-label="{escape(label)}" style="width: 100%; font-size: .875rem">'
        f"<tr>{head}</tr>{body}</table>"
    )


def show_figures(label: str, figures: Iterable[tuple[str, str, str]]) -> None:
    """Each has a name, a value and what to know about it. As one element, which draws quickly."""
    box = "padding: .8rem 1rem; border: 1px solid rgb(128 128 128 / .25); border-radius: .5rem"
    cards = "".join(
        f'<div style="{box}; font-size: .875rem">'
        f'<dt style="font-weight: normal">{escape(name)}</dt>'
        f'<dd style="margin: 0; font-size: 2rem">{escape(value)}</dd>'
        f'<dd style="margin: 0; {PROSE}; opacity: .75">{escape(about)}</dd></div>'
        for name, value, about in figures
    )
    columns = "repeat(auto-fit, minmax(max(9.5rem, 20%), 1fr))"
    grid = f"display: grid; grid-template-columns: {columns}; gap: 1rem; margin: 0; padding: 0"
    st.html(f'<dl aria-label="{escape(label)}" style="{grid}">{cards}</dl>')


def show_verbatim(texts: Iterable[tuple[str, str]]) -> None:
    """Each under its name, if it has one."""
    box = f"{PROSE}; margin: .2rem 0 .8rem; padding: .8rem; border-radius: .5rem"
    st.html(
        "".join(
            f'<div style="font-size: .875rem; opacity: .75">{escape(name)}</div>'
            f'<div style="{box}; font: .8rem monospace; background: rgb(128 128 128 / .1)">'
            f"{escape(text)}</div>"
            for name, text in texts
        )
    )


def excerpt(text: str, characters: int = 90) -> str:
    line = " ".join(text.split())
    return line if len(line) <= characters else f"{line[:characters]}…"


def price(cost: float | None) -> str:
    if cost is None:
        return "cost unknown"
    return f"${cost:.4f}" if cost else "no cost"


def as_label(text: str) -> str:
    """For a button, whose label is always Markdown."""
    return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(text.split()))


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except RejoinderError as error:
        notice(str(error), "error")


def short_path(path: str) -> str:
    """A note's folder and name; for our own copy of an upload or an example, what it is."""
    if path.startswith((REPLY, "https://", "http://")):
        return path.partition("://")[2] or "Your earlier reply"
    *_, above, folder, name = ("", "", *Path(path).parts)
    kind = {"uploads": "upload", "examples": "example", "notebook": "written here"}.get(above)
    return f"{name} ({kind})" if kind else str(Path(folder, name))
