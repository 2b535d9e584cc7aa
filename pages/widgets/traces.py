"""What went into and came out of a model call, or of a whole run."""

import json

import streamlit as st

from pages.widgets.plain import aside, short_path, show_verbatim
from rejoinder.debugging import Extras
from rejoinder.store.runs import Request, Step, Trace


def show_request(request: Request) -> None:
    parts = [("system", request.system), *((m.role, m.content) for m in request.messages)]
    parts += [("grammar", request.grammar)] if request.grammar else []
    show_verbatim((role.title(), text) for role, text in parts)
    aside(f"At most {request.max_tokens:,} tokens of reply.")


def show_trace(trace: Trace) -> None:
    for step in trace.steps:
        st.markdown(f"**{step.stage.title()}**, {step.milliseconds / 1000:.2f} s")
        _step(step)


def _step(step: Step) -> None:
    details = dict(step.details)
    if not details:
        aside("Removed, as it held the text of a note that is now excluded.")
    if request := details.pop("request", None):
        with st.expander("The request"):
            show_request(Request.model_validate(request))
    if completion := details.pop("completion", None):
        show_verbatim([("", completion["text"])])
    for hit in details.pop("hits", ()):
        aside(f"{short_path(hit['source'])}, relevance {hit['score']:.2f}: {hit['text']}")
    for violation in details.pop("violations", ()):
        aside(f"{violation['rule']}: {violation['message']}")
    for name, value in details.items():
        aside(
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        )


def show_debug(what: str, extras: Extras) -> None:
    """Nothing, with debug mode off."""
    if extras:
        with st.expander(f"Debug: the {what}"):
            st.code(
                json.dumps(extras, indent=2, ensure_ascii=False),
                "json",
                wrap_lines=True,
                height=480,
            )
