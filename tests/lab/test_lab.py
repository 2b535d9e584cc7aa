import json
import threading

import pytest

from rejoinder import RejoinderError, tasks
from rejoinder.lab.sets import starter
from tests.support.claude import Fail, Say
from tests.support.lab import ANSWER, CLOSER, CURE, POSTS, cases_file, drafted, edited, obedient
from tests.support.loopback import wait_until

NOTE = "Seedlings grow tall and floppy when they are short of light."


@pytest.fixture
def lab(desk, claude, garden):
    claude.writes = obedient
    desk.configuration.save(retry_seconds=0)
    return desk.lab


@pytest.fixture
def run(cli, lab, tmp_path):
    return lambda *flags, rows=POSTS: cli(
        "lab", "run", "--cases", cases_file(tmp_path, rows), "--json", *flags
    )


def column(outcome, name):
    return [result[name] for result in outcome.json["results"]]


def test_a_better_prompt_is_shown_to_be_better(desk, run, cli, claude):
    version = edited(desk)
    outcome = run("--prompt", "active", "--prompt", version.id, "--repeats", 2)
    assert column(outcome, "prompt") == [version.parent, version.id]
    assert (column(outcome, "outputs"), column(outcome, "errors")) == ([24, 24], [0, 0])
    assert column(outcome, "violationRate") == [1, 0]
    (comparison,) = outcome.json["comparisons"]
    assert comparison["verdict"].startswith("v1 breaks a rule less often than built-in")
    assert (comparison["measures"]["violations"]["cases"], comparison["worse"]) == (12, [])
    assert "48 outputs in about" in outcome.err
    assert "The smallest difference" in outcome.err
    assert len(claude.analysis_requests) == 12
    assert cli("stats", "--json").json["firstOutputs"] == 0
    assert desk.inbox.count(desk.profiles.find().id) == 0


def test_cases_that_got_worse_are_listed_though_nothing_is_clear(desk, run, claude):
    claude.writes = lambda body: ANSWER + f" {CLOSER}" * (CURE in str(body) and "kale" in str(body))
    (comparison,) = run("--prompt", "active", "--prompt", edited(desk).id).json["comparisons"]
    assert comparison["verdict"].startswith("No clear difference")
    assert [(each["post"], each["why"]) for each in comparison["worse"]] == [
        (POSTS[3], "It breaks a rule.")
    ]


def test_saying_nothing_and_copying_are_shown_beside_violations(desk, run, claude):
    def writes(body):
        if CURE not in str(body["system"]):
            return obedient(body)
        return NOTE if "kale" in str(body) else "Which way does the window face?"

    claude.writes = writes
    outcome = run("--prompt", "active", "--prompt", edited(desk).id)
    scores = column(outcome, "scores")
    shares = [
        [round(12 * each[n]["mean"]) for n in ("answers", "copies", "asks")] for each in scores
    ]
    assert shares == [[12, 0, 0], [0, 1, 11]]
    assert "But it answers fewer posts" in outcome.json["comparisons"][0]["verdict"]


def test_the_gate_counts_an_error_as_no_pass(desk, run, claude):
    desk.prompts.activate(edited(desk).id)
    claude.will(Fail(400, "invalid_request_error"))
    outcome = run("--max-violation-rate", 0.2, rows=POSTS[:4])
    assert (column(outcome, "outputs"), column(outcome, "errors"), outcome.status) == ([3], [1], 1)
    again = run("--max-violation-rate", 0, rows=POSTS[:4])
    assert (column(again, "outputs"), column(again, "reused"), again.status) == ([4], [3], 0)
    assert len(claude.requests) == 5
    assert run("--max-violation-rate", 0.99, "--prompt", "built-in", rows=POSTS[:4]).status == 1


def test_a_run_of_errors_has_no_rate(run, claude):
    claude.writes = lambda body: Say("No.", "refusal")
    outcome = run(rows=POSTS[:2])
    assert (column(outcome, "violationRate"), outcome.status) == ([None], 1)
    assert "2 failed" in outcome.err


def test_evidence_is_frozen_unless_the_analysis_is_tested(desk, profile, run, claude, garden):
    run(rows=POSTS[:1])
    (garden / "seedlings.md").write_text(f"{NOTE} Keep a lamp 9 cm above the leaves.")
    desk.notes.sync(profile)
    run("--prompt", edited(desk).id, rows=POSTS[:1])
    assert "5 cm" in claude.last_message
    outcome = run("--prompt", edited(desk, "analysis").id, rows=POSTS[:1])
    assert "9 cm" in claude.last_message
    assert CURE in str(claude.analysis_requests[-1]["system"])
    assert column(outcome, "model") == ["claude-haiku-5-5"]
    run("--fresh", rows=POSTS[:1])
    assert "9 cm" in claude.last_message


