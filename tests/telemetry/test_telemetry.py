import csv
import io
import random
from collections import Counter
from datetime import timedelta

import pytest

from bench.history import fill
from rejoinder import RejoinderError
from rejoinder.schema import now
from rejoinder.store.drafts import Tokens
from rejoinder.telemetry.queries import Bar
from rejoinder.telemetry.report import Scope, days_ago
from tests.support.claude import Say
from tests.support.lab import ANSWER, CLOSER, POSTS, drafted, edited, obedient


def test_the_tallies_agree_with_the_records_through_any_change(desk, profile):
    fill(desk, 300, random.Random(1))
    tables, chance = desk.tables, random.Random(2)
    for draft in chance.sample(tables.drafts.find(), 120):
        chance.choice(
            [
                lambda draft: tables.drafts.change(draft.id, status="draft"),
                lambda draft: tables.drafts.change(draft.id, status="posted", text="Mine."),
                lambda draft: tables.drafts.change(
                    draft.id, status="dismissed", dismissal_reason="A: b"
                ),
                lambda draft: tables.drafts.remove(id=draft.id),
                lambda draft: tables.generations.remove(id=draft.metadata.trace_id),
            ]
        )(draft)
    whole = desk.telemetry.report(Scope(profile=profile)).headline()
    every = tables.generations.find(profile_id=profile, example=False)
    firsts = [run.violations[0] for run in every if run.violations]
    assert whole.drafts == sum(run.draft_id is not None for run in every)
    assert whole.failed == sum(run.error not in (None, "Cancelled") for run in every)
    assert whole.first_outputs == len(firsts)
    assert whole.violation_rate == sum(map(bool, firsts)) / len(firsts)
    assert whole.by_rule == Counter(each.rule for first in firsts for each in first)
    for scope in (
        Scope(),
        Scope(platform="mastodon", since=days_ago(100)),
        Scope(model="local:small"),
    ):
        runs = {
            run.id: run
            for run in tables.generations.find()
            if scope.platform in (None, run.platform)
            and scope.model in (None, run.model)
            and run.day >= (scope.since or run.day)
        }
        drafts = [draft for draft in tables.drafts.find() if draft.metadata.trace_id in runs]
        sent = [draft.text == draft.offered for draft in drafts if draft.status == "posted"]
        headline = desk.telemetry.report(scope).headline()
        assert (headline.unedited.count, headline.unedited.total) == (sum(sent), len(sent))
        assert headline.dismissals == Counter(
            draft.dismissal_reason.partition(": ")[0]
            for draft in drafts
            if draft.status == "dismissed"
        )
        assert headline.unrepaired.count == sum(bool(run.remaining) for run in runs.values())
        assert headline.known_cost == pytest.approx(sum(run.cost for run in runs.values()))
        for rule, count in desk.telemetry.report(scope).by_rule()[["item", "count"]].to_numpy():
            assert len(desk.telemetry.behind(scope, Bar("rule", rule), 500)) == count


def test_the_headline_and_what_is_behind_each_bar(desk, claude, garden, cli):
    cli("rules", "add", "tall")
    claude.will(
        f"{ANSWER} {CLOSER}", ANSWER, *[ANSWER.replace("floppy", "tall")] * 3, Say("", "refusal")
    )
    fixed, clean, broken = (drafted(desk) for _ in range(3))
    with pytest.raises(RejoinderError):
        drafted(desk)
    desk.outbox.mark_posted(clean.id)
    desk.outbox.mark_posted(desk.drafts.edit(fixed.id, ANSWER.replace("floppy", "very limp")).id)
    desk.drafts.dismiss(desk.drafts.edit(broken.id, ANSWER).id, "Wrong facts: no lamps")
    stats = cli("stats", "--json").json
    rates = [(stats[n]["count"], stats[n]["total"]) for n in ("broken", "unrepaired", "unedited")]
    assert rates == [(2, 3), (1, 3), (1, 2)]
    assert (stats["wordsChanged"]["median"], stats["lengthTokens"]["median"]) == (1, 11)
    assert (stats["errors"], stats["dismissals"]) == ({"ModelError": 1}, {"Wrong facts": 1})
    assert stats["seconds"]["rewriting"]["count"] == 1

    def behind(*bar):
        return [each.run.draft_id for each in desk.telemetry.behind(Scope(), Bar(*bar))]

    assert behind("rule", "closer.generic") == [fixed.id]
    assert behind("time", str(days_ago(1))) == [broken.id, fixed.id, clean.id]
    assert behind("dismissed", "Wrong facts") == behind("stage", "rewriting") == [broken.id]
    assert behind("error", "ModelError") == [None]


@pytest.mark.parametrize(
    ("settings", "standing"),
    [
        ({}, "too few"),
        ({"alarm_drafts": 4}, "alarm"),
        ({"alarm_drafts": 4, "violation_alarm": 0.25}, "above target"),
        ({"alarm_drafts": 4, "violation_alarm": 0.5, "violation_target": 0.3}, "on target"),
    ],
)
def test_the_alarm_and_the_target(desk, claude, garden, cli, settings, standing):
    claude.will(f"{ANSWER} {CLOSER}", *[ANSWER] * 3)
    for _ in range(4):
        drafted(desk)
    desk.configuration.save(**settings)
    assert cli("stats", "--json").json["standing"] == standing


