"""The review component: a text with its count, its violations and any suggested changes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import streamlit as st

from pages.widgets.editor import Edit, mount
from pages.widgets.plain import price
from rejoinder.platforms import Platform
from rejoinder.records.drafts import Violation
from rejoinder.records.suggestions import Suggestion
from rejoinder.text.spans import graphemes

FILES = ("review.html", "editor.css", "review.css", "marks.js", "review.js")


class Decisions(NamedTuple):
    suggestion: str | None
    statuses: dict[str, str]  # of the changes that were just decided
    ignored: list[list[Any]]  # each a rule, a start and an end

    @property
    def places(self) -> set[tuple[str, int, int]]:
        return {(rule, start, end) for rule, start, end in self.ignored}


def review(
    label: str,
    text: str,
    *,
    key: str,
    document: str,
    save: Callable[[Edit, Decisions | None], object],
    platform: Platform | None = None,
    violations: Sequence[Violation] = (),
    ignored: Sequence[Violation] = (),
    suggestion: Suggestion | None = None,
    placeholder: str = "",
    suffix: str = "",
    editable: bool = True,
    locked: bool = False,
    focus: bool = False,
) -> None:
    """A text that isn't `editable` still takes changes; a `locked` one takes nothing."""

    def on_edit(sent: dict[str, Any]) -> None:
        decisions = Decisions(**sent["decisions"]) if sent["decisions"] else None
        save(Edit(sent["document"], sent["text"], sent["seen"]), decisions)

    data = {
        "label": label,
        "text": text,
        "document": document,
        "placeholder": placeholder,
        "suffix": suffix,  # copied with the text
        "editable": editable,
        "locked": locked,
        "focus": focus,
        "length": platform.count(text) if platform else len(graphemes(text)),
        "limit": platform.limit if platform else 0,
        "violations": [v.to_json() | {"ignored": v in ignored} for v in (*violations, *ignored)],
        "suggestion": suggestion and suggestion.id,
        "changes": _changes(suggestion, text) if suggestion else [],
        "about": _about(suggestion) if suggestion else "",
        # Tells the browser that this data already reflects its latest edit.
        "token": ((st.session_state.get(key) or {}).get("edit") or {}).get("token"),
    }
    mount("review", FILES, key, data, on_edit)


def _changes(suggestion: Suggestion, text: str) -> list[dict[str, Any]]:
    statuses = suggestion.statuses
    places = suggestion.places(text)
    return [
        change.to_json()
        | {"span": span and span._asdict(), "status": statuses.get(change.id, "pending")}
        for change, span in zip(suggestion.changes, places, strict=True)
    ]


def _about(suggestion: Suggestion) -> str:
    wish, metadata = suggestion.wish, suggestion.metadata
    asked = ", ".join(
        filter(None, (wish.instruction or wish.type.title(), wish.tone, wish.audience))
    )
    about = (
        f"{asked} · {metadata.model}, {price(metadata.cost)} · confidence {metadata.confidence:.2f}"
    )
    return "\n".join((about, *metadata.remarks))