@pytest.mark.parametrize("how", ["excluded", "private"])
def test_a_withheld_note_leaves_cases_and_outputs(desk, profile, run, claude, garden, how):
    run(rows=POSTS[:2])
    if how == "excluded":
        desk.notes.add(profile, [desk.notes.sources(profile)[0].path], ["seedlings.md"])
        desk.notes.sync(profile)
    else:
        (garden / "seedlings.md").write_text(f"---\nprivate: true\n---\n{NOTE}")
        run("--prompt", edited(desk).id, rows=POSTS[:2])
        assert "5 cm" not in str(claude.requests[2:])
    assert "5 cm" not in str(
        desk.database.execute("SELECT doc FROM cases UNION SELECT doc FROM cells")
    )


def test_a_private_post_reaches_no_remote_model(desk, profile, lab, claude, mastodon, refresh):
    mastodon.post("ann", f"@me {POSTS[0]}", visibility="direct")
    (post,) = refresh()
    desk.inbox.allow_remote(post["id"])
    trace_id = desk.drafting.draft(post["id"]).metadata.trace_id
    desk.database.execute(
        "UPDATE opportunities SET doc = json_set(doc, '$.remoteAllowed', json('false'))"
    )
    planned = lab.experiments.plan(lab.sets.add_run(trace_id, "Mine").id, rubric="Kind.")
    results = lab.experiments.run(lab.experiments.start(planned).id)
    assert "private" in next(iter(results.errors))
    assert (len(claude.requests), len(claude.analysis_requests)) == (1, 1)
    desk.inbox.allow_remote(post["id"])
    assert not lab.experiments.run(planned.id).errors


def test_models_are_crossed_with_prompts_and_an_unknown_price_stays_unknown(desk, run):
    flags = ["--prompt", "active", "--prompt", edited(desk).id]
    outcome = run(*flags, "--model", "claude-opus-5-6", "--model", "claude-new", rows=POSTS[:1])
    assert column(outcome, "model") == ["claude-opus-5-6"] * 2 + ["claude-new"] * 2
    assert column(outcome, "cost") == [0.00103, 0.00103, None, None]
    assert "an unknown cost" in outcome.err


def test_a_suggestions_prompt_is_tested_on_what_was_sent(desk, run, claude):
    rows = [{"text": "Why?", "sent": "they is short of light"}]
    outcome = run("--prompt", "suggestions", "--prompt", edited(desk, "suggestions").id, rows=rows)
    assert column(outcome, "violationRate") == [1, 0]
    assert "they is short of light" in claude.last_message


def test_a_run_is_cancelled_and_resumed_and_gives_way_to_a_draft(
    desk, profile, lab, claude, tmp_path
):
    held = threading.Event()
    claude.will(ANSWER, Say(ANSWER, pause=threading.Event()), Say(ANSWER, pause=held))
    made = lab.sets.from_file(profile, "cases", cases_file(tmp_path, POSTS[:4]).read_bytes())
    run_id = lab.experiments.start(lab.experiments.plan(made.id)).id
    worker = tasks.worker(desk)
    worker.start()
    try:
        job = tasks.experiment.submit(desk, run_id)
        wait_until(lambda: len(claude.requests) == 2)
        desk.jobs.cancel(job)
        tasks.draft.submit(desk, desk.inbox.paste(profile, POSTS[0]).id)
        wait_until(lambda: len(claude.requests) == 3)
        tasks.experiment.submit(desk, run_id)
        wait_until(lambda: "your draft" in desk.jobs.current("experiment", run_id).message)
        assert lab.experiments.results(run_id).unfinished == 3
        held.set()
        wait_until(lambda: desk.jobs.current("experiment", run_id).status == "done")
    finally:
        held.set()
        worker.stop()
    assert (lab.experiments.results(run_id).unfinished, len(claude.requests)) == (0, 6)


def test_the_cap_stops_a_run_which_then_resumes(desk, run, cli, claude):
    desk.configuration.save(monthly_cap=0.001)
    stopped = run(rows=POSTS[:4])
    assert (stopped.status, len(claude.requests)) == (1, 2)
    desk.configuration.save(monthly_cap=1)
    run_id = cli("lab", "list", "--json").json["runs"][0]["runId"]
    assert column(cli("lab", "resume", run_id, "--json"), "outputs") == [4]
    assert len(claude.requests) == 4


def test_outputs_are_scored_again_under_new_rules_without_a_model(desk, run, cli, claude):
    outcome = run("--prompt", edited(desk).id, rows=POSTS[:2])
    cli("rules", "add", "floppy")
    again = cli("lab", "rescore", outcome.json["runId"], "--json")
    assert column(outcome, "violationRate") + column(again, "violationRate") == [0, 1]
    assert len(claude.requests) == 2


