"""What a profile's choices do to a check and to a draft."""

import pytest

from rejoinder import RejoinderError, check
from rejoinder.llm.backend import SMALL
from rejoinder.notes.records import Hit
from rejoinder.rules import relevance
from rejoinder.rules.brief import Brief, Context, Verdict
from rejoinder.rules.platforms import PLATFORMS
from rejoinder.rules.relevance import relevance_violations
from rejoinder.store.drafts import Basis
from rejoinder.store.posts import Analysis, Turn
from rejoinder.store.profiles import OwnRule, Profile, Rulebook
from tests.support.claude import ANALYSIS, nothing_to_judge

POST = "Why are my seedlings floppy?"
SAID = "When light is short, seedlings stretch."
CLOSING = "They need light. Hope this helps!"
NOTE = Hit(source="/seedlings.md", chunk_id="1", heading="", text="Light: see below.", score=1)
SOMEONE_ELSES = NOTE.model_copy(
    update={"text": "They are short of light. I gave my seedlings a lamp.", "reference": True}
)
VERDICTS = {
    "I gave my seedlings a lamp.": Verdict("borrowed"),
    "Sow them in March.": Verdict("unsure", [Basis(chunk_id=NOTE.chunk_id)]),
}
OCCASIONS = {
    "repeat.variant": {"variants": ("They are short of light.",), "most_alike": 0.7},
    "repeat.thread": {"context": Context((Turn(handle="me", text=SAID, own=True),))},
    "focus.point": {"point": "lamp at 5 cm"},
    "focus.one_line": {"analysis": Analysis(**ANALYSIS | {"intent": "thanks"})},
    "focus.follow_up": {
        "point": "light",
        "profile": Profile(name="A", rules=Rulebook(follow_up=True)),
    },
    "focus.question": {"passages": [NOTE], "unconfirmed": "Check it."},
    "repeat.phrase": {"passages": [NOTE]},
    "leak.file": {"passages": [NOTE]},
    "leak.pointer": {"passages": [NOTE]},
    "support.first_person": {"passages": [SOMEONE_ELSES]},
    "safety.emergency": {"care": "emergency"},
}


@pytest.fixture
def draft(cli):
    return lambda *more: cli("draft", POST, "--point", "more light", "--json", *more).json


@pytest.mark.parametrize("rule", relevance.RULES, ids=lambda rule: rule.id)
def test_each_drafting_rule_holds_to_its_examples(rule):
    usual = {"post": POST, "point": "", "analysis": Analysis(**ANALYSIS), "passages": []}
    usual |= {"profile": Profile(name="A"), "platform": PLATFORMS["bluesky"]}
    brief = Brief(**usual | OCCASIONS.get(rule.id, {}), model=SMALL, again=False)
    assert rule.hits
    assert rule.misses or rule.id == "focus.question"  # which depends on the evidence alone
    examples = (*rule.hits, *rule.misses)
    found = {
        text: [v.rule for v in relevance_violations(text, brief, VERDICTS)] for text in examples
    }
    assert [text for text in examples if rule.id in found[text]] == [*rule.hits]


@pytest.mark.parametrize(
    ("action", "status", "found", "cleaned"),
    [
        ("off", 0, 0, CLOSING),
        ("log", 0, 1, CLOSING),
        ("fix", 1, 1, "They need light."),
        ("Re-ask", 1, 1, CLOSING),
        ("block", 1, 1, "They need light."),
    ],
)
def test_each_action_in_a_check(cli, action, status, found, cleaned):
    assert cli("rules", "set", "closer.generic", action).status == 0
    outcome = cli("check", CLOSING, "--json")
    result = outcome.json
    assert (outcome.status, len(result["violations"]), result["cleaned"]) == (
        status,
        found,
        cleaned,
    )
    assert cli("check", "--batch", "-", stdin=f'{{"text": "{CLOSING}"}}').status == status


@pytest.mark.parametrize(
    ("action", "text", "calls", "counted"),
    [
        ("off", CLOSING, 1, 0),
        ("log", CLOSING, 1, 1),
        ("fix", "They need light.", 1, 1),
        ("reask", "More light.", 2, 1),
    ],
)
def test_each_action_in_a_draft(cli, draft, claude, action, text, calls, counted):
    cli("rules", "set", "closer.generic", action)
    claude.will(CLOSING, "More light.")
    assert (draft()["text"], len(claude.requests)) == (text, calls)
    assert cli("stats", "--json").json["violationRate"] == counted


def test_a_rule_of_drafting_can_be_switched_off(cli, draft, claude):
    cli("rules", "set", "support.link", "off")
    claude.judge = nothing_to_judge
    claude.will("More light, as at example.org/lamps.")
    assert draft()["metadata"]["violations"] == []


