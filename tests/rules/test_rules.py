import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder import check
from rejoinder.rules.engine import RULES
from rejoinder.rules.length import cut_to_fit
from rejoinder.rules.platforms import PLATFORMS
from rejoinder.store.profiles import DEFAULT_RULES, OwnRule, Rulebook
from rejoinder.text.spans import links

FAMILY = "👩‍👩‍👧‍👦"
FAMILIES = ("leak", "closer")
PIECES = [
    *(example for rule in RULES for example in (*rule.hits, *rule.misses)),
    *(
        "According to my notes,",
        "[Source: a.md]",
        "https://example.org/a",
        "`x`",
        '"',
        "\n",
        "é👍🏽",
    ),
]
mixed_text = st.lists(st.sampled_from(PIECES) | st.text(max_size=8), max_size=8).map(" ".join)


def rules_broken(text, platform="bluesky", rules=DEFAULT_RULES):
    return [violation.rule for violation in check(text, platform, rules).violations]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)
def test_each_rule_holds_to_its_examples(rule):
    assert rule.hits
    assert rule.misses
    assert [text for text in rule.hits if rule.id not in rules_broken(text, rules=rule.given)] == []
    assert [text for text in rule.misses if rules_broken(text, rules=rule.given)] == []


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (
            "According to the provided context, you need AOW [Source: certs/aow.md]. "
            "Let me know if you need anything else!",
            "You need AOW.",
        ),
        ("Mulch it. Hope\xa0this\xa0helps!", "Mulch it."),
        ("Based on the passages, iOS is fine.", "iOS is fine."),
        ("It takes a week, according to my notes.", "It takes a week."),
        ("However, based on the passages, it is late.", "However, it is late."),
        ("Great question, according to my notes, it is late.", "It is late."),
        ("Rinse it [1] [3], then dry it.[2]\r\nHope this helps!", "Rinse it, then dry it."),
        ("It works. [Source: a.md]. Try it.", "It works. Try it."),
        ("It works.\n\n---\n\nLet me know if you need more details.", "It works."),
        ("She said “mulch it.” Hope this helps!", "She said “mulch it.”"),
        ("That is the whole method - hope it helps! 🌱", "That is the whole method."),
        ("@ada.example Great question! mulch works.", "@ada.example Mulch works."),
    ],
)
def test_safe_fixes(text, cleaned):
    assert check(text).cleaned == cleaned


@pytest.mark.parametrize(
    "text",
    [
        "The passage doesn't mention depth.",
        "Hope this helps!",
        "Based on the passages, my tests and the manual, it is late.",
        "According to the documents, which are old, it is late.",
        "You will find it in [Source: a.md].",
        "Use mulch. Hope this helps! I'd avoid bark.",
        "Use mulch (see my blog - hope this helps).",
        "According to my notes, not the manual, it takes a week.",
        "Good question, one I can't answer.",
        "The array ends up as plain [3].",
        "Great question, Sam! Use mulch.",
        "If that fails - let me know if you need more help.",
        "It’s worth noting that mulch helps.",
    ],
)
def test_a_fix_that_would_leave_no_sentence_is_not_made(text):
    assert rules_broken(text)
    assert check(text).cleaned == text


def test_a_closer_that_holds_advice_is_not_deleted():
    text = "Run it. If you have any questions, try the verbose flag, read the log, and let me know."
    assert (rules_broken(text), check(text).cleaned) == (["closer.generic"], text)


def test_a_step_that_comes_twice_is_not_deleted():
    (violation,) = check("Press the button. Wait ten seconds. Press the button.").violations
    assert violation.fix is None


def test_ordinary_words_are_left_alone():
    text = (
        "Open source wins in the context of a transaction. Put it in the .env, use .NET, "
        "then cd ../src"
    )
    assert (rules_broken(text), check(text).cleaned) == ([], text)


@pytest.mark.parametrize(
    "text",
    [
        "See https://example.org/according-to-the-provided-context/utilize",
        "Ask @utilize.example, or utilize@example.org.",
        "Print `Hope this helps! [Source: a.md]`",
        "Run it:\n\n    echo According to the provided context, **hi**",
        "It said 'according to the provided context, it’s fine' and stopped.",
        "> Great question! The passage says so.",
    ],
)
def test_links_handles_code_and_quotations_are_skipped(text):
    assert (rules_broken(text), check(text).cleaned) == ([], text)


