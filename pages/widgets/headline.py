"""Telemetry's headline figures, and its readings of a split and of the roundtables."""

import streamlit as st

from pages.widgets import session
from pages.widgets.plain import aside, notice, show_figures, show_table
from rejoinder.models.spending import dollars
from rejoinder.telemetry import Scope
from rejoinder.telemetry.changes import Split
from rejoinder.telemetry.intervals import Rate
from rejoinder.telemetry.report import WHOLE_RUN, Headline, Spread


def show_headline(headline: Headline) -> None:
    settings = session.desk().configuration.load()
    if headline.standing == "alarm":
        notice(
            f"{headline.violation_rate:.0%} of first outputs break a rule, which is over the alarm "
            f"level of {settings.violation_alarm:.0%}. Click a bar to see the drafts behind it.",
            "error",
        )
    standing = {
        "too few": f"Too few to judge: it takes {settings.alarm_drafts}",
        "on target": f"Under the {settings.violation_target:.0%} target",
    }.get(headline.standing, f"Over the {settings.violation_target:.0%} target")
    unpriced = (
        f"{headline.unpriced:,} runs have no price; the rest cost {dollars(headline.known_cost)}"
    )
    partly = f"\n{count:,} only in part" if (count := headline.coverage.get("partial")) else ""
    cards = [
        ("Drafts", f"{headline.drafts:,}", f"{headline.failed:,} attempts failed"),
        _rate("Questions answered", headline.answered, partly),
        _rate("First output breaks a rule", headline.broken, f"\n{standing}"),
        _rate("Still broken after repair", headline.unrepaired),
        _rate("Sent unedited", headline.unedited),
        _spread("Words changed, if sent", headline.words_changed, "{:.0f}"),
        _spread("Length in tokens", headline.length_tokens, "{:.0f}"),
        _spread("Time to draft", headline.seconds.get(WHOLE_RUN), "{:.1f} s"),
        (
            "Cost",
            "unknown" if headline.cost is None else dollars(headline.cost),
            f"{headline.input_tokens:,} tokens in, {headline.output_tokens:,} out"
            + f"\n{unpriced}" * bool(headline.unpriced),
        ),
    ]
    show_figures("Headline figures", cards)
    _spending(settings.monthly_cap)


def show_split(split: Split) -> None:
    st.header("A/B split", anchor=False)
    rows = {
        each.title: (str(each.active), str(each.rival), each.verdict.capitalize())
        for each in split.measures.values()
    }
    show_table("A/B split", ("", f"A: {split.active}", f"B: {split.rival}", "B is"), rows)
    aside(
        f"From {split.since:%d %b %Y}, B {'drafts' if split.running else 'drafted'} for "
        f"{split.share:.0%} of posts. Each post's first draft counts. Decide beforehand how long "
        "to run it: stopping at the first clear result finds differences that aren't there."
    )


def show_seats(scope: Scope) -> None:
    seats = session.desk().telemetry.seats(scope)
    if not seats.absent.total:
        return
    st.header("Roundtable answers", anchor=False)
    aside(
        f"In the latest {seats.roundtables:,} roundtables. As deep as their mode asks: "
        f"{seats.valid}. Absent seats: {seats.absent}."
    )
    if seats.warnings:
        rows = {kind: (f"{n:,}", seats.suggestions[kind]) for kind, n in seats.warnings.items()}
        show_table("Warnings", ("Warning", "Answers", "To add to a seat's perspective"), rows)


def _spending(cap: float) -> None:
    month = session.desk().models.spending.this_month()
    if not (month.counted or cap):
        return
    unknown = f", and an unknown amount for {month.unpriced_calls:,} calls with no price"
    aside(
        f"This month, all paid calls, the Lab's too, cost {dollars(month.known)}"
        + unknown * bool(month.unpriced_calls)
        + (f". The cap is {dollars(cap)}." if cap else ". Settings can cap that.")
    )


def _rate(label: str, rate: Rate, more: str = "") -> tuple[str, str, str]:
    if rate.share is None:
        return label, "None yet", ""
    low, high = rate.interval
    about = f"{rate.count:,} of {rate.total:,}; likely {low:.0%} to {high:.0%}"
    return label, f"{rate.share:.0%}", about + more


def _spread(label: str, spread: Spread | None, form: str) -> tuple[str, str, str]:
    if spread is None:
        return label, "None yet", ""
    about = f"Median of the latest {spread.count:,}; 95th percentile {form.format(spread.p95)}"
    return label, form.format(spread.median), about