def test_a_banned_term_is_told_asked_again_and_then_blocks(desk, profile, draft, claude):
    desk.rules.update(profile, banned_terms=['- "Cheap", guarantee*', "", "1,000 percent"])
    claude.will(*["Get a cheap light."] * 3)
    result = draft()
    assert result["metadata"]["constraints"]["bannedTerms"] == [
        "Cheap",
        "guarantee*",
        "1,000 percent",
    ]
    assert "Never use: Cheap;" in claude.requests[0]["system"][0]["text"]
    assert "Don't use “cheap”" in claude.last_message
    assert desk.drafts.get(result["responseId"]).blocked


def test_rules_belong_to_one_profile(cli, desk):
    desk.profiles.create("Work")
    cli("rules", "add", "mulch", "--profile", "Work")
    assert [cli("check", "Use mulch.", *who).status for who in ([], ["--profile", "Work"])] == [
        0,
        1,
    ]


def test_a_servers_own_limit(cli, desk, profile):
    for limit, actions in ((1000, []), (400, ["block"])):
        desk.rules.update(profile, mastodon_limit=limit)
        result = cli("check", "a" * 700, "--platform", "mastodon", "--json").json
        assert (result["limit"], [v["action"] for v in result["violations"]]) == (limit, actions)


@pytest.mark.parametrize(
    ("preset", "kept", "target"), [("brief", 2, 166), ("normal", 5, 400), ("detailed", 6, 1000)]
)
def test_presets_move_the_prompt_and_the_cut(desk, profile, draft, claude, preset, kept, target):
    desk.rules.use_preset(profile, preset)
    steps = ["Add light.", "Water less.", "Turn them.", "Cool them.", "Repot.", "Wait."]
    claude.will(*[" ".join(steps)] * 3)
    assert draft("--platform", "reddit")["text"] == " ".join(steps[:kept])
    assert f"{target} characters" in claude.requests[0]["system"][0]["text"]


def test_a_minimum_length(desk, profile, draft, claude):
    desk.rules.set_lengths(profile, min_length=30)
    claude.judge = nothing_to_judge
    claude.will("More light.", "They need a good deal more light.")
    assert draft()["metadata"]["constraints"]["minLength"] == 30
    assert "under the minimum of 30" in claude.last_message


def test_a_platforms_tone_hint_can_be_changed(desk, profile, draft, claude):
    desk.rules.set_tone_hint(profile, "bluesky", "deadpan")
    claude.will("More light.")
    assert draft()["metadata"]["constraints"]["toneHint"] == "deadpan"
    assert "tone is deadpan" in claude.requests[0]["system"][0]["text"]


def test_the_follow_up_is_one_specific_question(desk, profile, draft, claude):
    desk.rules.update(profile, follow_up=True)
    wanted = "More light. Which way does the window face?"
    claude.will("More light.", "More light. What do you think?", f"{wanted} Hope this helps!")
    assert draft()["text"] == wanted
    assert "End with one question" in claude.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize("text", [CLOSING, "Add light. Any other questions?", "a" * 300 + "?"])
def test_the_other_rules_ignore_the_follow_up_setting(text):
    assert check(text).violations
    assert check(text, rules=Rulebook(follow_up=True)) == check(text)


def test_the_machine_phrases_are_editable_and_never_rewritten(cli, desk, profile):
    desk.rules.update(profile, machine_phrases=["circle back"])
    cli("rules", "set", "tell.phrase", "fix")
    result = cli("check", "I utilize it, and circle  back.", "--json").json
    assert [(v["start"], v["fix"]) for v in result["violations"]] == [(18, None)]


def test_an_own_rule_leaves_the_link_alone(cli):
    cli("rules", "add", "utilize", "--replacement", "use", "--message", "Shorter is better.")
    result = cli("check", "I utilize https://example.org/utilize daily", "--json").json
    (violation,) = result["violations"]
    assert (violation["start"], violation["end"], violation["message"]) == (
        2,
        9,
        "Shorter is better.",
    )
    assert result["cleaned"] == "I use https://example.org/utilize daily"
    assert cli("rules", "remove", violation["rule"]).status == 0
    assert violation["rule"] not in cli("rules", "list").out


