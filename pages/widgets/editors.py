"""Text boxes that save as the user types: a plain one, Ace, and the review of a reply."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import streamlit as st

from pages.widgets import session
from pages.widgets.layout import show_component
from pages.widgets.plain import notice, price
from rejoinder import RejoinderError
from rejoinder.rules.platforms import Platform
from rejoinder.store.drafts import Suggestion, Violation
from rejoinder.text.spans import graphemes


class Edit(NamedTuple):
    """What a text box sent."""

    document: str
    text: str
    seen: list[str]  # the stored texts that the user knowingly replaced


def editor(
    label: str,
    text: str,
    *,
    key: str,
    document: str,
    save: Callable[[Edit], object],
    placeholder: str = "",
    focus: bool = False,
) -> None:
    """`document` names what is being edited; one box may show several in turn."""
    data = {"label": label, "text": text, "document": document, "placeholder": placeholder}
    saved_key = f"{key}-saved"

    def on_edit(sent: dict[str, Any]) -> None:
        save(Edit(**sent))
        st.session_state[saved_key] = sent["text"]

    files = ("editor.html", "editor.css", "editor.js")
    mount(
        "editor",
        files,
        key,
        data | {"saved": st.session_state.pop(saved_key, None), "focus": focus},
        on_edit,
    )


def mount(
    name: str,
    files: tuple[str, ...],
    key: str,
    data: dict[str, Any],
    save: Callable[[dict[str, Any]], object],
) -> None:
    """A component that is built on autosave.js."""
    error_key = f"{key}-error"

    def on_edit() -> None:
        try:
            save(st.session_state[key]["edit"])
            st.session_state.pop(error_key, None)
        except RejoinderError as error:
            st.session_state[error_key] = str(error)

    show_component(name, ("autosave.js", *files), key, data, on_edit_change=on_edit)
    if error := st.session_state.get(error_key):
        notice(f"Not saved. {error}", "error")


def ace(
    text: str,
    *,
    key: str,
    document: str,
    save: Callable[[Edit], object],
    language: str,
    height: int,
    placeholder: str = "",
    lines: bool = False,
) -> None:
    """streamlit-ace only draws it. ace.js gives it its text, unlocks it and sends the edits."""
    from streamlit_ace import st_ace

    frame, arrived = f"{key}-frame", f"{key}-arrived"

    def on_edit(sent: dict[str, Any]) -> None:
        save(Edit(**sent))
        st.session_state[arrived] = {"document": sent["document"], "text": sent["text"]}

    with st.container(gap=None):
        # The frame reruns the script once it has loaded, which would cut a click's run short.
        st.fragment(st_ace)(
            placeholder=placeholder,
            language=language,
            theme="tomorrow_night" if st.context.theme.type == "dark" else "tomorrow",
            wrap=True,
            show_gutter=lines,
            readonly=True,
            auto_update=True,
            height=height,
            key=frame,
        )
        data = {"text": text, "document": document, "frame": frame, "language": language}
        last = {"arrived": st.session_state.get(arrived)}
        mount("ace", ("ace.html", "editor.css", "ace.js"), key, data | last, on_edit)


REVIEW = ("review.html", "editor.css", "review.css", "keys.js", "marks.js", "review.js")


class Decisions(NamedTuple):
    """What the user decided in the review component."""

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
    save: Callable[[Edit, Decisions | None], object],
    **given: Any,
) -> None:
    def on_edit(sent: dict[str, Any]) -> None:
        decisions = Decisions(**sent["decisions"]) if sent["decisions"] else None
        save(Edit(sent["document"], sent["text"], sent["seen"]), decisions)

    token = ((st.session_state.get(key) or {}).get("edit") or {}).get("token")
    data = review_data(label, text, token=token, **given)
    mount("review", (*REVIEW, "review_alone.js"), key, data, on_edit)


def review_data(
    label: str,
    text: str,
    *,
    document: str,
    token: str | None,  # tells the browser which of its edits this reflects
    platform: Platform | None = None,
    violations: Sequence[Violation] = (),
    ignored: Sequence[Violation] = (),
    suggestion: Suggestion | None = None,
    placeholder: str = "",
    suffix: str = "",
    editable: bool = True,
    locked: bool = False,
) -> dict[str, Any]:
    """A text that isn't `editable` still takes changes; a `locked` one takes nothing."""
    return {
        "label": label,
        "text": text,
        "document": document,
        "placeholder": placeholder,
        "suffix": suffix,  # copied with the text
        "editable": editable,
        "locked": locked,
        "length": platform.count(text) if platform else len(graphemes(text)),
        "limit": platform.limit * platform.posts if platform else 0,
        "violations": [v.to_json() | {"ignored": v in ignored} for v in (*violations, *ignored)],
        "suggestion": suggestion and suggestion.id,
        "changes": _changes(suggestion, text) if suggestion else [],
        "about": _about(suggestion) if suggestion else "",
        "token": token,
    }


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


def save_reply(edit: Edit, decisions: Decisions | None) -> bool:
    """False if another tab had changed the draft, so that the text became a new version."""
    desk = session.desk()
    saved = desk.drafts.edit_or_branch(edit.document, edit.text, seen=edit.seen)
    if saved.text.splitlines() != edit.text.splitlines():
        return True  # decisions about a text that another tab has replaced
    desk.drafts.choose(saved.id)
    if saved.id == edit.document and decisions and decisions.suggestion:
        desk.suggestions.mark(decisions.suggestion, decisions.statuses)
    if decisions and saved.status == "draft":
        desk.drafts.ignore(saved.id, decisions.places)
    return saved.id == edit.document
