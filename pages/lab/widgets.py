"""What the lab's tabs share: choosing a prompt or a model, and outputs side by side."""

from collections.abc import Collection

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, excerpt, notice, price, show_diff, show_marked
from rejoinder import diff
from rejoinder.lab.results import MANNERS, Results
from rejoinder.llm.prompt_versions import NAMES, Version
from rejoinder.llm.prompts import built_in, name_for
from rejoinder.store.runs import Cell
from rejoinder.text.input import MAX_CHARACTERS


def prompt_title(name: str) -> str:
    prompt = built_in(name)
    return (
        f"{prompt.purpose.title()}, for {'small models' if prompt.for_small_models else 'Claude'}"
    )


def choose_prompt(key: str) -> str:
    drafts_with = name_for("drafting", session.desk().models.drafting().profile)
    return st.selectbox(
        "Prompt",
        NAMES,
        NAMES.index(drafts_with),
        prompt_title,
        key=key,
        persist_state="session",
        help="Small models are the embedded one and those on your own server.",
    )


def version_title(version: Version) -> str:
    active = session.desk().prompts.in_use(version.name).id == version.id
    return (
        version.title
        + (" (active)" if active else "")
        + (f": {version.note}" if version.note else "")
    )


def models_for(name: str) -> list[str]:
    """Those that can be called, with one that would really use the prompt first."""
    desk, prompt = session.desk(), built_in(name)
    names = (desk.lab.experiments.model_for(prompt), *desk.models.choices())
    models = {model.name: model for model in map(desk.models.named, names)}
    return sorted(
        models, key=lambda each: models[each].profile.short_prompts != prompt.for_small_models
    )


PAGE_SIZE = 10
VIEWS = ("First outputs", "Diffs", "After repair")


def show_grid(results: Results, key: str, only: Collection[str] | None = None) -> None:
    arms, repeats = results.experiment.arms, results.experiment.repeats
    cases = [case for case in results.cases if only is None or case.id in only]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        view = st.segmented_control(
            "Show", VIEWS, default=VIEWS[0], required=True, key=f"view-{key}"
        )
        repeat = _counter("Repeat", repeats, f"repeat-{key}")
        page = _counter("Page", -(-len(cases) // PAGE_SIZE), f"page-{key}-{len(cases)}")
    for case in cases[page * PAGE_SIZE :][:PAGE_SIZE]:
        cells = [
            next((cell for cell in results.cells(case, arm) if cell.repeat == repeat), None)
            for arm in range(len(arms))
        ]
        with st.container(border=True):
            aside(
                f"Post: {excerpt(case.post.text, 300)}"
                + (f"\nYou sent: {case.sent}" if case.sent else "")
            )
            for column, arm, cell in zip(st.columns(len(arms)), arms, cells, strict=True):
                with column, st.container(gap="xsmall"):
                    st.text(arm.title)
                    _cell(cell, cells[0], view)


def _counter(label: str, most: int, key: str) -> int:
    return (
        st.number_input(f"{label}, of {most}", 1, most, key=key, width=140) - 1 if most > 1 else 0
    )


def _cell(cell: Cell | None, first: Cell | None, view: str) -> None:
    if cell is None:
        aside("Not run yet.")
        return
    if cell.error:
        notice(cell.error, "error")
        return
    output = cell.first_output or ""
    if view == "After repair":
        show_marked(cell.text, cell.remaining)
    elif view == "Diffs" and first and first is not cell and first.first_output is not None:
        show_diff(diff(first.first_output[:MAX_CHARACTERS], output[:MAX_CHARACTERS]))
    else:
        show_marked(output, cell.violations)
    about = (MANNERS[cell.manner], f"{cell.milliseconds / 1000:.1f} s", price(cell.cost))
    aside(" · ".join((*about, "saved output") if cell.reused else about))
    if grade := cell.grade:
        verdict = "Grading error" if grade.verdict == "error" else grade.verdict.title()
        aside(f"{verdict}: {grade.reason}")
