"""Setting an experiment up, reading its results, and judging its outputs."""

import streamlit as st

from pages.lab.editing import show_changes
from pages.lab.sets import set_titles
from pages.lab.widgets import choose_prompt, models_for, show_grid, version_title
from pages.widgets import jobs, session
from pages.widgets.editors import editor
from pages.widgets.plain import aside, excerpt, notice, reported, show_table
from rejoinder import tasks
from rejoinder.lab.experiments import MAX_REPEATS
from rejoinder.lab.records import Arm, Experiment
from rejoinder.lab.results import MEASURES, VIOLATIONS, Comparison, Contrast, Results

COMPARE, PROPOSE = "Compare versions", "Propose a better prompt"


def experiments(profile_id: str) -> None:
    past = {each.id: each for each in session.desk().lab.experiments.all(profile_id)}
    latest = next(iter(past), "")  # a new one is shown at once
    with st.expander("New experiment", expanded=not past, key=f"new-{latest}"), reported():
        _plan(profile_id)
    if past:
        titles = {
            e.id: f"{e.created_at.astimezone():%d %b %H:%M:%S} · {e.title}" for e in past.values()
        }
        chosen = st.selectbox(
            "Experiment", titles, format_func=titles.__getitem__, key=f"run-{latest}"
        )
        show_results(chosen)


def _plan(profile_id: str) -> None:
    desk = session.desk()
    service, sets = desk.lab.experiments, set_titles(profile_id)
    if not sets:
        aside("An experiment needs a test set. Make one from your history under Test sets, or:")
        if st.button("Add the starter set"):
            desk.lab.sets.starter(profile_id)
            st.rerun()
        return
    mode = st.segmented_control("What to do", (COMPARE, PROPOSE), default=COMPARE, required=True)
    with st.container(horizontal=True):
        set_id = st.selectbox("Test set", sets, format_func=sets.__getitem__)
        name = choose_prompt("tested-prompt")
    versions = {each.id: version_title(each) for each in desk.prompts.all(name)}
    active, models = desk.prompts.in_use(name).id, models_for(name)
    if mode == PROPOSE:
        version = st.selectbox(
            "Version", versions, list(versions).index(active), versions.__getitem__
        )
        aside(
            "The model studies this version's failures on half of the set. "
            "Its revision is tested on the other half, and you decide."
        )
        _offer(service.plan_proposal(set_id, version, models[0]), PROPOSE)
        return
    newest = list(versions)[-1]
    rival = desk.prompts.previous(name) if newest == active else None
    usual = list(dict.fromkeys([rival.id if rival else active, newest]))
    with st.container(horizontal=True):
        chosen = st.multiselect("Versions", versions, usual, versions.__getitem__)
        names = st.multiselect("Models", models, models[:1], accept_new_options=True)
        repeats = st.number_input("Repeats", 1, MAX_REPEATS, width=140)
    fresh = st.checkbox("Write every output anew, even where an earlier run has it")
    if chosen and names:
        _offer(service.plan(set_id, chosen, names, repeats=repeats, fresh=fresh), "Run")
    else:
        aside("Choose at least one version and one model.")


def _offer(planned: Experiment, label: str) -> None:
    desk = session.desk()
    notice(desk.lab.experiments.estimate(planned).summary)
    if st.button(label, type="primary", key="start-experiment"):
        tasks.experiment.submit(desk, desk.lab.experiments.start(planned).id)
        st.rerun()


def show_results(experiment_id: str) -> None:
    with st.container():
        running = jobs.follow("experiment", experiment_id)
    if running and not st.toggle("Show what it has so far"):
        return
    results = session.desk().lab.experiments.results(experiment_id)
    experiment, arms = results.experiment, results.experiment.arms
    if not running:
        _actions(results)
    if experiment.reason:
        _proposal(experiment)
    comparison = None
    if len(arms) > 1:
        first, second = _pair(experiment)
        if st.toggle("Choose blind between the two", key=f"blind-{experiment.id}"):
            choose_blind(results, first, second)  # alone, as the rest would give it away
            return
        _verdict(results, comparison := results.compare(first, second))
    _scores(results, comparison)
    st.subheader("Outputs", anchor=False)
    only = None
    if comparison and comparison.worse:
        with st.expander(f"Cases that got worse ({len(comparison.worse)})", expanded=True):
            aside("\n".join(f"{excerpt(each.post)} — {each.why}" for each in comparison.worse))
        if st.toggle("Only the cases that got worse"):
            only = {each.case_id for each in comparison.worse}
    show_grid(results, experiment.id, only)


def _actions(results: Results) -> None:
    desk, experiment = session.desk(), results.experiment
    for error, count in results.errors.most_common(3):
        notice(f"Errors, which count as no pass ({count:,}): {error}", "error")
    with st.container(horizontal=True, vertical_alignment="center"):
        if results.unfinished and st.button(
            f"Resume ({results.unfinished:,} to go)", type="primary"
        ):
            tasks.experiment.submit(desk, experiment.id)
            st.rerun()
        if st.button("Score again", help="Under today's rules, without calling a model"):
            tasks.experiment.submit(desk, experiment.id, rescore=True)
            st.rerun()
        with st.popover("Judge by a rubric"), reported():
            ask_for_rubric(results)
        with st.popover("Delete"):
            if st.button("Delete the experiment", key=f"delete-{experiment.id}"):
                desk.lab.experiments.remove(experiment.id)
                st.rerun()


