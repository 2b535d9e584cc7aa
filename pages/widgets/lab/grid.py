"""Each case's outputs, side by side."""

from collections.abc import Collection

import streamlit as st

from pages.widgets.plain import aside, excerpt, notice, price, show_diff, show_marked
from rejoinder import diff
from rejoinder.lab.measures import MANNERS
from rejoinder.lab.results import Results
from rejoinder.records.cases import Cell
from rejoinder.text.limits import MAX_CHARACTERS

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
                + f"\nYou sent: {case.sent}" * bool(case.sent)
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
    aside(" · ".join((*about, *["saved output"] * cell.reused)))
    if grade := cell.grade:
        verdict = "Grading error" if grade.verdict == "error" else grade.verdict.title()
        aside(f"{verdict}: {grade.reason}")