EAGER = Rulebook(
    actions={rule.id: "fix" for rule in RULES},
    own_rules=[
        OwnRule(find="mulch", replacement="straw"),
        OwnRule(find="straw it", replacement="mulch it"),
        OwnRule(find="week", replacement="week or so"),
        OwnRule(find="first", replacement=""),
        OwnRule(find=r"(\w+) (need)", is_pattern=True, replacement=r"\2 \1"),
    ],
)


@given(mixed_text, st.sampled_from([DEFAULT_RULES, EAGER]))
def test_cleaning_twice_equals_cleaning_once(text, rules):
    result = check(text, rules=rules)
    assert check(result.cleaned, rules=rules).cleaned == result.cleaned
    assert result.violations or result.cleaned == text
    assert all(0 <= v.start < v.end <= len(text) for v in result.violations)


def test_people_are_rarely_flagged(shared_rows):
    results = [(row["text"], check(row["text"])) for row in shared_rows("human")]
    flagged = [r for _, r in results if any(v.rule.startswith(FAMILIES) for v in r.violations)]
    changed = [text for text, result in results if result.cleaned != text]
    assert max(len(flagged), len(changed)) / len(results) <= 0.005


@pytest.mark.parametrize("family", FAMILIES)
def test_what_models_write_is_found(shared_rows, family):
    texts = [
        row["text"] for row in shared_rows("discipline") if row[family] and not row["borderline"]
    ]
    found = [t for t in texts if any(rule.startswith(family) for rule in rules_broken(t))]
    assert len(found) / len(texts) >= 0.92


@pytest.mark.parametrize(
    ("text", "platform", "length"),
    [
        ("a" * 250 + " https://example.org/" + "b" * 60, "bluesky", 278),
        (FAMILY * 120, "bluesky", 120),
        ("Cafe\u0301", "bluesky", 4),
        ("@ada@social.example.org https://example.org", "mastodon", 28),
        (f"日本 {FAMILY} https://example.org/a/long/path/to/a/page", "x", 31),
    ],
)
def test_each_platform_counts_in_its_own_way(text, platform, length):
    result = check(text, platform)
    assert (result.length, result.violations) == (length, [])


def test_blueskys_byte_limit():
    (violation,) = check(FAMILY * 121).violations
    assert "3,000-byte limit" in violation.message
    assert violation.action == "block"


def test_cleaning_never_shortens_to_fit():
    text = "One more. " * 40
    assert (rules_broken(text), check(text).cleaned) == (["length.sentences", "length.max"], text)


@pytest.mark.parametrize(
    ("platform", "limit"),
    [("bluesky", 300), ("mastodon", 500), ("x", 280), ("linkedin", 1250), ("reddit", 10_000)],
)
def test_each_platforms_limit(platform, limit):
    assert (check("", platform).limit, rules_broken("a" * limit, platform)) == (limit, [])
    if limit < 10_000:
        assert rules_broken("a" * (limit + 1), platform) == ["length.max"]


def test_formatting_is_a_fault_only_where_it_would_not_show():
    text = "Water it **weekly**, as [the guide](https://example.org) says."
    assert rules_broken(text, "reddit") == []
    assert check(text).cleaned == text
    mended = check(text, rules=Rulebook(actions={"format.markdown": "fix"})).cleaned
    assert mended == "Water it weekly, as the guide (https://example.org) says."


@given(st.lists(st.sampled_from(["a", "e\u0301", "👍🏽", FAMILY, "🇳🇿", "字", " "])))
def test_bluesky_counts_what_a_reader_sees(graphemes):
    assert check("".join(graphemes)).length == len(graphemes)


@given(mixed_text, st.sampled_from(list(PLATFORMS.values())))
def test_a_cut_is_a_beginning_that_fits(text, platform):
    cut = cut_to_fit(text * 3, platform)
    assert (text * 3).startswith(cut)
    assert not platform.excess(cut)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("https://example.org/soil。水やりは朝がいいです。", ["https://example.org/soil"]),
        ("詳しくはhttps://example.org/土（英語）", ["https://example.org/土"]),
        ("https://example.org/soil। «https://example.org/soil»", ["https://example.org/soil"] * 2),
        ("https://example.org/soil، https://example.org/soil｡水", ["https://example.org/soil"] * 2),
        ("https://example.orgを見て", ["https://example.org"]),
        ("「example.org」を見て", ["example.org"]),
        (
            "See example.ai, example.co.nz or example.ac.in.",
            ["example.ai", "example.co.nz", "example.ac.in"],
        ),
        ("Run setup.py, read notes.md, use user.id or café.org.", []),
    ],
)
def test_links_are_found_in_any_script_and_count_23_on_x(text, found):
    assert [span.of(text) for span in links(text)] == found
    assert [check(link, "x").length for link in found] == [23] * len(found)