def _proposal(experiment: Experiment) -> None:
    desk, (base, proposed) = session.desk(), (arm.prompt for arm in experiment.arms)
    with st.container(border=True):
        st.subheader("The proposal", anchor=False)
        st.text(experiment.reason)
        show_changes(base, proposed)
        aside(
            f"Made from {len(experiment.shown_ids):,} cases, and tested on "
            f"{len(experiment.case_ids):,} others. "
            "Read it first: a model wrote it from strangers' posts."
        )
        if saved := desk.prompts.holding(proposed):
            aside(f"Saved as {saved.title}.")
        elif st.button("Save it as a version"):
            desk.lab.experiments.adopt(experiment.id)
            st.rerun()


def _pair(experiment: Experiment) -> tuple[int, int]:
    titles = dict(enumerate(arm.title for arm in experiment.arms))
    if len(titles) == 2:
        return 0, 1
    with st.container(horizontal=True):
        first = st.selectbox("Against", titles, format_func=titles.__getitem__)
        others = [arm for arm in titles if arm != first]
        return first, st.selectbox("Compare", others, format_func=titles.__getitem__)


def _verdict(results: Results, comparison: Comparison) -> None:
    broken = comparison.measures.get(VIOLATIONS)
    sign = broken.sign if broken else 0
    notice(comparison.verdict, "success" if sign < 0 else "warning" if sign else "info")
    chosen = results.preference(comparison.first, comparison.second)
    arms = [results.experiment.arms[arm] for arm in (comparison.first, comparison.second)]
    if chosen.total:
        low, high = chosen.interval
        unclear = " That is no clear difference." if low <= 0.5 <= high else ""
        aside(f"Choosing blind, you preferred {arms[1].title} in {chosen}.{unclear}")
    with st.container(horizontal=True, vertical_alignment="center"):
        for number, arm in enumerate(arms[::-1] if sign <= 0 else arms):
            _offer_switch(arm, number, primary=bool(sign) and not number)


def _offer_switch(arm: Arm, number: int, *, primary: bool) -> None:
    prompts = session.desk().prompts
    if not (version := prompts.holding(arm.prompt)):
        return
    if prompts.in_use(version.name).id == version.id:
        aside(f"{version.title} is active.")
    elif st.button(
        f"Activate {version.title}",
        key=f"activate-{number}",
        type="primary" if primary else "secondary",
    ):
        prompts.activate(version.id)
        st.toast("It applies from the next draft.")
        st.rerun()


def _scores(results: Results, comparison: Comparison | None) -> None:
    arms = results.experiment.arms
    columns = [results.summary(arm).rows() for arm in range(len(arms))]
    header = ["", *(arm.title for arm in arms)]
    if comparison:
        header.append(f"{arms[comparison.second].title}, less {arms[comparison.first].title}")
        columns.append(
            {MEASURES[n].title: _difference(n, c) for n, c in comparison.measures.items()}
        )
    names = dict.fromkeys(name for column in columns for name in column)
    show_table("Scores", header, {name: [each.get(name, "") for each in columns] for name in names})
    aside("Ranges are 95% intervals. Among this many measures, one may differ by chance.")


def _difference(name: str, contrast: Contrast) -> str:
    def signed(value: float) -> str:
        return ("+" if value > 0 else "") + MEASURES[name].shown(value)

    if contrast.low is None or contrast.high is None:
        return f"{signed(contrast.mean)}: too few cases to tell"
    interval = f"{signed(contrast.low)} to {signed(contrast.high)}"
    return f"{signed(contrast.mean)} ({interval}): {contrast.verdict}"


@st.cache_resource(show_spinner=False)
def _typed(experiment_id: str) -> dict[str, str]:
    """It outlives a change of page and a reload."""
    return {}


def ask_for_rubric(results: Results) -> None:
    desk, experiment = session.desk(), results.experiment
    typed = _typed(experiment.id)
    with st.container(width=480):
        editor(
            "What makes a reply pass",
            typed.setdefault("rubric", experiment.rubric),
            key=f"rubric-{experiment.id}",
            document=experiment.id,
            save=lambda edit: typed.update(rubric=edit.text),
            placeholder="It answers the question that was asked, and sounds like a person.",
        )
        names = list(dict.fromkeys(filter(None, (experiment.judge, *desk.models.choices()))))
        judge = st.selectbox("Judge", names, accept_new_options=True)
        aside(desk.lab.experiments.estimate_judging(experiment, judge))
        if st.button("Judge the outputs", type="primary"):
            desk.lab.experiments.set_rubric(experiment.id, typed["rubric"], judge)
            tasks.experiment.submit(desk, experiment.id)
            st.rerun()


def choose_blind(results: Results, first: int, second: int) -> None:
    experiment, pairs = results.experiment, results.blind_pairs(first, second)
    waiting = [pair for pair in pairs if pair.key not in experiment.choices]
    if not waiting:
        done = "You have chosen for every case where the replies differ."
        notice(f"{done} Switch this off to see the result." if pairs else "No two replies differ.")
        return
    key, case, cells = waiting[0]
    aside(f"{len(pairs) - len(waiting) + 1} of {len(pairs)}. Post: {excerpt(case.post.text, 1000)}")
    choose = session.desk().lab.experiments.choose
    for side, column, cell in zip(
        ("left", "right"), st.columns(2, border=True), cells, strict=True
    ):
        column.text(cell.text)
        column.button(
            f"The {side} one",
            key=f"{side}-{key}",
            on_click=choose,
            args=(experiment.id, key, cell.arm),
        )
    st.button(
        "Neither is better", key=f"tie-{key}", on_click=choose, args=(experiment.id, key, None)
    )