@pytest.mark.parametrize(
    ("find", "replacement", "text", "cleaned"),
    [
        ("utilize", "use", "Utilize it. We reutilize it.", "Use it. We reutilize it."),
        ("cheap", "affordable", "It is a cheap lamp.", "It is an affordable lamp."),
        ("optimal", "useful", "An optimal lamp.", "A useful lamp."),
        ("cheap", "affordable", "Plan A cheap.", "Plan A affordable."),
        ("github", "GitHub", "Use github, as GitHub says.", "Use GitHub, as GitHub says."),
        ("honestly", "", "Honestly, it works, honestly.", "It works."),
        ("very", "", "It is a very old lamp.", "It is an old lamp."),
        ("of course", "", "Yes. Of course. It works.", "Yes. It works."),
        ("frankly", "", "It is, frankly, old.", "It is, frankly, old."),
        ("lamp", "lamp post", "A lamp.", "A lamp."),
        ("etc.", "and so on", "Bark, straw etc. They work.", "Bark, straw and so on. They work."),
        ("—", ", ", "It works — mostly.", "It works, mostly."),
        ("utilize", "use", "- Utilize it", "- Use it"),
        ("c++", "Rust", "Try C++ now.", "Try Rust now."),
        ("土", "葉", "今日は土が乾く", "今日は葉が乾く"),
    ],
)
def test_a_replacement_mends_what_is_around_it(find, replacement, text, cleaned):
    rules = Rulebook(own_rules=[OwnRule(find=find, replacement=replacement)])
    assert check(text, rules=rules).cleaned == cleaned


def test_a_patterns_groups_reach_its_replacement(cli):
    cli("rules", "add", r"(\d+)cm", "--pattern", "--replacement", r"\1 cm")
    assert cli("check", "Keep it 5cm away.", "--json").json["cleaned"] == "Keep it 5 cm away."


@pytest.mark.parametrize("pattern", ["(a|aa)+$", r"(?:a|a\w)+\d"])
def test_a_slow_pattern_is_skipped_and_named(cli, pattern):
    cli("rules", "add", pattern, "--pattern")
    result = cli("check", "a" * 80 + "! Hope this helps!", "--json").json
    assert result["cleaned"] == "a" * 80 + "!"
    assert "took too long" in result["violations"][0]["message"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["add", "(", "--pattern"], "can't be read"),
        (["add", "((a{999}){999}){999}", "--pattern"], "too large"),
        (["add", "a", "--pattern", "--replacement", r"\2"], "group 2"),
        (["add", " "], "is empty"),
        (["set", "leak.nothing", "off"], "no rule called"),
        (["set", "leak.prompt", "maybe"], "no action called"),
        (["remove", "leak.prompt"], "switched off instead"),
    ],
)
def test_a_wrong_rule_is_refused(cli, desk, profile, arguments, cause):
    outcome = cli("rules", *arguments)
    assert (outcome.status, desk.rules.get(profile)) == (1, Rulebook())
    assert cause in outcome.err


def test_a_list_edited_in_two_tabs_keeps_both(desk, profile):
    desk.rules.edit_list(profile, "banned_terms", "cheap\nfree", [""])
    assert desk.rules.edit_list(profile, "banned_terms", "spam", [""]) == ["cheap", "free"]
    desk.rules.edit_list(profile, "banned_terms", "free", ["cheap\nfree"])
    assert desk.rules.get(profile).banned_terms == ["free", "spam"]


def test_a_wrong_bound_is_refused(desk, profile):
    with pytest.raises(RejoinderError, match="not saved"):
        desk.rules.set_lengths(profile, max_sentences=0)


@pytest.mark.parametrize(
    ("typed", "phrases"),
    [
        ("well, actually\nto be fair,", ["well, actually", "to be fair"]),
        ('"well, actually", "to be fair"', ["well, actually", "to be fair"]),
        ("cheap, free, best ever", ["cheap", "free", "best ever"]),
        ('"no, no, no"', ["no, no, no"]),
        ("cheap,free; well, actually", ["cheap", "free", "well, actually"]),
    ],
)
def test_a_comma_inside_a_phrase_does_not_split_it(desk, profile, typed, phrases):
    desk.rules.edit_list(profile, "banned_terms", typed, [""])
    assert desk.rules.get(profile).banned_terms == phrases


def test_such_a_phrase_bans_neither_of_its_words(cli, desk, profile):
    desk.rules.update(profile, banned_terms=["well, actually"])
    texts = ("It grows well in shade.", "Well, actually no.", "Well actually no.")
    assert [cli("check", text).status for text in texts] == [0, 1, 1]


def test_the_model_is_told_an_own_rules_phrase_beside_its_message(desk, profile, draft, claude):
    desk.rules.add(profile, OwnRule(find="no worries", message="Too casual."))
    claude.will("More light.")
    draft()
    assert "Avoid “no worries”. Too casual." in claude.requests[0]["system"][0]["text"]