def test_filters_and_the_marks_of_prompt_changes(desk, claude, garden, cli):
    claude.writes = obedient
    drafted(desk, platform="mastodon")
    desk.prompts.activate(edited(desk).id)
    drafted(desk)
    rates = [
        cli("stats", "--json", *flags).json["violationRate"]
        for flags in ([], ["--platform", "Mastodon"], ["--prompt", "v1"], ["--model", "claude-x"])
    ]
    assert rates == [0.5, 1, 0, 0]
    assert desk.telemetry.marks() == [(days_ago(1), "drafting v1")]


def test_the_cap_warns_then_stops_every_paid_call_until_next_month(
    desk, claude, garden, cli, monkeypatch
):
    claude.writes = obedient
    desk.configuration.save(monthly_cap=0.0012, cap_warning=0.6)
    assert "Paid calls" not in cli("draft", "Why are seedlings floppy?").err
    desk.configuration.save(cap_warning=0.5)
    assert "Paid calls stop at the cap" in cli("stats").err
    assert "Paid calls are stopped" in cli("draft", "Why are seedlings floppy?").err
    for command in (["draft", "Why?"], ["suggest", "Some words."]):
        assert "No paid call was made" in cli(*command).err
    assert len(claude.requests) + len(claude.analysis_requests) == 4
    monkeypatch.setattr("rejoinder.llm.spending.now", lambda: now() + timedelta(days=32))
    assert cli("draft", "Why are seedlings floppy?").status == 0


def test_the_cap_leaves_a_free_model_alone(desk, scripted_server, claude):
    desk.models.spending.charge("claude-opus-5-6", Tokens(input=10**6))
    desk.configuration.save(monthly_cap=1)
    scripted_server["text"] = "What have you tried so far?"
    assert drafted(desk).metadata.cost == 0


def test_an_unknown_price_is_unknown_and_still_meets_the_cap(desk, claude, garden, cli):
    claude.writes = obedient
    desk.configuration.save(model="claude-new", monthly_cap=0.001)
    drafted(desk)
    assert cli("stats", "--json").json["cost"] is None
    assert "Cost: unknown" in cli("stats").out
    assert "No paid call" in cli("draft", "Why?").err


def test_a_refusal_is_charged(desk, claude):
    claude.analysis_answers.append(Say("", "refusal"))
    with pytest.raises(RejoinderError, match="refused"):
        drafted(desk)
    assert desk.models.spending.this_month().known == pytest.approx(0.00003)
    assert desk.telemetry.report(Scope()).headline().cost == pytest.approx(0.00003)
    (failed,) = desk.telemetry.behind(Scope(), Bar("error", "ModelError"))
    assert failed.cause == "Claude (claude-haiku-5-5) refused to answer this post."


def test_the_cap_assumes_the_dearest_price_for_an_unknown_model(desk):
    desk.models.spending.charge("claude-fable-5-2", Tokens(input=10**6, output=10**6))
    assert desk.models.spending.this_month().counted == 60


def test_a_days_changes_of_prompt_keep_their_order(desk):
    desk.prompts.activate(edited(desk).id)
    desk.prompts.roll_back("drafting")
    assert [mark.text for mark in desk.telemetry.marks()] == ["drafting v1", "drafting built-in"]


def test_all_of_a_bar_is_more_than_those_listed(desk, claude, garden):
    claude.writes = obedient
    for post in POSTS:
        drafted(desk, post)
    bar = Bar("rule", "closer.generic")
    assert len(desk.telemetry.behind(Scope(), bar)) == 10
    assert len(desk.telemetry.runs_behind(Scope(), bar, 1000)) == 12


@pytest.mark.parametrize(
    ("post", "cell"),
    [
        ("=HYPERLINK(1)", "'=HYPERLINK(1)"),
        ("@sam, why?", "'@sam, why?"),
        ("\u200b+1 why?", "'\u200b+1 why?"),
        ('Why;"=1+1";-2', "Why;'\"=1+1\";'-2"),
        ("Why?\n=1", "Why?\n'=1"),
        ("Café; 1+1 = 2 🌱\n\nWhy?", "Café; 1+1 = 2 🌱\n\nWhy?"),
    ],
)
def test_the_export_is_safe_in_a_spreadsheet(desk, claude, cli, tmp_path, post, cell):
    claude.writes = lambda body: "Which kind do you have?"
    drafted(desk, post)
    cli("stats", "--csv", tmp_path / "runs.csv")
    (row,) = csv.DictReader(io.StringIO((tmp_path / "runs.csv").read_bytes().decode("utf-8-sig")))
    assert (row["post"], row["draft"], row["cost"]) == (cell, "Which kind do you have?", "0.00066")


def test_a_reply_past_repair_counts_as_still_broken(desk, claude, cli):
    claude.writes = lambda body: "..."
    assert cli("draft", "Why?", "--point", "more light").status == 1
    assert cli("stats", "--json").json["unrepaired"]["count"] == 1
    assert cli("stats", "--csv", desk.home).status == 2