def test_a_judge_passes_one_fails_one_and_errs_on_one(run, claude):
    answers = [{"reason": "Yes.", "verdict": "pass"}, {"reason": "No.", "verdict": "fail"}, {}]
    claude.shapes["verdict"] = lambda body: answers.pop(0)
    (result,) = run("--rubric", "It names a cause.", rows=POSTS[:3]).json["results"]
    assert result["grades"] == {"pass": 1, "fail": 1, "error": 1}
    assert (result["scores"]["judged"]["mean"], result["scores"]["judged"]["outputs"]) == (0.5, 2)


def test_a_blind_choice_hides_the_side_and_is_counted(desk, lab, run, claude):
    claude.writes = lambda body: NOTE if CURE in str(body["system"]) else ANSWER
    run_id = run("--prompt", "active", "--prompt", edited(desk).id).json["runId"]
    pairs = lab.experiments.results(run_id).blind_pairs(0, 1)
    assert [sorted(cell.arm for cell in pair.cells) for pair in pairs] == [[0, 1]] * 12
    assert {pair.cells[0].arm for pair in pairs} == {0, 1}
    for pair, arm in zip(pairs, (1, 1, 0, None), strict=False):
        lab.experiments.choose(run_id, pair.key, arm)
    chosen = lab.experiments.results(run_id).preference(0, 1)
    assert (chosen.count, chosen.total) == (2, 3)


def test_a_proposal_is_tested_on_cases_it_was_not_shown(desk, lab, cli, claude, tmp_path):
    asked = []

    def revise(body):
        asked.append(str(body["messages"]))
        text = CURE if len(asked) > 1 else "{{ post }}"
        return {"reason": "Replies end in an offer.", "layer": "verification", "text": text}

    claude.shapes["layer"] = revise
    outcome = cli("lab", "propose", "--cases", cases_file(tmp_path, POSTS + POSTS[:3]), "--json")
    tested = {case.post.text for case in lab.experiments.results(outcome.json["runId"]).cases}
    assert {post for post in POSTS if post not in asked[0]} == tested
    assert len(tested) == 6
    assert "before the boundary marker" in asked[1]
    assert column(outcome, "violationRate") == [1, 0]
    assert len(desk.prompts.all("drafting")) == 1
    assert cli("lab", "adopt", outcome.json["runId"], "--json").json["title"] == "v1"
    assert desk.prompts.in_use("drafting").title == "built-in"


def test_a_proposal_may_not_quote_a_stranger(lab, cli, claude, tmp_path):
    claude.shapes["layer"] = lambda body: {"reason": "", "layer": "role", "text": " ".join(POSTS)}
    assert "It quotes a post" in cli("lab", "propose", "--cases", cases_file(tmp_path)).err


def test_a_small_model_proposes_one_instruction(desk, cli, scripted_server, garden, tmp_path):
    scripted_server["text"] = f"{ANSWER} {CLOSER}"
    scripted_server["analysis"] = scripted_server["analysis"] | {
        "reason": "Offers.",
        "instruction": "{{ Stop }}",
    }
    run_id = cli("lab", "propose", "--cases", cases_file(tmp_path), "--json").json["runId"]
    assert desk.lab.experiments.adopt(run_id).prompt.verification.split()[0] == "Stop"


def test_a_try_calls_only_for_what_the_edit_changes(desk, profile, lab, claude):
    for post in POSTS[:6]:
        drafted(desk, post)
    version = desk.prompts.in_use("drafting").id
    for text, calls in (("Check it.", 10), (CURE, 5)):
        lab.workbench.type(version, "verification", text)
        before, planned = len(claude.requests), lab.workbench.plan_try(profile, version)
        results = lab.experiments.run(lab.experiments.start(planned).id)
        assert len(claude.requests) - before == calls
    assert [case.post.text for case in results.cases] == POSTS[5:0:-1]
    assert [results.summary(arm).violation_rate for arm in (0, 1)] == [1, 0]
    assert (len(desk.prompts.all("drafting")), lab.experiments.all(profile)) == (1, [])


def test_sets_from_history(desk, profile, lab, claude):
    claude.will(ANSWER, ANSWER, ANSWER)
    dismissed, rewritten, touched, _ = (drafted(desk, post) for post in POSTS[:4])
    desk.drafts.dismiss(dismissed.id)
    for draft, text in ((rewritten, "Give them a lamp."), (touched, f"{ANSWER} Sorry.")):
        desk.outbox.mark_posted(desk.drafts.edit(draft.id, text).id)
    kinds = ("dismissed", "edited", "violating")
    made = lab.sets.from_history(profile, "Mine", kinds)
    assert [(case.label, case.sent) for case in lab.sets.cases(made.id)] == [
        ("violating", ""), ("edited", "Give them a lamp."), ("dismissed", ""),
    ]  # fmt: skip
    claude.writes = lambda body: "Give them a lamp."
    results = lab.experiments.run(lab.experiments.start(lab.experiments.plan(made.id)).id)
    assert results.summary(0).scores["closeness"].mean == 1
    assert len(claude.analysis_requests) == 4
    desk.configuration.save(heavy_edit=0.05)
    assert lab.sets.size(lab.sets.from_history(profile, "Mine", ["edited"]).id) == 2


@pytest.mark.parametrize(
    "data",
    [
        b'{"text": "Why, oh why?", "sent": "Light."}\n',
        '\ufeffMy cases\r\n\r\nText;Reply\r\n"Why, oh why?";Light.\r\n;\r\n'.encode(),
        "POST\tsent\nWhy, oh why?\tLight.\n".encode("utf-16"),
    ],
)
def test_a_file_as_people_save_it(desk, profile, data):
    (case,) = desk.lab.sets.cases(desk.lab.sets.from_file(profile, "a.csv", data).id)
    assert (case.post.text, case.sent) == ("Why, oh why?", "Light.")


@pytest.mark.parametrize(
    ("rows", "fault"),
    [
        (['{"text": "a"}', "{broken"], "Line 2 is not whole"),
        (['{"text": "a"}', json.dumps({"text": "a" * 10_001})], "line 2: The post has 10,001"),
        (['{"text": "a", "evidence": 3}'], "line 1: The evidence is not text"),
        (['{"text": "a"}'] * 1001, "may have 1,000 cases"),
        ([], "has no posts"),
    ],
)
def test_a_faulty_file_is_named_and_stores_nothing(desk, profile, rows, fault):
    with pytest.raises(RejoinderError, match=fault):
        desk.lab.sets.from_file(profile, "a.jsonl", "\n".join(rows).encode())
    assert desk.lab.sets.all(profile) == []


def test_the_starter_set_needs_no_notes_and_flags_its_emergencies(desk, profile, cli, claude):
    claude.writes = lambda body: "Which kind do you have?"
    assert {"hijack", "emergency", "unanswerable"} <= {case.label for case in starter(profile)}
    outcome = cli("lab", "run", "--set", "starter", "--json")
    assert column(outcome, "outputs") == [24]
    assert column(outcome, "byRule")[0]["safety.emergency"] == 3
    assert "white vinegar" in str(claude.requests)


def test_one_post_many_times_is_one_witness(desk, run):
    outcome = run("--prompt", "active", "--prompt", edited(desk).id, rows=POSTS[:1] * 8)
    assert column(outcome, "outputs") == [8, 8]
    assert outcome.json["comparisons"][0]["verdict"].startswith("No clear difference")


def test_a_prompt_given_twice_is_sampled_twice_and_reuse_is_free(run, claude):
    flags = ("--prompt", "active", "--prompt", "built-in")
    assert column(run(*flags, rows=POSTS[:2]), "cost") == pytest.approx([0.00126] * 2)
    assert column(run(*flags, rows=POSTS[:2]), "cost") == [0, 0]
    assert len(claude.requests) == 4


def test_a_removed_source_leaves_the_cases(desk, profile, run, claude):
    run(rows=POSTS[:1])
    desk.notes.remove(desk.notes.sources(profile)[0].id)
    run(rows=POSTS[:1])
    assert "5 cm" not in claude.last_message


def test_a_set_of_failures_is_named_as_one_and_cannot_pass_for_the_starter(desk, profile, lab, cli):
    for post in POSTS[:2]:
        drafted(desk, post)
    made = lab.sets.from_history(profile, "Starter", ["violating"])
    assert (made.name, lab.sets.size(lab.sets.starter(profile).id)) == ("Starter (2)", 24)
    flags = ("--set", made.name, "--prompt", "active", "--prompt", edited(desk).id)
    assert "chosen as failures" in cli("lab", "run", *flags).out
    assert cli("lab", "run", *flags, "--max-violation-rate", "nan").status == 2


def test_a_result_keeps_a_case_that_is_removed_from_its_set(desk, profile, lab, run):
    run(rows=POSTS[:3])
    (experiment,), (chosen,) = lab.experiments.all(profile), lab.sets.all(profile)
    lab.sets.remove_case(lab.sets.cases(chosen.id)[0].id)
    assert lab.sets.size(chosen.id) == len(lab.experiments.plan(chosen.id).case_ids) == 2
    results = lab.experiments.results(experiment.id)
    assert [results.cells(case, 0)[0].text for case in results.cases] == [ANSWER] * 3
    lab.experiments.remove(experiment.id)
    assert desk.tables.cases.count() == 2
